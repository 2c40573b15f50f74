#include "cache.h"

namespace edward {
namespace {

constexpr size_t kMostCachedTokens = 1 << 16;
constexpr size_t kEntryCost = 16;  // In tokens.

}  // namespace

Hypotheses SentenceCache::get(const Ids &key) {
    const std::lock_guard lock(mutex_);
    const auto found = entries_.find(key);
    if (found == entries_.end()) return {};
    uses_.splice(uses_.end(), uses_, found->second.use);
    return found->second.hypotheses;
}

void SentenceCache::put(Ids key, Hypotheses hypotheses) {
    size_t weight = key.size();
    for (const Hypothesis &each : hypotheses) weight += each.ids.size() + kEntryCost;
    std::list<const Ids *> use(1);  // Made first, so that nothing can fail half-way.

    const std::lock_guard lock(mutex_);
    const auto [place, is_new] =
        entries_.try_emplace(std::move(key), Entry{std::move(hypotheses), weight, use.begin()});
    if (!is_new) return;
    use.front() = &place->first;
    uses_.splice(uses_.end(), use);
    for (tokens_ += weight; tokens_ > kMostCachedTokens; uses_.pop_front()) {
        const auto oldest = entries_.find(*uses_.front());
        tokens_ -= oldest->second.weight;
        entries_.erase(oldest);
    }
}

}  // namespace edward
