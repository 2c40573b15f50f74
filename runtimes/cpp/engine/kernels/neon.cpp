// Any 64-bit ARM.
#if defined(__aarch64__)
#include <arm_neon.h>

#include "target.h"

namespace edward::engine {
namespace {

#include "neon.h"

constexpr size_t kTileRows = 4, kTileSums = 16;

// No weight is -128, so a pair of products fits in 16 bits.
EDWARD_INLINE Words dot(Words sums, Words left, Words right) {
    const int8x16_t a = int8x16_t(left), b = int8x16_t(right);
    const int16x8_t low = vmull_s8(vget_low_s8(a), vget_low_s8(b)), high = vmull_high_s8(a, b);
    return Words(vpadalq_s16(int32x4_t(sums), vpaddq_s16(low, high)));
}

#include "all.h"

}  // namespace

extern const Kernels kNeon = named("neon");

}  // namespace edward::engine
#endif
