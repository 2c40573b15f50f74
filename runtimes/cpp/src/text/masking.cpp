#include "masking.h"

#include <algorithm>
#include <cstdio>

#include "spans.h"
#include "wrapping.h"

namespace edward {
namespace {

const Pattern kProse("prose"), kMarkup("markup"), kEmphasis("emphasis"), kSymbol("symbol");

std::string known_ranges(const TextRules &rules) {
    std::string known;
    for (const auto &[first, last] : rules.alphabet) {
        char range[32];
        std::snprintf(range, sizeof range, "\\x{%x}-\\x{%x}", unsigned(first), unsigned(last));
        known += range;
    }
    return known;
}

}  // namespace

Text SourceLine::spell(const Text &answer) const {
    if (loanwords.empty()) return escapes.write(answer);
    return escapes.write(kCasedWord.replace(answer, [&](const Match &word) {
        const auto found = loanwords.find(word.text());
        return found == loanwords.end() ? Text(word.text()) : found->second;
    }));
}

Masker::Masker(const TextRules &rules, const Language &language, const Vocabulary &vocabulary,
               const Numbers &numbers)
    : unknown_("unknown", {{"KNOWN", known_ranges(rules)}}),
      gender_mark_("gender_mark", language.pieces()),
      letters_(vocabulary, language),
      numbers_(numbers) {}

// Each search sees only what those before it have left.
SourceLine Masker::mask(TextView text, const Glossary *glossary) const {
    SourceLine source{Line(text)};
    Line &line = source.line;
    if (!kProse.match(text)) {
        source.escapes = Escapes(text);
        line.edit(source.escapes.edits);
        mask_markup(line);
    }
    const bool has_digits = bool(kDigit.search(line.masked));
    if (has_digits) numbers_.normalise(line);
    line.protect(codes(line.masked));
    if (glossary) {
        Spans terms = glossary->spans(line);
        for (Span &term : terms) term.rewritten = source.escapes.write(*term.rewritten);
        line.protect(terms);
    }
    if (has_digits) numbers_.protect(line);
    if (has_unknown(line.masked)) line.protect(marked(unknown_, line.masked));
    if (!is_ascii(line.text)) source.loanwords = letters_.protect(line);
    return source;
}

void Masker::mask_markup(Line &line) const {
    line.protect(marked(kMarkup, line.masked));
    line.edit(unwrapping(line));
    Edits marks;
    for (const Match &match : gender_mark_.all(line.masked))
        marks.push_back({match.span("mark"), U""});
    line.edit(marks);
    line.protect(marked(kEmphasis, line.masked));
    line.protect(marked(kSymbol, line.masked));
    if (contains(line.masked, kDecoration)) move_tags_out_of_words(line);
}

bool Masker::has_unknown(TextView masked) const {
    std::call_once(knows_ascii_, [&] {
        for (char32_t letter = 0; letter < 0x80; ++letter)
            is_unknown_[letter] = unknown_.has(letter);
    });
    return std::any_of(masked.begin(), masked.end(), [&](char32_t letter) {
        return letter < 0x80 ? is_unknown_[letter] : unknown_.has(letter);
    });
}

}  // namespace edward
