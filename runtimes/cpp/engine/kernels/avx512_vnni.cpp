// x86 with AVX-512 VNNI: Intel's servers since Cascade Lake, and AMD since Zen 4.
#if defined(__x86_64__)
#include <immintrin.h>

#include "target.h"

EDWARD_BEGIN_TARGET("avx512f,avx512bw,avx512vnni")
namespace edward::engine {
namespace {

constexpr size_t kLanes = 16, kTileRows = 6, kTileSums = 24;
constexpr int kLowestLevel = 0;
using Floats = float __attribute__((vector_size(64)));
using Words = uint32_t __attribute__((vector_size(64)));

EDWARD_INLINE Words dot(Words sums, Words left, Words right) {
    // Around the intrinsic, GCC copies every sum to another register and back.
    asm("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(left), "v"(right));
    return sums;
}

EDWARD_INLINE Words widen(const uint16_t *halves) {
    const __m256i packed = _mm256_loadu_si256(reinterpret_cast<const __m256i *>(halves));
    return Words(_mm512_maskz_cvtepu16_epi32(0xffff, packed));
}

EDWARD_INLINE void narrow(Words words, uint8_t *bytes) {
    const __m128i packed = _mm512_maskz_cvtepi32_epi8(0xffff, __m512i(words));
    _mm_storeu_si128(reinterpret_cast<__m128i *>(bytes), packed);
}

#include "all.h"

}  // namespace

extern const Kernels kAvx512Vnni = named("avx512-vnni");

}  // namespace edward::engine
EDWARD_END_TARGET
#endif
