// Memory for kernels to work in.
#pragma once

#include <new>

#include "kernels.h"

namespace edward::engine {

inline constexpr std::align_val_t kCacheLine{64};

struct Release {
    void operator()(void *items) const { operator delete(items, kCacheLine); }
};

// Aligned, since a vector that straddles two cache lines takes two loads.
template <class Item>
std::unique_ptr<Item[], Release> allocate(size_t count) {
    return {static_cast<Item *>(operator new(count * sizeof(Item), kCacheLine)), {}};
}

// It only ever grows.
template <class Item>
class Buffer {
  public:
    // What it held before may be lost.
    Item *reserve(size_t count) {
        if (count > capacity_) items_ = allocate<Item>(count), capacity_ = count;
        return data();
    }

    Item *data() const { return items_.get(); }

  private:
    std::unique_ptr<Item[], Release> items_;
    size_t capacity_ = 0;
};

// Activations: a padded row for each token. Whoever writes a row writes its zeros too.
class Rows {
  public:
    Rows &reshape(size_t count, size_t size) {
        buffer_.reserve(count * padded(size));
        count_ = count, size_ = size;
        return *this;
    }

    size_t count() const { return count_; }
    size_t size() const { return size_; }
    size_t stride() const { return padded(size_); }
    float *operator[](size_t row) const { return buffer_.data() + row * stride(); }
    float *begin() const { return (*this)[0]; }
    float *end() const { return (*this)[count_]; }

  private:
    Buffer<float> buffer_;
    size_t count_ = 0, size_ = 0;
};

}  // namespace edward::engine
