import Foundation

/// What the Core ML backend needs of manifest.json, which the C library has already checked.
struct Manifest: Decodable {
    struct Port: Decodable {
        let name: String
        let shape: [Dimension]
    }

    struct Dimension: Decodable {
        /// Nil for one that may vary, which the manifest gives as a word.
        let size: Int?

        init(from decoder: any Decoder) throws {
            size = try? decoder.singleValueContainer().decode(Int.self)
        }
    }

    struct Graph: Decodable {
        let file: String
        let function: String
        let inputs, outputs: [Port]
        let states, wordInputs, wordOutputs: [Port]?

        var allInputs: [Port] { inputs + (wordInputs ?? []) }
        var allOutputs: [Port] { outputs + (wordOutputs ?? []) }
        /// A recurrent decoder's pasts, which a step replaces. Attention has none.
        var cells: [Port] { inputs.filter { $0.name.hasPrefix("past_cell") } }
    }

    struct Graphs: Decodable {
        let encode, step: Graph
    }

    struct Limits: Decodable {
        let buckets: [Int]
    }

    struct File: Decodable {
        let sha256: String
    }

    let graphs: Graphs
    let limits: Limits
    let files: [String: File]

    init(json: Data) throws {
        let decoder = JSONDecoder()
        decoder.keyDecodingStrategy = .convertFromSnakeCase
        self = try decoder.decode(Manifest.self, from: json)
    }

    func bucket(holding length: Int) throws -> Int {
        guard let bucket = limits.buckets.first(where: { $0 >= length }) else {
            throw BackendError("its manifest has no bucket for \(length) tokens")
        }
        return bucket
    }
}
