import CEdward
import Foundation

public enum Format: String, Sendable {
    case text
    /// A page or a fragment.
    case html
}

/// One of several bundles. With a manifest's hash, any other bundle in its place is left out.
public struct Pack: Sendable {
    let bundle: URL
    let manifestSHA256: String?

    public init(_ bundle: URL, manifestSHA256: String? = nil) {
        (self.bundle, self.manifestSHA256) = (bundle, manifestSHA256)
    }
}

/// How to translate.
public struct Options: Sendable {
    /// The size of the search, from 1, which is greedy, to 64.
    public var beam: Int
    /// Fixes how terms are translated.
    public var glossary: [String: String]
    /// Gives each line to the model as it is, with no text handling.
    public var raw: Bool
    public var format: Format

    public init(
        beam: Int = 1, glossary: [String: String] = [:], raw: Bool = false, format: Format = .text
    ) {
        (self.beam, self.glossary, self.raw, self.format) = (beam, glossary, raw, format)
    }
}

/// Translates with a bundle or several. Threads and tasks may share it.
///
/// Loading and `translate` block, so keep them off the main actor. A call throws
/// `CancellationError` within a token once its task is cancelled or the translator is closed.
public final class Translator: @unchecked Sendable {
    /// Such as `de-en`. A call may also give `de-AT-en-US`, `auto-en` or one that goes through
    /// English, and may leave its direction out if there is only one.
    public let directions: [String]
    private let handle: OpaquePointer?

    /// Checks every file of a bundle's folder or archive, and gets ready to run it. With
    /// `manifestSHA256`, any other bundle is refused. With `cache`, recent sentences are not
    /// translated again. A folder of bundles is loaded as `packs` are.
    public convenience init(
        bundle: URL, threads: Int = 1, manifestSHA256: String? = nil,
        memoryLimit: Int = 256 << 20, cache: Bool = true
    ) throws {
        try self.init(
            bundle, threads: threads, manifestSHA256: manifestSHA256, memoryLimit: memoryLimit,
            cache: cache, backend: .coreML())
    }

    /// Several bundles as one translator. Each is checked and loaded on first use, and past
    /// `memoryLimit` bytes the least recently used are unloaded.
    public convenience init(
        packs: [Pack], threads: Int = 1, memoryLimit: Int = 256 << 20, cache: Bool = true
    ) throws {
        try self.init { lent, opened in
            let bundles = try packs.map { pack in
                try edward_bundle(
                    name: lent.path(pack.bundle), files: nil,
                    manifest_sha256: lent.name(pack.manifestSHA256))
            }
            let load = try lent.loadOptions(
                threads: threads, memoryLimit: memoryLimit, cache: cache, backend: .coreML())
            return edward_open_several(bundles, bundles.count, load, &opened)
        }
    }

    convenience init(
        _ bundle: URL, threads: Int, manifestSHA256: String?, memoryLimit: Int = 0,
        cache: Bool = true, backend: HostBackend?
    ) throws {
        try self.init { lent, opened in
            let path = try lent.path(bundle)
            let load = try lent.loadOptions(
                threads: threads, manifestSHA256: manifestSHA256, memoryLimit: memoryLimit,
                cache: cache, backend: backend)
            return edward_open(path, load, &opened)
        }
    }

    private init(_ open: (Arguments, inout OpaquePointer?) throws -> edward_status) throws {
        var (opened, names): (OpaquePointer?, _) = (nil, edward_text())
        try Arguments.lend { try check(open($0, &opened)) }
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

    /// Why each bundle that is left out cannot be used. Most damage shows at first use.
    public var problems: [String] {
        get throws {
            var all = edward_text()
            try whileOpen { _ in edward_problems(handle, &all) }
            return all.take().components(separatedBy: "\n\n").filter { !$0.isEmpty }
        }
    }

    /// The text's language, such as `de`, whether or not a bundle has it; or nil.
    public func detect(_ text: String, format: Format = .text) throws -> String? {
        var found = edward_text()
        try whileOpen { lent in
            let call = try lent.options(nil, Options(format: format)) { false }
            return edward_detect(handle, lent.text(text.utf8), call, &found)
        }
        let language = found.take()
        return language.isEmpty ? nil : language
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

    /// The translation, with each sentence's ranges, confidence and a beam's alternatives.
    public func translateDetailed(
        _ text: String, direction: String? = nil, options: Options = Options()
    ) throws -> Details {
        var details: UnsafePointer<edward_details>?
        try whileOpen { lent in
            let call = try lent.options(direction, options) { Task.isCancelled }
            return edward_translate_detailed(handle, lent.text(text.utf8), call, &details)
        }
        defer { edward_free(details) }
        return Details(details!.pointee, of: text)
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
        .yield(piece.string)
    return 0
}

private final class Stop: @unchecked Sendable {
    private let lock = NSLock()
    private var stopped = false

    var isSet: Bool { lock.withLock { stopped } }

    func set() { lock.withLock { stopped = true } }
}
