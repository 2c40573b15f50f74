package edward

import java.io.File

/** One of several bundles. With a manifest's hash, any other bundle in its place is left out. */
public class Pack private constructor(
    internal val name: String,
    internal val files: BundleFiles?,
    internal val manifestSha256: String?,
) {
    @JvmOverloads
    public constructor(bundle: File, manifestSha256: String? = null) :
        this(bundle.path, null, manifestSha256)

    @JvmOverloads
    public constructor(bundle: BundleFiles, manifestSha256: String? = null) :
        this(bundle.toString(), bundle, manifestSha256)
}
