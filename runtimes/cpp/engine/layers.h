// The network: some rows' way through the encoder or the decoder.
#pragma once

#include "cache.h"
#include "model.h"
#include "threads.h"

namespace edward::engine {

using Ids = std::vector<int32_t>;

// It works in its thread's own buffers, so a thread has one at a time.
class Pass {
  public:
    Pass(const Model &model, const Kernels &kernels, Threads &threads, size_t direction);

    // Gives each of `count` sources' memories its layers.
    void encode(const Ids *sources, Memory *memories, size_t count);
    // Feeds each of `count` hypotheses a token, and lends their logits by `output`.
    Rows &decode(const int32_t *tokens, Hypothesis *hypotheses, size_t count, size_t position,
                 const Matrix &output);

  private:
    struct Buffers;
    struct Input;

    void embed(const Embedding &embedding, int32_t token, size_t position, float *x);
    void attend_within(const Attention &attention, const Rows &seen, const Ids *sources);
    void attend_to_past(const Attention &attention, const Rows &seen, Hypothesis *hypotheses,
                        size_t layer);
    void attend_to_source(const Attention &attention, const Rows &seen,
                          const Hypothesis *hypotheses, size_t layer);
    void recur(const Ssru &ssru, const Rows &seen, Hypothesis *hypotheses, size_t layer);
    void feed_forward(const FeedForward &block, const Rows &seen);
    void add_routed(const FeedForward &block, const Rows &seen);
    Input hidden(const Expert &expert, const Rows &seen);

    template <class Sublayer>
    void residual(const Norm &norm, const Sublayer &sublayer);
    void normalise(const Rows &from, const Norm &norm, Rows &to);
    void project_for_attention(const Attention &attention, const Rows &seen);
    void attend(size_t row, const Cache &cache, const float *bias);
    void spread_distances(const Table &distances, size_t length);
    const float *bias_at(size_t position) const;
    Rows &project(Input &input, const Matrix &matrix, Rows &output);
    void add_product(Input input, const Matrix &matrix);
    void multiply(Input &input, const Matrix &matrix, Rows &output, bool adds);

    const Model &model_;
    const Kernels &kernels_;
    Threads &threads_;
    size_t direction_;
    Buffers &own_;
};

}  // namespace edward::engine
