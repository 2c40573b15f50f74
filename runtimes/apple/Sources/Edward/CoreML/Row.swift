/// One hypothesis in mid-translation. A copy shares its cache; `fork` makes one that does not.
struct Row {
    private enum Cache {
        /// In fp32, and for a recurrent decoder, the pasts are passed to each step.
        case passed([Tensor])
        case state(any State)
    }

    private static let positionAxis = 2

    private let functions: Functions
    private let direction: Tensor
    private let wordRows: [Tensor]
    private var mask: Tensor
    private var memories: [Tensor]
    private var cache = Cache.passed([])
    private var position = 0

    private var graph: Manifest.Graph { functions.manifest.graphs.step }
    private var bucket: Int { mask.count }
    private var isRecurrent: Bool { !graph.cells.isEmpty }

    /// Encodes one sentence. `words` is its shortlist, if the bundle has one.
    init(_ functions: Functions, source: [Int32], direction: Int32, words: [Int32]) throws {
        let encode = functions.manifest.graphs.encode
        let bucket = try functions.manifest.bucket(holding: source.count)
        self.functions = functions
        self.direction = Tensor([direction], shape: [1])
        mask = Tensor(repeatElement(1, count: source.count), shape: [1, bucket])
        var inputs = [Tensor(source, shape: [1, bucket]), mask, self.direction]
        if !words.isEmpty { inputs.append(Tensor(words, shape: [words.count])) }
        let outputs = try functions.call(encode, bucket, inputs)
        memories = Array(outputs.prefix(encode.outputs.count))
        wordRows = Array(outputs.dropFirst(encode.outputs.count))
        guard memories.allSatisfy({ $0.shape.count == 4 && $0.shape[Self.positionAxis] == bucket })
        else { throw BackendError("encode's outputs do not fit a bucket of \(bucket)") }

        if graph.states?.isEmpty == false {
            cache = .state(try functions.model(graph, bucket).makeState())
        } else {
            let element = memories[0].element
            let cells = graph.cells.map { cell in cell.shape.map { $0.size ?? 1 } }
            let shapes = isRecurrent ? cells : memories.map(\.shape)
            cache = .passed(shapes.map { Tensor(zeros: $0, element) })
        }
    }

    /// The next logits.
    mutating func step(_ token: Int32) throws -> Tensor {
        if position == bucket && !isRecurrent { try moveToNextBucket() }
        let place = Tensor([Int32(position)], shape: [1])
        let inputs = [Tensor([token], shape: [1]), place, mask, direction] + memories
        let outputs: [Tensor]
        switch cache {
        case .state(let state):
            outputs = try functions.call(graph, bucket, inputs + wordRows, state: state)
        case .passed(let pasts):
            outputs = try functions.call(graph, bucket, inputs + pasts + wordRows)
            for (past, new) in zip(pasts, outputs.dropFirst()) { try remember(new, in: past) }
        }
        position += 1
        return outputs[0]
    }

    func fork() throws -> Row {
        var row = self
        row.cache = try copyOfCache(slots: isRecurrent ? 1 : bucket)
        return row
    }

    private func remember(_ new: Tensor, in past: Tensor) throws {
        var slot = past.shape
        slot[Self.positionAxis] = 1
        guard new.shape == slot, new.element == past.element else {
            throw BackendError("step's outputs do not fit its past")
        }
        past.write(new, axis: Self.positionAxis, index: isRecurrent ? 0 : position)
    }

    /// One bucket serves both the source and the past.
    private mutating func moveToNextBucket() throws {
        let slots = try functions.manifest.bucket(holding: position + 1)
        cache = try copyOfCache(slots: slots)
        mask = mask.padded(axis: 1, to: slots)
        memories = memories.map { $0.padded(axis: Self.positionAxis, to: slots) }
    }

    private func copyOfCache(slots: Int) throws -> Cache {
        switch cache {
        case .passed(let pasts):
            return .passed(pasts.map { $0.padded(axis: Self.positionAxis, to: slots) })
        case .state(let state):
            let copy = try functions.model(graph, slots).makeState()
            for port in graph.states ?? [] { try copy.write(port.name, state.read(port.name)) }
            return .state(copy)
        }
    }
}
