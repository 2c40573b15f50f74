// Which experts a token runs, and how much each counts: FoldedRouter, in edward_export.
#pragma once

#include "model.h"

namespace edward::engine {

// Writes a gate for each expert into a padded row. One that is not to run gets 0.
void route(const Router &router, const float *x, size_t direction, const Kernels &kernels,
           float *gates);

}  // namespace edward::engine
