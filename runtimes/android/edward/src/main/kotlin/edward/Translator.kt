package edward

import java.io.Closeable
import java.io.File

/**
 * Translates with one bundle. Threads may share it.
 *
 * Loading and translating block, so keep them off the main thread. A failure is an
 * [EdwardException]. A call that is cancelled, by [Options.isCancelled], by an interrupt or by
 * [close], throws a `CancellationException` within a token.
 */
public class Translator private constructor(private val handle: Long) : Closeable {
    /** Such as `de-en`. A call may leave its direction out if there is only one. */
    public val directions: List<String> = Native.directions(handle).decodeToString().split(",")

    /** Anything from a word to a document. Lines and their spacing are kept. */
    @JvmOverloads
    public fun translate(
        text: String,
        direction: String? = null,
        options: Options = Options(),
    ): String = translateBatch(listOf(text), direction, options).single()

    /** One translation for each of [texts]. Usually much faster than a call for each. */
    @JvmOverloads
    public fun translateBatch(
        texts: List<String>,
        direction: String? = null,
        options: Options = Options(),
    ): List<String> =
        Native.translate(handle, utf8(texts), Call(direction, options)).map { it.decodeToString() }

    /**
     * Gives [receiver] the translation as it is written, on this thread, in pieces of whole
     * characters. None is taken back. What [receiver] throws ends the call, and is thrown from it.
     */
    @JvmOverloads
    public fun stream(
        text: String,
        direction: String? = null,
        options: Options = Options(),
        receiver: Receiver,
    ): Unit = Native.stream(handle, utf8(text), Call(direction, options, receiver))

    /** The `source_ids` of the bundle's golden.jsonl. */
    public fun tokenize(text: String): IntArray = Native.tokenize(handle, utf8(text))

    /** Frees the model. Safe at any time and from any thread, and does not wait. */
    override fun close(): Unit = Native.close(handle)

    public fun interface Receiver {
        public fun receive(piece: String)
    }

    public companion object {
        /**
         * Checks every file of a bundle's folder or archive, and gets ready to run it. With
         * [manifestSha256], any other bundle is refused.
         */
        @JvmStatic
        @JvmOverloads
        public fun load(
            bundle: File,
            threads: Int = 1,
            manifestSha256: String? = null,
        ): Translator = open(bundle.path, null, threads, manifestSha256)

        /** The same for a bundle that lies elsewhere, such as an [AssetBundle]. */
        @JvmStatic
        @JvmOverloads
        public fun load(
            bundle: BundleFiles,
            threads: Int = 1,
            manifestSha256: String? = null,
        ): Translator = open(bundle.toString(), Files(bundle), threads, manifestSha256)

        /** Throws, with the reason, unless this app can run the bundle with this manifest.json. */
        @JvmStatic
        public fun checkManifest(content: ByteArray): Unit = Native.checkManifest(content)

        private fun open(name: String, files: Files?, threads: Int, sha256: String?) =
            Translator(Native.open(cString(name), files, threads, sha256?.let(::cString)))
    }
}
