// What the decoder keeps of a sentence.
#pragma once

#include <algorithm>

#include "kernels.h"

namespace edward::engine {

// The keys and values that one layer attends to. It grows a block at a time, and its copies share
// the full blocks, so that a beam forks a hypothesis at a cost that does not grow with its length.
class Cache {
  public:
    explicit Cache(size_t channels) : channels_(channels) {}
    Cache(Cache &&) = default;
    Cache(const Cache &other)
        : channels_(other.channels_), length_(other.length_), blocks_(other.blocks_) {
        if (length_ % kBlock == 0) return;
        blocks_.back().reset(new Bfloat[block_size(channels_)]);
        std::copy_n(other.blocks_.back().get(), block_size(channels_), blocks_.back().get());
    }

    void append(const float *key, const float *value, const Kernels &kernels) {
        if (length_ % kBlock == 0) blocks_.push_back(Block(new Bfloat[block_size(channels_)]()));
        kernels.remember(key, value, channels_, length_++ % kBlock, blocks_.back().get());
    }

    size_t length() const { return length_; }
    const Block *blocks() const { return blocks_.data(); }

  private:
    size_t channels_, length_ = 0;
    std::vector<Block> blocks_;
};

// A source, as the decoder sees it.
struct Memory {
    std::vector<Cache> layers;
    std::vector<int32_t> columns;  // With a shortlist, where its words are among the batch's.
};

// One row of a batch: a translation so far.
struct Hypothesis {
    std::shared_ptr<const Memory> memory;
    std::vector<Cache> pasts;  // For each layer of attention,
    std::vector<float> cells;  // or a row for each layer of SSRU.
};

}  // namespace edward::engine
