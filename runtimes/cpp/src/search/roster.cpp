#include "roster.h"

#include <cmath>

namespace edward {
namespace {

// Between 0 and 1, and the same in every runtime: SplitMix64's mixer, over the counters.
double uniform_draw(std::initializer_list<uint64_t> counters) {
    uint64_t hash = 0;
    for (const uint64_t counter : counters) {
        hash += counter + 0x9E3779B97F4A7C15;
        hash = (hash ^ hash >> 30) * 0xBF58476D1CE4E5B9;
        hash = (hash ^ hash >> 27) * 0x94D049BB133111EB;
        hash ^= hash >> 31;
    }
    return (double(hash >> 40) + 0.5) / (1 << 24);
}

}  // namespace

void draw_noise(const Manifest::Roster &roster, uint64_t position, float *noise) {
    for (size_t layer = 0; layer < roster.temperatures.size(); ++layer) {
        for (size_t routing = 0; routing < roster.routings; ++routing) {
            for (size_t expert = 0; expert < roster.experts; ++expert) {
                const double u = uniform_draw({roster.seed, position, layer, routing, expert});
                const double draw =
                    roster.is_top_k ? -std::log(-std::log(u)) : std::log(u / (1 - u));
                *noise++ = routing ? float(roster.temperatures[layer] * draw) : 0;
            }
        }
    }
}

}  // namespace edward
