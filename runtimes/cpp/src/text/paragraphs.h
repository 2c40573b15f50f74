// From a tree of nodes to the bare texts that a model reads, each with the ranges of its marks.
#pragma once

#include "marked.h"
#include "nodes.h"

namespace edward {

// How a translation is written in one place of a page, so that it stays text.
struct Spelling {
    // What each character is written as.
    std::vector<Text> cells(TextView text) const;

    TextView escaped;  // Those that are written as HTML's references.
    TextView quote{};  // What goes around it.
    bool is_message = false, is_plural = false;
};

// The page's own markup for a node, around the marks with the numbers `children`.
struct Mark {
    Node::Kind kind;
    Range opening, closing{};
    bool is_open = false;
    std::vector<size_t> children{};
};

// A stretch of a page that its translation replaces.
class Paragraph : public Range {
  public:
    Paragraph(const Nodes &nodes, const Spelling &spelling);

    Spelling spelling;
    Marked marked;
    std::vector<Mark> marks;
    std::vector<size_t> roots;
    Places starts, ends;  // Where each character of the bare text stands in the page.

  private:
    std::vector<size_t> add(const Nodes &nodes);
    void add_text(const Node &node, std::vector<size_t> &numbers);
    size_t add_element(const Node &node);
    size_t add_mark(Mark mark, size_t size);
    void append(char32_t character, Range place);
};

// Adds those of all that stands between two blocks, or in an attribute.
void find_paragraphs(const Nodes &nodes, Spelling spelling, std::vector<Paragraph> &found);

}  // namespace edward
