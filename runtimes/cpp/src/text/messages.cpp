#include "messages.h"

#include <utility>

#include "../errors.h"
#include "patterns.h"

namespace edward {
namespace {

constexpr size_t kMaxMessageDepth = 8;

const Pattern kMessageStart("message_start"), kMessageToken("message_token");
const Pattern kToQuote("message_quoting", {{"SYNTAX", "[{}]"}});
const Pattern kToQuoteInPlural("message_quoting", {{"SYNTAX", R"([{}\#])"}});

bool holds_message(const Nodes &nodes) {
    for (const Node &node : nodes) {
        if (has_message(node.text) || holds_message(node.children)) return true;
    }
    return false;
}

// `branches` are those that are open. Each belongs to the last child of the one before.
bool read_message_text(const Node &node, std::vector<Node *> &branches, size_t depth) {
    size_t at = 0;
    for (const Match &token : kMessageToken.all(node.text)) {
        Node &branch = *branches.back();
        const bool is_count = token.text() == U"#";
        if (token.text() == U"''" || (is_count && !branch.is_plural)) continue;
        branch.children.push_back(node.part(at, token.start));
        const Range stretch{node.places[token.start], node.places[at = token.end]};
        if (token.has("stray") && branches.size() > 1) return false;
        if (!(token.has("next") || token.has("end")) || branches.size() == 1) {
            branch.children.emplace_back(Node::kKept, stretch);
            if (is_count) branch.children.back().text = kKeptCount;
            if (!token.has("start")) continue;
        } else {
            branches.pop_back();
        }
        Node &message = branches.back()->children.back();
        message.end = stretch.end;
        if (token.has("end")) continue;
        if (depth + branches.size() > kMaxMessageDepth) {
            throw Error(EDWARD_BAD_ARGUMENT, "plural or select messages are nested more than " +
                                                 std::to_string(kMaxMessageDepth) +
                                                 " deep.\nSplit the message.");
        }
        const bool is_plural = branch.is_plural || token.has("plural");
        branches.push_back(&message.children.emplace_back(Node::kPoint, stretch));
        branches.back()->is_plural = is_plural;
    }
    branches.back()->children.push_back(node.part(at, node.text.size()));
    return true;
}

bool read_messages(Node &parent, size_t depth) {
    Nodes nodes = std::exchange(parent.children, {});
    std::vector<Node *> branches{&parent};
    for (Node &node : nodes) {
        if (node.kind == Node::kText) {
            if (!read_message_text(node, branches, depth)) return false;
            continue;
        }
        node.is_plural = branches.back()->is_plural;
        if (!read_messages(node, depth + branches.size() - 1)) return false;
        branches.back()->children.push_back(std::move(node));
    }
    return branches.size() == 1;
}

}  // namespace

bool has_message(TextView text) { return bool(kMessageStart.search(text)); }

std::optional<Nodes> with_messages(const Nodes &nodes) {
    if (!holds_message(nodes)) return {};
    Node root(Node::kPoint, {});
    root.children = nodes;
    if (!read_messages(root, 0)) return {};
    return std::move(root.children);
}

void quote_syntax(TextView text, std::vector<Text> &cells, bool is_plural) {
    for (const Match &match : (is_plural ? kToQuoteInPlural : kToQuote).all(text)) {
        cells[match.start].insert(0, U"'");
        if (match.has("syntax")) cells[match.end - 1] += '\'';
    }
}

}  // namespace edward
