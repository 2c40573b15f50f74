/* EDWARD's C API: from a bundle to a translated string. See docs/apps.md.
 *
 * Text is UTF-8. Any thread may call any function, and threads may share a translator. Nothing is
 * thrown: a function that can fail returns a status, and edward_last_error() explains it. A
 * callback must not throw either. Let every call return before the process exits, since the engines
 * are torn down then.
 *
 * A struct that begins with `struct_size` may grow at its end. Zero it, set `struct_size` to its
 * sizeof, and then only what you need: zero always means the default, and so does a null struct.
 * Options that set a field which this release lacks are EDWARD_UNSUPPORTED.
 */
#ifndef EDWARD_H
#define EDWARD_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define EDWARD_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

typedef enum edward_status {
    EDWARD_OK = 0,
    EDWARD_CANCELLED = 1,    /* By `is_cancelled`, by a stream's receiver or by edward_close. */
    EDWARD_BAD_ARGUMENT = 2, /* Such as an unknown direction, or a closed translator. */
    EDWARD_DAMAGED = 3,      /* The bundle is missing, unreadable, altered or another one. */
    EDWARD_UNSUPPORTED = 4,  /* The bundle needs a newer release or another backend. */
    EDWARD_OUT_OF_MEMORY = 5,
    EDWARD_FAILED = 6,        /* A host's backend failed, or the fault is ours. */
    EDWARD_OTHER_LANGUAGE = 7 /* With "auto": no bundle has the language that edward_detect gives. */
} edward_status;

/* Bytes, which may hold NULs. What the library returns also ends in one, not counted in `size`,
 * and is yours until you give it to edward_free. After a failure there is nothing to free. */
typedef struct edward_text {
    const char *data;
    size_t size;
} edward_text;

static inline edward_text edward_text_of(const char *string) {
    const edward_text text = {string, string ? strlen(string) : 0};
    return text;
}

typedef struct edward_translator edward_translator;
typedef struct edward_glossary edward_glossary;

/* The same number as edward_runtime's. */
EDWARD_API const char *edward_version(void);

/* Why this thread's last failed call failed: the fact and, mostly, a line break and the way out.
 * It is valid until the thread's next failure. */
EDWARD_API const char *edward_last_error(void);

EDWARD_API void edward_free(const void *data);

/* ---- What a host may supply ------------------------------------------------------------------
 * The structs are copied. Their `release`, if any, is called exactly once for each call that was
 * given the struct, also if that call fails, and after every other callback has returned. */

typedef struct edward_file {
    const void *data; /* Best mapped. It is copied if an engine needs it better aligned. */
    size_t size;
    void *handle; /* The host's own, such as an AAsset. */
} edward_file;

/* A bundle that is no folder, such as an app's assets. */
typedef struct edward_files {
    size_t struct_size;
    void *context;
    /* Fills `file` and returns 0, or else the file is missing. `name` is relative, with no "..". */
    int (*open)(void *context, const char *name, edward_file *file);
    void (*close)(void *context, const edward_file *file);
    void (*release)(void *context);
    const char *archive; /* If it is set, only this file is opened, and it is an exported zip. */
} edward_files;

/* One sentence for `encode`: with its prefix and end token, and no padding. */
typedef struct edward_source {
    const int32_t *ids;
    size_t length;
    int32_t direction;    /* An index into the manifest's `directions`. */
    const int32_t *words; /* The shortlist; null unless the bundle has one. */
    size_t word_count;    /* The manifest's `shortlist.words`, or 0. */
} edward_source;

/* An engine of the host's own. A row is one hypothesis: its cache, bucket and position are the
 * host's business. A callback returns null, or else a message, which is copied at once. Calls on
 * one translator's backend never overlap, but may come from any thread that uses it, and must not
 * translate with it. A call holds at most `beam` rows at a time. */
typedef struct edward_backend {
    size_t struct_size;
    void *context;
    const char *target; /* The manifest's `target` that it runs, such as "coreml". */
    const char *name;   /* What really executes the model, with its version. */
    /* Optional. Called once. `files` lends the bundle's checked files, until this returns. */
    const char *(*load)(void *context, edward_text manifest, const edward_files *files,
                        int threads);
    const char *(*begin)(void *context, const edward_source *source, void **row);
    /* Feeds the row its next token, and writes a logit for each word, or each of the shortlist. */
    const char *(*step)(void *context, void *row, int32_t token, float *logits, size_t count);
    /* A copy that can go its own way. Only beam search needs it. */
    const char *(*fork)(void *context, void *row, void **copy);
    void (*end)(void *context, void *row);
    void (*release)(void *context);
    /* A new context, which gets a `load` and a `release` of its own. Only one of several bundles
     * needs it, each time that it is loaded, since a context runs one model. */
    void *(*spawn)(void *context);
} edward_backend;

/* ---- Opening and closing --------------------------------------------------------------------- */

typedef struct edward_load_options {
    size_t struct_size;
    int threads;                   /* Default 1. */
    const char *manifest_sha256;   /* 64 hex digits: refuse any other bundle. */
    const edward_files *files;     /* Then `bundle` only names it, in messages and profiles. */
    const edward_backend *backend; /* Used for its own target; others go to the built-in ones. */
    /* Past this many bytes of loaded bundles, the least recently used go. Default 256 MiB. */
    size_t memory_limit;
    /* Where EDWARD_DETECTOR_FILE is, which is opened when it is first needed: at this path, or
     * among these files. Default: beside the library or program. */
    const char *detector;
    const edward_files *detector_files;
    size_t no_cache; /* Unless it is set, recent sentences' translations are kept in memory. */
} edward_load_options;

/* What edward_detect, "auto" and edward_translate_detailed read. It is in runtimes/rules. */
#define EDWARD_DETECTOR_FILE "edward-languages.bin"

/* Checks every file of a folder or an exported zip against the manifest, and gets ready to run.
 * The files stay mapped: until it is closed they may be deleted or renamed, but not written to.
 * A folder of such folders and zips is opened as edward_open_several would. */
EDWARD_API edward_status edward_open(const char *bundle, const edward_load_options *options,
                                     edward_translator **translator);

typedef struct edward_bundle {
    const char *name;            /* Its path, unless it has `files`. */
    const edward_files *files;   /* Optional. */
    const char *manifest_sha256; /* Optional. */
} edward_bundle;

/* Several bundles as one translator. It reads their manifests, and checks and loads each on first
 * use, so their files must stay. It fails only if none can be used. */
EDWARD_API edward_status edward_open_several(const edward_bundle *bundles, size_t count,
                                             const edward_load_options *options,
                                             edward_translator **translator);

/* Why each bundle that is left out cannot be used, with a blank line between them; or empty. */
EDWARD_API edward_status edward_problems(edward_translator *translator, edward_text *problems);

/* The manifest.json of a folder or a zip, whose other files stay unread. */
EDWARD_API edward_status edward_manifest(const char *bundle, const edward_load_options *options,
                                         edward_text *manifest);

/* Whether this build runs the bundle that has this manifest.json: ask before you download it. */
EDWARD_API edward_status edward_can_run(edward_text manifest, const edward_load_options *options);

/* Safe at any time, also twice or from a callback, and does not wait. Calls under way return
 * EDWARD_CANCELLED within a token, and the last of them frees the model. */
EDWARD_API void edward_close(edward_translator *translator);

/* Those that need no pivot, with commas between them, as in "de-en,en-de". */
EDWARD_API edward_status edward_directions(edward_translator *translator, edward_text *directions);

/* ---- Translating ----------------------------------------------------------------------------- */

typedef struct edward_options {
    size_t struct_size;
    /* Such as "de-en", "de-DE-en-US" or "auto-en". One that no bundle has goes through English.
     * It may be left out if there is only one. */
    const char *direction;
    int beam; /* Default 1, which is greedy; at most 64. */
    int raw;  /* Give each line to the model as it is, with no text handling. */
    const edward_glossary *glossary;
    int (*is_cancelled)(void *context); /* Asked at each line and token, on this thread. */
    void *context;                      /* For `is_cancelled`. */
    const char *format;                 /* "text", the default, or "html". */
    size_t utf16_ranges;                /* Count ranges in UTF-16's units, and not in bytes. */
} edward_options;

/* Anything from a word to a document. Lines and their spacing are kept. */
EDWARD_API edward_status edward_translate(edward_translator *translator, edward_text text,
                                          const edward_options *options, edward_text *translation);

/* Fills `count` translations, each to be freed. Usually much faster than a call for each.
 * With none, it only loads the bundles that the direction needs. */
EDWARD_API edward_status edward_translate_batch(edward_translator *translator,
                                                const edward_text *texts, size_t count,
                                                const edward_options *options,
                                                edward_text *translations);

/* Gets a piece of whole characters, which is only lent. Returns 0 to go on, or else cancels. */
typedef int (*edward_receiver)(void *context, edward_text piece);

/* The translation as it is written, on the calling thread. No piece is taken back. */
EDWARD_API edward_status edward_stream(edward_translator *translator, edward_text text,
                                       const edward_options *options, edward_receiver receive,
                                       void *context);

typedef struct edward_range {
    size_t start, end;
} edward_range;

typedef struct edward_sentence {
    edward_range source, target;
    double confidence;               /* From 0 to 1. */
    const edward_text *alternatives; /* What else the beam found for `target`, best first. */
    size_t alternative_count;
} edward_sentence;

typedef struct edward_details {
    edward_text text; /* What edward_translate gives. */
    const edward_sentence *sentences;
    size_t sentence_count;
} edward_details;

/* The translation, and what is known of each sentence. One edward_free(*details) frees it all. */
EDWARD_API edward_status edward_translate_detailed(edward_translator *translator, edward_text text,
                                                   const edward_options *options,
                                                   const edward_details **details);

/* The text's language, such as "de", or empty if it cannot tell. Of the options it reads `format`. */
EDWARD_API edward_status edward_detect(edward_translator *translator, edward_text text,
                                       const edward_options *options, edward_text *language);

/* The `source_ids` of golden.jsonl, by the first direction's bundle. Give `*ids` to edward_free. */
EDWARD_API edward_status edward_tokenize(edward_translator *translator, edward_text text,
                                         const int32_t **ids, size_t *count);

/* Fixes how terms are translated. Free it once no call is using it. */
EDWARD_API edward_status edward_glossary_new(const edward_text *terms,
                                             const edward_text *translations, size_t count,
                                             edward_glossary **glossary);
EDWARD_API void edward_glossary_free(edward_glossary *glossary);

/* ---- Measuring ------------------------------------------------------------------------------- */

typedef struct edward_profile_options {
    size_t struct_size;
    const char *direction; /* Default: the bundle's first. */
    const char *device;    /* Its name in the document. Default "host". */
    int batch_size;        /* Default 1. */
    int emulated;          /* Set it on a simulator, whose timings are no device's. */
    int beam;              /* As in edward_options. */
    int raw;
    double seconds; /* The least time to measure for. Default 1; below zero, one pass. */
} edward_profile_options;

/* Opens the bundle and times the sentences; `json` is the document of `edward bench --json`.
 * Blank ones are left out. Its peak memory is the whole process's. */
EDWARD_API edward_status edward_profile(const char *bundle, const edward_load_options *load,
                                        const edward_text *sentences, size_t count,
                                        const edward_profile_options *options, edward_text *json);

#ifdef __cplusplus
}
#endif
#endif
