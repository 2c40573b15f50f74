#include "rules.h"

#include <algorithm>

#include "../bundle/documents.h"

namespace edward {
namespace {

constexpr std::pair<const char *, bool Language::*> kLanguageFlags[] = {
    {"spaces", &Language::spaces},
    {"ordinal_dot", &Language::ordinal_dot},
    {"myriads", &Language::myriads},
};
constexpr std::pair<const char *, Words Language::*> kLanguageLists[] = {
    {"letters", &Language::letters},
    {"spellings", &Language::spellings},
    {"punctuation", &Language::punctuation},
    {"abbreviations", &Language::abbreviations},
    {"labels", &Language::labels},
    {"openers", &Language::openers},
    {"determiners", &Language::determiners},
    {"gender_endings", &Language::gender_endings},
    {"numbered", &Language::numbered},
    {"version_verbs", &Language::version_verbs},
    {"counted", &Language::counted},
    {"unit_symbols", &Language::unit_symbols},
    {"connectors", &Language::connectors},
    {"clock_suffixes", &Language::clock_suffixes},
    {"time_prepositions", &Language::time_prepositions},
    {"range_prepositions", &Language::range_prepositions},
    {"time_words", &Language::time_words},
    {"price_verbs", &Language::price_verbs},
    {"ordinal_endings", &Language::ordinal_endings},
    {"ordinals", &Language::ordinals},
    {"months", &Language::months},
};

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
    Language language;
    language.decimal_mark = read_mark(json["decimal_mark"]);
    language.group_mark = read_mark(json["group_mark"]);
    for (const auto &[key, flag] : kLanguageFlags) language.*flag = json[key].flag(language.*flag);
    for (const auto &[key, list] : kLanguageLists) language.*list = read_words(json[key]);
    return language;
}

}  // namespace

bool Words::has(TextView word) const { return std::find(begin(), end(), word) != end(); }

Entries Language::pieces() const {
    Entries all;
    for (const auto &[key, list] : kLanguageLists) {
        all[to_utf8(upper(from_utf8(key)))] = any_of(this->*list);
    }
    return all;
}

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
    Language language = found == languages.end() ? Language() : found->second;
    const Entries &entries =
        read_rules("languages", to_utf8(lower(from_utf8(code.substr(0, code.find('_'))))));
    for (const auto &[key, flag] : kLanguageFlags) {
        if (entries.count(key)) language.*flag = entries.at(key) == "true";
    }
    for (const auto &[key, list] : kLanguageLists) {
        if (entries.count(key)) language.*list = Words{words_of(from_utf8(entries.at(key)))};
    }
    return language;
}

}  // namespace edward
