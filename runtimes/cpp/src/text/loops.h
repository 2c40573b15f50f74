// Stopping a model that has begun to repeat itself.
#pragma once

#include "vocabulary.h"

namespace edward {

// Ends an output after the first copy of a phrase that comes three times in a row.
class LoopGuard {
  public:
    LoopGuard(const Ids &source, const Vocabulary &vocabulary);

    // False if `token` shows a loop, which is then cut off. Add no more after that.
    bool add(int token);

    const Ids &tokens() const { return seen_.tokens; }
    // How many of the tokens can no longer turn out to be a loop, and so may be streamed.
    size_t certain() const;

  private:
    struct Echoes {
        static constexpr size_t kLongestPhrase = 16;
        void add(int token);

        Ids tokens;
        // How many tokens in a row now equal the one that far before them.
        size_t by_period[kLongestPhrase + 1] = {};
    };

    bool is_loop(size_t period, size_t echo) const;

    size_t allowance_ = 0;
    const Vocabulary &vocabulary_;
    Echoes seen_;
};

}  // namespace edward
