// Ordinals. A weak model takes the dot of "2. Auto" for the end, and drops what follows.
#pragma once

#include "line.h"
#include "rules.h"

namespace edward {

class Ordinals {
  public:
    Ordinals(const Language &source, const Language &target) : source_(source), target_(target) {}

    // `masked` is the passage, of which the model was `shown` its numbers or stand-ins.
    bool are_understood(TextView masked, TextView shown, TextView answer, bool are_hidden) const;
    Text spelled_out(TextView shown) const;
    // Gives them the target language's endings, for when they are carried through.
    void localise(Line &line, Range passage) const;

  private:
    bool has_foreign_ending(TextView answer) const;

    const Language &source_, &target_;
    const Entries pieces_ = source_.pieces();
    const Pattern ordinal_{"ordinal", pieces_}, before_noun_{"ordinal_before_noun", pieces_};
};

}  // namespace edward
