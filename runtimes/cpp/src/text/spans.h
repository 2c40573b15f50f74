// Finding what must come through a translation unchanged.
#pragma once

#include "line.h"
#include "patterns.h"

namespace edward {

// The spans that a pattern marks with the names of its groups.
Spans marked(const Pattern &pattern, TextView masked);

// Identifiers, part numbers and file names. Of "A4-Papier", only "A4" is one.
Spans codes(TextView masked);

// <b>W</b>here becomes <b>Where</b>: a translation has no such letter to mark.
void move_tags_out_of_words(Line &line);

}  // namespace edward
