// WebAssembly with 128-bit SIMD.
#if defined(__wasm_simd128__)
#include <wasm_simd128.h>

#include "target.h"

namespace edward::engine {
namespace {

constexpr size_t kLanes = 4, kTileRows = 4, kTileSums = 8;
constexpr int kLowestLevel = 0;  // Unsigned bytes take one step fewer to widen.
using Floats = float __attribute__((vector_size(16)));
using Words = uint32_t __attribute__((vector_size(16)));

// Its only dot product is of 16-bit pairs. A tile widens each weight and each input once.
EDWARD_INLINE Words dot(Words sums, Words left, Words right) {
    const v128_t even_left = wasm_v128_and(v128_t(left), wasm_i16x8_const_splat(255));
    const v128_t odd_left = wasm_u16x8_shr(v128_t(left), 8);
    const v128_t even_right = wasm_i16x8_shr(wasm_i16x8_shl(v128_t(right), 8), 8);
    const v128_t odd_right = wasm_i16x8_shr(v128_t(right), 8);
    return sums + Words(wasm_i32x4_dot_i16x8(even_left, even_right)) +
           Words(wasm_i32x4_dot_i16x8(odd_left, odd_right));
}

EDWARD_INLINE Words widen(const uint16_t *halves) { return Words(wasm_u32x4_load16x4(halves)); }

EDWARD_INLINE void narrow(Words words, uint8_t *bytes) {
    const v128_t lowest = wasm_i8x16_swizzle(v128_t(words), wasm_i32x4_const_splat(0x0c080400));
    wasm_v128_store32_lane(bytes, lowest, 0);
}

#include "all.h"

}  // namespace

extern const Kernels kSimd128 = named("simd128");

}  // namespace edward::engine
#endif
