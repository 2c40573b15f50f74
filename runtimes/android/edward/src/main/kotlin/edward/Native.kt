// The Kotlin half of edward_jni.cpp, which finds these members by name.
//
// Text crosses as bytes. JNI's strings are in a modified UTF-8, which spells an emoji as two
// surrogates and NUL as two bytes.
package edward

import edward.EdwardException.Kind
import java.io.IOException
import java.nio.ByteBuffer
import java.util.concurrent.CancellationException

internal object Native {
    init {
        System.loadLibrary("edward_jni")
    }

    external fun open(
        sources: Array<Source>,
        isSeveral: Boolean,
        detector: Files,
        threads: Int,
        memoryLimit: Long,
        cache: Boolean,
    ): Long

    external fun checkManifest(content: ByteArray)
    external fun close(handle: Long)
    external fun directions(handle: Long): ByteArray
    external fun problems(handle: Long): ByteArray
    external fun detect(handle: Long, text: ByteArray, call: Call): ByteArray
    external fun translateDetailed(handle: Long, text: ByteArray, call: Call): ByteArray
    external fun translate(handle: Long, texts: Array<ByteArray>, call: Call): Array<ByteArray>
    external fun stream(handle: Long, text: ByteArray, call: Call)
    external fun tokenize(handle: Long, text: ByteArray): IntArray

    /** Throws what an `edward_status` stands for. */
    fun fail(status: Int, message: ByteArray) {
        val kind = when (status) {
            1 -> throw CancellationException(message.decodeToString())
            2 -> Kind.BAD_ARGUMENT
            3 -> Kind.DAMAGED
            4 -> Kind.UNSUPPORTED
            5 -> Kind.OUT_OF_MEMORY
            7 -> Kind.OTHER_LANGUAGE
            else -> Kind.FAILED
        }
        throw EdwardException(kind, message.decodeToString())
    }
}

internal class Call(
    direction: String?,
    private val options: Options,
    private val receiver: Translator.Receiver? = null,
) {
    @JvmField val direction = direction?.let(::cString)
    @JvmField val beam = options.beam
    @JvmField val raw = options.raw
    @JvmField val format = utf8(options.format.name.lowercase())
    @JvmField val terms = utf8(options.glossary.keys)
    @JvmField val translations = utf8(options.glossary.values)
    val sentences = mutableListOf<Sentence>()

    fun isCancelled() = Thread.currentThread().isInterrupted || options.isCancelled()

    fun receive(piece: ByteArray) {
        receiver?.receive(piece.decodeToString())
    }

    fun add(start: Int, end: Int, from: Int, to: Int, confidence: Double, others: Array<ByteArray>) {
        val alternatives = others.map { it.decodeToString() }
        sentences += Sentence(start until end, from until to, confidence, alternatives)
    }
}

internal class Source(pack: Pack, isOneOfSeveral: Boolean) {
    @JvmField val name = cString(pack.name)
    @JvmField val sha256 = pack.manifestSha256?.let(::cString)
    @JvmField val files = pack.files?.let { Files(if (isOneOfSeveral) forgiving(it) else it) }

    /** A file that cannot be read is missing, so that its bundle does not take the others down. */
    private fun forgiving(files: BundleFiles) = BundleFiles { name ->
        try {
            files.open(name)
        } catch (_: IOException) {
            null
        }
    }
}

/** The library's own resources, which hold the detector's data. */
internal val RESOURCES = BundleFiles { name ->
    Native::class.java.getResourceAsStream("/$name")?.use { ByteBuffer.wrap(it.readBytes()) }
}

internal class Files(private val bundle: BundleFiles) {
    /** A direct buffer that holds the file and nothing else. */
    fun open(name: ByteArray): ByteBuffer? {
        val content = bundle.open(name.decodeToString())?.slice() ?: return null
        if (content.isDirect) return content
        return ByteBuffer.allocateDirect(content.remaining()).put(content)
    }
}

internal fun utf8(text: String): ByteArray =
    try {
        text.encodeToByteArray(throwOnInvalidSequence = true)
    } catch (_: CharacterCodingException) {
        throw EdwardException(
            Kind.BAD_ARGUMENT,
            "the text holds half of a surrogate pair.\nCut text only between whole characters.",
        )
    }

internal fun utf8(texts: Collection<String>): Array<ByteArray> = texts.map(::utf8).toTypedArray()

/** A name that C reads up to its first NUL, and so must not hold one. */
internal fun cString(name: String): ByteArray {
    if ('\u0000' in name) {
        val message = "a path, direction or hash holds a NUL.\nRemove it."
        throw EdwardException(Kind.BAD_ARGUMENT, message)
    }
    return utf8(name)
}
