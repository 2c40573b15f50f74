// A line of text as the model is to read it, with its protected spans masked.
#pragma once

#include <optional>

#include "unicode.h"

namespace edward {

// Each character of a span is masked by one of these, so offsets never shift.
// Takes a word's place, and may move: a link, a number, a named placeholder.
constexpr char32_t kWord = 0xFDD0;
// A word that is filled in by position, such as %s, and so must keep its order.
constexpr char32_t kArgument = 0xFDD1;
// No part of the grammar, and keeps its order: an inline tag, an emoji, a symbol.
constexpr char32_t kDecoration = 0xFDD2;
// No sentence goes across it.
constexpr char32_t kBreak = '\n';
// No mask, but the space that stands for a line break in mid-sentence.
constexpr char32_t kWrap = 0x2028;

struct Span : Range {
    char32_t mask = kWord;
    // What comes out in its place: a glossary's term, or a number with the target's marks.
    std::optional<Text> rewritten{};
};
using Spans = std::vector<Span>;

// The model is to read `text` in place of a stretch.
struct Edit : Range {
    Text text;
    bool is_rewrite = false;  // Whether it also comes out so, where the stretch is carried through.
};
using Edits = std::vector<Edit>;

// Where spans that follow one another begin and end. They share a stand-in.
using Runs = std::vector<Range>;

// Spans and edits come in order, and do not overlap.
class Line {
  public:
    explicit Line(TextView text);

    void protect(const Spans &spans);
    void rewrite(Range stretch, Text with);
    void edit(const Edits &edits);
    void reorder(const std::vector<size_t> &order);

    bool is_inside_span(size_t at) const;
    // What this stretch comes out as if the model has no part in it.
    Text carry(Range stretch) const;

    Text text, masked;
    std::vector<size_t> origins;  // Where each place was before any edit.

  private:
    std::vector<Text> written_;  // What each character comes out as, if it is carried.
};

}  // namespace edward
