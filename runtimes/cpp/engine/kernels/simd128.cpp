// WebAssembly with 128-bit SIMD.
#if defined(__wasm_simd128__)
#include <wasm_simd128.h>

#include "target.h"

namespace edward::engine {
namespace {

constexpr size_t kLanes = 4, kTileRows = 3, kTileSums = 6;
constexpr int kLowestLevel = -128;
using Floats = float __attribute__((vector_size(16)));
using Words = uint32_t __attribute__((vector_size(16)));

EDWARD_INLINE v128_t odd_bytes(v128_t bytes) { return wasm_i16x8_shr(bytes, 8); }
EDWARD_INLINE v128_t even_bytes(v128_t bytes) { return odd_bytes(wasm_i16x8_shl(bytes, 8)); }

// Its only dot product is of 16-bit pairs. A tile widens each weight and each input once.
EDWARD_INLINE Words dot(Words sums, Words left, Words right) {
    const v128_t a = v128_t(left), b = v128_t(right);
    return sums + Words(wasm_i32x4_dot_i16x8(even_bytes(a), even_bytes(b))) +
           Words(wasm_i32x4_dot_i16x8(odd_bytes(a), odd_bytes(b)));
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
