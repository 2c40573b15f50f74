#include "ordinals.h"

#include <algorithm>

namespace edward {
namespace {

const Pattern kOrdinalWithDot("ordinal_with_dot"), kEndsInNumber("ends_in_number");

}  // namespace

bool Ordinals::are_understood(TextView masked, TextView shown, TextView answer,
                              bool are_hidden) const {
    if (ordinal_.search(shown) && has_foreign_ending(answer)) return false;
    // Without the months, "May 2" would look as if its noun were lost.
    if (source_.months.empty()) return true;
    Words figures;
    for (const Match &match : before_noun_.all(masked)) figures.emplace_back(match["figure"]);
    if (figures.empty() || kEndsInNumber.search(shown)) return true;
    const Match last = kEndsInNumber.search(answer);
    const auto spaces = [](TextView text) { return std::count(text.begin(), text.end(), U' '); };
    return !last || (are_hidden ? spaces(answer) >= spaces(shown) : !figures.has(last["figure"]));
}

bool Ordinals::has_foreign_ending(TextView answer) const {
    if (!target_.ordinal_dot && kOrdinalWithDot.search(answer)) return true;
    for (const Match &match : ordinal_.all(answer)) {
        if (match["ending"] != U"." && !target_.ordinal_endings.has(match["ending"])) return true;
    }
    return false;
}

Text Ordinals::spelled_out(TextView shown) const {
    return ordinal_.replace(shown, [&](const Match &match) {
        const size_t number = number_of(match["figure"]);
        if (number < 1 || number > source_.ordinals.size()) return Text(match.text());
        return Text(slice(shown, match.start, match.span("figure").start)) +
               source_.ordinals[number - 1];
    });
}

void Ordinals::localise(Line &line, Range passage) const {
    const Words &endings = target_.ordinal_endings;
    if (endings.empty()) return;
    for (const Match &match : ordinal_.all(line.masked, passage)) {
        const size_t number = number_of(match["figure"]), tens = number / 10 % 10,
                     units = number % 10;
        const bool is_special = tens != 1 && units < endings.size();
        line.rewrite(match.span("ending"), endings[is_special ? units : 0]);
    }
}

}  // namespace edward
