// Line breaks in mid-sentence: the model reads across them, and its answer is wrapped alike.
#pragma once

#include "line.h"

namespace edward {

// Its lines, but as one where a sentence, a fence or an element that is kept goes on.
std::vector<TextView> blocks(TextView text);

Edits unwrapping(const Line &line);

// With each break of the passage at about the same share of the way, or after its comma.
Text rewrapped(const Text &answer, const Line &line, Range passage, const Runs &runs);

}  // namespace edward
