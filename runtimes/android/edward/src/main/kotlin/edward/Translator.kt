package edward

import java.io.Closeable
import java.io.File

/**
 * Translates with a bundle or several. Threads may share it.
 *
 * Loading and translating block, so keep them off the main thread. A failure is an
 * [EdwardException]. A call that is cancelled, by [Options.isCancelled], by an interrupt or by
 * [close], throws a `CancellationException` within a token.
 */
public class Translator private constructor(private val handle: Long) : Closeable {
    /**
     * Such as `de-en`. A call may also give `de-AT-en-US`, `auto-en` or one that goes through
     * English, and may leave its direction out if there is only one.
     */
    public val directions: List<String> = Native.directions(handle).decodeToString().split(",")

    /** Why each bundle that is left out cannot be used. Most damage shows at first use. */
    public val problems: List<String>
        get() = Native.problems(handle).decodeToString().split("\n\n").filter { it.isNotEmpty() }

    /** The text's language, such as `de`, whether or not a bundle has it; or null. */
    @JvmOverloads
    public fun detect(text: String, format: Format = Format.TEXT): String? {
        val call = Call(null, Options(format = format))
        return Native.detect(handle, utf8(text), call).decodeToString().ifEmpty { null }
    }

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

    /** The translation, with each sentence's ranges, confidence and a beam's alternatives. */
    @JvmOverloads
    public fun translateDetailed(
        text: String,
        direction: String? = null,
        options: Options = Options(),
    ): Details {
        val call = Call(direction, options)
        val translation = Native.translateDetailed(handle, utf8(text), call)
        return Details(translation.decodeToString(), call.sentences)
    }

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
        private const val MEMORY_LIMIT = 256L shl 20

        /**
         * Checks every file of a bundle's folder or archive, and gets ready to run it. With
         * [manifestSha256], any other bundle is refused. With [cache], recent sentences are not
         * translated again. A folder of bundles is loaded as a list of them is.
         */
        @JvmStatic
        @JvmOverloads
        public fun load(
            bundle: File,
            threads: Int = 1,
            manifestSha256: String? = null,
            memoryLimit: Long = MEMORY_LIMIT,
            cache: Boolean = true,
        ): Translator = open(listOf(Pack(bundle, manifestSha256)), false, threads, memoryLimit, cache)

        /** The same for one bundle that lies elsewhere, such as an [AssetBundle]. */
        @JvmStatic
        @JvmOverloads
        public fun load(
            bundle: BundleFiles,
            threads: Int = 1,
            manifestSha256: String? = null,
            cache: Boolean = true,
        ): Translator = open(listOf(Pack(bundle, manifestSha256)), false, threads, 0, cache)

        /**
         * Several bundles as one translator. Each is checked and loaded on first use, and past
         * [memoryLimit] bytes the least recently used are unloaded.
         */
        @JvmStatic
        @JvmOverloads
        public fun load(
            packs: List<Pack>,
            threads: Int = 1,
            memoryLimit: Long = MEMORY_LIMIT,
            cache: Boolean = true,
        ): Translator = open(packs, true, threads, memoryLimit, cache)

        /** Throws, with the reason, unless this app can run the bundle with this manifest.json. */
        @JvmStatic
        public fun checkManifest(content: ByteArray): Unit = Native.checkManifest(content)

        private fun open(
            packs: List<Pack>,
            isSeveral: Boolean,
            threads: Int,
            memoryLimit: Long,
            cache: Boolean,
        ): Translator {
            val sources = packs.map { Source(it, isSeveral) }.toTypedArray()
            val limit = memoryLimit.coerceAtLeast(1) // To C, zero is the default.
            return Translator(Native.open(sources, isSeveral, Files(RESOURCES), threads, limit, cache))
        }
    }
}
