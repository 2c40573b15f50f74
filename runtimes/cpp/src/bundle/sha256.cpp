#include "sha256.h"

#include <algorithm>
#include <array>
#include <cmath>

// Hashing is most of a load, unless the processor's own instructions do it.
#if defined(__x86_64__)
#include <cpuid.h>
#include <immintrin.h>
#define EDWARD_SHA_X86
#elif defined(__aarch64__) && (defined(__ARM_FEATURE_SHA2) || defined(__ARM_FEATURE_CRYPTO))
#include <arm_neon.h>
#ifdef __linux__
#include <sys/auxv.h>
#endif
#define EDWARD_SHA_ARM
#endif

namespace edward {
namespace {

constexpr size_t kBlock = 64;

// The standard's constants: the first 32 bits of the fractions of the primes' roots.
template <size_t count>
std::array<uint32_t, count> root_fractions(double exponent) {
    std::array<uint32_t, count> fractions{};
    for (size_t found = 0, number = 2; found < count; ++number) {
        size_t divisor = 2;
        while (number % divisor) ++divisor;
        if (divisor < number) continue;
        const double root = std::pow(double(number), exponent);
        fractions[found++] = uint32_t(std::ldexp(root - std::floor(root), 32));
    }
    return fractions;
}

const uint32_t *round_constants() {
    static const auto constants = root_fractions<64>(1.0 / 3);
    return constants.data();
}

uint32_t rotated(uint32_t word, int by) { return word >> by | word << (32 - by); }

void compress_portably(uint32_t *state, const uint8_t *data, size_t blocks) {
    const uint32_t *k = round_constants();
    for (; blocks; --blocks) {
        uint32_t w[64];
        for (int t = 0; t < 16; ++t, data += 4) {
            w[t] = uint32_t(data[0]) << 24 | data[1] << 16 | data[2] << 8 | data[3];
        }
        for (int t = 16; t < 64; ++t) {
            const uint32_t x = w[t - 15], y = w[t - 2];
            w[t] = w[t - 16] + (rotated(x, 7) ^ rotated(x, 18) ^ x >> 3) + w[t - 7] +
                   (rotated(y, 17) ^ rotated(y, 19) ^ y >> 10);
        }
        uint32_t a = state[0], b = state[1], c = state[2], d = state[3];
        uint32_t e = state[4], f = state[5], g = state[6], h = state[7];
        for (int t = 0; t < 64; ++t) {
            const uint32_t t1 = h + (rotated(e, 6) ^ rotated(e, 11) ^ rotated(e, 25)) +
                                ((e & f) ^ (~e & g)) + k[t] + w[t];
            const uint32_t t2 =
                (rotated(a, 2) ^ rotated(a, 13) ^ rotated(a, 22)) + ((a & b) ^ (a & c) ^ (b & c));
            h = g, g = f, f = e, e = d + t1, d = c, c = b, b = a, a = t1 + t2;
        }
        const uint32_t added[] = {a, b, c, d, e, f, g, h};
        for (int i = 0; i < 8; ++i) state[i] += added[i];
    }
}

#if defined(EDWARD_SHA_X86)

bool has_sha_instructions() {
    unsigned a, b, c, d;
    return __get_cpuid_count(7, 0, &a, &b, &c, &d) && (b & bit_SHA);
}

__attribute__((target("sha,ssse3"))) void compress_natively(uint32_t *state, const uint8_t *data,
                                                            size_t blocks) {
    const auto *k = reinterpret_cast<const __m128i *>(round_constants());
    const __m128i big_endian = _mm_set_epi8(12, 13, 14, 15, 8, 9, 10, 11, 4, 5, 6, 7, 0, 1, 2, 3);
    __m128i abef = _mm_set_epi32(state[0], state[1], state[4], state[5]);
    __m128i cdgh = _mm_set_epi32(state[2], state[3], state[6], state[7]);
    for (; blocks; --blocks, data += kBlock) {
        const __m128i abef_before = abef, cdgh_before = cdgh;
        __m128i w[4];
#pragma GCC unroll 16
        for (int t = 0; t < 16; ++t) {
            __m128i &next = w[t % 4];
            if (t < 4) {
                next = _mm_loadu_si128(reinterpret_cast<const __m128i *>(data) + t);
                next = _mm_shuffle_epi8(next, big_endian);
            } else {
                next = _mm_sha256msg1_epu32(next, w[(t + 1) % 4]);
                next = _mm_add_epi32(next, _mm_alignr_epi8(w[(t + 3) % 4], w[(t + 2) % 4], 4));
                next = _mm_sha256msg2_epu32(next, w[(t + 3) % 4]);
            }
            const __m128i sum = _mm_add_epi32(next, _mm_loadu_si128(k + t));
            cdgh = _mm_sha256rnds2_epu32(cdgh, abef, sum);
            abef = _mm_sha256rnds2_epu32(abef, cdgh, _mm_srli_si128(sum, 8));
        }
        abef = _mm_add_epi32(abef, abef_before);
        cdgh = _mm_add_epi32(cdgh, cdgh_before);
    }
    uint32_t lanes[8];
    _mm_storeu_si128(reinterpret_cast<__m128i *>(lanes), abef);
    _mm_storeu_si128(reinterpret_cast<__m128i *>(lanes + 4), cdgh);
    for (int lane : {3, 2, 7, 6, 1, 0, 5, 4}) *state++ = lanes[lane];
}

#elif defined(EDWARD_SHA_ARM)

bool has_sha_instructions() {
#ifdef __linux__
    return getauxval(AT_HWCAP) & HWCAP_SHA2;  // A Raspberry Pi 4 lacks them.
#else
    return true;
#endif
}

void compress_natively(uint32_t *state, const uint8_t *data, size_t blocks) {
    const uint32_t *k = round_constants();
    for (; blocks; --blocks, data += kBlock) {
        uint32x4_t abcd = vld1q_u32(state), efgh = vld1q_u32(state + 4), w[4];
#pragma GCC unroll 16
        for (int t = 0; t < 16; ++t) {
            uint32x4_t &next = w[t % 4];
            if (t < 4) {
                next = vreinterpretq_u32_u8(vrev32q_u8(vld1q_u8(data + 16 * t)));
            } else {
                next = vsha256su0q_u32(next, w[(t + 1) % 4]);
                next = vsha256su1q_u32(next, w[(t + 2) % 4], w[(t + 3) % 4]);
            }
            const uint32x4_t sum = vaddq_u32(next, vld1q_u32(k + 4 * t)), before = abcd;
            abcd = vsha256hq_u32(abcd, efgh, sum);
            efgh = vsha256h2q_u32(efgh, before, sum);
        }
        vst1q_u32(state, vaddq_u32(abcd, vld1q_u32(state)));
        vst1q_u32(state + 4, vaddq_u32(efgh, vld1q_u32(state + 4)));
    }
}

#endif

// The portable way also hashes the end of every file, so that no machine leaves it untested.
void compress(uint32_t *state, std::string_view blocks) {
    const auto *data = reinterpret_cast<const uint8_t *>(blocks.data());
#if defined(EDWARD_SHA_X86) || defined(EDWARD_SHA_ARM)
    static const bool is_native = has_sha_instructions();
    if (is_native && blocks.size() > 2 * kBlock) {
        return compress_natively(state, data, blocks.size() / kBlock);
    }
#endif
    compress_portably(state, data, blocks.size() / kBlock);
}

}  // namespace

Sha256::Sha256() {
    const auto initial = root_fractions<8>(1.0 / 2);
    std::copy(initial.begin(), initial.end(), state_);
}

void Sha256::add(std::string_view bytes) {
    length_ += bytes.size();
    if (!pending_.empty()) bytes = pending_.append(bytes);
    const size_t whole = bytes.size() / kBlock * kBlock;
    compress(state_, bytes.substr(0, whole));
    pending_ = std::string(bytes.substr(whole));
}

std::string Sha256::finish() {
    pending_ += '\x80';
    while (pending_.size() % kBlock != kBlock - 8) pending_ += '\0';
    for (int shift = 56; shift >= 0; shift -= 8) pending_ += char(length_ * 8 >> shift);
    compress(state_, pending_);
    std::string digits;
    for (uint32_t word : state_) {
        for (int shift = 28; shift >= 0; shift -= 4)
            digits += "0123456789abcdef"[word >> shift & 15];
    }
    return digits;
}

}  // namespace edward
