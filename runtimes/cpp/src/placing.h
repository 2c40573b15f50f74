// Finding in a translation the words that a tag covered in its source.
//
// The model reads the sentence again without the tag's words, and is made to write the same
// translation. The words that it now finds unlikely are theirs. That takes only logits, which every
// target and every bundle gives; none gives its attention.
#pragma once

#include "details.h"
#include "search/search.h"
#include "text/marked.h"

namespace edward {

// The translation of each text, with its ranges.
std::vector<Marked> placed(const std::vector<Marked> &texts, const std::vector<Drafts> &drafts,
                           const Search &search);

}  // namespace edward
