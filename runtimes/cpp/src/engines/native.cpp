// Runs a native bundle with our own engine.
#include <cstring>

#include "../../engine/engine.h"
#include "engines.h"

namespace edward {
namespace {

// A thread's share of a batch's caches and logits. More would be faster, but a phone needs the room.
constexpr size_t kBatchBytes = 5 << 20;

// The engine's errors, as those of the bundle.
class Guard {
  public:
    explicit Guard(const Bundle &bundle)
        : bundle_(bundle.name()), file_(bundle.manifest().step.file) {}

    template <class Work>
    auto operator()(const Work &work) const {
        try {
            return work();
        } catch (const engine::Damaged &error) {
            throw damaged(bundle_, file_ + " cannot be used, since " + error.what());
        } catch (const engine::Unsupported &error) {
            throw Error(EDWARD_UNSUPPORTED, error.what());
        }
    }

  private:
    std::string bundle_, file_;
};

class NativeDecoding : public Decoding {
  public:
    NativeDecoding(const engine::Engine &engine, const std::vector<Ids> &sources, int direction,
                   const std::vector<Ids> &words, const Guard &guard)
        : decoding_(engine, sources, direction, words), guard_(guard) {}

    const float *step(const Ids &tokens) override {
        float *logits = logits_.reserve(decoding_.rows() * decoding_.columns());
        guard_([&] { decoding_.step(tokens.data(), logits); });
        return logits;
    }

    void select(const std::vector<size_t> &rows) override { decoding_.select(rows); }

  private:
    engine::Decoding decoding_;
    engine::Buffer<float> logits_;
    const Guard &guard_;
};

class NativeBackend : public Backend {
  public:
    NativeBackend(const Bundle &bundle, const BackendSettings &settings)
        : guard_(bundle), file_(bundle.open(bundle.manifest().step.file)) {
        guard_([&] { engine_.emplace(aligned_bytes(), settings.threads); });
        if (!bundle.manifest().shortlist && engine_->model.output.outputs != settings.columns) {
            throw bundle.damaged("its model does not fit its vocabulary");
        }
    }

    std::string name() const override {
        return "edward " + native_version() + " (" + engine_->kernels.name + ")";
    }

    // A token has a key and a value in each layer, and so has the one that it is translated to.
    size_t batch_tokens() const override {
        const engine::Model &model = engine_->model;
        const size_t channels = model.decoder.layers.size() * model.heads.channels();
        const size_t caches = 4 * channels * sizeof(engine::Bfloat);
        const size_t logits = 2 * model.output.outputs * sizeof(float) / kLeastRow;
        const size_t bytes = kBatchBytes * std::min<size_t>(engine_->threads.count(), 64);
        return std::min(bytes / (caches + logits), Backend::batch_tokens());
    }

    std::unique_ptr<Decoding> encode(const std::vector<Source> &sources,
                                     int direction) const override {
        std::vector<Ids> ids, words;
        for (const Source &source : sources) {
            ids.push_back(source.ids);
            if (!source.words.empty()) words.push_back(source.words);
        }
        return guard_([&] {
            return std::make_unique<NativeDecoding>(*engine_, ids, direction, words, guard_);
        });
    }

  private:
    static constexpr size_t kLeastRow = 24;  // In tokens, as a batch counts a short sentence.

    // Only a host can give bytes that no float may begin at, and only those are copied.
    std::string_view aligned_bytes() {
        const std::string_view bytes = file_->bytes();
        if (is_aligned(bytes.data(), alignof(float))) return bytes;
        std::memcpy(copy_.reserve(bytes.size() + 1), bytes.data(), bytes.size());
        return {copy_.data(), bytes.size()};
    }

    Guard guard_;
    std::shared_ptr<const Blob> file_;
    engine::Buffer<char> copy_;
    std::optional<engine::Engine> engine_;
};

}  // namespace

std::string native_version() { return kVersion; }

std::unique_ptr<Backend> load_native(const Bundle &bundle, const BackendSettings &settings) {
    return std::make_unique<NativeBackend>(bundle, settings);
}

}  // namespace edward
