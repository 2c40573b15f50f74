// The C++ half of Native.kt.

#include <edward.h>
#include <jni.h>

#include <cstring>
#include <memory>
#include <new>
#include <optional>
#include <string>
#include <vector>

namespace {

JavaVM *machine;

struct Members {
    jclass bytes;
    jmethodID fail, is_cancelled, receive, add, open;
    jfieldID direction, beam, raw, format, terms, translations, name, sha256, files;
} kotlin;

// The C API calls back only on threads that called it, and those all came from the JVM.
JNIEnv *jni() {
    void *env = nullptr;
    machine->GetEnv(&env, JNI_VERSION_1_6);
    return static_cast<JNIEnv *>(env);
}

// ---- Failing ------------------------------------------------------------------------------------

struct Thrown {};  // A Java exception is pending.

struct Failure {
    edward_status status;
    const char *message;
};

// An exception from one of the app's callbacks is the cause of any failure, and so goes first.
void check(edward_status status = EDWARD_OK) {
    if (jni()->ExceptionCheck()) throw Thrown{};
    if (status != EDWARD_OK) throw Failure{status, edward_last_error()};
}

// ---- Text ---------------------------------------------------------------------------------------

// Android allows a call only a few hundred local references, so each is dropped after its use.
struct DropLocal {
    void operator()(jobject reference) const { jni()->DeleteLocalRef(reference); }
};
using Local = std::unique_ptr<_jobject, DropLocal>;
using Owned = std::unique_ptr<const void, decltype(&edward_free)>;

edward_text view(const std::string &text) { return {text.data(), text.size()}; }

std::string from_kotlin(jobject bytes) {
    if (!bytes) return {};
    const auto array = static_cast<jbyteArray>(bytes);
    const jsize size = jni()->GetArrayLength(array);
    std::string text(static_cast<size_t>(size), '\0');
    jni()->GetByteArrayRegion(array, 0, size, reinterpret_cast<jbyte *>(text.data()));
    return text;
}

// Null, with an exception pending, if the JVM is out of memory.
Local to_kotlin(edward_text text) {
    const auto size = static_cast<jsize>(text.size);
    const auto *data = reinterpret_cast<const jbyte *>(text.data);
    jbyteArray array = jni()->NewByteArray(size);
    if (array) jni()->SetByteArrayRegion(array, 0, size, data);
    return Local(array);
}

// Text that the library returned.
jobject take(edward_text text) {
    const Owned owned(text.data, edward_free);
    return to_kotlin(text).release();
}

Local to_kotlin(const edward_text *texts, size_t count) {
    jobjectArray array = jni()->NewObjectArray(static_cast<jsize>(count), kotlin.bytes, nullptr);
    Local owned(array);
    check();
    for (size_t i = 0; i < count; ++i) {
        const Local bytes = to_kotlin(texts[i]);
        check();
        jni()->SetObjectArrayElement(array, static_cast<jsize>(i), bytes.get());
    }
    return owned;
}

struct Texts {
    explicit Texts(jobject arrays) {
        const auto array = static_cast<jobjectArray>(arrays);
        for (jsize i = 0, count = jni()->GetArrayLength(array); i < count; ++i) {
            owned.push_back(from_kotlin(Local(jni()->GetObjectArrayElement(array, i)).get()));
        }
        for (const std::string &text : owned) views.push_back(view(text));
    }

    std::vector<std::string> owned;
    std::vector<edward_text> views;
};

// Runs one of Native's methods, and lets no C++ exception into the JVM.
template <typename Body>
auto guarded(jobject native, Body body) -> decltype(body()) {
    const auto raise = [&](Failure failure) {
        if (jni()->ExceptionCheck()) return;
        if (const Local message = to_kotlin({failure.message, std::strlen(failure.message)})) {
            jni()->CallVoidMethod(native, kotlin.fail, jint{failure.status}, message.get());
        }
    };
    try {
        return body();
    } catch (Thrown) {
    } catch (const Failure &failure) {
        raise(failure);
    } catch (const std::bad_alloc &) {
        raise({EDWARD_OUT_OF_MEMORY, "there is not enough memory.\nTranslate less at a time."});
    }
    return decltype(body())();
}

// ---- Callbacks: once one has thrown, the JVM may not be entered again
// -----------------------------

int is_cancelled(void *call) {
    JNIEnv *env = jni();
    if (env->ExceptionCheck()) return 1;
    const bool asked = env->CallBooleanMethod(static_cast<jobject>(call), kotlin.is_cancelled);
    return env->ExceptionCheck() || asked;
}

int receive(void *call, edward_text piece) {
    JNIEnv *env = jni();
    if (env->ExceptionCheck()) return 1;
    if (const Local bytes = to_kotlin(piece)) {
        env->CallVoidMethod(static_cast<jobject>(call), kotlin.receive, bytes.get());
    }
    return env->ExceptionCheck();
}

int open_file(void *files, const char *name, edward_file *file) {
    JNIEnv *env = jni();
    if (env->ExceptionCheck()) return 1;
    const Local bytes = to_kotlin({name, std::strlen(name)});
    if (!bytes) return 1;
    const Local buffer(
        env->CallObjectMethod(static_cast<jobject>(files), kotlin.open, bytes.get()));
    if (env->ExceptionCheck() || !buffer) return 1;
    file->data = env->GetDirectBufferAddress(buffer.get());
    file->size = static_cast<size_t>(env->GetDirectBufferCapacity(buffer.get()));
    file->handle = env->NewGlobalRef(buffer.get());  // Keeps it mapped.
    return 0;
}

void drop_global(void *reference) { jni()->DeleteGlobalRef(static_cast<jobject>(reference)); }

void close_file(void *, const edward_file *file) { drop_global(file->handle); }

// ---- Arguments ----------------------------------------------------------------------------------

template <typename Struct>
Struct sized() {
    Struct zeroed{};
    zeroed.struct_size = sizeof zeroed;
    return zeroed;
}

edward_translator *translator(jlong handle) {
    return reinterpret_cast<edward_translator *>(static_cast<uintptr_t>(handle));
}

// The library releases them, so they must be given to exactly one call.
edward_files lend(jobject files) {
    auto lent = sized<edward_files>();
    lent.context = jni()->NewGlobalRef(files);
    lent.open = open_file;
    lent.close = close_file;
    lent.release = drop_global;
    return lent;
}

// Holds what an edward_bundle points to.
class Source {
  public:
    explicit Source(jobject source) {
        const auto field = [&](jfieldID id) { return Local(jni()->GetObjectField(source, id)); };
        name_ = from_kotlin(field(kotlin.name).get());
        if (const Local hash = field(kotlin.sha256)) sha256_ = from_kotlin(hash.get());
        if (const Local files = field(kotlin.files)) files_ = lend(files.get());
    }

    edward_bundle get() const {
        return {name_.c_str(), files_ ? &*files_ : nullptr, sha256_ ? sha256_->c_str() : nullptr};
    }

  private:
    std::string name_;
    std::optional<std::string> sha256_;
    std::optional<edward_files> files_;
};

class Options {
  public:
    explicit Options(jobject call) {
        JNIEnv *env = jni();
        if (jobject direction = env->GetObjectField(call, kotlin.direction)) {
            direction_ = from_kotlin(direction);
            options_.direction = direction_.c_str();
        }
        const Texts terms(env->GetObjectField(call, kotlin.terms));
        const Texts translations(env->GetObjectField(call, kotlin.translations));
        if (const size_t count = terms.views.size()) {
            edward_glossary *made = nullptr;
            check(edward_glossary_new(terms.views.data(), translations.views.data(), count, &made));
            glossary_.reset(made);
        }
        options_.glossary = glossary_.get();
        options_.beam = env->GetIntField(call, kotlin.beam);
        options_.raw = env->GetBooleanField(call, kotlin.raw);
        format_ = from_kotlin(env->GetObjectField(call, kotlin.format));
        options_.format = format_.c_str();
        options_.utf16_ranges = true;
        options_.is_cancelled = is_cancelled;
        options_.context = call;
    }

    const edward_options *get() const { return &options_; }

  private:
    edward_options options_ = sized<edward_options>();
    std::string direction_, format_;
    std::unique_ptr<edward_glossary, decltype(&edward_glossary_free)> glossary_{
        nullptr, edward_glossary_free};
};

}  // namespace

// ---- Native's methods ---------------------------------------------------------------------------

extern "C" {

JNIEXPORT jint JNICALL JNI_OnLoad(JavaVM *loader, void *) {
    machine = loader;
    JNIEnv *env = jni();
    const auto find = [&](const char *name) {
        return env->ExceptionCheck() ? nullptr : env->FindClass(name);
    };
    const auto method = [&](jclass owner, const char *name, const char *type) {
        return env->ExceptionCheck() ? nullptr : env->GetMethodID(owner, name, type);
    };
    const auto field = [&](jclass owner, const char *name, const char *type) {
        return env->ExceptionCheck() ? nullptr : env->GetFieldID(owner, name, type);
    };
    kotlin.bytes = static_cast<jclass>(env->NewGlobalRef(find("[B")));
    kotlin.fail = method(find("edward/Native"), "fail", "(I[B)V");
    kotlin.open = method(find("edward/Files"), "open", "([B)Ljava/nio/ByteBuffer;");
    jclass call = find("edward/Call");
    kotlin.is_cancelled = method(call, "isCancelled", "()Z");
    kotlin.receive = method(call, "receive", "([B)V");
    kotlin.add = method(call, "add", "(IIIID[[B)V");
    kotlin.format = field(call, "format", "[B");
    kotlin.direction = field(call, "direction", "[B");
    kotlin.beam = field(call, "beam", "I");
    kotlin.raw = field(call, "raw", "Z");
    kotlin.terms = field(call, "terms", "[[B");
    kotlin.translations = field(call, "translations", "[[B");
    jclass source = find("edward/Source");
    kotlin.name = field(source, "name", "[B");
    kotlin.sha256 = field(source, "sha256", "[B");
    kotlin.files = field(source, "files", "Ledward/Files;");
    return env->ExceptionCheck() ? JNI_ERR : JNI_VERSION_1_6;
}

JNIEXPORT jlong JNICALL Java_edward_Native_open(JNIEnv *env, jobject native, jobjectArray given,
                                                jboolean is_several, jobject detector, jint threads,
                                                jlong memory_limit, jboolean cache) {
    return guarded(native, [&] {
        std::vector<Source> sources;
        for (jsize i = 0, count = env->GetArrayLength(given); i < count; ++i) {
            sources.emplace_back(Local(env->GetObjectArrayElement(given, i)).get());
        }
        std::vector<edward_bundle> bundles;
        for (const Source &source : sources) bundles.push_back(source.get());
        const edward_files detector_files = lend(detector);
        auto options = sized<edward_load_options>();
        options.threads = threads;
        options.memory_limit = static_cast<size_t>(memory_limit);
        options.detector_files = &detector_files;
        options.no_cache = !cache;
        edward_translator *opened = nullptr;
        if (is_several) {
            check(edward_open_several(bundles.data(), bundles.size(), &options, &opened));
        } else {
            options.files = bundles[0].files;
            options.manifest_sha256 = bundles[0].manifest_sha256;
            check(edward_open(bundles[0].name, &options, &opened));
        }
        return static_cast<jlong>(reinterpret_cast<uintptr_t>(opened));
    });
}

JNIEXPORT void JNICALL Java_edward_Native_checkManifest(JNIEnv *, jobject native,
                                                        jbyteArray content) {
    guarded(native, [&] { check(edward_can_run(view(from_kotlin(content)), nullptr)); });
}

JNIEXPORT void JNICALL Java_edward_Native_close(JNIEnv *, jobject, jlong handle) {
    edward_close(translator(handle));
}

JNIEXPORT jobject JNICALL Java_edward_Native_directions(JNIEnv *, jobject native, jlong handle) {
    return guarded(native, [&] {
        edward_text directions{};
        check(edward_directions(translator(handle), &directions));
        return take(directions);
    });
}

JNIEXPORT jobject JNICALL Java_edward_Native_problems(JNIEnv *, jobject native, jlong handle) {
    return guarded(native, [&] {
        edward_text problems{};
        check(edward_problems(translator(handle), &problems));
        return take(problems);
    });
}

JNIEXPORT jobject JNICALL Java_edward_Native_detect(JNIEnv *, jobject native, jlong handle,
                                                    jbyteArray text, jobject call) {
    return guarded(native, [&] {
        const std::string source = from_kotlin(text);
        edward_text language{};
        check(edward_detect(translator(handle), view(source), Options(call).get(), &language));
        return take(language);
    });
}

JNIEXPORT jobject JNICALL Java_edward_Native_translateDetailed(JNIEnv *env, jobject native,
                                                               jlong handle, jbyteArray text,
                                                               jobject call) {
    return guarded(native, [&] {
        const std::string source = from_kotlin(text);
        const edward_details *details = nullptr;
        check(edward_translate_detailed(translator(handle), view(source), Options(call).get(),
                                        &details));
        const Owned owned(details, edward_free);
        for (size_t i = 0; i < details->sentence_count; ++i) {
            const auto &[from, to, confidence, others, count] = details->sentences[i];
            env->CallVoidMethod(call, kotlin.add, jint(from.start), jint(from.end), jint(to.start),
                                jint(to.end), confidence, to_kotlin(others, count).get());
            check();
        }
        return to_kotlin(details->text).release();
    });
}

JNIEXPORT jobject JNICALL Java_edward_Native_translate(JNIEnv *, jobject native, jlong handle,
                                                       jobjectArray texts, jobject call) {
    return guarded(native, [&] {
        const Texts sources(texts);
        const size_t count = sources.views.size();
        std::vector<edward_text> translations(count);
        std::vector<Owned> owned;
        owned.reserve(count);
        check(edward_translate_batch(translator(handle), sources.views.data(), count,
                                     Options(call).get(), translations.data()));
        for (const edward_text &text : translations) owned.emplace_back(text.data, edward_free);
        return to_kotlin(translations.data(), count).release();
    });
}

JNIEXPORT void JNICALL Java_edward_Native_stream(JNIEnv *, jobject native, jlong handle,
                                                 jbyteArray text, jobject call) {
    guarded(native, [&] {
        const std::string source = from_kotlin(text);
        check(edward_stream(translator(handle), view(source), Options(call).get(), receive, call));
    });
}

JNIEXPORT jintArray JNICALL Java_edward_Native_tokenize(JNIEnv *env, jobject native, jlong handle,
                                                        jbyteArray text) {
    return guarded(native, [&] {
        const int32_t *ids = nullptr;
        size_t count = 0;
        check(edward_tokenize(translator(handle), view(from_kotlin(text)), &ids, &count));
        const Owned owned(ids, edward_free);
        jintArray array = env->NewIntArray(static_cast<jsize>(count));
        check();
        env->SetIntArrayRegion(array, 0, static_cast<jsize>(count), ids);
        return array;
    });
}

}  // extern "C"
