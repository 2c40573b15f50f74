#include "stand_ins.h"

#include <algorithm>

namespace edward {
namespace {

const Pattern kInWord("in_word"), kCasedOrDigit("cased_or_digit"), kSpacedLetter("spaced_letter");
const Pattern kPossessive("possessive"), kTakesEnding("takes_ending");
const Pattern kFormatting("formatting"), kMarkupStart("markup_start");
const Pattern kWordStart("word_start"), kWordEnd("word_end"), kLooseMark("loose_mark");
const Pattern kCount("count"), kHyphenBeforeWord("hyphen_before_word");
const Pattern kAfterLastSentence("after_last_sentence");

// Whether a tag or bracket at each end of a run holds on to the word that it touched.
struct Holds {
    Holds(const Line &line, Range run) {
        const TextView next = slice(line.masked, run.end, run.end + 1),
                       text = slice(line.text, run.start);
        before = run.start && !is_space(line.masked[run.start - 1]);
        after = bool(kInWord.match(next));
        if (before && after && !kCasedOrDigit.match(next)) {
            // Without spaces to go by, only a tag tells its side.
            before = starts_with(text, U"</") || contains(U"])）", text[0]);
            after = !before && contains(U"<[(（", text[0]);
        }
        before = before && line.masked[run.start] == kDecoration;
        after = after && line.masked[run.end - 1] == kDecoration;
    }

    bool before, after;
};

size_t undecorated_size(const Line &line, Range stretch) {
    const TextView masked = slice(line.masked, stretch);
    return masked.size() - std::count(masked.begin(), masked.end(), kDecoration);
}

bool keeps_order(const Runs &runs, const Line &line) {
    size_t last = 0;
    for (const Range &run : runs) {
        const TextView masks = slice(line.masked, run);
        if (!contains(masks, kArgument) && !contains(masks, kDecoration)) continue;
        if (run.start < last) return false;
        last = run.start;
    }
    return true;
}

bool keeps_its_words(const Placed &placed, size_t index, const Line &line, Range passage) {
    const Range run = placed.runs[index];
    const TextView after = without_leading_space(placed.texts[index + 1]);
    const auto source_has_words = [&](Range in) { return bool(kWordlike.search(line.masked, in)); };
    // Texts and runs alternate, so this run is part 2 * index + 1 of the answer.
    const size_t own = 2 * index + 1, parts = 2 * placed.runs.size() + 1;
    const auto has_words = [&](size_t first, size_t end) {
        for (size_t at = first; at < std::min(end, parts); ++at) {
            if (at % 2 ? source_has_words(placed.runs[at / 2])
                       : bool(kWordlike.search(placed.texts[at / 2])))
                return true;
        }
        return false;
    };
    // The model could not see the number that it scaled.
    if (kDigit.has(line.text[run.end - 1]) && kMyriad.match(after)) return false;
    // Such as a link with no words left to click on.
    if (Holds(line, run).after && !has_words(own + 1, own + 3)) return false;
    const bool closes_a_word = starts_with(slice(line.text, run), U"</") && Holds(line, run).before;
    if (closes_a_word && !has_words(0, own)) return false;
    if (source_has_words(run) || kMarkupStart.has(line.text[run.start])) return true;
    // A symbol that stood between words still does.
    if (after.empty() && own + 2 < parts) return has_words(own + 2, own + 3);
    return (has_words(0, own) || !source_has_words({passage.start, run.start})) &&
           (has_words(own + 1, parts) || !source_has_words({run.end, passage.end}));
}

// Gives the texts around a run the spaces that it needs, and no others.
void fit_around(Text &before, Text &after, const Line &line, Range run) {
    const Holds holds(line, run);
    const TextView text = slice(line.text, run), bare = without_trailing_space(before);
    const bool is_decoration =
        line.masked[run.start] == kDecoration && line.masked[run.end - 1] == kDecoration;
    if (holds.before || (is_decoration && !bare.empty() && kUnspaced.has(bare.back()))) {
        before.resize(bare.size());
    }
    const bool is_tight = is_decoration && kUnspaced.match(without_leading_space(after));
    if (holds.after || is_tight || kLooseMark.match(after))
        after = Text(without_leading_space(after));
    // As in "4 p.m.", which can also close the sentence.
    if (text.back() == '.' && starts_with(after, U".")) after.erase(0, 1);
    // The model took the stand-in for a name, as in "X1-Server".
    const bool is_count = line.masked[run.end] == ' ' && kCount.match_all(text);
    if (is_count && kHyphenBeforeWord.match(after)) after[0] = ' ';
    // $names would be another variable.
    if (kPossessive.match(after) && !holds.after && !kTakesEnding.match_all(text))
        after.insert(0, U"'");
}

}  // namespace

Text StandIns::show(const Line &line, Range passage, const Runs &runs, bool lifts) const {
    Text shown;
    for (size_t at = 0; at < runs.size(); ++at) {
        shown += slice(line.masked, passage.start, runs[at].start);
        passage.start = runs[at].end;
        if (lifts && is_formatting(line, runs[at])) continue;
        if (!shown.empty() && kCasedOrDigit.has(shown.back())) shown += ' ';
        shown += names_[at];
        if (kSpacedLetter.match(line.masked, passage)) shown += ' ';
    }
    return shown.append(slice(line.masked, passage));
}

Text StandIns::with_lifted(TextView answer, const Line &line, Range passage,
                           const Runs &runs) const {
    Text result;
    size_t done = 0;
    for (size_t at = 0; at < runs.size(); ++at) {
        if (!is_formatting(line, runs[at])) continue;
        const size_t before = undecorated_size(line, {passage.start, runs[at].start});
        const size_t wanted = before * answer.size() / undecorated_size(line, passage);
        const bool opens = Holds(line, runs[at]).after;
        std::optional<size_t> best;
        for (const Match &match : (opens ? kWordStart : kWordEnd).all(answer, done)) {
            const size_t place = opens ? match.start : match.end;
            if (!best || distance(place, wanted) < distance(*best, wanted)) best = place;
        }
        const size_t place = best.value_or(answer.size());
        result.append(slice(answer, done, place)).append(names_[at]);
        done = place;
    }
    return result.append(slice(answer, done));
}

std::optional<Placed> StandIns::place(TextView answer, const Line &line, Range passage,
                                      const Runs &runs) const {
    const auto spaced = [](const Match &match) { return Text(match.text()) + U" "; };
    std::optional<Placed> placed = find(touching_.replace(answer, spaced), runs);
    if (!placed || !keeps_order(placed->runs, line)) return std::nullopt;
    std::vector<Text> &texts = placed->texts;
    const auto has_word = [](const Text &text) { return bool(kInWord.search(text)); };
    if (std::none_of(texts.begin(), texts.end(), has_word)) return std::nullopt;
    // What a model could not place, it tends to leave after the end of the sentence.
    if (!runs.empty() && texts.back().empty() && kAfterLastSentence.search(texts.end()[-2])) {
        return std::nullopt;
    }
    for (size_t at = 0; at < runs.size(); ++at) {
        if (!keeps_its_words(*placed, at, line, passage)) return std::nullopt;
        fit_around(texts[at], texts[at + 1], line, placed->runs[at]);
    }
    return placed;
}

// Nothing unless the answer has each run's stand-in once, and no other.
std::optional<Placed> StandIns::find(TextView answer, const Runs &runs) const {
    Placed placed;
    std::vector<bool> is_found(runs.size());
    size_t done = 0;
    for (const Match &match : any_.all(answer)) {
        const size_t at = std::find(names_.begin(), names_.end(), match.text()) - names_.begin();
        if (at >= runs.size() || is_found[at]) return std::nullopt;
        is_found[at] = true;
        placed.texts.emplace_back(slice(answer, done, match.start));
        placed.runs.push_back(runs[at]);
        done = match.end;
    }
    if (placed.runs.size() < runs.size()) return std::nullopt;
    placed.texts.emplace_back(slice(answer, done));
    return placed;
}

bool is_formatting(const Line &line, Range run) {
    return line.masked[run.start] == kDecoration && kFormatting.match_all(slice(line.text, run));
}

}  // namespace edward
