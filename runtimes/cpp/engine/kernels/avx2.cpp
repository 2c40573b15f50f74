// x86 with AVX2.
#if defined(__x86_64__)
#include <immintrin.h>

#include "target.h"

EDWARD_BEGIN_TARGET("avx2")
namespace edward::engine {
namespace {

constexpr size_t kLanes = 8, kTileRows = 4, kTileSums = 8;
constexpr int kLowestLevel = 0;
using Floats = float __attribute__((vector_size(32)));
using Words = uint32_t __attribute__((vector_size(32)));

// A pair of products would saturate at 16 bits, but the exporter rounds so that none can.
EDWARD_INLINE Words dot(Words sums, Words left, Words right) {
    const __m256i pairs = _mm256_maddubs_epi16(__m256i(left), __m256i(right));
    return sums + Words(_mm256_madd_epi16(pairs, _mm256_set1_epi16(1)));
}

EDWARD_INLINE Words widen(const uint16_t *halves) {
    return Words(_mm256_cvtepu16_epi32(_mm_loadu_si128(reinterpret_cast<const __m128i *>(halves))));
}

EDWARD_INLINE void narrow(Words words, uint8_t *bytes) {
    const Words lowest = Words(_mm256_shuffle_epi8(__m256i(words), _mm256_set1_epi32(0x0c080400)));
    const uint32_t halves[] = {lowest[0], lowest[4]};
    std::memcpy(bytes, halves, sizeof halves);
}

#include "all.h"

}  // namespace

extern const Kernels kAvx2 = named("avx2");

}  // namespace edward::engine
EDWARD_END_TARGET
#endif
