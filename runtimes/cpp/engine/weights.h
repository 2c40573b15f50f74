// The file of weights: a table of named entries, and their bytes, which are used where they lie.
// docs/formats.md specifies it. Nothing is handed out before its shape and bounds are checked.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "buffer.h"

namespace edward::engine {

// Floats in padded rows. One that a model lacks has no rows.
struct Table {
    const float *values = nullptr;
    size_t rows = 0, columns = 0;

    const float *operator[](size_t row) const { return values + row * padded(columns); }
    explicit operator bool() const { return rows; }
};

class Weights {
  public:
    static constexpr size_t kAny = 0;  // For a dimension that the file decides.

    // The bytes begin at a multiple of four.
    explicit Weights(std::string_view bytes);

    bool has(const std::string &name) const { return entries_.count(name); }
    size_t number(const std::string &name, size_t least, size_t most) const;
    Table table(const std::string &name, size_t rows, size_t columns) const;
    Table optional_table(const std::string &name, size_t rows, size_t columns) const;
    // With NAME.bias, if there is one.
    Matrix matrix(const std::string &name, size_t outputs, size_t inputs,
                  size_t panel = kPanel) const;

  private:
    struct Entry {
        char name[40];
        uint32_t bits;  // 0 for a number, which is `rows`; 32 for a table; 8 or 4 for a matrix.
        uint32_t panel, rows, columns;
        uint64_t offset;
    };

    const Entry &find(const std::string &name) const;
    const Entry &shaped(const std::string &name, size_t rows, size_t columns) const;
    template <class Item>
    const Item *take(const std::string &name, uint64_t &offset, uint64_t count) const;

    std::string_view bytes_;
    std::map<std::string, Entry> entries_;
};

// One channel's weights as floats.
void look_up(const Matrix &matrix, size_t channel, float *weights);

// Some channels of a table whose panel is 1, packed to be multiplied by.
class Excerpt {
  public:
    Excerpt(const Matrix &table, const std::vector<int32_t> &channels);
    Excerpt(const Excerpt &) = delete;

    Matrix matrix;

  private:
    Buffer<uint32_t> words_;
    Buffer<Bfloat> group_scales_;
    Buffer<float> scales_, bias_;
    Buffer<int32_t> level_sums_;
};

}  // namespace edward::engine
