// Terms whose translation is fixed.
#pragma once

#include "line.h"

namespace edward {

// Terms match whole words, the longest first. A capital in a term must be one in the text, so
// "Apple" leaves "apple" alone.
class Glossary {
  public:
    void add(TextView term, TextView translation);

    // One that keeps what this one writes, on the way from English to the target.
    Glossary keeping() const;

    // A term may hold a whole span, as "iPhone case" does, but not a part of one.
    Spans spans(const Line &line) const;

  private:
    struct Entry {
        Text term, translation;
    };
    struct Node {
        std::map<Text, size_t> following;
        std::vector<Entry> entries;
    };

    static std::optional<Text> in_case_of(const Text &found, const std::vector<Entry> &entries);

    std::vector<Node> nodes_{1};  // A trie of folded words, its root first.
};

}  // namespace edward
