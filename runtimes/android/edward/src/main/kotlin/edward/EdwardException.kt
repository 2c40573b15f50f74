package edward

/** The message gives the fact, a line break and the way out. */
public class EdwardException internal constructor(public val kind: Kind, message: String) :
    RuntimeException(message) {

    public enum class Kind {
        /** Such as an unknown direction, or a closed translator. */
        BAD_ARGUMENT,

        /** The bundle is missing, altered or not the expected one. */
        DAMAGED,

        /** The bundle needs a newer release or another backend. */
        UNSUPPORTED,
        OUT_OF_MEMORY,
        FAILED,

        /** With `auto`, no bundle has the text's language, which [Translator.detect] gives. */
        OTHER_LANGUAGE,
    }
}
