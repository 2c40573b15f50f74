// Reading HTML. Tokens are cut as the standard says, and no tag is ever rewritten or mended.
//
// A tag may move only with its partner, inside one paragraph. Any other ends a paragraph and stays
// where it is, so a browser makes the same elements of the translation, however broken the page.
#pragma once

#include "paragraphs.h"

namespace edward {

std::vector<Paragraph> html_paragraphs(TextView page);

}  // namespace edward
