import Edward
import XCTest

private let question = "Wo ist der Bahnhof?"
private let document = (1...2000).map { "Ich habe \($0) Bücher gelesen." }.joined(separator: "\n")

final class TranslatorTests: XCTestCase {
    private var cases: Cases!
    private var translator: Translator!

    override func setUpWithError() throws {
        cases = try Cases.read()
        translator = try Translator(bundle: cases.bundle)
    }

    func testAFolderAndAnArchiveTranslateAsPythonDoes() throws {
        try cases.assertTranslated(by: translator)
        try cases.assertTranslated(
            by: Translator(bundle: cases.archive, threads: 2, manifestSHA256: cases.manifestSha256))
    }

    func testOptionsAndBatches() throws {
        XCTAssertEqual(translator.directions, ["de-en", "en-de"])
        let glossary = Options(glossary: ["Bahnhof": "Depot🚉", "Hund": "hound"])
        XCTAssert(
            try translator.translate(question, direction: "de-en", options: glossary).contains(
                "Depot🚉"))
        XCTAssertEqual(
            try translator.translate(" ", direction: "de-en", options: Options(raw: true)), "")
        XCTAssertEqual(
            try translator.translate(["1", " ", "", "2"], direction: "de-en"), ["1", " ", "", "2"])
        XCTAssertEqual(try translator.translate([], direction: "de-en"), [])
    }

    func testSeveralBundlesAndAnyLanguageIn() throws {
        let wrong = Pack(cases.archive, manifestSHA256: String(repeating: "0", count: 64))
        let packs = try Translator(packs: [wrong, Pack(cases.bundle)], memoryLimit: 1, cache: false)
        XCTAssertEqual(try packs.problems.count, 1)
        XCTAssertEqual(try Translator(bundle: cases.folder).problems, [])
        XCTAssertEqual(try packs.detect(question), "de")
        XCTAssertNil(try packs.detect("<p class='the one and the other'>12</p>", format: .html))
        XCTAssertEqual(
            try packs.translate([question, "Where is my dog?"], direction: "auto-en-US"),
            try [translator.translate(question, direction: "de-en"), "Where is my dog?"])
        assertRefused(.otherLanguage, saying: "'es'") {
            try packs.translate("¿Dónde está la estación?", direction: "auto-en")
        }
    }

    func testAPageAndItsSentences() throws {
        let (page, options) = ("<p>🙂</p><p>\(question) Schön.</p>", Options(beam: 3, format: .html))
        let details = try translator.translateDetailed(page, direction: "de-en", options: options)
        XCTAssertEqual(
            details.text, try translator.translate(page, direction: "de-en", options: options))
        XCTAssertEqual(details.sentences.map { String(page[$0.source]) }, [question, "Schön."])
        let first = try XCTUnwrap(details.sentences.first)
        XCTAssert(details.text[first.target].hasSuffix("station?"))
        XCTAssert(first.confidence > 0.3 && first.confidence <= 1)
        XCTAssertFalse(first.alternatives.isEmpty)
    }

    func testAStreamAddsUpToTheTranslation() async throws {
        let text = "\(question) 👩🏽‍❤️‍💋‍👨🏿"
        var pieces: [String] = []
        for try await piece in translator.stream(text, direction: "de-en") { pieces.append(piece) }
        XCTAssertGreaterThan(pieces.count, 1)
        XCTAssertEqual(pieces.joined(), try translator.translate(text, direction: "de-en"))
    }

    func testCancellingATaskStopsItsCall() async throws {
        let task = Task { [translator] in
            withUnsafeCurrentTask { $0?.cancel() }
            return try translator!.translate(document, direction: "de-en")
        }
        let result = await task.result
        XCTAssertThrowsError(try result.get()) { XCTAssert($0 is CancellationError) }
    }

    func testClosingEndsAStream() async throws {
        do {
            for try await _ in translator.stream(document, direction: "de-en") {
                translator.close()
            }
            XCTFail("it ran to the end")
        } catch is CancellationError {}
        assertRefused(.badArgument, saying: "closed") { try translator.tokenize(question) }
    }

    func testBadInputIsExplained() throws {
        assertRefused(.badArgument, saying: "de-🙂") {
            try translator.translate(question, direction: "de-🙂")
        }
        assertRefused(.badArgument, saying: "NUL") {
            try translator.translate(question, direction: "de-en\0")
        }
        assertRefused(.badArgument, saying: "Download") {
            try Translator(bundle: URL(string: "app:model")!)
        }
        assertRefused(.damaged, saying: "no 📦") {
            try Translator(bundle: URL(fileURLWithPath: "no 📦"))
        }
        assertRefused(.damaged, saying: "expected") {
            try Translator(bundle: cases.bundle, manifestSHA256: String(repeating: "0", count: 64))
        }
    }

    func testAManifestAloneTellsWhetherItsBundleRuns() throws {
        try Translator.checkManifest(cases.manifest)
        // The first fits an ONNX bundle's manifest, and the second a native one's.
        let other = try String(decoding: cases.manifest, as: UTF8.self)
            .replacingOccurrences(of: #""target": "onnx""#, with: #""target": "litert""#)
            .replacingOccurrences(of: #""format_version": 2"#, with: #""format_version": 99"#)
        assertRefused(.unsupported, saying: other.contains("litert") ? "litert" : "99") {
            try Translator.checkManifest(Data(other.utf8))
        }
        assertRefused(.damaged, saying: "manifest") { try Translator.checkManifest(Data()) }
    }

    /// check_swift.py gives the file to `edward report`.
    func testAProfileIsWritten() throws {
        let json = try Translator.profile(
            bundle: cases.archive, sentences: ["Good morning."], direction: "en-de", batchSize: 2)
        try json.write(to: cases.folder.appendingPathComponent("profile.json"))
        assertRefused(.badArgument, saying: "sentences") {
            try Translator.profile(bundle: cases.bundle, sentences: [])
        }
    }
}
