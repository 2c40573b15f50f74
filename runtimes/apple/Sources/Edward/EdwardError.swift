import CEdward
import Foundation

/// Every failure but a cancellation, which is a `CancellationError`.
public struct EdwardError: LocalizedError, CustomStringConvertible, Sendable {
    public enum Kind: Sendable {
        /// Such as an unknown direction, or a closed translator.
        case badArgument
        /// The bundle is missing, altered or not the expected one.
        case damaged
        /// The bundle needs a newer release, a newer system or another backend.
        case unsupported
        case outOfMemory
        case failed
        /// With `auto`, no bundle has the text's language, which `detect` gives.
        case otherLanguage
    }

    public let kind: Kind
    /// The fact, a line break and the way out.
    public let description: String
    public var errorDescription: String? { description }

    init(_ kind: Kind, _ description: String) {
        (self.kind, self.description) = (kind, description)
    }
}

/// Call it on the thread that got the status, which is where its message is kept.
func check(_ status: edward_status) throws {
    let kind: EdwardError.Kind
    switch status {
    case EDWARD_OK: return
    case EDWARD_CANCELLED: throw CancellationError()
    case EDWARD_BAD_ARGUMENT: kind = .badArgument
    case EDWARD_DAMAGED: kind = .damaged
    case EDWARD_UNSUPPORTED: kind = .unsupported
    case EDWARD_OUT_OF_MEMORY: kind = .outOfMemory
    case EDWARD_OTHER_LANGUAGE: kind = .otherLanguage
    default: kind = .failed
    }
    throw EdwardError(kind, String(cString: edward_last_error()))
}
