// Roster of Experts, on the host's side: the noise that varies the routing.
#pragma once

#include "../bundle/manifest.h"

namespace edward {

// Writes what to add to the routers' logits at one position, as [layer, routing, expert].
void draw_noise(const Manifest::Roster &roster, uint64_t position, float *noise);

}  // namespace edward
