// A translation sentence by sentence: where each lies, and how far to trust it.
#pragma once

#include "text/unicode.h"

namespace edward {

struct Sentence {
    Range source, target;
    double confidence;               // From 0 to 1.
    std::vector<Text> alternatives;  // What else a beam found for the target's range, best first.
};

struct Details {
    Text text;
    std::vector<Sentence> sentences;
};

// What a stretch of text came out as.
struct Draft {
    // Its nth alternative goes on with the nth of `next`, where each has so many.
    void append(const Draft &next);

    Text text;
    std::vector<Text> alternatives{};
    double log_probability = 0;
    size_t tokens = 0;  // Those that `log_probability` is the sum over.
};

// A text's stretches, in order: where each ends, and what it came out as.
using Drafts = std::vector<std::pair<size_t, Draft>>;

Text text_of(const Drafts &drafts);
Details details_of(TextView text, const Drafts &drafts);

// The way through another language: `second` translates `first.text`.
// Sentences that the two cut differently become one, which is as sure as the least of them.
Details chained(const Details &first, const Details &second);

// Without the spaces at its ends.
Range trimmed(TextView text, Range stretch);

}  // namespace edward
