// Where to cut a masked line: between sentences and, where one is too long, inside it.
#pragma once

#include <optional>

#include "rules.h"

namespace edward {

// Where each sentence but the last gives way to the next.
std::vector<size_t> sentence_ends(TextView masked, const Language &language);

// From the first word to the last, without the spaces, bullets, tags and emoji around them.
// Where they open or close a sentence, the sentence's own punctuation is included.
Range core(TextView masked, Range whole, bool opens, bool closes);

// Where words go on after a dash, a colon or the like.
std::vector<size_t> separators(TextView masked, Range passage);

// Whether the answer has words on each side of a separator, or of a comma in its place.
bool keeps_segments(TextView shown, TextView answer);

// The strongest pause in the middle half, or else any place that is not inside a span.
std::optional<size_t> best_break(TextView masked, Range whole);

}  // namespace edward
