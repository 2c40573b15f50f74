// Spelling text as a model saw it in training: plain punctuation, and capitals where due.
#pragma once

#include "vocabulary.h"
#include "rules.h"

namespace edward {

// Composed accents, straight quotes, single spaces and no invisible hyphens.
Text plain(TextView text);

bool is_shouted(TextView text);

// Gives each word the case that the vocabulary's own scores favour.
class Speller {
  public:
    Speller(Vocabulary vocabulary, Words determiners)
        : vocabulary_(std::move(vocabulary)), determiners_(std::move(determiners)) {}

    // A sentence in capitals, in normal case.
    Text calm(TextView shouted) const;
    // Normal case for a word that is in capitals for stress. An acronym stays as it is.
    Text unstress(TextView text) const;
    // Text that began as a sentence, for the middle of one.
    Text continuing(TextView text) const;

  private:
    Text likeliest(TextView word, double capital_bias) const;

    Vocabulary vocabulary_;
    Words determiners_;
};

}  // namespace edward
