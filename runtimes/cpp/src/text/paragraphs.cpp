#include "paragraphs.h"

#include <algorithm>

#include "../errors.h"
#include "messages.h"
#include "patterns.h"

namespace edward {
namespace {

constexpr size_t kMaxParagraphLength = 1'000'000;

const Pattern kGlued("glued"), kCapitalLetter("capital");

bool is_kept(char32_t character) {
    return character >= kKeptWord && character < kFirstNumbered + kNumbered;
}

bool holds_words(const Node &node) {
    if (node.kind != Node::kElement) return bool(kLetter.search(node.text));
    return std::any_of(node.children.begin(), node.children.end(), holds_words);
}

// The first or the last character that the model reads of it.
TextView edge_of(const Node &node, bool is_last) {
    if (node.kind == Node::kGap) return U" ";
    if (node.kind != Node::kElement)
        return is_last ? slice(node.text, node.text.size() - 1) : slice(node.text, 0, 1);
    for (size_t at = 0, count = node.children.size(); at < count; ++at) {
        const TextView edge = edge_of(node.children[is_last ? count - 1 - at : at], is_last);
        if (!edge.empty()) return edge;
    }
    return {};
}

// Without the spaces and points at each end.
Nodes without_blanks(const Nodes &nodes) {
    auto first = nodes.begin(), last = nodes.end();
    while (first < last && first->is_blank()) ++first;
    while (first < last && last[-1].is_blank()) --last;
    Nodes core(first, last);
    if (core.empty()) return core;
    if (Node &node = core.front(); starts_with(node.text, U" "))
        node = node.part(node.text.find_first_not_of(' '), node.text.size());
    if (Node &node = core.back(); ends_with(node.text, U" "))
        node = node.part(0, node.text.find_last_not_of(' ') + 1);
    return core;
}

// A row of links or badges is no sentence, nor is what only a style sheet sets apart.
std::vector<Nodes> groups_of(Nodes nodes) {
    const bool is_menu = std::all_of(nodes.begin(), nodes.end(), [](const Node &node) {
        const bool is_badge = node.name == U"span" && kCapitalLetter.match(edge_of(node, false));
        return node.name == U"a" || is_badge || !holds_words(node);
    });
    const auto are_glued = [](const Node &left, const Node &right) {
        return left.kind == Node::kElement && right.kind == Node::kElement &&
               kGlued.match(Text(edge_of(left, true)).append(edge_of(right, false)));
    };
    std::vector<Nodes> groups;
    for (Node &node : nodes) {
        if (groups.empty() || is_menu || are_glued(groups.back().back(), node))
            groups.emplace_back();
        groups.back().push_back(std::move(node));
    }
    return groups;
}

void add_if_worded(const Nodes &nodes, const Spelling &spelling, std::vector<Paragraph> &found) {
    if (std::any_of(nodes.begin(), nodes.end(), holds_words)) found.emplace_back(nodes, spelling);
}

// A tag around the whole text, or beside it, stays outside and needs no placing.
void find_sentences(const Nodes &nodes, const Spelling &spelling, std::vector<Paragraph> &found) {
    for (const Nodes &group : groups_of(without_blanks(nodes))) {
        if (group.size() == 1 && group[0].kind == Node::kElement)
            find_sentences(group[0].children, spelling, found);
        else
            add_if_worded(group, spelling, found);
    }
}

void find_in_asides(const Nodes &nodes, Spelling spelling, std::vector<Paragraph> &found) {
    for (const Node &node : nodes) {
        spelling.is_plural = node.is_plural;
        if (node.kind != Node::kElement) find_sentences(node.children, spelling, found);
        find_in_asides(node.children, spelling, found);
    }
}

}  // namespace

std::vector<Text> Spelling::cells(TextView text) const {
    static constexpr std::pair<char32_t, TextView> kReferences[] = {
        {'&', U"&amp;"},   {'<', U"&lt;"},   {'>', U"&gt;"},
        {0xA0, U"&nbsp;"}, {'"', U"&quot;"}, {'\'', U"&#39;"}};
    std::vector<Text> cells;
    for (const char32_t character : text) cells.emplace_back(!is_kept(character), character);
    if (is_message) quote_syntax(text, cells, is_plural);
    for (const auto &[character, reference] : kReferences) {
        if (!contains(escaped, character)) continue;
        for (Text &cell : cells) {
            if (contains(cell, character)) cell = replaced(cell, {&character, 1}, reference);
        }
    }
    return cells;
}

Paragraph::Paragraph(const Nodes &nodes, const Spelling &spelling)
    : Range{nodes.front().start, nodes.back().end}, spelling(spelling) {
    roots = add(nodes);
    if (marked.text.size() > kMaxParagraphLength) {
        throw Error(EDWARD_BAD_ARGUMENT,
                    "a paragraph is longer than the limit of 1 MB.\nSplit it.");
    }
}

std::vector<size_t> Paragraph::add(const Nodes &nodes) {
    std::vector<size_t> numbers;
    for (const Node &node : nodes) {
        if (node.kind == Node::kText) {
            add_text(node, numbers);
        } else if (node.kind == Node::kElement) {
            numbers.push_back(add_element(node));
        } else {
            numbers.push_back(add_mark({node.kind, node}, node.text.size()));
            const char32_t numbered = kFirstNumbered + numbers.back() % kNumbered;
            if (node.kind == Node::kKept)
                append(node.text[0] == kKeptWord ? numbered : node.text[0], node);
            if (node.kind == Node::kGap && !ends_with(marked.text, U" ")) append(' ', node);
        }
    }
    return numbers;
}

void Paragraph::add_text(const Node &node, std::vector<size_t> &numbers) {
    const bool repeats_space = starts_with(node.text, U" ") && ends_with(marked.text, U" ");
    if (repeats_space && !marks.empty()) {
        Mark &last = marks.back();
        if (last.kind == Node::kPoint && last.opening.end == node.start)
            last.opening.end = node.places[1];  // It has a space on each side.
    }
    for (size_t at = repeats_space; at < node.text.size(); ++at) {
        const Range place{node.places[at], node.places[at + 1]};
        // A page may hold the very characters that stand for a word node.
        if (is_kept(node.text[at])) numbers.push_back(add_mark({Node::kKept, place}, 1));
        append(node.text[at], place);
    }
}

// A space at its edge moves out of it. An icon there stays, as a part of the tag.
size_t Paragraph::add_element(const Node &node) {
    const Nodes core = without_blanks(node.children);
    Range inner = node.inner;
    for (const Node &child : node.children) {
        if (child.kind == Node::kText) continue;
        if (child.end <= core.front().start) inner.start = core.front().start;
        if (child.start >= core.back().end) inner.end = core.back().end;
    }
    const auto add_space = [&](bool is_last) {
        if (edge_of(node, is_last) == U" " && !ends_with(marked.text, U" ")) append(' ', node);
    };
    add_space(false);
    const size_t number =
        add_mark({node.kind, {node.start, inner.start}, {inner.end, node.end}, node.is_open}, 0);
    std::vector<size_t> children = add(core);
    marks[number].children = std::move(children);
    marked.ranges[number].end = marked.text.size();
    add_space(true);
    return number;
}

size_t Paragraph::add_mark(Mark mark, size_t size) {
    marks.push_back(std::move(mark));
    marked.ranges.push_back({marked.text.size(), marked.text.size() + size});
    return marks.size() - 1;
}

void Paragraph::append(char32_t character, Range place) {
    marked.text += character;
    starts.push_back(place.start);
    ends.push_back(place.end);
}

void find_paragraphs(const Nodes &nodes, Spelling spelling, std::vector<Paragraph> &found) {
    // Quotes must go around the whole.
    if (!spelling.quote.empty()) return add_if_worded(nodes, spelling, found);
    const std::optional<Nodes> messages = with_messages(nodes);
    spelling.is_message = messages.has_value();
    find_sentences(messages ? *messages : nodes, spelling, found);
    find_in_asides(messages ? *messages : nodes, spelling, found);
}

}  // namespace edward
