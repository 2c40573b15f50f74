// A page as the bare texts that a model reads, and the way back from their translations.
#pragma once

#include <functional>

#include "paragraphs.h"

namespace edward {

enum class Format { text, html };

// The number of a text, a stretch of it, and a stretch of its translation.
struct Spot {
    size_t number;
    Range source, target;
};

// All of the page that is in no paragraph comes out as it is. Paragraphs may be nested.
struct Document {
    // Gives the translation of each of `texts` in turn.
    using Next = std::function<Marked()>;

    // The page in pieces. No translation is asked for before it is needed.
    void write(const Next &next, const std::function<void(TextView)> &receive) const;
    // Where each spot is in the page, and in what `write` gives.
    std::vector<std::pair<Range, Range>> locate(const Next &next,
                                                const std::vector<Spot> &spots) const;

    Text page;
    bool is_plain = false;  // Whether the page is its only text.
    std::vector<Paragraph> paragraphs{};
    std::vector<Marked> texts{};
};

Document read_document(TextView page, Format format);

}  // namespace edward
