// Punctuation and spacing between languages that write them differently.
#pragma once

#include "line.h"
#include "rules.h"

namespace edward {

class Punctuation {
  public:
    Punctuation(const Language &source, const Language &target);

    // Vocabularies fold "，" into ",", so that a model cannot write the right mark.
    Text of_answer(const Text &answer) const;
    // A stretch that the model has no part in, with the target language's marks.
    Text carry(const Line &line, Range stretch, size_t passage_end) const;
    // What to put before a passage that follows another, and where it then starts.
    std::pair<Text, size_t> gap(TextView masked, size_t start, bool opens_sentence) const;

    const bool source_has_stops;

  private:
    Text localised(const Match &match, bool text_follows) const;

    Table plain_, own_;
    const Pattern &missing_space_;
    bool is_tight_;  // Such marks bring their own space.
};

}  // namespace edward
