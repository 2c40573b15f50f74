#include "escapes.h"

#include <cstdio>

#include "spelling.h"

namespace edward {
namespace {

const Pattern kEscape("escape");

const Table &entities() {
    static const Table table = read_table("entities");
    return table;
}

// The first in the table, where a character has several.
const std::map<char32_t, Text> &entity_names() {
    static const auto names = [] {
        std::map<char32_t, Text> all;
        for (const Text &word : words_of(from_utf8(read_rules("tables").at("entities")))) {
            const std::vector<Text> sides = split(word, U"=");
            all.emplace(number_of(sides[1], 16), sides[0]);
        }
        return all;
    }();
    return names;
}

// 0 if it stands for none.
char32_t escaped_character(const Match &escape) {
    if (escape.has("itself")) return escape["itself"][0];
    if (escape.has("apostrophe")) return '\'';  // In octal, or an accent that was typed for one.
    const auto named = entities().find(escape["name"]);
    const TextView digits = named == entities().end() ? escape["hex"] : named->second;
    int point = escape.has("decimal") ? number_of(escape["decimal"]) : number_of(digits, 16);
    if (escape.has("high"))
        point += 0x10000 + ((number_of(escape["high"], 16) - 0xD800) << 10) - 0xDC00;
    if (point >= 145 && point < 149) return U"‘’“”"[point - 145];  // As browsers read &#146;.
    return point > 0x10FFFF || (point >= 0xD800 && point <= 0xDFFF) ? 0 : point;
}

Text escaped_like(char32_t point, TextView like) {
    const auto hex = [&](char32_t number, int width) {
        char digits[16];
        const bool has_capitals = like.find_first_of(U"ABCDEF") != like.npos;
        std::snprintf(digits, sizeof digits, has_capitals ? "%0*X" : "%0*x", width,
                      unsigned(number));
        return from_utf8(digits);
    };
    if (starts_with(like, U"&#x") || starts_with(like, U"&#X"))
        return U"&#x" + hex(point, 1) + U";";
    if (like[0] == '&') {
        const bool has_name = like[1] != '#' && entity_names().count(point);
        return U"&" + (has_name ? entity_names().at(point) : U"#" + digits_of(point)) + U";";
    }
    if (like.back() == '}') return Text(like.substr(0, 3)) + hex(point, 1) + U"}";
    if (point < 0x10000) return U"\\u" + hex(point, 4);
    const char32_t above = point - 0x10000;
    return U"\\u" + hex(0xD800 + (above >> 10), 4) + U"\\u" + hex(0xDC00 + above % 1024, 4);
}

}  // namespace

Escapes::Escapes(TextView text) {
    const bool is_all_ascii = is_ascii(text);
    for (const Match &match : kEscape.all(text)) {
        if (const char32_t character = escaped_character(match)) {
            edits.push_back({match, {character}});
            learn({character}, Text(match.text()), is_all_ascii);
        }
    }
}

Text Escapes::write(TextView text) const {
    if (edits.empty()) return Text(text);
    Text written;
    for (const char32_t character : text) written += spelling({character});
    return written;
}

void Escapes::learn(const Text &character, const Text &spelling, bool is_all_ascii) {
    if (is_ascii(character) && (kLetterOrDigit.match(character) || is_space(character[0]))) return;
    spellings_.emplace(character, spelling);
    if (spelling[0] == '&') spellings_.emplace(U"&", U"&amp;");
    if (const Text straight = straightened(character); straight == U"'" || straight == U"\"") {
        const bool is_alike = straight == character || straight == U"'";
        spellings_.emplace(straight, is_alike ? spelling : escaped_like(straight[0], spelling));
    }
    // HTML has &nbsp; and &copy; in any encoding; only an escaped letter shows a need.
    const bool shows_need =
        !is_ascii(character) && (spelling[0] != '&' || kLetter.match(character));
    if (is_all_ascii && shows_need && example_.empty()) example_ = spelling;
}

Text Escapes::spelling(const Text &character) const {
    for (const Text &form : {character, straightened(character)}) {
        if (spellings_.count(form)) return spellings_.at(form);
    }
    const bool stays = is_ascii(character) || example_.empty();
    return stays ? character : escaped_like(character[0], example_);
}

}  // namespace edward
