import XCTest

@testable import Edward

final class CoreMLTests: XCTestCase {
    private nonisolated(unsafe) static let shared = Result {
        try Evaluator(in: Cases.read().folder)
    }
    private var cases: Cases!
    private var evaluator: Evaluator!

    override func setUpWithError() throws {
        (cases, evaluator) = (try Cases.read(), try Self.shared.get())
    }

    private func open(_ backend: HostBackend?) throws -> Translator {
        try Translator(cases.archive, threads: 1, manifestSHA256: nil, backend: backend)
    }

    private func open(engine: @escaping HostBackend.Engine) throws -> Translator {
        try open(HostBackend(name: "a stand-in", engine: engine))
    }

    func testItTranslatesAsPythonDoes() throws {
        try cases.assertTranslated(by: open { _ in self.evaluator.open })
    }

    func testOneOfSeveralBundlesGetsABackendOfItsOwn() throws {
        let backend = HostBackend(name: "a stand-in") { _ in self.evaluator.open }
        let packs = try Translator(cases.folder, threads: 1, manifestSHA256: nil, backend: backend)
        let first = try XCTUnwrap(cases.translations.first)
        XCTAssertEqual(try packs.tokenize(first.text), first.sourceIds)
    }

    func testAForkGoesItsOwnWayIntoTheNextBucket() throws {
        let forced = try XCTUnwrap(cases.forced)
        let functions = try Functions(Manifest(json: cases.manifest), open: evaluator.open)
        XCTAssertGreaterThan(forced.tokens.count, functions.manifest.limits.buckets[0])
        var first = try Row(functions, source: forced.source, direction: 1, words: forced.words)
        for token in forced.tokens.prefix(3) { _ = try first.step(token) }
        var second = try first.fork()
        _ = try second.step(forced.tokens[3])
        _ = try first.step(forced.tokens[3] + 1)
        var logits = [Float](repeating: 0, count: forced.logits.count)
        for token in forced.tokens.dropFirst(4) {
            let scores = try second.step(token)
            logits.withUnsafeMutableBufferPointer { scores.read(into: $0) }
        }
        XCTAssert(logits == forced.logits)
    }

    func testThePackageIsTakenFromTheArchiveAndCompiledOnce() throws {
        let (caches, manager) = (cases.folder.appendingPathComponent("caches"), FileManager.default)
        let original = cases.bundle.appendingPathComponent("model.mlpackage")
        var (compilations, places) = (0, Set<String>())
        for _ in 1...2 {
            _ = try open { package in
                let kept = try package.compiled(in: caches) { copy in
                    compilations += 1
                    XCTAssert(manager.contentsEqual(atPath: copy.path, andPath: original.path))
                    return copy
                }
                places.insert(kept.lastPathComponent)
                return self.evaluator.open
            }
        }
        XCTAssertEqual(compilations, 1)
        XCTAssertEqual(try manager.contentsOfDirectory(atPath: caches.path), Array(places))
    }

    func testAnEnginesFailureIsReportedAndItIsReleased() throws {
        weak var released: HostBackend?
        assertRefused(.failed, saying: "no room 💾") {
            let backend = HostBackend(name: "full") { _ in throw BackendError("no room 💾") }
            released = backend
            return try open(backend)
        }
        XCTAssertNil(released)
        assertRefused(.unsupported, saying: "coreml") { try open(nil) }
    }

    func testPaddedRowsAreCopiedWithoutTheirGaps() {
        let (padded, dense) = (Tensor(1...12, shape: [3, 4]), Tensor(zeros: [3, 2], .int32))
        padded.view.copy([3, 2], of: .int32, to: dense.view)
        XCTAssertEqual(Array(dense.bytes.bindMemory(to: Int32.self)), [1, 2, 5, 6, 9, 10])
        View(base: padded.view.base, strides: [1, 4]).copy([3, 2], of: .int32, to: dense.view)
        XCTAssertEqual(Array(dense.bytes.bindMemory(to: Int32.self)), [1, 5, 2, 6, 3, 7])
    }

    #if canImport(CoreML)
        func testCoreMLItselfTranslates() throws {
            let text = try Translator(bundle: cases.archive)
                .translate("Wo ist der Bahnhof?", direction: "de-en", options: Options(beam: 2))
            XCTAssert(text.contains("station"))
        }
    #endif
}
