#include "html.h"

#include <algorithm>
#include <utility>

#include "../errors.h"
#include "patterns.h"

namespace edward {
namespace {

constexpr size_t kMaxDepth = 512;  // As deep as browsers go.
constexpr size_t kMaxInlineDepth = 64, kLongestLegacyName = 6;

const Pattern kHtmlToken("html_token"), kHtmlAttribute("html_attribute"), kHtmlPiece("html_piece");
const Pattern kHtmlScript("html_script"), kHtmlEndTag("html_end_tag"), kHtmlCdata("html_cdata");
const Pattern kHtmlWrap("html_wrap"), kHtmlNoTranslate("html_no_translate");

struct HtmlTables {
    Table entities = read_table("entities"), windows_1252 = read_table("windows_1252");
    Table implied_ends = read_table("implied_ends"), ending_p = read_table("ending_p");
    Table scopes = read_table("scopes"), blocks = read_table("blocks");
    Table voids = read_table("void"), raw = read_table("raw"), kept = read_table("kept");
    Table asides = read_table("asides"), attributes = read_table("attributes");
    Table foreign = read_table("foreign"), holding_html = read_table("holding_html");
    Table ending_foreign = read_table("ending_foreign");
};

const HtmlTables &html() {
    static const HtmlTables tables;
    return tables;
}

Text html_name(TextView text) { return is_ascii(text) ? lower(text) : Text(text); }

// 0 if the table lacks it.
char32_t point_in(const Table &table, TextView key) {
    const auto found = table.find(key);
    return found == table.end() ? 0 : number_of(found->second, 16);
}

char32_t numbered_character(int point) {
    if (const char32_t windows = point_in(html().windows_1252, digits_of(point))) return windows;
    return point > 0 && point <= 0x10FFFF && (point < 0xD800 || point > 0xDFFF) ? point : 0xFFFD;
}

// How much of it is a reference, and for what. The oldest names need no semicolon.
std::pair<size_t, char32_t> named_character(const Match &reference, bool is_attribute) {
    const TextView name = reference["name"];
    if (reference.has("semicolon")) {
        const char32_t point = point_in(html().entities, name);
        return {reference.size(), point ? point : kKeptWord};
    }
    for (size_t size = std::min(name.size(), kLongestLegacyName); size > 1; --size) {
        const char32_t point = point_in(html().entities, name.substr(0, size));
        const bool is_legacy = (point >= 0xA0 && point <= 0xFF) || contains(U"&<>\"", point);
        if (is_legacy && !(is_attribute && (size < name.size() || reference.has("equals"))))
            return {1 + size, point};
    }
    return {1, '&'};
}

// `HtmlReader` in html.py explains each member.
class HtmlReader {
  public:
    explicit HtmlReader(TextView page) : page_(page) {}

    std::vector<Paragraph> read() {
        for (size_t at = 0; const Match token = kHtmlToken.match(page_, at);) {
            at = token.end;
            if (token.has("text")) {
                add_text(token);
            } else if (token.has("formula") || token.has("comment")) {
                add({token.has("comment") ? Node::kPoint : Node::kKept, token});
            } else if (const Match data = kHtmlCdata.match(page_, token.start);
                       data && open_.back().is_foreign) {
                at = data.end;
            } else if (!token.has("whole")) {
                end_paragraph();
            } else if (token.has("slash")) {
                end_tag(html_name(token["name"]), token);
            } else {
                at = start_tag(html_name(token["name"]), token);
            }
        }
        end_paragraph();
        return std::move(paragraphs_);
    }

  private:
    enum Mode { kTranslated, kUntranslated, kKept, kDrawn };

    struct Open {
        Text name;
        size_t start = 0;
        Mode mode = kTranslated;
        size_t scope = 0, block = 0;
        bool is_foreign = false;
    };

    Mode mode() const { return open_.back().mode; }

    void add(Node node) {
        if (mode() != kDrawn) inline_.back().children.push_back(std::move(node));
    }

    void add_text(Range stretch) {
        if (mode() != kTranslated) return add({Node::kKept, stretch});
        for (Node &node : decoded(stretch, false)) add(std::move(node));
    }

    void open(const Text &name, Range tag) {
        if (inline_.size() > kMaxInlineDepth) return end_paragraph();
        Node &node = inline_.emplace_back(Node::kElement, tag);
        node.name = name;
        node.inner = {tag.end, tag.end};
    }

    void end_paragraph() {
        while (inline_.size() > 1) {
            Node &node = inline_.back();
            const size_t end = node.children.empty() ? node.end : node.children.back().end;
            node.is_open = true;
            close({end, end});
        }
        find_paragraphs(std::exchange(inline_[0].children, {}), {U"&<>\xa0"}, paragraphs_);
    }

    void close(Range tag) {
        Node node = std::move(inline_.back());
        inline_.pop_back();
        node.inner.end = tag.start;
        node.end = tag.end;
        bool is_blank = true, has_space = false, is_kept = true;
        for (const Node &child : node.children) {
            is_blank &= child.is_blank();
            has_space |= !child.text.empty() || child.kind == Node::kGap;
            is_kept &= child.kind == Node::kKept || child.kind == Node::kPoint;
        }
        const bool is_aside = html().asides.count(node.name) ||
                              (node.name == U"sup" && !kLetter.match(page_, node.inner.start));
        if (is_blank) {
            node.kind = has_space ? Node::kGap : Node::kPoint;
        } else if (is_aside && !node.is_open) {
            node.kind = Node::kPoint;
        } else if (is_kept && !node.is_open) {
            node.kind = Node::kKept;
            node.text = kKeptWord;
        }
        inline_.back().children.push_back(std::move(node));
    }

    // Gives the place where markup goes on.
    size_t start_tag(const Text &name, const Match &tag) {
        const size_t depth = open_.size();
        end_implied(name);
        const Open parent = open_.back();
        Mode own = read_attributes(tag);
        const bool is_foreign = parent.is_foreign || html().foreign.count(name);
        if (is_foreign || parent.mode == kDrawn)
            own = kDrawn;
        else if (html().kept.count(name))
            own = kKept;
        const bool is_void = is_foreign ? ends_with(tag["tail"], U"/") : html().voids.count(name);
        if (parent.mode != kDrawn) {
            if (open_.size() < depth || own < parent.mode)
                end_paragraph();  // It also ends an element or a kept text, so it must not move.
            else if (name == U"br" && kHtmlWrap.match(page_, tag.start))
                add({Node::kGap, tag});
            else if (html().blocks.count(name))
                end_paragraph();
            else if (is_void)
                add({Node::kPoint, tag});
            else if (!is_foreign)
                open(name, tag);
        }
        const bool holds_foreign = is_foreign && !html().holding_html.count(name);
        if (!is_void) push({name, tag.start, own, parent.scope, parent.block, holds_foreign});
        return is_foreign ? tag.end : read_raw_text(name, tag.end);
    }

    // Gives the element's own mode.
    Mode read_attributes(const Match &tag) {
        if (mode() >= kKept) return mode();
        std::map<Text, std::pair<Range, TextView>> found;  // Values, with their quotes.
        for (const Match &attribute : kHtmlAttribute.all(page_, tag.span("attributes"))) {
            const std::pair value{attribute.span("value"), attribute["quote"]};
            found.emplace(html_name(attribute["key"]), value);
        }
        const auto value_of = [&](const char32_t *key, TextView otherwise) {
            return found.count(key) ? slice(page_, found[key].first) : otherwise;
        };
        const Text translate = html_name(value_of(U"translate", U"inherit"));
        if (translate == U"no" || kHtmlNoTranslate.search(value_of(U"class", U"")))
            return kUntranslated;
        if (mode() == kUntranslated && translate != U"yes" && !translate.empty()) return mode();
        for (const auto &[key, attribute] : found) {
            const auto &[value, quote] = attribute;
            if (!html().attributes.count(key) || !value.size()) continue;
            const Spelling spelling{quote == U"'" ? U"&<>\xa0'" : U"&<>\xa0\"",
                                    quote.empty() ? U"\"" : U""};
            find_paragraphs(decoded(value, true), spelling, paragraphs_);
        }
        return kTranslated;
    }

    // In these elements, < begins no tag.
    size_t read_raw_text(const Text &name, size_t start) {
        if (name == U"script") return kHtmlScript.match(page_, start).end;
        if (!html().raw.count(name)) return name == U"plaintext" ? page_.size() : start;
        Matches tags = kHtmlEndTag.all(page_, start);
        while (*tags && html_name((*tags)["name"]) != name) ++tags;
        const size_t end = std::min((*tags).start, page_.size());
        if (name == U"title") add_text({start, end});
        return end;
    }

    void end_tag(const Text &name, Range tag) {
        const bool was_drawn = mode() == kDrawn;
        const size_t depth = depth_of(name);
        const Open closed = depth ? end(depth) : Open{};
        if (!was_drawn) {
            inline_.back().name == name ? close(tag) : end_paragraph();
        } else if (depth && mode() != kDrawn) {
            if (closed.mode != kDrawn) return end_paragraph();
            add({name == U"math" ? Node::kKept : Node::kPoint, {closed.start, tag.end}});
        }
    }

    // As <li> ends the <li> before it, and <div> a <p>.
    void end_implied(const Text &name) {
        while (open_.back().is_foreign) {
            if (!html().ending_foreign.count(name)) return;
            end(open_.size() - 1);
        }
        const auto listed = html().implied_ends.find(name);
        const TextView otherwise = html().ending_p.count(name) ? U"p" : U"";
        for (const Text &other :
             split(listed == html().implied_ends.end() ? otherwise : listed->second, U",")) {
            if (depth_of(other) > open_.back().scope) end(depth_of(other));
        }
    }

    // Of the innermost that is open, or 0.
    size_t depth_of(const Text &name) const {
        const auto found = depths_.find(name);
        return found == depths_.end() || found->second.empty() ? 0 : found->second.back();
    }

    void push(Open element) {
        const size_t depth = open_.size();
        if (depth > kMaxDepth) {
            const auto line = std::count(page_.begin(), page_.begin() + element.start, '\n') + 1;
            throw Error(EDWARD_BAD_ARGUMENT,
                        "elements are nested more than " + std::to_string(kMaxDepth) +
                            " deep at line " + std::to_string(line) +
                            ".\nLook there for tags that are never closed.");
        }
        if (html().scopes.count(element.name)) element.scope = depth;
        if (html().blocks.count(element.name) && element.mode != kDrawn) element.block = depth;
        depths_[element.name].push_back(depth);
        open_.push_back(std::move(element));
    }

    Open end(size_t depth) {
        const Open element = open_[depth];
        if (element.block < depth && depth < open_.back().block) {
            depths_[std::exchange(open_[depth].name, {})].pop_back();
            return element;
        }
        while (open_.size() > depth || (open_.size() > 1 && open_.back().name.empty())) {
            if (!open_.back().name.empty()) depths_[open_.back().name].pop_back();
            open_.pop_back();
        }
        return element;
    }

    // A template's code, or a reference that the table lacks, is kept as a word.
    Nodes decoded(Range stretch, bool is_attribute) const {
        Nodes nodes;
        while (const Match piece = kHtmlPiece.match(page_, stretch)) {
            Range read = piece;
            Text text(piece.text());
            if (piece.has("space") && !is_attribute) {
                text = ' ';
            } else if (piece.has("hex") || piece.has("decimal")) {
                text = numbered_character(piece.has("hex") ? number_of(piece["hex"], 16)
                                                           : number_of(piece["decimal"]));
            } else if (piece.has("name")) {
                const auto [size, character] = named_character(piece, is_attribute);
                read.end = read.start + size;
                text = character;
            } else if (piece.has("template")) {
                text = kKeptWord;
            }
            const Node::Kind kind = text == Text{kKeptWord} ? Node::kKept : Node::kText;
            if (nodes.empty() || nodes.back().kind != kind) nodes.emplace_back(kind, read);
            if (kind == Node::kText) nodes.back().append(read, text);
            stretch.start = nodes.back().end = read.end;
        }
        return nodes;
    }

    TextView page_;
    std::vector<Paragraph> paragraphs_;
    std::vector<Open> open_{1};
    std::map<Text, std::vector<size_t>> depths_;
    Nodes inline_{Node(Node::kElement, {})};  // Those that opened in this paragraph.
};

}  // namespace

std::vector<Paragraph> html_paragraphs(TextView page) { return HtmlReader(page).read(); }

}  // namespace edward
