#include "router.h"

#include <algorithm>
#include <cmath>

namespace edward::engine {
namespace {

// The logit at `rank`, counted from 1.
float ranked(const float *logits, size_t experts, size_t rank) {
    float bar = INFINITY;
    while (rank--) {
        float highest = -INFINITY;
        for (size_t at = 0; at < experts; ++at) {
            if (logits[at] < bar) highest = std::max(highest, logits[at]);
        }
        bar = highest;
    }
    return bar;
}

// Closes the gates of the experts below the bar, and gives the sum of the others.
float close_below(float bar, const float *logits, size_t experts, float *gates) {
    float sum = 0;
    for (size_t at = 0; at < experts; ++at) sum += gates[at] = logits[at] >= bar ? gates[at] : 0;
    return std::max(sum, 1e-30f);
}

void divide(float *gates, size_t experts, float by) {
    for (size_t at = 0; at < experts; ++at) gates[at] /= by;
}

void score(const Router &router, const float *logits, const Kernels &kernels, float *scores) {
    const size_t experts = router.score.rows;
    if (router.is_softmax) {
        const float highest = ranked(logits, experts, 1);
        for (size_t at = 0; at < experts; ++at)
            scores[at] = kernels.sum_exp(logits + at, 1, highest);
        divide(scores, experts, kernels.sum_exp(logits, experts, highest));
    } else {
        std::fill(std::copy_n(logits, experts, scores), scores + padded(experts), 0);
        kernels.activate(Activation::kSigmoid, scores, experts);
    }
}

}  // namespace

void route(const Router &router, const float *x, size_t direction, const Kernels &kernels,
           float *gates) {
    const size_t experts = router.score.rows;
    float logits[Model::kMostExperts];
    for (size_t at = 0; at < experts; ++at) {
        logits[at] = kernels.inner_product(x, router.score[at], router.score.columns);
        if (router.bias) logits[at] += router.bias.values[at];
    }
    score(router, logits, kernels, gates);

    // Lowering the bar to the highest logit always lets one expert in.
    const float bar = router.thresholds
                          ? std::min(ranked(logits, experts, 1), *router.thresholds[direction])
                          : ranked(logits, experts, router.top_k);
    const float sum = close_below(bar, logits, experts, gates);
    if (router.normalises) divide(gates, experts, sum);
    if (!router.cap) return;

    const float cap_bar = ranked(logits, experts, router.cap);
    if (!router.keeps_norm)
        return divide(gates, experts, close_below(cap_bar, logits, experts, gates));
    // The survivors share out the sum of the squared gates.
    float squares = 0;
    for (size_t at = 0; at < experts; ++at) squares += gates[at] *= gates[at];
    const float kept = close_below(cap_bar, logits, experts, gates);
    for (size_t at = 0; at < experts; ++at) gates[at] = std::sqrt(gates[at] / kept * squares);
}

}  // namespace edward::engine
