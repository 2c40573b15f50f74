#include "punctuation.h"

namespace edward {
namespace {

const Pattern kAnswerMark("answer_mark"), kCarriedMark("carried_mark"),
    kSentenceGap("sentence_gap");
const Pattern kMissingSpace("missing_space"),
    kMissingSpaceInSpacedText("missing_space_in_spaced_text");

Text mapped(const Table &table, TextView mark) {
    const auto found = table.find(mark);
    return found == table.end() ? Text(mark) : found->second;
}

}  // namespace

Punctuation::Punctuation(const Language &source, const Language &target)
    : source_has_stops(!source.punctuation.has(U".")),
      missing_space_(source.spaces ? kMissingSpaceInSpacedText : kMissingSpace) {
    for (const Text &pair : source.punctuation) plain_[pair.substr(1)] = pair.substr(0, 1);
    for (const Text &pair : target.punctuation) own_.emplace(pair.substr(0, 1), pair.substr(1));
    is_tight_ = mapped(own_, U".") == U"。";
}

Text Punctuation::of_answer(const Text &answer) const {
    if (own_.empty()) return answer;
    const Text whole =
        replaced(answer, U"\u0e4d\u0e32", U"\u0e33");  // A Thai vowel, as it is split.
    return kAnswerMark.replace(whole, [&](const Match &match) { return localised(match, false); });
}

Text Punctuation::carry(const Line &line, Range stretch, size_t passage_end) const {
    if (plain_.empty() && own_.empty()) return line.carry(stretch);
    Text carried;
    for (const Match &match : kCarriedMark.all(line.masked, stretch)) {
        if (line.carry(match) != match.text()) continue;  // An escaped one stays.
        carried +=
            line.carry({stretch.start, match.start}) + localised(match, match.end < passage_end);
        stretch.start = match.end;
    }
    return carried + line.carry(stretch);
}

std::pair<Text, size_t> Punctuation::gap(TextView masked, size_t start, bool opens_sentence) const {
    if (!is_tight_) return {missing_space_.match(masked, start) ? U" " : U"", start};
    const Match spaces = kSentenceGap.match(masked, start);
    return {U"", opens_sentence && spaces ? spaces.end : start};
}

Text Punctuation::localised(const Match &match, bool text_follows) const {
    const Text mark = mapped(own_, mapped(plain_, match["mark"]));
    if (kUnspaced.match(mark)) return mark;
    const bool needs_space = text_follows && kUnspaced.match(match["mark"]);
    return mark + Text(needs_space ? U" " : match["space"]);
}

}  // namespace edward
