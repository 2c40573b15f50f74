// Arithmetic on a register, with results that do not depend on how many lanes it has.

using Ints = int32_t __attribute__((vector_size(4 * kLanes)));

template <class Value>
EDWARD_INLINE Value load(const void *from) {
    Value value;
    std::memcpy(&value, from, sizeof value);
    return value;
}

EDWARD_INLINE Floats floats(const float *from) { return load<Floats>(from); }
EDWARD_INLINE Floats floats(const Bfloat *from) { return Floats(widen(from) << 16); }
EDWARD_INLINE Floats floats(Words from) { return __builtin_convertvector(Ints(from), Floats); }
EDWARD_INLINE void store(Floats lanes, float *to) { std::memcpy(to, &lanes, sizeof lanes); }
EDWARD_INLINE Floats splat(float value) { return value - Floats{}; }

// The lanes from `at` on, of `count` in all. Those past the end are -∞.
EDWARD_INLINE Floats floats_until(const float *from, size_t at, size_t count) {
    if (at + kLanes <= count) return floats(from + at);
    Floats lanes = splat(-INFINITY);
    if (at < count) std::memcpy(&lanes, from + at, (count - at) * sizeof(float));
    return lanes;
}

// Of a number and a NaN, these give the first.
template <class Lanes>
EDWARD_INLINE Lanes greater(Lanes first, Lanes second) {
    return second > first ? second : first;
}
EDWARD_INLINE Floats lesser(Floats first, Floats second) { return second < first ? second : first; }

enum class Fold { kSum, kGreatest };

// Halves `Count` floats again and again.
template <Fold How, size_t Count>
EDWARD_INLINE float fold(const void *values) {
    if constexpr (Count == 1) {
        return load<float>(values);
    } else {
        typedef float Half __attribute__((vector_size(2 * Count)));
        Half halves[2];
        std::memcpy(halves, values, sizeof halves);
        halves[0] = How == Fold::kSum ? halves[0] + halves[1]
                                      : (halves[1] > halves[0] ? halves[1] : halves[0]);
        return fold<How, Count / 2>(halves);
    }
}

EDWARD_INLINE float greatest(Floats lanes) { return fold<Fold::kGreatest, kLanes>(&lanes); }

// Sixteen running sums, whatever the registers hold, so that all processors round alike.
struct Sum {
    static constexpr size_t kWidth = 16, kParts = kWidth / kLanes;
    Floats part[kParts];

    EDWARD_INLINE float total() const { return fold<Fold::kSum, kWidth>(part); }
};

// Adding it leaves the nearest integer in a float's lowest bits.
constexpr float kRounder = 0x1.8p23f;

// exp(x) = 2^n exp(r), with r small enough for Taylor's series. Past ±60 it stays level, which
// keeps slow subnormal numbers out of what follows.
EDWARD_INLINE Floats exponential(Floats x) {
    constexpr float kLog2e = 1.44269504f, kLn2High = 0.693359375f, kLn2Low = -2.12194440e-4f;
    x = lesser(greater(x, splat(-60)), splat(60));
    const Floats shifted = x * kLog2e + kRounder, n = shifted - kRounder;
    const Floats r = x - n * kLn2High - n * kLn2Low;
    const Floats tail = 1.f / 6 + r * (1.f / 24 + r * (1.f / 120 + r * (1.f / 720)));
    return (1 + r * (1 + r * (0.5f + r * tail))) * Floats((Words(shifted) + 127) << 23);
}
