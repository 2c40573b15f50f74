// From a line as it was written to what a model may read of it.
#pragma once

#include "escapes.h"
#include "glossary.h"
#include "letters.h"
#include "numbers.h"

namespace edward {

// A masked line, and how it was spelt.
struct SourceLine {
    // The model's words, spelt as the line was.
    Text spell(const Text &answer) const;

    Line line;
    Escapes escapes{};
    Table loanwords{};
};

class Masker {
  public:
    Masker(const TextRules &rules, const Language &language, const Vocabulary &vocabulary,
           const Numbers &numbers);

    SourceLine mask(TextView text, const Glossary *glossary) const;

  private:
    void mask_markup(Line &line) const;
    bool has_unknown(TextView masked) const;

    const Pattern unknown_, gender_mark_;
    const SourceLetters letters_;
    const Numbers &numbers_;
    mutable std::once_flag knows_ascii_;
    mutable bool is_unknown_[0x80];
};

}  // namespace edward
