// Attention over a cache in bfloat16, which halves what a batch must hold and read at each step.

EDWARD_INLINE uint32_t to_bfloat(float value) { return (load<uint32_t>(&value) + 0x8000) >> 16; }

void remember(const float *key, const float *value, Heads heads, size_t slot, uint32_t *block) {
    uint32_t *pair = block + slot;
    for (size_t head = 0; head < heads.count; ++head, key += heads.size) {
        for (size_t at = 0; at + 1 < heads.size; at += 2, pair += kBlock) {
            const uint64_t both = load<uint64_t>(key + at) + 0x0000800000008000;
            *pair = (both >> 16 & 0xffff) | both >> 48 << 16;
        }
        if (heads.size % 2) *std::exchange(pair, pair + kBlock) = to_bfloat(key[heads.size - 1]);
    }
    uint32_t *pairs = block + heads.key_words() + slot / 2 * heads.channels();
    for (size_t at = 0; at < heads.channels(); ++at)
        pairs[at] |= to_bfloat(value[at]) << slot % 2 * 16;
}

// Σ weights[i] × row i, where two rows share their words. Each lane has a sum of its own.
EDWARD_INLINE Floats mix(const float *weights, const uint32_t *pairs, size_t stride, size_t count) {
    Floats sums[4] = {};
    const auto add_pair = [&](size_t chain) {
        sums[chain] += *weights++ * Floats(load<Words>(pairs) << 16);
        sums[chain + 1] += *weights++ * Floats(load<Words>(pairs) & 0xffff0000);
        pairs += stride;
    };
    for (; count >= 4; count -= 4) add_pair(0), add_pair(2);
    if (count & 2) add_pair(0);
    if (count & 1) sums[2] += *weights * Floats(load<Words>(pairs) << 16);
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

EDWARD_INLINE void score_keys(const Query &query, size_t head, float *scores) {
    static constexpr float kSlots[kBlock] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    const size_t size = query.heads.size, first_word = head * parts(size, 2) * kBlock;
    const float scale = 1 / std::sqrt(float(size));
    for (size_t at = 0; at < parts(query.length, kBlock) * kBlock; at += kLanes) {
        const uint32_t *keys = query.blocks[at / kBlock].get() + first_word + at % kBlock;
        // The values are read across their rows, which no processor foresees. These lie in order.
        for (size_t pair = 0; at % kBlock == 0 && pair < size / 2; ++pair) {
            __builtin_prefetch(keys + query.heads.key_words() + pair * kBlock);
        }
        Floats score = mix(query.channels + head * size, keys, kBlock, size) * scale;
        if (query.bias) score += floats(query.bias + head * query.bias_stride + at);
        const auto is_filled = floats(kSlots) + float(at) < float(query.length);
        store(is_filled ? score : splat(-INFINITY), scores + at);
    }
}

EDWARD_INLINE void softmax(float *scores, size_t count) {
    Floats highs = splat(-INFINITY);
    for (size_t at = 0; at < count; at += kLanes) highs = greater(highs, floats(scores + at));
    const float highest = greatest(highs);
    Sum sum{};
    for (size_t first = 0; first < count; first += Sum::kWidth) {
        EDWARD_UNROLL
        for (size_t part = 0; part < Sum::kParts; ++part) {
            float *own = scores + first + part * kLanes;
            const Floats weight = exponential(floats(own) - highest);
            store(weight, own);
            sum.part[part] += weight;
        }
    }
    const float share = 1 / sum.total();
    for (size_t at = 0; at < count; at += kLanes) store(floats(scores + at) * share, scores + at);
}

EDWARD_INLINE void mix_values(const Query &query, size_t head, const float *weights, float *mixed) {
    const Heads heads = query.heads;
    const size_t end = (head + 1) * heads.size;
    for (size_t channel = head * heads.size; channel < end; channel += kLanes) {
        Floats sum{};
        for (size_t at = 0; at < query.length; at += kBlock) {
            const uint32_t *values = query.blocks[at / kBlock].get() + heads.key_words() + channel;
            sum += mix(weights + at, values, heads.channels(), std::min(kBlock, query.length - at));
        }
        if (channel + kLanes <= end) {
            store(sum, mixed + channel);
        } else {
            const Floats last = sum;
            std::memcpy(mixed + channel, &last, (end - channel) * sizeof(float));
        }
    }
}

// Stage by stage, so that the processor can overlap the heads.
void attend(const Query &query, float *mixed) {
    const size_t slots = parts(query.length, kBlock) * kBlock, heads = query.heads.count;
    float *scores = query.scratch;
    for (size_t head = 0; head < heads; ++head) score_keys(query, head, scores + head * slots);
    for (size_t head = 0; head < heads; ++head) softmax(scores + head * slots, slots);
    for (size_t head = 0; head < heads; ++head)
        mix_values(query, head, scores + head * slots, mixed);
}
