#include "loops.h"

#include <algorithm>

#include "patterns.h"

namespace edward {
namespace {

constexpr size_t kLeastEcho = 3;
constexpr size_t kLeastEchoOfDigits = 16;  // A billion is no loop.

}  // namespace

// A source that repeats itself earns its translation as much, and as much again.
LoopGuard::LoopGuard(const Ids &source, const Vocabulary &vocabulary) : vocabulary_(vocabulary) {
    Echoes echoes;
    for (const int token : source) {
        echoes.add(token);
        for (size_t period = 1; period <= Echoes::kLongestPhrase; ++period) {
            const size_t echo = echoes.by_period[period];
            if (echo >= period) allowance_ = std::max(allowance_, 2 * echo);
        }
    }
}

bool LoopGuard::add(int token) {
    seen_.add(token);
    for (size_t period = 1; period <= Echoes::kLongestPhrase; ++period) {
        const size_t echo = seen_.by_period[period];
        if (!is_loop(period, echo)) continue;
        seen_.tokens.resize(seen_.tokens.size() - echo);
        std::fill(std::begin(seen_.by_period), std::end(seen_.by_period), 0);
        return false;
    }
    return true;
}

size_t LoopGuard::certain() const {
    return seen_.tokens.size() -
           *std::max_element(std::begin(seen_.by_period), std::end(seen_.by_period));
}

void LoopGuard::Echoes::add(int token) {
    for (size_t period = 1; period <= std::min(kLongestPhrase, tokens.size()); ++period) {
        by_period[period] = tokens[tokens.size() - period] == token ? by_period[period] + 1 : 0;
    }
    tokens.push_back(token);
}

bool LoopGuard::is_loop(size_t period, size_t echo) const {
    const size_t least = std::max(2 * period, kLeastEcho);
    if (echo < least + allowance_) return false;
    const Ids phrase(seen_.tokens.end() - period, seen_.tokens.end());
    return echo >= kLeastEchoOfDigits || !kDigit.search(vocabulary_.decode(phrase));
}

}  // namespace edward
