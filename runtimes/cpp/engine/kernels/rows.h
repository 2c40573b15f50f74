// Passes over one row of floats.

// Σ term(x), for a multiple of sixteen.
template <class Term>
EDWARD_INLINE float sum_of(const Term &term, size_t count) {
    Sum sum{};
    for (size_t first = 0; first < count; first += Sum::kWidth) {
        EDWARD_UNROLL
        for (size_t part = 0; part < Sum::kParts; ++part) {
            sum.part[part] += term(first + part * kLanes);
        }
    }
    return sum.total();
}

float inner_product(const float *x, const float *y, size_t size) {
    return sum_of([=](size_t at) { return floats(x + at) * floats(y + at); }, padded(size));
}

float sum_exp(const float *x, size_t count, float greatest) {
    const auto term = [=](size_t at) { return exponential(floats_until(x, at, count) - greatest); };
    return sum_of(term, count);
}

void normalise(const float *x, size_t size, const Norm &norm, float *y) {
    const size_t all = padded(size);
    const auto value = [=](size_t at) { return floats(x + at); };
    const float mean = norm.shift ? sum_of(value, all) / float(size) : 0;
    const auto square = [=](size_t at) { return (value(at) - mean) * (value(at) - mean); };
    const float squares = sum_of(square, all) - float(all - size) * mean * mean;
    const float factor = 1 / std::sqrt(std::max(squares, 0.f) / float(size) + norm.epsilon);
    for (size_t at = 0; at < all; at += kLanes) {
        const Floats scaled = (value(at) - mean) * factor * floats(norm.scale + at);
        store(norm.shift ? scaled + floats(norm.shift + at) : scaled, y + at);
    }
}

EDWARD_INLINE Floats sigmoid(Floats x) { return 1 / (1 + exponential(-x)); }

// Φ(x), by formula 7.1.26 of Abramowitz and Stegun.
EDWARD_INLINE Floats normal_cdf(Floats x) {
    const Floats z = greater(x, -x) * 0.70710678f, t = 1 / (1 + 0.3275911f * z);
    const Floats high = 1.421413741f + t * (-1.453152027f + t * 1.061405429f);
    const Floats tail = 0.5f * t * (0.254829592f + t * (-0.284496736f + t * high));
    const Floats beyond = tail * exponential(-z * z);
    return x > 0 ? 1 - beyond : beyond;
}

EDWARD_INLINE Floats activated(Activation activation, Floats x) {
    switch (activation) {
        case Activation::kRelu:
            return greater(x, Floats{});
        case Activation::kSilu:
            return x * sigmoid(x);
        case Activation::kGelu:
            return x * normal_cdf(x);
        case Activation::kGeluTanh:
            return x * sigmoid(1.5957691f * (x + 0.044715f * x * x * x));
        default:
            return sigmoid(x);
    }
}

void activate(Activation activation, float *x, size_t size) {
    for (size_t at = 0; at < padded(size); at += kLanes) {
        store(activated(activation, floats(x + at)), x + at);
    }
}

// Finds the stretch that holds it, and only then its place.
size_t argmax(const float *x, size_t count) {
    constexpr size_t kStretch = 128;
    float highest = -INFINITY;
    size_t best = 0;
    for (size_t first = 0; first < count; first += kStretch) {
        Floats highs = splat(-INFINITY);
        for (size_t at = first; at < std::min(first + kStretch, count); at += kLanes) {
            highs = greater(highs, floats_until(x, at, count));
        }
        if (const float high = greatest(highs); high > highest) highest = high, best = first;
    }
    const size_t place = std::find(x + best, x + count, highest) - x;
    return place < count ? place : 0;
}
