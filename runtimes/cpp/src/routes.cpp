#include "routes.h"

#include <algorithm>
#include <optional>
#include <tuple>

namespace edward {
namespace {

constexpr char kPivot[] = "en";
constexpr size_t kMostSubtags = 12;

// Another region will do, if no bundle leaves it open. Another script will not.
std::optional<int> tag_distance(const Tag &wanted, const Tag &own) {
    const bool is_open = wanted.script.empty() || own.script.empty();
    if (wanted.language != own.language || !(is_open || wanted.script == own.script)) return {};
    const int script = wanted.script == own.script ? 0 : 3;
    return script + (wanted.region == own.region ? 0 : own.region.empty() ? 1 : 2);
}

std::optional<std::string> nearest(const Tag &source, const Tag &target, const Names &known) {
    std::optional<std::tuple<int, int, std::string>> best;
    for (const std::string &direction : known) {
        const Sides own = Sides::of(direction);
        const auto to = tag_distance(target, Tag(own.target)),
                   from = tag_distance(source, Tag(own.source));
        if (!to || !from) continue;
        const std::tuple found(*to, *from, direction);
        if (!best || found < *best) best = found;
    }
    return best ? std::optional(std::get<2>(*best)) : std::nullopt;
}

}  // namespace

Tag::Tag(const std::string &text) {
    static const Table codes = read_table("language_codes"), scripts = read_table("scripts");
    const std::string tag = to_utf8(lower(from_utf8(text.substr(0, text.find_first_of(".@")))));
    size_t end = tag.find_first_of("-_#");
    language = look_up(codes, tag.substr(0, end), tag.substr(0, end));
    for (size_t start; (start = tag.find_first_not_of("-_#", end)) != tag.npos;) {
        end = tag.find_first_of("-_#", start);
        const std::string subtag = tag.substr(start, end - start);
        if (subtag.size() == 1) break;  // An extension follows.
        if (subtag.size() <= 4) (subtag.size() == 4 ? script : region) = subtag;
    }
    if (script.empty() && !region.empty()) script = look_up(scripts, language + "_" + region, "");
}

Sides Sides::of(const std::string &direction) {
    const size_t hyphen = direction.find('-');
    return {direction.substr(0, hyphen), hyphen == direction.npos ? "" : &direction[hyphen + 1]};
}

std::vector<Sides> readings(const std::string &direction) {
    std::vector<Sides> all, likely;
    size_t at = 0;
    for (size_t count = 0; count < kMostSubtags && (at = direction.find('-', at) + 1); ++count) {
        const Text code = from_utf8(direction.substr(at, direction.find_first_of("-_.@", at) - at));
        if (code.size() < 2 || code.size() > 3 || !is_ascii(code)) continue;
        if (kLetter.count(code) < code.size()) continue;
        all.insert(all.begin(), {direction.substr(0, at - 1), direction.substr(at)});
        if (is_lower(code)) likely.insert(likely.begin(), all[0]);
    }
    return likely.empty() ? all : likely;
}

Names find_route(const Sides &sides, const Names &known) {
    if (const std::string exact = sides.source + "-" + sides.target; is_among(exact, known)) {
        return {exact};
    }
    const Tag source(sides.source), target(sides.target), pivot(kPivot);
    if (const auto direct = nearest(source, target, known)) return {*direct};
    const auto first = nearest(source, pivot, known), second = nearest(pivot, target, known);
    if (!first || !second || Sides::of(*first).source == Sides::of(*second).target) return {};
    return {*first, *second};
}

Names languages_in(const Names &directions) {
    Names languages;
    for (const std::string &direction : directions) {
        const Sides sides = Sides::of(direction);
        for (const std::string &language : {sides.source, sides.target}) {
            const auto place = std::lower_bound(languages.begin(), languages.end(), language);
            if (place == languages.end() || *place != language) languages.insert(place, language);
        }
    }
    return languages;
}

bool is_among(const std::string &name, const Names &names) {
    return std::find(names.begin(), names.end(), name) != names.end();
}

std::string joined(const Names &names, const char *separator) {
    std::string all;
    for (const std::string &name : names) all += (all.empty() ? "" : separator) + name;
    return all;
}

std::string look_up(const Table &table, const std::string &key, const std::string &otherwise) {
    const auto found = table.find(from_utf8(key));
    return found == table.end() ? otherwise : to_utf8(found->second);
}

}  // namespace edward
