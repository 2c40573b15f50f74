// Letters that a vocabulary lacks. None is ever dropped, on the way in or on the way out.
#pragma once

#include "line.h"
#include "rules.h"
#include "vocabulary.h"

namespace edward {

// Carries a name that the model cannot read, and respells any other such word.
class SourceLetters {
  public:
    SourceLetters(const Vocabulary &vocabulary, const Language &language);

    // Returns the loanwords by their new spelling, for the model may copy that.
    Table protect(Line &line) const;

  private:
    bool lacks(char32_t letter) const;
    Text respelled(TextView word) const;
    bool is_foreign(TextView word) const;
    bool is_name(TextView word, TextView masked, size_t start) const;

    const Vocabulary &vocabulary_;
    const Language &language_;
    Text own_;
};

// Finds the letter that an unknown token in an answer stands for.
class TargetLetters {
  public:
    TargetLetters(Vocabulary vocabulary, const Language &language)
        : vocabulary_(std::move(vocabulary)), language_(language) {}

    // Nothing if no missing letter of the language fits.
    std::optional<Text> restore(TextView answer) const;

  private:
    // How many letters of context a piece shares, and minus the place of that piece.
    using Fit = std::pair<size_t, ptrdiff_t>;

    Text likeliest(TextView before, TextView after) const;
    Fit fit(TextView left, const Text &letter, TextView right) const;
    Text respelled(TextView word) const;
    const std::string &pieces() const;

    const Vocabulary vocabulary_;
    const Language &language_;
    mutable std::once_flag has_pieces_;
    mutable std::string pieces_;
};

}  // namespace edward
