// A bundle that is ready to run on token ids.
#pragma once

#include "../search/backend.h"
#include "../search/shortlist.h"

namespace edward {

struct Model {
    // As yet without its backend.
    explicit Model(const Bundle &bundle)
        : vocabulary(bundle),
          max_length(bundle.manifest().max_length),
          routings(bundle.manifest().roster ? bundle.manifest().roster->routings : 1),
          columns(vocabulary.size()) {
        if (const auto &listed = bundle.manifest().shortlist) {
            shortlist.emplace(bundle, vocabulary);
            columns = listed->words;
        }
    }

    size_t longest_source() const { return max_length - vocabulary.frame_length(); }
    size_t longest_target() const { return max_length - vocabulary.opening_length(); }

    Vocabulary vocabulary;
    size_t max_length, routings;
    size_t columns;  // The logits of one row.
    std::optional<Shortlist> shortlist;
    std::unique_ptr<Backend> backend;
};

}  // namespace edward
