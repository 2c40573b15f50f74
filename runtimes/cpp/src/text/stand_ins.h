// Showing a model stand-ins in place of spans, and finding where it put them.
#pragma once

#include "line.h"
#include "rules.h"

namespace edward {

// An answer, as the runs in its own order and the texts before, between and after them.
struct Placed {
    std::vector<Text> texts;
    Runs runs;
};

// Spans that follow one another are a run, and share a stand-in.
class StandIns {
  public:
    explicit StandIns(const Words &names) : names_(names) {}

    size_t size() const { return names_.size(); }

    // The passage with a stand-in for each of `runs`, except any that it `lifts` out.
    Text show(const Line &line, Range passage, const Runs &runs, bool lifts) const;
    // With the stand-ins that `show` lifted out, each at about the same share of the way.
    Text with_lifted(TextView answer, const Line &line, Range passage, const Runs &runs) const;
    Text without(TextView text) const { return any_.replace(text, U" "); }
    // Nothing unless the model kept each stand-in once, and in a place that works.
    std::optional<Placed> place(TextView answer, const Line &line, Range passage,
                                const Runs &runs) const;

  private:
    std::optional<Placed> find(TextView answer, const Runs &runs) const;

    const Words names_;
    const Entries pieces_{{"STAND_INS", any_of(names_)}};
    const Pattern any_{"stand_in", pieces_}, touching_{"touching", pieces_};
};

bool is_formatting(const Line &line, Range run);

}  // namespace edward
