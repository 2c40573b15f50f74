import CEdward
import Foundation

/// Runs a Core ML bundle's rows for the C library, whichever engine runs its functions.
final class HostBackend {
    typealias Engine = (ModelPackage) throws -> Functions.Open

    private let engine: Engine
    private let target = strdup("coreml")
    private let name: UnsafeMutablePointer<CChar>?
    private var message: UnsafeMutablePointer<CChar>?
    private var functions: Functions!

    init(name: String, engine: @escaping Engine) {
        (self.name, self.engine) = (strdup(name), engine)
    }

    deinit {
        free(target)
        free(name)
        free(message)
    }

    /// They keep this object alive until the library calls their `release`.
    func callbacks() -> edward_backend {
        var backend = edward_backend()
        backend.struct_size = MemoryLayout.size(ofValue: backend)
        backend.context = Unmanaged.passRetained(self).toOpaque()
        backend.target = UnsafePointer(target)
        backend.name = UnsafePointer(name)
        backend.load = { context, manifest, files, _ in
            attempt(context) { try $0.load(Data(manifest.bytes), files!.pointee) }
        }
        backend.begin = { context, source, row in
            attempt(context) { row!.pointee = try keep($0.begin(source!.pointee)) }
        }
        backend.step = { context, row, token, logits, count in
            attempt(context) { _ in
                let scores = try kept(row).pointee.step(token)
                guard scores.count == count, scores.element != .int32 else {
                    throw BackendError("step does not give \(count) logits")
                }
                scores.read(into: UnsafeMutableBufferPointer(start: logits, count: count))
            }
        }
        backend.fork = { context, row, copy in
            attempt(context) { _ in copy!.pointee = try keep(kept(row).pointee.fork()) }
        }
        backend.end = { _, row in kept(row).deinitialize(count: 1).deallocate() }
        backend.release = { Unmanaged<HostBackend>.fromOpaque($0!).release() }
        backend.spawn = { context in
            let first = Unmanaged<HostBackend>.fromOpaque(context!).takeUnretainedValue()
            let next = HostBackend(name: String(cString: first.name!), engine: first.engine)
            return Unmanaged.passRetained(next).toOpaque()
        }
        return backend
    }

    fileprivate func explain(_ error: any Error) -> UnsafePointer<CChar>? {
        free(message)
        message = strdup(String(describing: error))
        return UnsafePointer(message)
    }

    private func load(_ json: Data, _ files: edward_files) throws {
        let package = ModelPackage(manifest: try Manifest(json: json)) { name, use in
            var file = edward_file()
            guard files.open(files.context, name, &file) == 0 else {
                throw BackendError("\(name) is missing")
            }
            defer { files.close?(files.context, &file) }
            try use(Data(UnsafeRawBufferPointer(start: file.data, count: file.size)))
        }
        functions = try Functions(package.manifest, open: engine(package))
    }

    private func begin(_ source: edward_source) throws -> Row {
        let ids = Array(UnsafeBufferPointer(start: source.ids, count: source.length))
        let words = Array(UnsafeBufferPointer(start: source.words, count: source.word_count))
        return try Row(functions, source: ids, direction: source.direction, words: words)
    }
}

/// Gives C the message of what `body` throws, or null.
private func attempt(
    _ context: UnsafeMutableRawPointer?, _ body: (HostBackend) throws -> Void
) -> UnsafePointer<CChar>? {
    let backend = Unmanaged<HostBackend>.fromOpaque(context!).takeUnretainedValue()
    do {
        try body(backend)
        return nil
    } catch {
        return backend.explain(error)
    }
}

private func keep(_ row: Row) -> UnsafeMutableRawPointer {
    let place = UnsafeMutablePointer<Row>.allocate(capacity: 1)
    place.initialize(to: row)
    return UnsafeMutableRawPointer(place)
}

private func kept(_ row: UnsafeMutableRawPointer?) -> UnsafeMutablePointer<Row> {
    row!.assumingMemoryBound(to: Row.self)
}
