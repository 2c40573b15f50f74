#include "wrapping.h"

#include <algorithm>

#include "patterns.h"

namespace edward {
namespace {

const Pattern kBlock("block"), kWrapping("wrap"), kPlaceToWrap("place_to_wrap");

}  // namespace

std::vector<TextView> blocks(TextView text) {
    if (!contains(text, '\n')) return {text};
    std::vector<TextView> found;
    for (Match block = kBlock.match(text); block; block = kBlock.match(text, block.end + 1)) {
        found.push_back(block.text());
    }
    return found;
}

Edits unwrapping(const Line &line) {
    Edits edits;
    for (const Match &match : kWrapping.all(line.text)) {
        if (line.masked[match.start - 1] != kBreak &&
            line.masked[match.end] == line.text[match.end]) {
            edits.push_back({match, {kWrap}});
        }
    }
    return edits;
}

Text rewrapped(const Text &answer, const Line &line, Range passage, const Runs &runs) {
    Text result;
    size_t done = 0;
    for (size_t at = passage.start; at < passage.end; ++at) {
        const auto holds_it = [at](Range run) { return run.start <= at && at < run.end; };
        if (line.masked[at] != kWrap || std::any_of(runs.begin(), runs.end(), holds_it)) continue;
        const size_t wanted = (at - passage.start) * answer.size() / passage.size();
        const auto cost = [&](Range place) {
            const bool lacks_comma = line.masked[at - 1] == ',' && answer[place.start - 1] != ',';
            return std::pair(lacks_comma, distance(place.start, wanted));
        };
        std::optional<Range> best;
        for (const Match &place : kPlaceToWrap.all(answer, done + 1)) {
            if (!best || cost(place) < cost(*best)) best = place;
        }
        const Range place = best.value_or(Range{answer.size(), answer.size()});
        result.append(slice(answer, done, place.start)).append(line.carry({at, at + 1}));
        done = place.end;
    }
    return result.append(slice(answer, done));
}

}  // namespace edward
