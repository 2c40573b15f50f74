#include "sentences.h"

#include "line.h"
#include "spelling.h"

namespace edward {
namespace {

const Pattern kStop("stop"), kTightStop("tight_stop"), kQuotative("quotative");
const Pattern kInAbbreviation("in_abbreviation"), kInitial("initial"), kShortNumber("short_number");
const Pattern kOpener("opener"), kClosing("closing");
const Pattern kPauses[] = {Pattern("strong_pause"), Pattern("weak_pause"), Pattern("space")};
const Pattern kUnbreakable("unbreakable"), kSeparator("separator");
const Pattern kSegment("segment"), kClause("clause");
constexpr size_t kLongestAbbreviation = 24;

Text word_before(const Match &stop) {
    const size_t low = stop.start - std::min(stop.start, kLongestAbbreviation);
    return lower(plain(
        slice(stop.subject, kInAbbreviation.run_start(stop.subject, low, stop.start), stop.start)));
}

bool takes_dot(TextView word, const Language &language) {
    return language.abbreviations.has(word) || kInitial.match_all(word) ||
           (language.ordinal_dot && kShortNumber.match_all(word));
}

bool ends_sentence(const Match &match, bool lower_case, const Language &language) {
    const TextView stop = match["stop"], close = match["close"], gap = match["gap"];
    const TextView following = match["next"];
    const auto opens = [&] { return language.openers.has(lower(plain(following))); };
    if (following.empty()) return false;
    if (kTightStop.match(match.subject, match.span("stop").end - 1)) {
        return close.empty() || !kQuotative.match(match.subject, match.span("close").end);
    }
    if (gap.empty() && close.empty()) {
        // A forgotten space, or else a name such as System.Console.
        const bool is_sure = stop.back() == '!' || stop.back() == '?' || opens();
        return is_sure && is_title(following) && !takes_dot(word_before(match), language);
    }
    if (gap.empty() ? close.back() != kDecoration : !is_space(gap[0])) return false;
    // In a line that has no capitals to go by, a small letter says nothing.
    if (is_lower(following) && (!close.empty() || (stop == U"." && !lower_case))) return false;
    if (stop == U"." && close.empty()) {
        const Text word = word_before(match);
        const bool is_value =
            kDigit.has(following[0]) || following[0] == kWord || following[0] == kArgument;
        if (is_value && language.labels.has(word)) return false;
        if (!takes_dot(word, language)) return true;
    } else if (!ends_with(stop, U"..") && stop.back() != U'…') {
        return true;
    }
    return is_upper(following.substr(0, 1)) && opens();
}

// Where the quotes and brackets before a sentence's first word begin.
size_t opening_start(TextView masked, size_t low, size_t at) {
    for (;; at -= 2) {
        at = kOpener.run_start(masked, low, at);
        if (at < low + 2 || masked[at - 2] != U'«' || !is_space(masked[at - 1])) return at;
    }
}

std::optional<size_t> nearest_to_middle(const Pattern &pattern, TextView masked, Range searched,
                                        Range whole) {
    const size_t middle = (whole.start + whole.end) / 2;
    std::optional<size_t> best;
    for (const Match &match : pattern.all(masked, searched)) {
        if (match.end == whole.end) break;
        if (best && distance(match.end, middle) >= distance(*best, middle)) break;
        best = match.end;
    }
    return best;
}

}  // namespace

std::vector<size_t> sentence_ends(TextView masked, const Language &language) {
    const bool lower_case = is_lower(kWordlike.search(masked).text());
    std::vector<size_t> ends;
    for (const Match &match : kStop.all(masked)) {
        if (!match.has("stop")) {
            ends.push_back(match.end);
        } else if (ends_sentence(match, lower_case, language)) {
            ends.push_back(match.span("close").end);
        }
    }
    return ends;
}

Range core(TextView masked, Range whole, bool opens, bool closes) {
    masked = masked.substr(0, whole.end);
    const Match first = kWordlike.search(masked, whole.start);
    if (!first) return {whole.end, whole.end};
    const size_t last = kWordlike.last_in(masked, whole.start, whole.end) + 1;
    return {opens ? opening_start(masked, whole.start, first.start) : first.start,
            closes ? kClosing.match(masked, last).end : last};
}

std::vector<size_t> separators(TextView masked, Range passage) {
    std::vector<size_t> places;
    for (const Match &match : kSeparator.all(masked, passage)) places.push_back(match.end);
    return places;
}

bool keeps_segments(TextView shown, TextView answer) {
    return kSegment.count(answer) >= kSegment.count(shown) ||
           kClause.count(answer) >= kClause.count(shown);
}

std::optional<size_t> best_break(TextView masked, Range whole) {
    const size_t quarter = (whole.end - whole.start) / 4;
    for (const Pattern &pause : kPauses) {
        const Range half{whole.start + quarter, whole.end - quarter};
        if (const auto place = nearest_to_middle(pause, masked, half, whole)) return place;
    }
    return nearest_to_middle(kUnbreakable, masked, whole, whole);
}

}  // namespace edward
