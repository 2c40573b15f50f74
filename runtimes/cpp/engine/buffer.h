// Memory for kernels to work in.
#pragma once

#include "kernels.h"

namespace edward::engine {

// It begins a cache line, since a vector that straddles two takes two loads. An aligned `new`
// would do that too, but glibc seldom reuses what one has freed.
template <class Item>
std::shared_ptr<Item[]> allocate(size_t count) {
    constexpr size_t kLine = 64;
    size_t room = count * sizeof(Item) + kLine;
    const std::shared_ptr<char[]> bytes(new char[room]);
    void *first = bytes.get();
    return {bytes, static_cast<Item *>(std::align(kLine, count * sizeof(Item), first, room))};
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
    std::shared_ptr<Item[]> items_;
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
