// All the arithmetic that is worth writing for a processor. Every set gives the same bits: integers
// are exact, and floats are added in one order and never fused, which takes -ffp-contract=off.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

namespace edward::engine {

inline constexpr size_t kPanel = 64;  // Output channels that lie side by side.
inline constexpr size_t kGroup = 32;  // Inputs that share a scale in int4.
inline constexpr size_t kBlock = 16;  // Positions that lie side by side in a cache.

using Bfloat = uint16_t;  // The upper half of a float.

constexpr size_t parts(size_t count, size_t size) { return (count + size - 1) / size; }
// A row of floats is filled up to this with zeros, so that no kernel has a tail to mind.
constexpr size_t padded(size_t count) { return parts(count, kPanel) * kPanel; }

// weight = level × scale. A word holds four adjacent inputs of one channel, as every processor's
// dot product takes them; in int4, the next four are in its upper nibbles, and each has 8 added.
struct Matrix {
    size_t bits = 0, outputs = 0, inputs = 0;
    size_t panel = kPanel;                 // 1 in a table that is only looked up.
    const uint32_t *words = nullptr;       // [outputs / panel][depth][panel]
    const Bfloat *group_scales = nullptr;  // int4: [outputs / panel][groups][panel]
    const float *scales = nullptr;         // int8: [outputs]
    const int32_t *level_sums = nullptr;   // int8: [outputs]
    const float *bias = nullptr;

    size_t depth() const { return parts(inputs * bits, 32); }
    size_t groups() const { return inputs / kGroup; }
    // Where a channel's items begin, if it has `count`. They lie `panel` apart.
    size_t start(size_t channel, size_t count) const {
        return channel / panel * panel * count + channel % panel;
    }
};

// Activations in eight bits. Each row has its own grid, so that it owes nothing to its batch.
struct Rounded {
    struct Grid {
        float step;
        int32_t zero;  // value = (level − zero) × step
    };
    size_t rows, stride;
    uint8_t *levels;      // [rows][stride]
    Grid *grids;          // [rows]
    int32_t *group_sums;  // For int4: [rows][stride / kGroup]
};

struct Product {
    const Rounded &input;
    const Matrix &matrix;
    float *output;  // [rows][padded(outputs)]
    bool adds;      // To what the output holds.
};

struct Norm {
    const float *scale = nullptr;
    const float *shift = nullptr;  // With one it is LayerNorm, and without, RMSNorm.
    float epsilon = 0;
};

enum class Activation { kSilu, kRelu, kGelu, kGeluTanh, kSigmoid };

// The cache of kBlock positions, with two Bfloats in each word: first the keys, as
// [head][channel / 2][position], and then the values, as [position / 2][channel]. It begins as
// zeros.
using Block = std::shared_ptr<uint32_t[]>;

struct Heads {
    size_t count, size;

    size_t channels() const { return count * size; }
    size_t key_words() const { return count * parts(size, 2) * kBlock; }
    // The end is slack, for a vector that begins in the last head.
    size_t block_words() const { return key_words() + kBlock / 2 * channels() + kBlock; }
};

struct Query {
    const float *channels;
    Heads heads;
    const Block *blocks;
    size_t length;
    const float *bias;  // Null, or [heads][bias_stride], from the first key on.
    size_t bias_stride;
    float *scratch;  // [heads][padded(length)]
};

struct Kernels {
    const char *name;
    // `x` has the shape of the levels. `bits` are those of the matrix that they are for.
    void (*round)(const float *x, size_t bits, const Rounded &rounded);
    void (*multiply)(const Product &product, size_t first_panel, size_t end_panel);
    void (*remember)(const float *key, const float *value, Heads heads, size_t slot,
                     uint32_t *block);
    void (*attend)(const Query &query, float *mixed);
    // These three take padded rows.
    void (*normalise)(const float *x, size_t size, const Norm &norm, float *y);
    void (*activate)(Activation activation, float *x, size_t size);
    float (*inner_product)(const float *x, const float *y, size_t size);
    // The first of the greatest. A NaN is never chosen unless there is nothing else.
    size_t (*argmax)(const float *x, size_t count);
    // Σ exp(x − greatest)
    float (*sum_exp)(const float *x, size_t count, float greatest);
};

// The sets that this processor can run, the fastest first and the portable one last.
std::vector<const Kernels *> usable_kernels();
// The fastest, or the one that EDWARD_KERNELS names.
const Kernels &chosen_kernels();

}  // namespace edward::engine
