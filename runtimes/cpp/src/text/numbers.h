// Numbers keep their value and their unit, and take the target language's marks.
#pragma once

#include "line.h"
#include "rules.h"

namespace edward {

class Numbers {
  public:
    Numbers(const Language &source, const Language &target);

    // Digits become ASCII, and times such as 10.30 and 8 pm become 10:30 and 20:00.
    void normalise(Line &line) const;
    void protect(Line &line) const;
    // Whether the answer has the numbers that the model was shown.
    bool are_kept(const Text &shown, const Text &answer) const;

  private:
    Text localised(TextView figure) const;

    const Language &source_, &target_;
    const Entries pieces_ = source_.pieces();
    const Pattern number_{"number", pieces_}, version_{"version", pieces_};
    const Pattern dotted_time_{"dotted_time", pieces_}, half_day_{"half_day_time", pieces_};
    const Pattern target_half_day_{"half_day_time", target_.pieces()};
    const bool myriads_ = source_.myriads || target_.myriads;
    std::map<char32_t, Text> marks_;
};

// Models have learned from translators who turn miles into kilometres, but not the sums.
bool keeps_units(TextView shown, TextView answer);

// For when they are carried through: "mg" suits any language. Whether there were any.
bool abbreviate_doses(Line &line, Range passage);

}  // namespace edward
