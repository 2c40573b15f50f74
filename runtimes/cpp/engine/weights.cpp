#include "weights.h"

#include <algorithm>
#include <cstring>

#include "errors.h"

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the weights are used as they are stored");

namespace edward::engine {
namespace {

struct Header {
    char magic[8];
    uint32_t version, entries;
    uint64_t bytes;
};

constexpr std::string_view kMagic = "EDWARDNN";
constexpr uint32_t kFormat = 1;
constexpr size_t kAlignment = 64;  // Of the header, of each entry and of its bytes.
constexpr size_t kMostEntries = 1 << 20, kMostRows = 1 << 24;
constexpr size_t kMostColumns = 1 << 16;  // So that no sum of products passes 31 bits.

std::string shape(size_t rows, size_t columns) {
    const auto side = [](size_t size) { return size ? std::to_string(size) : "any"; };
    return side(rows) + " × " + side(columns);
}

// Copies the `count` items of each channel. The last channel fills up its panel.
template <class Item>
const Item *repack(const Item *items, size_t count, const std::vector<int32_t> &channels,
                   Buffer<Item> &buffer) {
    if (!items) return nullptr;
    Item *packed = buffer.reserve(padded(channels.size()) * count);
    for (size_t first = 0; first < channels.size(); first += kPanel) {
        const Item *rows[kPanel];
        for (size_t at = 0; at < kPanel; ++at) {
            rows[at] = items + channels[std::min(first + at, channels.size() - 1)] * count;
        }
        for (size_t item = 0; item < count; ++item) {
            for (const Item *row : rows) *packed++ = row[item];
        }
    }
    return buffer.data();
}

}  // namespace

Weights::Weights(std::string_view bytes) : bytes_(bytes) {
    static_assert(sizeof(Entry) == kAlignment);
    if (bytes.size() < kAlignment || bytes.substr(0, kMagic.size()) != kMagic) {
        throw Damaged("it is not a model for this engine");
    }
    Header header;
    std::memcpy(&header, bytes.data(), sizeof header);
    if (header.version != kFormat) {
        throw Unsupported("the model's weights have format " + std::to_string(header.version) +
                          ", which this engine does not know.\nUpgrade EDWARD.");
    }
    if (header.bytes != bytes.size()) throw Damaged("it does not have the size that it states");
    if (header.entries > std::min(kMostEntries, bytes.size() / kAlignment - 1)) {
        throw Damaged("it has too many entries");
    }
    for (size_t at = 1; at <= header.entries; ++at) {
        Entry entry;
        std::memcpy(&entry, bytes.data() + at * kAlignment, sizeof entry);
        const std::string name(entry.name, std::find(entry.name, std::end(entry.name), '\0'));
        if (!entries_.emplace(name, entry).second) throw Damaged("two entries have one name");
    }
}

size_t Weights::number(const std::string &name, size_t least, size_t most) const {
    const Entry &entry = find(name);
    if (entry.bits == 0 && least <= entry.rows && entry.rows <= most) return entry.rows;
    throw Damaged(name + " is not a number from " + std::to_string(least) + " to " +
                  std::to_string(most));
}

Table Weights::table(const std::string &name, size_t rows, size_t columns) const {
    const Entry &entry = shaped(name, rows, columns);
    if (entry.bits != 32) throw Damaged(name + " does not hold floats");
    uint64_t offset = entry.offset;
    const uint64_t count = uint64_t(entry.rows) * padded(entry.columns);
    return {take<float>(name, offset, count), entry.rows, entry.columns};
}

Table Weights::optional_table(const std::string &name, size_t rows, size_t columns) const {
    return has(name) ? table(name, rows, columns) : Table{};
}

Matrix Weights::matrix(const std::string &name, size_t outputs, size_t inputs, size_t panel) const {
    const Entry &entry = shaped(name, outputs, inputs);
    const bool is_int4 = entry.bits == 4 && entry.columns % kGroup == 0;
    if ((entry.bits != 8 && !is_int4) || entry.panel != panel) {
        throw Damaged(name + " is not packed as it must be");
    }
    Matrix matrix{entry.bits, entry.rows, entry.columns, panel};
    const uint64_t channels = padded(matrix.outputs);
    uint64_t offset = entry.offset;
    matrix.words = take<uint32_t>(name, offset, channels * matrix.depth());
    if (is_int4) {
        matrix.group_scales = take<Bfloat>(name, offset, channels * matrix.groups());
    } else {
        matrix.scales = take<float>(name, offset, channels);
        matrix.level_sums = take<int32_t>(name, offset, channels);
    }
    matrix.bias = optional_table(name + ".bias", 1, matrix.outputs).values;
    return matrix;
}

const Weights::Entry &Weights::find(const std::string &name) const {
    const auto found = entries_.find(name);
    if (found == entries_.end()) throw Damaged("it lacks " + name);
    return found->second;
}

const Weights::Entry &Weights::shaped(const std::string &name, size_t rows, size_t columns) const {
    const Entry &entry = find(name);
    const auto fits = [](size_t size, size_t wanted, size_t most) {
        return wanted == kAny ? 0 < size && size <= most : size == wanted;
    };
    if (fits(entry.rows, rows, kMostRows) && fits(entry.columns, columns, kMostColumns)) {
        return entry;
    }
    throw Damaged(name + " is " + std::to_string(entry.rows) + " × " +
                  std::to_string(entry.columns) + ", not " + shape(rows, columns));
}

template <class Item>
const Item *Weights::take(const std::string &name, uint64_t &offset, uint64_t count) const {
    const uint64_t size = count * sizeof(Item);
    if (offset % kAlignment || offset > bytes_.size() || size > bytes_.size() - offset) {
        throw Damaged(name + " does not lie within it");
    }
    offset += size;
    return reinterpret_cast<const Item *>(bytes_.data() + (offset - size));
}

void look_up(const Matrix &matrix, size_t channel, float *weights) {
    const uint32_t *words = matrix.words + matrix.start(channel, matrix.depth());
    if (matrix.bits == 8) {
        const float scale = matrix.scales[channel];
        for (size_t at = 0; at < matrix.depth(); ++at, weights += 4) {
            const uint32_t word = words[at * matrix.panel];
            for (int byte = 0; byte < 4; ++byte) weights[byte] = int8_t(word >> 8 * byte) * scale;
        }
        return;
    }
    const Bfloat *scales = matrix.group_scales + matrix.start(channel, matrix.groups());
    for (size_t at = 0; at < matrix.depth(); ++at, weights += 8) {
        const uint32_t word = words[at * matrix.panel];
        const uint32_t scale_bits = uint32_t(scales[8 * at / kGroup * matrix.panel]) << 16;
        float scale;
        std::memcpy(&scale, &scale_bits, sizeof scale);
        for (int byte = 0; byte < 4; ++byte) {
            weights[byte] = (int(word >> 8 * byte & 15) - 8) * scale;
            weights[byte + 4] = (int(word >> (8 * byte + 4) & 15) - 8) * scale;
        }
    }
}

Excerpt::Excerpt(const Matrix &table, const std::vector<int32_t> &channels)
    : matrix{table.bits, channels.size(), table.inputs} {
    matrix.words = repack(table.words, table.depth(), channels, words_);
    matrix.group_scales = repack(table.group_scales, table.groups(), channels, group_scales_);
    matrix.scales = repack(table.scales, 1, channels, scales_);
    matrix.level_sums = repack(table.level_sums, 1, channels, level_sums_);
    matrix.bias = repack(table.bias, 1, channels, bias_);
}

}  // namespace edward::engine
