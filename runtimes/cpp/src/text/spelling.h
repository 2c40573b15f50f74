// Spelling text as a model saw it in training: plain punctuation, and capitals where due.
#pragma once

#include "rules.h"
#include "vocabulary.h"

namespace edward {

constexpr size_t kLongestWord = 64;

Text straightened(TextView text);
// Composed accents, straight quotes, single spaces and no invisible hyphens.
Text plain(TextView text);

bool is_shouted(TextView text);
bool is_familiar(TextView word, const Vocabulary &vocabulary);

// Gives each word the case that the vocabulary's own scores favour.
class Truecaser {
  public:
    Truecaser(Vocabulary vocabulary, Words determiners)
        : vocabulary_(std::move(vocabulary)), determiners_(std::move(determiners)) {}

    // A sentence in capitals, in normal case.
    Text sentence(TextView shouted) const;
    // Normal case for a word that is in capitals for stress. An acronym stays as it is.
    Text stressed_words(TextView text) const;
    // Text that began as a sentence, for the middle of one.
    Text continuation(TextView text) const;

  private:
    Text likeliest(TextView word, double capital_bias) const;

    Vocabulary vocabulary_;
    Words determiners_;
};

}  // namespace edward
