#include "numbers.h"

#include <algorithm>
#include <set>

#include "spans.h"

namespace edward {
namespace {

const Pattern kFigure("figure"), kShownFigure("shown_figure"), kDottedFigure("dotted_figure");
const Pattern kSimpleNumber("simple_number"), kNativeDigit("native_digit");
const Pattern kMeasured("measured"), kDoseUnit("dose_unit");
const Pattern kPointQuantity("point_quantity"), kCommaQuantity("comma_quantity");

// Empty if the word names no unit.
Text unit_of(TextView word) {
    static const Table units = read_table("units");
    const auto found = units.find(lower(word));
    return found == units.end() ? Text() : found->second;
}

std::set<Text> units_in(TextView text) {
    std::set<Text> units;
    for (const Match &match : kMeasured.all(text)) units.insert(unit_of(match["unit"]));
    units.erase(Text());
    return units;
}

Text ascii_digit(const Match &match) {
    const char32_t digit = match.text()[0];
    return kDigit.has(digit)         ? digits_of(digit_value(digit))
           : contains(U"٫．", digit) ? U"."
                                     : U",";
}

Text full_day(const Match &time) {
    const int hour = number_of(time["hour"]) % 12 + (time.has("afternoon") ? 12 : 0);
    return Text(time["range"]) + digits_of(hour) + U":" +
           Text(time.has("minute") ? time["minute"] : U"00");
}

// In a form that is the same for 20:00, 20.00 and 20 Uhr. Months do not count.
std::multiset<Text> figures_in(TextView text, bool is_scaled) {
    std::multiset<Text> figures;
    const Text in_ascii = kNativeDigit.replace(text, ascii_digit);
    for (const Match &match : kShownFigure.all(in_ascii)) {
        if (is_scaled && (match.has("hour") || match.has("figure"))) {
            Text digits;
            for (const Match &digit : kDigit.all(match.text())) digits += digit.text();
            figures.emplace(
                slice(digits, digits.find_first_not_of('0'), digits.find_last_not_of('0') + 1));
        } else if (match.has("hour")) {
            const Text hour = digits_of(number_of(match["hour"])), minute(match["minute"]);
            figures.insert(minute == U"00" ? hour : hour + U":" + minute);
        } else if (match.has("figure")) {
            figures.emplace(match["figure"]);
        }
    }
    return figures;
}

template <typename Set>
bool is_subset(const Set &part, const Set &whole) {
    return std::includes(whole.begin(), whole.end(), part.begin(), part.end());
}

}  // namespace

Numbers::Numbers(const Language &source, const Language &target)
    : source_(source), target_(target) {
    // Groups that are set apart by spaces or apostrophes read the same everywhere.
    const Text &decimal = source.decimal_mark;
    const bool differs = !target.decimal_mark.empty() && target.decimal_mark != decimal;
    if ((decimal == U"." || decimal == U",") && differs) {
        marks_ = {{decimal[0], target.decimal_mark},
                  {decimal == U"," ? U'.' : U',', target.group_mark}};
    }
}

void Numbers::normalise(Line &line) const {
    Edits digits, points, times;
    for (const Match &digit : kNativeDigit.all(line.masked)) {
        digits.push_back({digit, ascii_digit(digit), true});
    }
    line.edit(digits);
    if (kDottedFigure.search(line.masked)) {
        for (const Match &time : dotted_time_.all(line.masked)) {
            if (time.has("point")) points.push_back({time.span("point"), U":", true});
        }
        line.edit(points);
    }
    if (!target_.decimal_mark.empty() && target_.clock_suffixes.empty()) {
        for (const Match &time : half_day_.all(line.masked)) {
            if (!time.has("range")) times.push_back({time, full_day(time), true});
        }
        line.edit(times);
    }
}

void Numbers::protect(Line &line) const {
    if (kDottedFigure.search(line.masked)) line.protect(marked(version_, line.masked));
    Spans hidden;
    for (const Match &match : number_.all(line.masked)) {
        // Only the model can turn 2.5 million into 250万.
        const bool is_to_scale = match.has("magnitude") && myriads_ && marks_.empty();
        if (is_to_scale || kSimpleNumber.match_all(match.text())) continue;
        hidden.push_back({match});
        if (match.has("clock")) continue;
        for (const Match &figure : kFigure.all(match.text())) {
            if (Text written = localised(figure.text()); written != figure.text()) {
                line.rewrite({match.start + figure.start, match.start + figure.end}, written);
            }
        }
    }
    line.protect(hidden);
}

bool Numbers::are_kept(const Text &shown, const Text &answer) const {
    // 3万 is 30,000. These languages also write in digits much that others spell out.
    const bool is_scaled = myriads_ && kMyriad.search(shown + answer);
    const auto wanted = figures_in(half_day_.replace(shown, full_day), is_scaled);
    const auto found = figures_in(target_half_day_.replace(answer, full_day), is_scaled);
    return myriads_ ? is_subset(wanted, found) : wanted == found;
}

// Only what is a well-formed quantity in the source language, and so not a date.
Text Numbers::localised(TextView figure) const {
    const Pattern &quantity = source_.decimal_mark == U"." ? kPointQuantity : kCommaQuantity;
    if (marks_.empty() || !quantity.match_all(figure)) return Text(figure);
    Text written = kDigit.has(figure[0]) ? U"" : U"0";
    for (const char32_t each : figure) written += marks_.count(each) ? marks_.at(each) : Text{each};
    return written;
}

bool keeps_units(TextView shown, TextView answer) {
    const std::set<Text> wanted = units_in(shown), found = units_in(answer);
    for (const char32_t *dose : {U"mg", U"mcg", U"ml"}) {
        if (wanted.count(dose) && !found.count(dose)) return false;
    }
    return wanted.empty() || is_subset(found, wanted);
}

bool abbreviate_doses(Line &line, Range passage) {
    const Matches units = kDoseUnit.all(line.masked, passage);
    for (const Match &unit : units) {
        const Text symbol = unit_of(unit.text());
        line.rewrite(unit, symbol.empty() ? Text(unit.text()) : symbol);
    }
    return bool(*units);
}

}  // namespace edward
