// What stands between two blocks of a page, as a tree. `Node` in nodes.py explains each member.
#pragma once

#include <cstdint>

#include "unicode.h"

namespace edward {

// What a bare text has in the place of a word node. The planner carries them as it does {name}.
constexpr char32_t kKeptWord = 0xFDD3, kKeptCount = 0xFDD4;
// They take turns for kKeptWord in a paragraph, so that each is found wherever a model puts it.
constexpr char32_t kFirstNumbered = 0xFDD5, kNumbered = 27;

using Places = std::vector<uint32_t>;

struct Node : Range {
    enum Kind { kText, kElement, kKept, kPoint, kGap };

    Node(Kind kind, Range stretch) : Range(stretch), kind(kind), text(kind == kKept, kKeptWord) {}

    bool is_blank() const { return text.find_first_not_of(' ') == text.npos && kind != kElement; }

    // Of a text node.
    Node part(size_t first, size_t last) const {
        Node node(kText, {places[first], places[last]});
        node.text = slice(text, first, last);
        node.places.assign(places.begin() + first, places.begin() + last + 1);
        return node;
    }

    // Adds a stretch of the page to a text node, with how it reads.
    void append(Range stretch, TextView read) {
        if (!places.empty()) places.pop_back();
        const bool is_literal = read.size() == stretch.size();
        for (size_t at = 0; at < read.size(); ++at)
            places.push_back(stretch.start + at * is_literal);
        places.push_back(end = stretch.end);
        text += read;
    }

    Kind kind;
    bool is_open = false, is_plural = false;
    Text text, name;
    Places places;
    Range inner{};
    std::vector<Node> children;
};
using Nodes = std::vector<Node>;

}  // namespace edward
