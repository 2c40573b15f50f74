// A lexical shortlist: the few words that are worth scoring, given the sentence.
// docs/formats.md specifies the file and the rule.
#pragma once

#include "../bundle/bundle.h"
#include "../text/vocabulary.h"

namespace edward {

class Shortlist {
  public:
    Shortlist(const Bundle &bundle, const Vocabulary &vocabulary);

    // The best words for a framed source, in rising order.
    Ids choose(const Ids &source, int direction) const;

  private:
    uint32_t number(size_t index) const;
    bool is_whole(size_t directions) const;

    std::shared_ptr<const Blob> file_;
    size_t pieces_, columns_;  // Of sources and of targets.
    size_t words_, first_entry_;
    bool lists_source_;
};

}  // namespace edward
