// A model's parts, as views of its file. They mirror edward/model, with the dials folded in.
#pragma once

#include <optional>

#include "weights.h"

namespace edward::engine {

struct Embedding {
    Matrix tokens;
    Table scale;      // For each channel.
    Table positions;  // Sinusoids too, since no two platforms agree on sin to the last bit.
    Norm norm;
    bool zero_start;
};

struct Attention {
    Matrix query, key, value, output;
};

// The simpler simple recurrent unit (Kim et al., 2019).
struct Ssru {
    Matrix candidate, forget;
};

struct Expert {
    std::optional<Matrix> gate;
    Matrix up, down;
};

struct Router {
    Table score, bias;
    Table thresholds;  // A logit for each direction. Without them, the `top_k` best experts run.
    size_t top_k, cap;
    bool is_softmax, normalises, keeps_norm;
};

struct FeedForward {
    std::optional<Expert> shared;
    Table scale, shift;  // Of the shared expert's input, for each direction.
    Table bias;          // Where there is no shared expert to carry it.
    std::vector<Expert> routed;
    Router router;
};

struct Layer {
    Norm attention_norm, cross_norm, experts_norm;
    std::optional<Ssru> ssru;  // In place of `attention`.
    Attention attention, cross;
    FeedForward experts;
};

// The encoder, or the decoder.
struct Stack {
    Embedding embedding;
    Table distances;  // Each head's bias for a key from -reach to reach positions away.
    std::vector<Layer> layers;
    Norm norm;
};

struct Model {
    static constexpr size_t kMostExperts = 256;

    explicit Model(const Weights &weights);

    size_t size, max_length;
    Heads heads;
    bool pre_norm;
    bool has_shortlist;
    Activation activation;
    Table directions;
    Stack encoder, decoder;
    Matrix output;
};

}  // namespace edward::engine
