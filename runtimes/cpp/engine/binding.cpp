// The engine as C functions, for edward_runtime/engines/native.py. Apps use edward.h instead.
#include "engine.h"

#define EDWARD_EXPORT extern "C" __attribute__((visibility("default")))

using namespace edward::engine;

namespace {

enum Status { kOk, kDamaged, kUnsupported, kOutOfMemory };

thread_local std::string message;

template <class Work>
Status guarded(const Work &work) {
    try {
        work();
        return kOk;
    } catch (const Damaged &error) {
        message = error.what();
        return kDamaged;
    } catch (const std::bad_alloc &) {
        return kOutOfMemory;
    } catch (const std::exception &error) {
        message = error.what();
        return kUnsupported;
    }
}

}  // namespace

EDWARD_EXPORT const char *engine_message() { return message.c_str(); }

EDWARD_EXPORT Status engine_open(const char *file, size_t size, size_t threads, Engine **engine) {
    return guarded([&] { *engine = new Engine({file, size}, threads); });
}

EDWARD_EXPORT const char *engine_kernels(const Engine *engine) { return engine->kernels.name; }

EDWARD_EXPORT void engine_close(Engine *engine) { delete engine; }

// The sources are padded to `longest`. Each has `listed` words, which is 0 without a shortlist.
EDWARD_EXPORT Status engine_encode(const Engine *engine, size_t rows, const int64_t *tokens,
                                   size_t longest, const int64_t *lengths, size_t direction,
                                   const int64_t *words, size_t listed, Decoding **decoding) {
    return guarded([&] {
        std::vector<Ids> sources, lists;
        for (size_t row = 0; row < rows; ++row, tokens += longest, words += listed) {
            sources.emplace_back(tokens, tokens + std::min<size_t>(lengths[row], longest));
            if (listed) lists.emplace_back(words, words + listed);
        }
        *decoding = new Decoding(*engine, sources, direction, lists);
    });
}

EDWARD_EXPORT size_t engine_columns(const Decoding *decoding) { return decoding->columns(); }

EDWARD_EXPORT Status engine_step(Decoding *decoding, const int32_t *tokens, float *logits) {
    return guarded([&] { decoding->step(tokens, logits); });
}

EDWARD_EXPORT Status engine_choose(Decoding *decoding, const int32_t *tokens, size_t count,
                                   int32_t banned, int32_t *best, float *log_probabilities) {
    return guarded([&] { decoding->choose(tokens, count, banned, best, log_probabilities); });
}

EDWARD_EXPORT Status engine_select(Decoding *decoding, const int64_t *rows, size_t count) {
    return guarded([&] { decoding->select({rows, rows + count}); });
}

EDWARD_EXPORT void engine_end(Decoding *decoding) { delete decoding; }
