// ARM with the dot product: phones since the Cortex-A55 and A75, and Apple's since the A13.
#if defined(__aarch64__)
#include <arm_neon.h>

#include "target.h"

#if defined(__clang__)
EDWARD_BEGIN_TARGET("dotprod")
#else
EDWARD_BEGIN_TARGET("arch=armv8.2-a+dotprod")
#endif
namespace edward::engine {
namespace {

#include "neon.h"

constexpr size_t kTileRows = 5, kTileSums = 20;

EDWARD_INLINE Words dot(Words sums, Words left, Words right) {
    return Words(vdotq_s32(int32x4_t(sums), int8x16_t(left), int8x16_t(right)));
}

#include "all.h"

}  // namespace

extern const Kernels kNeonDot = named("neon-dot");

}  // namespace edward::engine
EDWARD_END_TARGET
#endif
