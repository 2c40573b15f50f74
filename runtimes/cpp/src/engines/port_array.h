// The floats that pass through one port of a batched graph.
#pragma once

#include "../bundle/manifest.h"

namespace edward {

struct PortArray {
    // Of the port's dimensions that may vary, the first axis gets `rows`, and any other `length`.
    PortArray(const Port &port, int64_t rows, int64_t length);

    // The rest is for [rows, heads, length, size].
    float *row(size_t index) { return values.data() + index * shape[1] * shape[2] * shape[3]; }
    // What it held is then out of place.
    void resize(int64_t rows, int64_t length);
    // Keeps what it held.
    void lengthen(int64_t length);
    // Goes on with these rows. Only the `filled` start of those that move is copied.
    void select(const std::vector<size_t> &rows, int64_t filled, std::vector<float> &scratch);

    std::string name;
    std::vector<int64_t> shape;
    std::vector<float> values;
};

}  // namespace edward
