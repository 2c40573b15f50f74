import CEdward
import Foundation

/// How to translate.
public struct Options: Sendable {
    /// The size of the search, from 1, which is greedy, to 64.
    public var beam: Int
    /// Fixes how terms are translated.
    public var glossary: [String: String]
    /// Gives each line to the model as it is, with no text handling.
    public var raw: Bool

    public init(beam: Int = 1, glossary: [String: String] = [:], raw: Bool = false) {
        (self.beam, self.glossary, self.raw) = (beam, glossary, raw)
    }
}

/// Translates with one bundle. Threads and tasks may share it.
///
/// Loading and `translate` block, so keep them off the main actor. A call throws
/// `CancellationError` within a token once its task is cancelled or the translator is closed.
public final class Translator: @unchecked Sendable {
    /// Such as `de-en`. A call may leave its direction out if there is only one.
    public let directions: [String]
    private let handle: OpaquePointer?

    /// Checks every file of a bundle's folder or archive, and gets ready to run it. With
    /// `manifestSHA256`, any other bundle is refused.
    public convenience init(bundle: URL, threads: Int = 1, manifestSHA256: String? = nil) throws {
        try self.init(bundle, threads: threads, manifestSHA256: manifestSHA256, backend: .coreML())
    }

    init(_ bundle: URL, threads: Int, manifestSHA256: String?, backend: HostBackend?) throws {
        var (opened, names): (OpaquePointer?, _) = (nil, edward_text())
        try Arguments.lend { lent in
            let path = try lent.path(bundle)
            let load = try lent.loadOptions(
                threads: threads, manifestSHA256: manifestSHA256, backend: backend)
            try check(edward_open(path, load, &opened))
        }
        try check(edward_directions(opened, &names))
        (handle, directions) = (opened, names.take().components(separatedBy: ","))
    }

    deinit { close() }

    /// Throws, with the reason, unless this app can run the bundle with this manifest.json.
    public static func checkManifest(_ content: Data) throws {
        try Arguments.lend { lent in
            try check(edward_can_run(lent.text(content), lent.loadOptions(backend: .coreML())))
        }
    }

    /// Anything from a word to a document. Lines and their spacing are kept.
    public func translate(
        _ text: String, direction: String? = nil, options: Options = Options()
    ) throws -> String {
        try translate([text], direction: direction, options: options)[0]
    }

    /// One translation for each text. Usually much faster than a call for each.
    public func translate(
        _ texts: [String], direction: String? = nil, options: Options = Options()
    ) throws -> [String] {
        var translations = Array(repeating: edward_text(), count: texts.count)
        try whileOpen { lent in
            let call = try lent.options(direction, options) { Task.isCancelled }
            return edward_translate_batch(
                handle, lent.texts(texts), texts.count, call, &translations)
        }
        return translations.map { $0.take() }
    }

    /// The translation as it is written, in pieces of whole code points. None is taken back. The
    /// work is done on another thread, and stops when the stream is dropped or its task cancelled.
    public func stream(
        _ text: String, direction: String? = nil, options: Options = Options()
    ) -> AsyncThrowingStream<String, any Error> {
        let (pieces, continuation) = AsyncThrowingStream.makeStream(of: String.self)
        let stop = Stop()
        continuation.onTermination = { _ in stop.set() }
        DispatchQueue.global(qos: .userInitiated).async { [self] in
            do {
                try whileOpen { lent in
                    let call = try lent.options(direction, options) { stop.isSet }
                    return edward_stream(
                        handle, lent.text(text.utf8), call, yieldPiece, lent.context(continuation))
                }
                continuation.finish()
            } catch {
                continuation.finish(throwing: error)
            }
        }
        return pieces
    }

    /// The `source_ids` of the bundle's golden.jsonl.
    public func tokenize(_ text: String) throws -> [Int] {
        var (ids, count): (UnsafePointer<Int32>?, Int) = (nil, 0)
        try whileOpen { edward_tokenize(handle, $0.text(text.utf8), &ids, &count) }
        defer { edward_free(ids) }
        return UnsafeBufferPointer(start: ids, count: count).map(Int.init)
    }

    /// Frees the model now, as dropping the translator would. Safe at any time, and does not wait.
    public func close() { edward_close(handle) }

    /// Otherwise the last reference could go, and close the translator, in the midst of its call.
    private func whileOpen(_ call: (Arguments) throws -> edward_status) throws {
        try withExtendedLifetime(self) { try Arguments.lend { try check(call($0)) } }
    }
}

private func yieldPiece(context: UnsafeMutableRawPointer?, piece: edward_text) -> Int32 {
    Context<AsyncThrowingStream<String, any Error>.Continuation>.value(at: context)
        .yield(String(decoding: piece.bytes, as: UTF8.self))
    return 0
}

private final class Stop: @unchecked Sendable {
    private let lock = NSLock()
    private var stopped = false

    var isSet: Bool { lock.withLock { stopped } }

    func set() { lock.withLock { stopped = true } }
}
