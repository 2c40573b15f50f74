// What the search lately wrote, so that a text that is being edited costs only what changed.
#pragma once

#include <list>
#include <map>
#include <mutex>

#include "../text/vocabulary.h"

namespace edward {

struct Hypothesis {
    Ids ids;
    double score = 0;  // The mean log-probability of its tokens and its end, if that was asked for.
    std::vector<float> token_scores{};  // Each token's, if the model was made to write them.
};
using Hypotheses = std::vector<Hypothesis>;

// For one model, and in memory only. The least lately used go first. Threads may share it.
//
// It sits below the text handling, so a sentence is found again under any glossary and in any text
// in which the model is shown the same tokens.
class SentenceCache {
  public:
    // A key is the source's tokens, and whatever else decides the search's answer.
    Hypotheses get(const Ids &key);  // Empty if it has none.
    void put(Ids key, Hypotheses hypotheses);

  private:
    struct Entry {
        Hypotheses hypotheses;
        size_t weight;
        std::list<const Ids *>::iterator use;
    };

    std::mutex mutex_;
    std::map<Ids, Entry> entries_;
    std::list<const Ids *> uses_;  // The oldest first.
    size_t tokens_ = 0;
};

}  // namespace edward
