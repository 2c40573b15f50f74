package edward

/** A translation, and what is known of each of its sentences. */
public data class Details(val text: String, val sentences: List<Sentence>)

/** The ranges suit `String.substring`. */
public data class Sentence(
    val source: IntRange,
    val target: IntRange,
    /** From 0 to 1. */
    val confidence: Double,
    /** What else the beam found for [target], best first. */
    val alternatives: List<String>,
)
