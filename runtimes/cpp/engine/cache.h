// What the decoder keeps of a sentence.
#pragma once

#include <algorithm>

#include "buffer.h"

namespace edward::engine {

// The keys and values that one layer attends to. It grows a block at a time, and its copies share
// the full blocks, so that a beam forks a hypothesis at a cost that does not grow with its length.
class Cache {
  public:
    explicit Cache(Heads heads) : heads_(heads) {}
    Cache(Cache &&) = default;
    Cache(const Cache &other)
        : heads_(other.heads_), length_(other.length_), blocks_(other.blocks_) {
        if (length_ % kBlock == 0) return;
        blocks_.back() = new_block();
        std::copy_n(other.blocks_.back().get(), heads_.block_words(), blocks_.back().get());
    }

    void append(const float *key, const float *value, const Kernels &kernels) {
        if (length_ % kBlock == 0)
            std::fill_n(blocks_.emplace_back(new_block()).get(), heads_.block_words(), 0);
        kernels.remember(key, value, heads_, length_++ % kBlock, blocks_.back().get());
    }

    size_t length() const { return length_; }
    const Block *blocks() const { return blocks_.data(); }

  private:
    Block new_block() const { return allocate<uint32_t>(heads_.block_words()); }

    Heads heads_;
    size_t length_ = 0;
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
