// EDWARD's own engine: token ids in, logits out. It needs only C++'s own library and POSIX.
//
// A row's logits have the same bits alone, in any batch, on any number of threads and with any
// processor's kernels.
#pragma once

#include "errors.h"
#include "layers.h"

namespace edward::engine {

// One model, ready to run. Threads may share it.
struct Engine {
    // The file is never copied, so it must outlive the engine. It begins at a multiple of four.
    Engine(std::string_view file, size_t threads, const Kernels &kernels = chosen_kernels())
        : model(Weights(file)), kernels(kernels), threads(threads) {}

    const Model model;
    const Kernels &kernels;
    mutable Threads threads;
};

// A batch of sentences in mid-translation. It has a row for each at first.
class Decoding {
  public:
    static constexpr int32_t kNoToken = -1;

    // For a model with a shortlist, `words` has equally many for each source, in rising order.
    Decoding(const Engine &engine, const std::vector<Ids> &sources, size_t direction,
             const std::vector<Ids> &words = {});

    size_t rows() const { return rows_.size(); }
    // The logits of one row: those of its source's words, or of all.
    size_t columns() const { return columns_; }

    // Feeds each row its next token, and writes the logits of the one after it.
    void step(const int32_t *tokens, float *logits);
    // The same, but writes only each row's `count` likeliest tokens other than `banned`, the best
    // first, and their log-probabilities if there is a place for them.
    void choose(const int32_t *tokens, size_t count, int32_t banned, int32_t *best,
                float *log_probabilities);
    // Goes on with these rows, in this order; a row may repeat.
    void select(const std::vector<size_t> &rows);

  private:
    using Reader = std::function<void(size_t row, float *logits)>;

    void list_words(const std::vector<Ids> &words, std::vector<Memory> &memories);
    void encode(const std::vector<Ids> &sources, std::vector<Memory> &memories) const;
    void advance(const int32_t *tokens, const Reader &read);
    int32_t token_at(size_t row, size_t column) const;
    Pass pass() const { return {model_, engine_.kernels, engine_.threads, direction_}; }

    const Engine &engine_;
    const Model &model_;
    size_t direction_, columns_, position_ = 0;
    std::vector<Hypothesis> rows_;
    Ids listed_;  // The words of all sources, which a step scores in one product.
    std::optional<Excerpt> shortlist_;
};

}  // namespace edward::engine
