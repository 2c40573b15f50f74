// Runs an ExecuTorch bundle, whose graphs take one sentence at a time and a padded past.
#include <algorithm>
#include <cstring>

#include "engines.h"
#include "executorch_program.h"
#include "unbatched.h"

namespace edward {
namespace {

constexpr int kSlotsAtATime = 16;

// What a sentence's hypotheses share.
struct Encoded {
    Array mask, direction;
    std::vector<Array> outputs;  // The memories, and then a shortlist's rows.
};

// Both are [1, heads, slots, size].
void copy_slots(const Array &from, Array &to, int first_slot) {
    const size_t slot_bytes = sizeof(float) * to.shape[3], bytes = from.shape[2] * slot_bytes;
    for (size_t head = 0; head < size_t(to.shape[1]); ++head) {
        const size_t place = (head * to.shape[2] + first_slot) * slot_bytes;
        std::copy_n(from.bytes.begin() + head * bytes, bytes, to.bytes.begin() + place);
    }
}

std::vector<int> with_slots(std::vector<int> shape, int slots) {
    shape[2] = slots;
    return shape;
}

class CachedRow : public Row {
  public:
    CachedRow(const ExecutorchProgram &program, std::shared_ptr<const Encoded> encoded,
              const Manifest &manifest)
        : program_(program),
          encoded_(std::move(encoded)),
          memories_(manifest.encode.outputs.size()),
          max_length_(int(manifest.max_length)) {
        for (const Port &cell : manifest.step.cells()) {
            pasts_.push_back(Array::of_zeros({1, 1, 1, int(cell.shape[3])}));
        }
        is_recurrent_ = !pasts_.empty();
        const std::vector<Array> &outputs = encoded_->outputs;
        for (size_t at = 0; at < memories_; ++at) {
            if (at == outputs.size() || outputs[at].shape.size() != 4 ||
                outputs[at].shape[0] != 1) {
                throw program.damaged("does not give each layer's memory");
            }
            if (!is_recurrent_) pasts_.push_back(Array::of_zeros(with_slots(outputs[at].shape, 0)));
        }
    }

    void step(int token, float *logits, size_t count) override {
        const int slot = is_recurrent_ ? 0 : position_;
        if (slot == pasts_[0].shape[2]) make_room();
        const Array tokens = Array::of_ints({1}, {token}),
                    position = Array::of_ints({1}, {position_});
        std::vector<const Array *> inputs{&tokens, &position, &encoded_->mask,
                                          &encoded_->direction};
        for (const Array &output : encoded_->outputs) inputs.push_back(&output);
        auto place = inputs.begin() + 4 + memories_;
        for (const Array &past : pasts_) place = inputs.insert(place, &past) + 1;

        const std::vector<Array> outputs = program_.step(inputs);
        if (!fits(outputs, count)) throw program_.damaged("does not give the logits and the cache");
        std::memcpy(logits, outputs[0].bytes.data(), outputs[0].bytes.size());
        for (size_t at = 0; at < pasts_.size(); ++at) copy_slots(outputs[1 + at], pasts_[at], slot);
        ++position_;
    }

    std::unique_ptr<Row> fork() const override { return std::make_unique<CachedRow>(*this); }

  private:
    void make_room() {
        const int slots = std::min(position_ + kSlotsAtATime, max_length_);
        for (Array &past : pasts_) {
            Array longer = Array::of_zeros(with_slots(past.shape, slots));
            copy_slots(past, longer, 0);
            past = std::move(longer);
        }
    }

    bool fits(const std::vector<Array> &outputs, size_t logits) const {
        if (outputs.size() != 1 + pasts_.size()) return false;
        for (size_t at = 0; at < outputs.size(); ++at) {
            const auto shape =
                at ? with_slots(pasts_[at - 1].shape, 1) : std::vector{1, int(logits)};
            if (!outputs[at].holds_floats() || outputs[at].shape != shape) return false;
        }
        return true;
    }

    const ExecutorchProgram &program_;
    std::shared_ptr<const Encoded> encoded_;
    size_t memories_;
    int max_length_, position_ = 0;
    bool is_recurrent_;
    std::vector<Array> pasts_;
};

class ExecutorchBackend : public UnbatchedBackend {
  public:
    ExecutorchBackend(const Bundle &bundle, const BackendSettings &settings)
        : UnbatchedBackend(settings.columns),
          program_(bundle, settings.threads),
          manifest_(bundle.manifest()) {}

    std::string name() const override { return "executorch " + executorch_version(); }

  private:
    std::unique_ptr<Row> begin(const Source &source, int direction) const override {
        const int length = int(source.ids.size());
        const auto encoded = std::make_shared<Encoded>();
        encoded->mask = Array::of_ints({1, length}, Ids(length, 1));
        encoded->direction = Array::of_ints({1}, {direction});
        const Array ids = Array::of_ints({1, length}, source.ids);
        const Array words = Array::of_ints({int(source.words.size())}, source.words);
        std::vector<const Array *> inputs{&ids, &encoded->mask, &encoded->direction};
        if (!source.words.empty()) inputs.push_back(&words);
        encoded->outputs = program_.encode(inputs);
        return std::make_unique<CachedRow>(program_, encoded, manifest_);
    }

    ExecutorchProgram program_;
    const Manifest manifest_;
};

}  // namespace

std::unique_ptr<Backend> load_executorch(const Bundle &bundle, const BackendSettings &settings) {
    return std::make_unique<ExecutorchBackend>(bundle, settings);
}

}  // namespace edward
