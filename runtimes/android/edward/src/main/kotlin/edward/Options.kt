package edward

public enum class Format {
    TEXT,

    /** A page or a fragment. */
    HTML,
}

/** How to translate. */
public class Options @JvmOverloads constructor(
    /** The size of the search, from 1, which is greedy, to 64. */
    public val beam: Int = 1,
    /** Fixes how terms are translated. */
    public val glossary: Map<String, String> = emptyMap(),
    /** Gives each line to the model as it is, with no text handling. */
    public val raw: Boolean = false,
    public val format: Format = Format.TEXT,
    /** Asked before each token. In a coroutine, `{ !isActive }`. */
    public val isCancelled: () -> Boolean = { false },
) {
    /** For text, and for Java, which cannot skip an argument. */
    public constructor(
        beam: Int,
        glossary: Map<String, String>,
        raw: Boolean,
        isCancelled: () -> Boolean,
    ) : this(beam, glossary, raw, Format.TEXT, isCancelled)
}
