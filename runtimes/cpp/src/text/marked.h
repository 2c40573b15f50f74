// A bare text, with the stretches that its markup covered.
#pragma once

#include "unicode.h"

namespace edward {

// Ranges are nested or apart, the outer ones first. An empty one is a place between words.
struct Marked {
    Text text;
    std::vector<Range> ranges{};
};

}  // namespace edward
