// Greedy and beam search over token ids, for every backend.
#pragma once

#include <functional>

#include "../bundle/loading.h"
#include "cache.h"

namespace edward {

// Follows one call's search.
class Observer {
  public:
    virtual ~Observer() = default;
    virtual bool is_cancelled() { return false; }  // Asked before each line and each token.
    virtual void stepped() {}
    virtual void wrote(size_t /*tokens*/) {}  // For each sentence, with its end token.
};

// Translates bare token ids, each sentence of at most `model.longest_source()`.
class Search {
  public:
    // Gets a sentence's next token, and returns whether the search is to go on.
    using Taker = std::function<bool(size_t sentence, int token)>;

    Search(const Model &model, int direction, size_t beam, Observer &observer,
           SentenceCache *cache = nullptr)
        : model(model), direction(direction), beam(beam), observer_(observer), cache_(cache) {}

    // The same search, but it never chooses this token.
    Search without(int token) const;
    // The same, but it scores what it writes and keeps a beam's other finds, which takes longer.
    Search scoring() const;

    // For each, the best first. It runs in batches of similar length and bounded memory.
    // With `forced`, the model is made to write those, and gives their `token_scores`.
    std::vector<Hypotheses> run(const std::vector<Ids> &sentences,
                                const std::vector<Ids> &forced = {}) const;
    // One batch. A finished sentence leaves it.
    void greedy(const std::vector<Ids> &sentences, const Taker &take) const;
    // What `run` would give, if the cache has it; and the way to put it there.
    Hypotheses recall(const Ids &sentence) const;
    void remember(const Ids &sentence, const Hypotheses &hypotheses) const;
    void stop_if_cancelled() const;
    size_t length_cap(const Ids &sentence) const;

    const Model &model;
    const int direction;
    const size_t beam;

  private:
    Ids key_of(Ids sentence, const Ids *forced = nullptr) const;
    std::vector<std::vector<size_t>> length_batches(const std::vector<size_t> &lengths,
                                                    size_t width) const;
    std::vector<Hypotheses> run_batch(const std::vector<Ids> &sentences) const;
    std::vector<Hypotheses> run_beams(const std::vector<Ids> &sentences) const;
    std::vector<Hypotheses> force(const std::vector<Ids> &sentences,
                                  const std::vector<Ids> &targets) const;
    std::vector<Source> sources_of(const std::vector<Ids> &sentences) const;
    std::unique_ptr<Decoding> begin(const std::vector<Source> &sources, Ids &tokens) const;
    const float *step(Decoding &decoding, const Ids &tokens) const;
    const float *allowed(const float *logits, size_t rows, const Source &source,
                         std::vector<float> &copy) const;

    Observer &observer_;
    SentenceCache *cache_;
    std::optional<int> banned_;
    bool scores_ = false;
};

}  // namespace edward
