#include "spans.h"

#include <algorithm>
#include <numeric>

#include "spelling.h"

namespace edward {
namespace {

constexpr std::pair<const char *, char32_t> kMasks[] = {
    {"break", kBreak},           {"word", kWord},          {"argument", kArgument},
    {"decoration", kDecoration}, {"closing", kDecoration},
};
const Pattern kToken("token"), kSignOfCode("sign_of_code"), kVoucher("voucher");
const Pattern kCompoundEnd("compound_end"), kMeasure("measure");
const Pattern kSplitWord("split_word"), kDecorations("decorations");
const Pattern kOpeningTags("opening_tags"), kClosingTags("closing_tags");

// The word's places with its letters in the middle; none if it has a tag that must stay inside.
std::vector<size_t> tags_around(const Line &line, Range word) {
    std::vector<size_t> before, after;
    for (const Match &run : kDecorations.all(line.masked, word)) {
        const TextView tags = slice(line.text, run);
        const bool opens = tags == U"**" ? before.empty() : bool(kOpeningTags.match_all(tags));
        const bool leads = run.start == word.start || (opens && after.empty());
        if (!leads && !opens && tags != U"**" && !kClosingTags.match_all(tags)) return {};
        for (size_t at = run.start; at < run.end; ++at) (leads ? before : after).push_back(at);
    }
    for (size_t at = word.start; at < word.end; ++at) {
        if (line.masked[at] != kDecoration) before.push_back(at);
    }
    before.insert(before.end(), after.begin(), after.end());
    return before;
}

}  // namespace

Spans marked(const Pattern &pattern, TextView masked) {
    Spans spans;
    for (const Match &match : pattern.all(masked)) {
        for (const auto &[group, mask] : kMasks) {
            if (match.span(group).size()) spans.push_back({match.span(group), mask});
        }
    }
    return spans;
}

Spans codes(TextView masked) {
    const bool shouted = is_shouted(masked);  // Then FULL-TIME is a word.
    Spans spans;
    for (const Match &match : kToken.all(masked)) {
        TextView code = match["token"];
        if (code.empty()) continue;
        for (size_t at; (at = code.rfind('-')) != code.npos && kCompoundEnd.match_all(code, at);) {
            code = code.substr(0, at);
        }
        const bool is_code = kSignOfCode.search(code) || (!shouted && kVoucher.match_all(code));
        if (is_code && !kMeasure.match_all(code)) {
            spans.push_back({{match.start, match.start + code.size()}});
        }
    }
    return spans;
}

void move_tags_out_of_words(Line &line) {
    std::vector<size_t> order(line.text.size());
    std::iota(order.begin(), order.end(), 0);
    for (const Match &word : kSplitWord.all(line.masked)) {
        const std::vector<size_t> places = tags_around(line, word);
        std::copy(places.begin(), places.end(), order.begin() + word.start);
    }
    if (!std::is_sorted(order.begin(), order.end())) line.reorder(order);
}

}  // namespace edward
