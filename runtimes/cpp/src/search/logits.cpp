#include "logits.h"

#include <cmath>
#include <cstdint>
#include <cstring>

namespace edward {
namespace {

// GCC and Clang turn these into SSE or NEON.
using Floats = float __attribute__((vector_size(16)));
using Bits = uint32_t __attribute__((vector_size(16)));
constexpr size_t kLanes = 4;

Floats load_lanes(const float *from) {
    Floats lanes;
    std::memcpy(&lanes, from, sizeof lanes);
    return lanes;
}

Floats splat(float value) { return Floats{value, value, value, value}; }

Floats greater_of(Floats first, Floats second) { return first > second ? first : second; }

// For x <= 0, to a float's precision: exp(x) = 2^n exp(r), with r small enough for Taylor's series.
Floats exp_lanes(Floats x) {
    constexpr float kLog2e = 1.44269504f, kLn2High = 0.693359375f, kLn2Low = -2.12194440e-4f;
    constexpr float kRounder = 0x1.8p23f;  // Adding it leaves the nearest integer in the low bits.
    x = greater_of(splat(-87), x);
    const Floats shifted = x * kLog2e + kRounder, n = shifted - kRounder;
    const Floats r = x - n * kLn2High - n * kLn2Low;
    const Floats tail = 1.f / 6 + r * (1.f / 24 + r * (1.f / 120 + r * (1.f / 720)));
    return (1 + r * (1 + r * (0.5f + r * tail))) * Floats((Bits(shifted) + 127) << 23);
}

}  // namespace

size_t argmax(const float *logits, size_t count) {
    constexpr size_t kStretch = 16 * kLanes;
    size_t best = 0;
    float greatest = -INFINITY;
    for (size_t first = 0; first < count; first += kStretch) {
        const size_t end = first + kStretch < count ? first + kStretch : count;
        if (end - first == kStretch) {  // Most stretches hold nothing greater, and are skipped.
            Bits greater{};
#pragma GCC unroll 16
            for (size_t at = 0; at < kStretch; at += kLanes) {
                greater |= Bits(load_lanes(logits + first + at) > splat(greatest));
            }
            if (!(greater[0] | greater[1] | greater[2] | greater[3])) continue;
        }
        for (size_t at = first; at < end; ++at) {
            if (logits[at] > greatest) greatest = logits[best = at];
        }
    }
    return best;
}

float log_sum_exp(const float *logits, size_t count, float greatest) {
    constexpr size_t kStretch = 32 * kLanes;  // A float would lose the small terms of a long sum.
    double sum = 0;
    size_t at = 0;
    while (at + kStretch <= count) {
        Floats sums{};
        for (const size_t end = at + kStretch; at < end; at += kLanes) {
            sums += exp_lanes(load_lanes(logits + at) - greatest);
        }
        sum += double(sums[0]) + sums[1] + sums[2] + sums[3];
    }
    for (; at < count; ++at) sum += std::exp(logits[at] - greatest);
    return float(std::log(sum));
}

}  // namespace edward
