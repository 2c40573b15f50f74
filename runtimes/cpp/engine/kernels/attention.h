// Attention over a cache in bfloat16, which halves what a batch must hold and read at each step.

EDWARD_INLINE Bfloat to_bfloat(float value) { return (load<uint32_t>(&value) + 0x8000) >> 16; }

void remember(const float *key, const float *value, size_t channels, size_t slot, Bfloat *block) {
    Bfloat *values = block + (kBlock + slot) * channels;
    for (size_t at = 0; at < channels; ++at) block[at * kBlock + slot] = to_bfloat(key[at]);
    for (size_t at = 0; at < channels; ++at) values[at] = to_bfloat(value[at]);
}

// Σ weights[i] × rows[i]. Each lane has a sum of its own, so nothing is added across lanes.
EDWARD_INLINE Floats mix(const float *weights, const Bfloat *rows, size_t stride, size_t count) {
    Floats sums[4] = {};
    size_t at = 0;
    for (; at + 4 <= count; at += 4) {
        EDWARD_UNROLL
        for (size_t chain = 0; chain < 4; ++chain) {
            sums[chain] += weights[at + chain] * floats(rows + (at + chain) * stride);
        }
    }
    for (; at < count; ++at) sums[0] += weights[at] * floats(rows + at * stride);
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

EDWARD_INLINE void score_keys(const Query &query, size_t head, float *scores) {
    static constexpr float kSlots[kBlock] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    const size_t channel = head * query.head_size;
    const float scale = 1 / std::sqrt(float(query.head_size));
    for (size_t at = 0; at < parts(query.length, kBlock) * kBlock; at += kLanes) {
        const Bfloat *keys = query.blocks[at / kBlock].get() + channel * kBlock + at % kBlock;
        Floats score = mix(query.channels + channel, keys, kBlock, query.head_size) * scale;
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
    const size_t channels = query.heads * query.head_size, end = (head + 1) * query.head_size;
    for (size_t channel = head * query.head_size; channel < end; channel += kLanes) {
        Floats sum{};
        for (size_t at = 0; at < query.length; at += kBlock) {
            const Bfloat *values = query.blocks[at / kBlock].get() + kBlock * channels + channel;
            sum += mix(weights + at, values, channels, std::min(kBlock, query.length - at));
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
    const size_t slots = parts(query.length, kBlock) * kBlock, heads = query.heads;
    float *scores = query.scratch;
    for (size_t head = 0; head < heads; ++head) score_keys(query, head, scores + head * slots);
    for (size_t head = 0; head < heads; ++head) softmax(scores + head * slots, slots);
    for (size_t head = 0; head < heads; ++head)
        mix_values(query, head, scores + head * slots, mixed);
}
