#include "rules.h"

#include <algorithm>

#include "../bundle/json.h"

namespace edward {
namespace {

Words read_words(const Json &json) {
    Words words;
    for (const std::string &word : json.texts()) {
        if (word.empty()) json.refuse("has an empty word");
        words.push_back(from_utf8(word));
    }
    return words;
}

Text read_mark(const Json &json) {
    const Text mark = json ? from_utf8(json.text()) : U"";
    if (json && mark.size() != 1) json.refuse("must be one character");
    return mark;
}

Language read_language(const Json &json) {
    return {read_mark(json["decimal_mark"]),   read_mark(json["group_mark"]),
            json["spaces"].flag(true),         json["ordinal_dot"].flag(false),
            read_words(json["abbreviations"]), read_words(json["labels"]),
            read_words(json["openers"]),       read_words(json["determiners"]),
            read_words(json["clock_suffixes"])};
}

}  // namespace

bool Words::has(TextView word) const { return std::find(begin(), end(), word) != end(); }

TextRules TextRules::parse(std::string_view content, const std::string &name) {
    const Json json = Json::document(content, name);
    TextRules rules;
    for (const Json &range : json["alphabet"].items()) {
        const std::vector<Json> ends = range.items();
        if (ends.size() != 2) range.refuse("must be a first and a last character");
        const char32_t first = ends[0].integer(0, 0x10FFFF), last = ends[1].integer(0, 0x10FFFF);
        rules.alphabet.emplace_back(std::min(first, last), std::max(first, last));
    }
    if (rules.alphabet.empty()) json["alphabet"].refuse("is empty");
    if (!json["stand_ins"]) json["stand_ins"].refuse("must be a list");
    rules.stand_ins = read_words(json["stand_ins"]);
    for (const Json &language : json["languages"].members()) {
        rules.languages[language.key()] = read_language(language);
    }
    return rules;
}

Language TextRules::language(const std::string &code) const {
    const auto found = languages.find(code);
    return found == languages.end() ? Language() : found->second;
}

}  // namespace edward
