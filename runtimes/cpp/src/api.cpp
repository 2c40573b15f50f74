// The C API: checks arguments, copies text in and out, and turns exceptions into statuses.
#include <algorithm>
#include <cstdlib>

#include "handles.h"
#include "lent.h"
#include "profile.h"

struct edward_glossary : edward::Glossary {};

namespace edward {
namespace {

constexpr size_t kMaxStructBytes = 4096, kMemoryLimit = 256 << 20;

thread_local std::string last_error;

edward_status report(edward_status status, const char *message) noexcept {
    try {
        last_error = to_utf8(from_utf8(message));  // A damaged file may have put any bytes in it.
    } catch (const std::bad_alloc &) {
        last_error.clear();
    }
    return status;
}

template <typename Work>
edward_status guarded(Work work) noexcept {
    try {
        work();
        return EDWARD_OK;
    } catch (const Error &error) {
        return report(error.status, error.what());
    } catch (const std::bad_alloc &) {
        return report(EDWARD_OUT_OF_MEMORY,
                      "memory ran out.\nUse a smaller bundle, beam or batch.");
    } catch (const std::exception &error) {
        return report(EDWARD_FAILED, error.what());
    } catch (...) {
        return report(EDWARD_FAILED, "a callback threw an exception.");
    }
}

template <typename Pointer>
Pointer required(Pointer pointer, const char *name) {
    if (pointer) return pointer;
    throw Error(EDWARD_BAD_ARGUMENT, "`" + std::string(name) + "` is null.\nSee edward.h.");
}

// No setting is lost in silence: not to a size that is unset or a pointer's, nor to an old library.
template <typename Struct>
void require_known(const Struct *given) {
    if (!given) return;
    const size_t size = given->struct_size;
    if (size <= sizeof(void *) || size > kMaxStructBytes) {
        throw Error(EDWARD_BAD_ARGUMENT, "the options' `struct_size` is " + std::to_string(size) +
                                             ".\nSet it to their sizeof.");
    }
    const std::string_view bytes(reinterpret_cast<const char *>(given), size);
    if (bytes.find_first_not_of('\0', sizeof *given) == bytes.npos) return;
    throw Error(EDWARD_UNSUPPORTED, "the options have a setting that is newer than EDWARD " +
                                        std::string(kVersion) + ".\nUpgrade the library.");
}

template <typename Struct>
Struct settings_of(const Struct *given) {
    require_known(given);
    return copy_of(given);
}

// A slip in the app is not to be blamed on the download.
void require_sha256(std::string_view hash) {
    if (hash.size() == 64 && hash.find_first_not_of("0123456789abcdefABCDEF") == hash.npos) return;
    throw Error(EDWARD_BAD_ARGUMENT, "'" + std::string(hash) +
                                         "' is not a SHA-256.\nGive the 64 hex digits of the "
                                         "hash of the bundle's manifest.json.");
}

std::string_view bytes_of(edward_text text) {
    return text.size ? std::string_view(required(text.data, "data"), text.size) : "";
}

Text text_of(edward_text text, const std::string &name = "the text") {
    const size_t invalid = find_invalid_utf8(bytes_of(text));
    if (invalid == std::string::npos) return from_utf8(bytes_of(text));
    throw Error(EDWARD_BAD_ARGUMENT, name + " is not UTF-8 at byte " + std::to_string(invalid + 1) +
                                         ".\nCheck how it was encoded or cut.");
}

std::vector<Text> texts_of(const edward_text *texts, size_t count, const std::string &noun) {
    if (count) required(texts, (noun + "s").c_str());
    std::vector<Text> all;
    for (size_t at = 0; at < count; ++at) {
        const std::string name = count > 1 ? noun + " " + std::to_string(at + 1) : "the " + noun;
        all.push_back(text_of(texts[at], name));
    }
    return all;
}

// A copy for the caller to free.
edward_text hand_over(std::string_view bytes) {
    auto *copy = static_cast<char *>(std::malloc(bytes.size() + 1));
    if (!copy) throw std::bad_alloc();
    *std::copy(bytes.begin(), bytes.end(), copy) = '\0';
    return {copy, bytes.size()};
}

// For places in a text, how many bytes or UTF-16 units come before each. Quick if they rise.
class Ruler {
  public:
    Ruler(TextView text, bool is_utf16) : text_(text), is_utf16_(is_utf16) {}

    edward_range operator()(Range range) { return {measure(range.start), measure(range.end)}; }

  private:
    size_t measure(size_t place) {
        while (at_ < place) units_ += size_of(text_[at_++]);
        while (at_ > place) units_ -= size_of(text_[--at_]);
        return units_;
    }

    size_t size_of(char32_t letter) const {
        return 1 + (letter > 0xFFFF) + (is_utf16_ ? 0 : (letter > 0x7F) + (letter > 0x7FF));
    }

    const TextView text_;
    const bool is_utf16_;
    size_t at_ = 0, units_ = 0;
};

// One block for the caller to free: the details, the sentences, their alternatives, and all text.
const edward_details *hand_over(const Details &details, TextView source, bool is_utf16) {
    std::vector<std::string> texts{to_utf8(details.text)};
    for (const Sentence &sentence : details.sentences) {
        for (const Text &other : sentence.alternatives) texts.push_back(to_utf8(other));
    }
    const size_t count = details.sentences.size();
    size_t size = sizeof(edward_details) + count * sizeof(edward_sentence);
    for (const std::string &text : texts) size += sizeof(edward_text) + text.size() + 1;
    auto *block = static_cast<edward_details *>(std::malloc(size));
    if (!block) throw std::bad_alloc();
    auto *sentence = reinterpret_cast<edward_sentence *>(block + 1);
    auto *text = reinterpret_cast<edward_text *>(sentence + count);
    auto *bytes = reinterpret_cast<char *>(text + texts.size());
    for (size_t at = 0; at < texts.size(); ++at) {
        text[at] = {bytes, texts[at].size()};
        bytes = std::copy_n(texts[at].c_str(), texts[at].size() + 1, bytes);
    }
    *block = {*text++, sentence, count};
    Ruler in_source(source, is_utf16), in_target(details.text, is_utf16);
    for (const auto &[from, to, confidence, others] : details.sentences) {
        *sentence++ = {in_source(from), in_target(to), confidence, text, others.size()};
        text += others.size();
    }
    return block;
}

template <typename Callbacks>
std::shared_ptr<const Callbacks> borrow(const Callbacks *given) {
    return given ? std::make_shared<Lent<Callbacks>>(given) : nullptr;
}

Catalogue::Opener opener_of(const char *name, std::shared_ptr<const edward_files> files,
                            const char *sha256) {
    if (sha256) require_sha256(sha256);
    return [name = std::string(required(name, "bundle")), files, sha256] {
        return Bundle(name, open_files(name, files), sha256);
    };
}

// Made before anything else can fail, so that what the host lends is always released.
struct Loading {
    explicit Loading(const edward_load_options *given) : options(copy_of(given)) {
        require_known(given);
        if (options.manifest_sha256) require_sha256(options.manifest_sha256);
    }

    Bundle open(const char *bundle) const {
        return opener_of(bundle, files, options.manifest_sha256)();
    }

    std::unique_ptr<Catalogue> catalogue_of(const std::vector<Catalogue::Opener> &bundles) const {
        if (options.files || options.manifest_sha256) {
            throw Error(EDWARD_BAD_ARGUMENT, "there are several bundles, but one hash or one set "
                                             "of files.\nGive each bundle its own.");
        }
        const size_t limit = options.memory_limit ? options.memory_limit : kMemoryLimit;
        return std::make_unique<Catalogue>(bundles, settings, limit);
    }

    Detector::Opener detector() const {
        if (const auto lent = detector_files) {
            return [lent] { return open_host_files(lent)->open(EDWARD_DETECTOR_FILE); };
        }
        if (!options.detector) return open_installed_detector;
        return [path = std::string(options.detector)] { return map_file(path); };
    }

    edward_translator *handle_of(std::unique_ptr<Catalogue> catalogue) const {
        return add_handle(std::make_shared<OpenTranslator>(std::move(catalogue), detector()));
    }

    const edward_load_options options;
    const std::shared_ptr<const edward_files> files = borrow(options.files),
                                              detector_files = borrow(options.detector_files);
    const PackSettings settings{options.threads ? options.threads : 1, borrow(options.backend),
                                !options.no_cache};
};

Format format_named(const std::string &name) {
    if (name == "text" || name == "html") return name == "text" ? Format::text : Format::html;
    throw Error(EDWARD_BAD_ARGUMENT, "there is no format '" + name + "'.\nChoose text or html.");
}

struct Call : Observer {
    Call(edward_translator *handle, const edward_options *given)
        : translator(find_handle(handle)),
          asked(settings_of(given)),
          options{asked.direction, asked.beam ? asked.beam : 1, asked.raw != 0, asked.glossary,
                  format_named(asked.format ? asked.format : "text")} {}

    bool is_cancelled() override {
        return (asked.is_cancelled && asked.is_cancelled(asked.context)) || translator->is_closed;
    }

    std::shared_ptr<const OpenTranslator> translator;
    edward_options asked;
    Options options;
};

}  // namespace
}  // namespace edward

const char *edward_version(void) { return edward::kVersion; }

const char *edward_last_error(void) { return edward::last_error.c_str(); }

void edward_free(const void *data) { std::free(const_cast<void *>(data)); }

edward_status edward_open(const char *bundle, const edward_load_options *options,
                          edward_translator **translator) {
    using namespace edward;
    if (translator) *translator = nullptr;
    return guarded([&] {
        const Loading loading(options);
        required(translator, "translator");
        std::vector<Catalogue::Opener> several;
        if (!loading.files) {
            for (const std::string &path : bundles_in(required(bundle, "bundle"))) {
                several.push_back(opener_of(path.c_str(), nullptr, nullptr));
            }
        }
        *translator = loading.handle_of(
            several.empty() ? std::make_unique<Catalogue>(loading.open(bundle), loading.settings)
                            : loading.catalogue_of(several));
    });
}

edward_status edward_open_several(const edward_bundle *bundles, size_t count,
                                  const edward_load_options *options,
                                  edward_translator **translator) {
    using namespace edward;
    if (translator) *translator = nullptr;
    return guarded([&] {
        std::vector<std::shared_ptr<const edward_files>> files;
        for (size_t at = 0; bundles && at < count; ++at) files.push_back(borrow(bundles[at].files));
        const Loading loading(options);
        required(translator, "translator");
        std::vector<Catalogue::Opener> several;
        for (size_t at = 0; at < count; ++at) {
            const edward_bundle &bundle = required(bundles, "bundles")[at];
            several.push_back(opener_of(bundle.name, files[at], bundle.manifest_sha256));
        }
        *translator = loading.handle_of(loading.catalogue_of(several));
    });
}

edward_status edward_problems(edward_translator *translator, edward_text *problems) {
    using namespace edward;
    return guarded([&] {
        *required(problems, "problems") = {};
        const Names all = find_handle(translator)->catalogue().problems();
        *problems = hand_over(to_utf8(from_utf8(joined(all, "\n\n"))));
    });
}

edward_status edward_manifest(const char *bundle, const edward_load_options *options,
                              edward_text *manifest) {
    using namespace edward;
    if (manifest) *manifest = {};
    return guarded([&] {
        const Loading loading(options);
        required(manifest, "manifest");
        *manifest = hand_over(loading.open(bundle).manifest_text());
    });
}

edward_status edward_can_run(edward_text manifest, const edward_load_options *options) {
    using namespace edward;
    return guarded([&] {
        const Loading loading(options);
        const char *name = "this download";
        require_backend(name,
                        Manifest::parse(bytes_of(manifest), name, loading.options.manifest_sha256),
                        loading.settings.host);
    });
}

void edward_close(edward_translator *translator) {
    edward::guarded([&] { edward::close_handle(translator); });
}

edward_status edward_directions(edward_translator *translator, edward_text *directions) {
    using namespace edward;
    return guarded([&] {
        *required(directions, "directions") = {};
        *directions = hand_over(joined(find_handle(translator)->catalogue().directions(), ","));
    });
}

edward_status edward_translate(edward_translator *translator, edward_text text,
                               const edward_options *options, edward_text *translation) {
    return edward_translate_batch(translator, &text, 1, options, translation);
}

edward_status edward_translate_batch(edward_translator *translator, const edward_text *texts,
                                     size_t count, const edward_options *options,
                                     edward_text *translations) {
    using namespace edward;
    size_t filled = 0;
    const edward_status status = guarded([&] {
        if (count) required(translations, "translations");
        Call call(translator, options);
        for (const Text &text :
             call.translator->translate(texts_of(texts, count, "text"), call.options, call)) {
            translations[filled] = hand_over(to_utf8(text));
            ++filled;
        }
    });
    if (status != EDWARD_OK && translations) {
        while (filled) edward_free(translations[--filled].data);
        std::fill_n(translations, count, edward_text{});
    }
    return status;
}

edward_status edward_stream(edward_translator *translator, edward_text text,
                            const edward_options *options, edward_receiver receive, void *context) {
    using namespace edward;
    return guarded([&] {
        required(receive, "receive");
        Call call(translator, options);
        call.translator->stream(text_of(text), call.options, call, [&](TextView piece) {
            const std::string bytes = to_utf8(piece);
            if (receive(context, {bytes.c_str(), bytes.size()})) throw cancelled();
        });
    });
}

edward_status edward_translate_detailed(edward_translator *translator, edward_text text,
                                        const edward_options *options,
                                        const edward_details **details) {
    using namespace edward;
    return guarded([&] {
        *required(details, "details") = nullptr;
        Call call(translator, options);
        const Text source = text_of(text);
        *details = hand_over(call.translator->translate_detailed(source, call.options, call),
                             source, call.asked.utf16_ranges);
    });
}

edward_status edward_detect(edward_translator *translator, edward_text text,
                            const edward_options *options, edward_text *language) {
    using namespace edward;
    return guarded([&] {
        *required(language, "language") = {};
        const Call call(translator, options);
        *language = hand_over(call.translator->detect(text_of(text), call.options));
    });
}

edward_status edward_tokenize(edward_translator *translator, edward_text text, const int32_t **ids,
                              size_t *count) {
    using namespace edward;
    return guarded([&] {
        *required(ids, "ids") = nullptr;
        *required(count, "count") = 0;
        const Ids found =
            find_handle(translator)->first_pack()->model().vocabulary.encode(text_of(text));
        const edward_text copy =
            hand_over({reinterpret_cast<const char *>(found.data()), sizeof **ids * found.size()});
        *ids = reinterpret_cast<const int32_t *>(copy.data);
        *count = found.size();
    });
}

edward_status edward_glossary_new(const edward_text *terms, const edward_text *translations,
                                  size_t count, edward_glossary **glossary) {
    using namespace edward;
    return guarded([&] {
        *required(glossary, "glossary") = nullptr;
        const std::vector<Text> from = texts_of(terms, count, "term"),
                                to = texts_of(translations, count, "translation");
        auto filled = std::make_unique<edward_glossary>();
        for (size_t at = 0; at < count; ++at) filled->add(from[at], to[at]);
        *glossary = filled.release();
    });
}

void edward_glossary_free(edward_glossary *glossary) { delete glossary; }

edward_status edward_profile(const char *bundle, const edward_load_options *load,
                             const edward_text *sentences, size_t count,
                             const edward_profile_options *options, edward_text *json) {
    using namespace edward;
    if (json) *json = {};
    return guarded([&] {
        const Loading loading(load);
        required(json, "json");
        const edward_profile_options asked = settings_of(options);
        Job job;
        job.open = [&] { return loading.open(bundle); };
        job.host = loading.settings.host;
        job.threads = loading.settings.threads;
        job.sentences = texts_of(sentences, count, "sentence");
        job.options = {asked.direction, asked.beam ? asked.beam : 1, asked.raw != 0, nullptr};
        job.batch_size = asked.batch_size ? asked.batch_size : 1;
        job.seconds = asked.seconds ? asked.seconds : 1;
        job.device = asked.device ? asked.device : "host";
        job.emulated = asked.emulated;
        *json = hand_over(profile(std::move(job)));
    });
}
