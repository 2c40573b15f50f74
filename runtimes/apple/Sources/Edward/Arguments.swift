import CEdward
import Foundation

/// The memory that one call of the C API borrows.
final class Arguments {
    private var releases: [() -> Void] = []

    static func lend<Result>(_ body: (Arguments) throws -> Result) rethrows -> Result {
        let arguments = Arguments()
        defer { arguments.releases.forEach { $0() } }
        return try body(arguments)
    }

    func pointer<Value>(to value: Value) -> UnsafePointer<Value> { copy([value]) }

    func text(_ bytes: some Collection<UInt8>) -> edward_text {
        edward_text(data: copy(bytes.map(CChar.init(truncatingIfNeeded:)) + [0]), size: bytes.count)
    }

    func texts(_ strings: some Collection<String>) -> UnsafePointer<edward_text> {
        copy(strings.map { text($0.utf8) })
    }

    /// C reads a name up to its first NUL, so it must not hold one.
    func name(_ string: String?) throws -> UnsafePointer<CChar>? {
        guard let string else { return nil }
        if string.utf8.contains(0) {
            throw EdwardError(.badArgument, "a path, direction or hash holds a NUL.\nRemove it.")
        }
        return text(string.utf8).data
    }

    func path(_ bundle: URL) throws -> UnsafePointer<CChar>? {
        guard bundle.isFileURL else {
            throw EdwardError(.badArgument, "\(bundle) is not a file's URL.\nDownload it first.")
        }
        return try name(bundle.path)
    }

    /// The library takes the backend over, so these must be given to exactly one call.
    func loadOptions(
        threads: Int = 1, manifestSHA256: String? = nil, memoryLimit: Int = 0, cache: Bool = true,
        backend: HostBackend?
    ) throws -> UnsafePointer<edward_load_options> {
        var load = edward_load_options()
        load.struct_size = MemoryLayout.size(ofValue: load)
        load.threads = Int32(clamping: threads)
        load.manifest_sha256 = try name(manifestSHA256)
        load.memory_limit = max(memoryLimit, 1)  // To C, zero is the default.
        load.no_cache = cache ? 0 : 1
        load.detector = try name(Bundle.main.path(forResource: "edward-languages", ofType: "bin"))
        load.backend = backend.map { pointer(to: $0.callbacks()) }
        return pointer(to: load)
    }

    func options(
        _ direction: String?, _ options: Options, isCancelled: @escaping () -> Bool
    ) throws -> UnsafePointer<edward_options> {
        var call = edward_options()
        call.struct_size = MemoryLayout.size(ofValue: call)
        call.direction = try name(direction)
        call.beam = Int32(clamping: options.beam)
        call.raw = options.raw ? 1 : 0
        call.format = try name(options.format.rawValue)
        call.utf16_ranges = 1
        call.glossary = options.glossary.isEmpty ? nil : try glossary(options.glossary)
        call.context = context(isCancelled)
        call.is_cancelled = { Context<() -> Bool>.value(at: $0)() ? 1 : 0 }
        return pointer(to: call)
    }

    /// For a C callback to give to `Context.value(at:)`.
    func context<Value>(_ value: Value) -> UnsafeMutableRawPointer {
        let retained = Unmanaged.passRetained(Context(value))
        releases.append { retained.release() }
        return retained.toOpaque()
    }

    private func glossary(_ entries: [String: String]) throws -> OpaquePointer? {
        let pairs = entries.sorted { $0.key < $1.key }  // The order would vary between runs.
        let (terms, translations) = (texts(pairs.map(\.key)), texts(pairs.map(\.value)))
        var glossary: OpaquePointer?
        try check(edward_glossary_new(terms, translations, pairs.count, &glossary))
        releases.append { edward_glossary_free(glossary) }
        return glossary
    }

    private func copy<Value>(_ values: [Value]) -> UnsafePointer<Value> {
        let memory = UnsafeMutablePointer<Value>.allocate(capacity: values.count)
        memory.initialize(from: values, count: values.count)
        releases.append { memory.deallocate() }
        return UnsafePointer(memory)
    }
}

final class Context<Value> {
    private let value: Value

    init(_ value: Value) { self.value = value }

    static func value(at context: UnsafeMutableRawPointer!) -> Value {
        Unmanaged<Context>.fromOpaque(context).takeUnretainedValue().value
    }
}

extension edward_text {
    var bytes: UnsafeRawBufferPointer { UnsafeRawBufferPointer(start: data, count: size) }

    var string: String { String(decoding: bytes, as: UTF8.self) }

    /// Frees text that the library returned.
    func take() -> String {
        defer { edward_free(data) }
        return string
    }
}
