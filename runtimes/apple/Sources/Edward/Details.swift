import CEdward

/// A translation, and what is known of each of its sentences.
public struct Details: Sendable {
    public struct Sentence: Sendable {
        /// In the text that was given.
        public let source: Range<String.Index>
        /// In `text`.
        public let target: Range<String.Index>
        /// From 0 to 1.
        public let confidence: Double
        /// What else the beam found for `target`, best first.
        public let alternatives: [String]
    }

    public let text: String
    public let sentences: [Sentence]

    /// The ranges must count UTF-16, in which any string finds an index quickly.
    init(_ details: edward_details, of source: String) {
        let text = details.text.string
        let all = UnsafeBufferPointer(start: details.sentences, count: details.sentence_count)
        self.text = text
        sentences = all.map { one in
            let others = UnsafeBufferPointer(start: one.alternatives, count: one.alternative_count)
            return Sentence(
                source: source.stretch(one.source), target: text.stretch(one.target),
                confidence: one.confidence, alternatives: others.map(\.string))
        }
    }
}

extension String {
    fileprivate func stretch(_ range: edward_range) -> Range<Index> {
        Index(utf16Offset: range.start, in: self)..<Index(utf16Offset: range.end, in: self)
    }
}
