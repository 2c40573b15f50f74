#include "glossary.h"

#include <algorithm>

#include "../errors.h"
#include "patterns.h"
#include "spelling.h"

namespace edward {
namespace {

const Pattern kTermToken("term_token");

bool only_adds_capitals(TextView term, TextView found) {
    for (size_t at = 0; at < std::min(term.size(), found.size()); ++at) {
        if (term[at] != found[at] && !is_lower(term.substr(at, 1))) return false;
    }
    return true;
}

}  // namespace

void Glossary::add(TextView term, TextView translation) {
    const Text spelled = plain(term);
    const TextView fixed = without_trailing_space(without_leading_space(translation));
    if (spelled.empty() || fixed.empty() ||
        std::any_of(fixed.begin(), fixed.end(), is_line_break)) {
        throw Error(EDWARD_BAD_ARGUMENT, "the glossary gives '" + to_utf8(translation) + "' for '" +
                                             to_utf8(term) +
                                             "'.\nEach term needs one line of text; to keep a "
                                             "term, give it as its translation.");
    }
    size_t node = 0;
    Text joined;
    for (const Match &token : kTermToken.all(spelled)) {
        node =
            nodes_[node].following.emplace(case_folded(token.text()), nodes_.size()).first->second;
        if (node == nodes_.size()) nodes_.emplace_back();
        joined += token.text();
    }
    nodes_[node].entries.push_back({std::move(joined), Text(fixed)});
}

Glossary Glossary::keeping() const {
    Glossary kept;
    for (const Node &node : nodes_) {
        for (const Entry &entry : node.entries) kept.add(entry.translation, entry.translation);
    }
    return kept;
}

Spans Glossary::spans(const Line &line) const {
    struct Token : Range {
        Text word;
    };
    std::vector<Token> tokens;
    for (const Match &token : kTermToken.all(line.text)) {
        tokens.push_back({token, plain(token.text())});
    }
    Spans spans;
    for (auto first = tokens.begin(); first != tokens.end(); ++first) {
        if ((!spans.empty() && first->start < spans.back().end) ||
            line.is_inside_span(first->start))
            continue;
        Span longest{};
        Text found;
        const Node *node = &nodes_[0];
        for (auto last = first; last != tokens.end(); ++last) {
            const auto next = node->following.find(case_folded(last->word));
            if (next == node->following.end()) break;
            node = &nodes_[next->second];
            auto translation = in_case_of(found += last->word, node->entries);
            if (translation && !line.is_inside_span(last->end)) {
                longest = {{first->start, last->end}, kWord, std::move(translation)};
            }
        }
        if (longest.rewritten) spans.push_back(std::move(longest));
    }
    return spans;
}

// The translation, with whatever capitals the text adds to the term.
std::optional<Text> Glossary::in_case_of(const Text &found, const std::vector<Entry> &entries) {
    for (const auto &[term, translation] : entries) {
        if (found == term) return translation;
    }
    for (const auto &[term, translation] : entries) {
        if (upper(found) == upper(term) && is_upper(replaced(found, U"ß", U"")))
            return upper(translation);
        if (only_adds_capitals(term, found))
            return found[0] == term[0] ? translation : with_capital(translation);
    }
    return std::nullopt;
}

}  // namespace edward
