// test_kotlin.py runs each of these by its name, in a JVM of its own.
import android.content.res.AssetManager
import edward.AssetBundle
import edward.BundleFiles
import edward.EdwardException
import edward.EdwardException.Kind
import edward.Format
import edward.Options
import edward.Pack
import edward.Translator
import java.io.File
import java.io.IOException
import java.nio.ByteBuffer
import java.util.concurrent.CancellationException
import java.util.concurrent.CompletableFuture.supplyAsync
import kotlin.test.assertContains
import kotlin.test.assertEquals
import kotlin.test.assertFailsWith
import kotlin.test.assertSame
import kotlin.test.assertTrue

const val QUESTION = "Wo ist der Bahnhof?"
val DOCUMENT = List(50) { "Ich habe $it Bücher gelesen." }.joinToString("\n")

/** As UTF-16 in hex, so that no code of the library's has a part in reading or writing it. */
fun unhex(text: String) = text.chunked(4) { it.toString().toInt(16).toChar() }.joinToString("")

fun hex(text: String) = text.map { "%04x".format(it.code) }.joinToString("")

fun assertRefused(kind: Kind, saying: String, call: () -> Unit) {
    val error = assertFailsWith<EdwardException>(block = call)
    assertEquals(kind, error.kind)
    assertContains(error.message!!, saying)
}

class Scenarios(private val bundle: File) {
    private val translator by lazy { Translator.load(bundle) }

    /** For each line of stdin: its ids, its translation and the pieces of its stream. */
    fun answer() = generateSequence(::readLine).forEach { line ->
        val (direction, beam, text) = line.split(" ")
        val (source, options) = unhex(text) to Options(beam.toInt())
        val pieces = mutableListOf(translator.translate(source, direction, options))
        translator.stream(source, direction, options) { pieces += it }
        val ids = translator.tokenize(source).joinToString(",")
        println(ids + pieces.joinToString("") { " ${hex(it)}" })
    }

    fun fiveLines() = fiveLines(AssetManager(bundle))

    fun nativeReadme() = native(AssetManager(bundle))

    fun onnxReadme() = onnx(AssetManager(bundle))

    fun executorchReadme() = executorch(AssetManager(bundle))

    fun assetsAreMappedUnlessCompressed() {
        val assets = AssetManager(bundle)
        val loaded = Translator.load(AssetBundle(assets, "starter/"))
        repeat(2) { System.gc() } // Would unmap a buffer that only native code still uses.
        assertContains(loaded.translate(QUESTION, "de-en"), "station")
        assertContains(assets.copied, "starter/manifest.json")
        assertTrue(assets.copied.none { it.endsWith(".bin") || it.endsWith(".pte") })
        assertRefused(Kind.DAMAGED, "assets/no") { Translator.load(AssetBundle(assets, "no")) }
    }

    fun optionsReachTheSearch() {
        assertEquals(listOf("de-en", "en-de"), translator.directions)
        val terms = Options(glossary = mapOf("Bahnhof" to "Depot🚉", "Hund" to "hound"))
        assertContains(translator.translate(QUESTION, "de-en", terms), "Depot🚉")
        assertEquals("  ", translator.translate("  ", "de-en"))
        assertEquals("", translator.translate("  ", "de-en", Options(raw = true)))
        assertRefused(Kind.BAD_ARGUMENT, "65") {
            translator.translate(QUESTION, "de-en", Options(beam = 65))
        }
    }

    fun severalBundlesTakeAnyLanguageAndGiveDetails() {
        val unreadable = Pack(BundleFiles { throw IOException() })
        val lent = Pack(BundleFiles { ByteBuffer.wrap(File(bundle, it).readBytes()) })
        val wrong = Pack(bundle, manifestSha256 = "0".repeat(64))
        val packs = Translator.load(listOf(unreadable, wrong, lent), memoryLimit = 1, cache = false)
        assertEquals(2, packs.problems.size)
        assertEquals("de", packs.detect(QUESTION))
        assertEquals(null, packs.detect("<p class='the one and the other'>12</p>", Format.HTML))
        assertEquals("Where is my dog?", packs.translate("Where is my dog?", "auto-en-US"))
        assertRefused(Kind.OTHER_LANGUAGE, "'es'") {
            packs.translate("¿Dónde está la estación?", "auto-en")
        }
        val page = "<p>🙂</p><p>$QUESTION Schön.</p>"
        val options = Options(beam = 3, format = Format.HTML)
        val (text, sentences) = packs.translateDetailed(page, "auto-en", options)
        assertEquals(packs.translate(page, "de-en", options), text)
        assertEquals(listOf(QUESTION, "Schön."), sentences.map { page.substring(it.source) })
        assertTrue(text.substring(sentences[0].target).endsWith("station?"))
        assertTrue(sentences[0].confidence in 0.3..1.0 && sentences[0].alternatives.isNotEmpty())
        assertEquals(600, packs.translateDetailed("Ja.\n".repeat(600), "de-en").sentences.size)
    }

    fun batchesKeepTheirOrderAndThreadsShareATranslator() {
        val numbers = List(2000) { "$it" }
        assertEquals(numbers, translator.translateBatch(numbers, "de-en"))
        assertEquals(emptyList(), translator.translateBatch(emptyList(), "de-en"))
        val alone = translator.translate(QUESTION, "de-en")
        val calls = List(4) {
            supplyAsync({ translator.translate(QUESTION, "de-en") }) { Thread(it).start() }
        }
        calls.forEach { assertEquals(alone, it.get()) }
    }

    fun everyWayOfCancellingStopsTheCall() {
        var asked = 0
        assertFailsWith<CancellationException> {
            translator.translate(DOCUMENT, "de-en", Options(isCancelled = { ++asked == 3 }))
        }
        assertEquals(3, asked)
        for (options in listOf(Options { true }, Options(1, emptyMap(), false, { true }))) {
            assertFailsWith<CancellationException> { translator.translate(QUESTION, "de-en", options) }
        }
        for (stop in listOf(Thread.currentThread()::interrupt, translator::close)) {
            var pieces = 0
            assertFailsWith<CancellationException> {
                translator.stream(DOCUMENT, "de-en") { pieces++; stop() }
            }
            assertTrue(pieces <= 2, "$pieces pieces")
            Thread.interrupted()
        }
        translator.close()
        assertRefused(Kind.BAD_ARGUMENT, "closed") { translator.translate(QUESTION, "de-en") }
    }

    fun whatACallbackThrowsIsThrownFromTheCall() {
        val thrown = IOException("the app's own")
        val failing = BundleFiles { name ->
            if (name == "text.json") throw thrown
            ByteBuffer.wrap(File(bundle, name).readBytes())
        }
        val calls = listOf(
            { translator.stream(DOCUMENT, "de-en") { throw thrown } },
            { translator.translate(QUESTION, "de-en", Options(isCancelled = { throw thrown })) },
            { Translator.load(failing) },
        )
        for (call in calls) assertSame(thrown, assertFailsWith<IOException> { call() })
        assertContains(translator.translate(QUESTION, "de-en"), "station")
    }

    fun badInputIsExplained() {
        assertRefused(Kind.BAD_ARGUMENT, "de-🙂") { translator.translate(QUESTION, "de-🙂") }
        assertRefused(Kind.BAD_ARGUMENT, "en-de") { translator.translate(QUESTION) }
        assertRefused(Kind.BAD_ARGUMENT, "surrogate") { translator.translate("🙂".take(1), "de-en") }
        assertRefused(Kind.BAD_ARGUMENT, "NUL") { translator.translate(QUESTION, "de-en\u0000") }
        assertRefused(Kind.DAMAGED, "no 📦") { Translator.load(File("no 📦")) }
        assertRefused(Kind.DAMAGED, "expected") {
            Translator.load(bundle, manifestSha256 = "0".repeat(64))
        }
    }

    fun aManifestAloneTellsWhetherItsBundleRuns() {
        val manifest = File(bundle, "manifest.json").readText()
        Translator.checkManifest(manifest.toByteArray())
        val other = manifest.replace("\"target\": \"onnx\"", "\"target\": \"litert\"")
        assertRefused(Kind.UNSUPPORTED, "litert") { Translator.checkManifest(other.toByteArray()) }
        assertRefused(Kind.DAMAGED, "manifest") {
            Translator.checkManifest("<html>404</html>".toByteArray())
        }
    }

    fun anArchiveOpensAgainstItsHash() {
        val loaded = Translator.load(bundle, threads = 2, manifestSha256 = readln())
        assertContains(loaded.use { it.translate(QUESTION, "de-en") }, "station")
    }
}

fun main(arguments: Array<String>) {
    Scenarios::class.java.getMethod(arguments[0]).invoke(Scenarios(File(arguments[1])))
}
