// Any processor: the compiler finds the instructions. The other sets are tested against this one.
#include "target.h"

namespace edward::engine {
namespace {

constexpr size_t kLanes = 4, kTileRows = 2, kTileSums = 4;
constexpr int kLowestLevel = -128;
using Floats = float __attribute__((vector_size(16)));
using Words = uint32_t __attribute__((vector_size(16)));

// No weight is -128, so a pair of products fits in 16 bits.
EDWARD_INLINE Words dot(Words sums, Words left, Words right) {
    using Halves = uint16_t __attribute__((vector_size(16)));
    using Shorts = int16_t __attribute__((vector_size(16)));
    using Longs = int32_t __attribute__((vector_size(16)));
    const Shorts even = (Shorts(Halves(left) << 8) >> 8) * (Shorts(Halves(right) << 8) >> 8);
    const Shorts odd = (Shorts(left) >> 8) * (Shorts(right) >> 8);
    const Words pairs = Words(Halves(even) + Halves(odd));
    return sums + Words(Longs(pairs << 16) >> 16) + Words(Longs(pairs) >> 16);
}

EDWARD_INLINE Words widen(const uint16_t *halves) {
    return Words{halves[0], halves[1], halves[2], halves[3]};
}

EDWARD_INLINE void narrow(Words words, uint8_t *bytes) {
    for (size_t lane = 0; lane < kLanes; ++lane) bytes[lane] = uint8_t(words[lane]);
}

#include "all.h"

}  // namespace

extern const Kernels kPortable = named("portable");

}  // namespace edward::engine
