#include "port_array.h"

#include <algorithm>
#include <utility>

namespace edward {
namespace {

size_t element_count(const std::vector<int64_t> &shape) {
    constexpr double kMost = 1 << 29;  // A damaged manifest must not overflow the product.
    double count = 1;
    for (const int64_t size : shape) count *= double(size);
    if (!(count < kMost)) throw std::bad_alloc();
    return size_t(count);
}

}  // namespace

PortArray::PortArray(const Port &port, int64_t rows, int64_t length)
    : name(port.name), shape(port.shape) {
    for (size_t axis = 0; axis < shape.size(); ++axis) {
        if (shape[axis] < 0) shape[axis] = axis ? length : rows;
    }
    values.resize(element_count(shape));
}

void PortArray::resize(int64_t rows, int64_t length) {
    shape[0] = rows;
    shape[2] = length;
    values.resize(element_count(shape));
}

void PortArray::lengthen(int64_t length) {
    const size_t before = shape[2] * shape[3], after = length * shape[3];
    const std::vector<float> held = std::exchange(values, {});
    resize(shape[0], length);
    for (int64_t head = 0; head < shape[0] * shape[1]; ++head) {
        std::copy_n(held.data() + head * before, before, values.data() + head * after);
    }
}

void PortArray::select(const std::vector<size_t> &rows, int64_t filled,
                       std::vector<float> &scratch) {
    const size_t heads = shape[1], stride = shape[2] * shape[3], used = filled * shape[3];
    scratch.clear();  // A row may be read after its place is taken.
    for (size_t place = 0; place < rows.size(); ++place) {
        for (size_t head = 0; rows[place] != place && head < heads; ++head) {
            const float *from = row(rows[place]) + head * stride;
            scratch.insert(scratch.end(), from, from + used);
        }
    }
    resize(int64_t(rows.size()), shape[2]);
    const float *from = scratch.data();
    for (size_t place = 0; place < rows.size(); ++place) {
        for (size_t head = 0; rows[place] != place && head < heads; ++head, from += used) {
            std::copy_n(from, used, row(place) + head * stride);
        }
    }
}

}  // namespace edward
