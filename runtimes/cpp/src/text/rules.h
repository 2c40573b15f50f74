// A bundle's text.json, which tells text handling of a model, and what it knows of a language.
#pragma once

#include "patterns.h"

namespace edward {

struct Words : std::vector<Text> {
    bool has(TextView word) const;
};

// `Language` in edward_runtime/text/rules.py explains each member.
struct Language {
    // Its lists, as patterns name them.
    Entries pieces() const;

    Text decimal_mark, group_mark;
    bool spaces = true, ordinal_dot = false, myriads = false;
    Words letters, spellings, punctuation, abbreviations, labels, openers, determiners;
    Words gender_endings, numbered, version_verbs, counted, unit_symbols, connectors;
    Words clock_suffixes, time_prepositions, range_prepositions, time_words, price_verbs;
    Words ordinal_endings, ordinals, months;
};

struct TextRules {
    static TextRules parse(std::string_view content, const std::string &name);

    // With the lists of languages.toml in the place of the bundle's own, which may be older.
    Language language(const std::string &code) const;

    std::vector<std::pair<char32_t, char32_t>> alphabet;  // The ranges that the model knows.
    Words stand_ins;  // What the model is shown in place of protected spans.
    std::map<std::string, Language> languages;
};

}  // namespace edward
