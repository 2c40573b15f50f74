#include "document.h"

#include <algorithm>
#include <deque>
#include <tuple>

#include "../errors.h"
#include "html.h"
#include "messages.h"

namespace edward {
namespace {

constexpr size_t kMaxPageLength = 5'000'000;

Range located(Range stretch, const Places &starts, const Places &ends) {
    if (stretch.size()) return {starts[stretch.start], ends[stretch.end - 1]};
    const size_t at = stretch.start ? ends[stretch.start - 1] : starts.empty() ? 0 : starts[0];
    return {at, at};
}

class PageWriter {
  public:
    // With where each of its characters starts and ends in the written page.
    struct Translated : Marked {
        Places starts{}, ends{};
    };

    PageWriter(const Document &document, const Document::Next &next)
        : page_(document.page), paragraphs_(document.paragraphs), next_(next) {}

    void write(const std::function<void(TextView)> &receive) {
        for (size_t at = 0, number = 0; at < page_.size();) {
            // What stands before a paragraph does not wait for it.
            number = first_from(at, number);
            size_t end = number < paragraphs_.size() ? paragraphs_[number].start : page_.size();
            if (end == at) end = paragraphs_[number].end;
            copy({at, end}, number);
            receive(written_);
            written_.clear();
            at = end;
        }
    }

    std::deque<Translated> translations;

  private:
    // A paragraph while it is written.
    struct Draft {
        size_t number;
        Translated &translation;
        std::vector<Text> cells;
    };

    size_t first_from(size_t at, size_t number) const {
        const auto is_before = [at](const Paragraph &paragraph) { return paragraph.start < at; };
        const auto first = paragraphs_.begin();
        return std::partition_point(first + number, paragraphs_.end(), is_before) - first;
    }

    void put(TextView text) {
        written_ += text;
        size_ += text.size();
    }

    // With the translation of each paragraph in it, from that `number` on.
    void copy(Range stretch, size_t number) {
        while ((number = first_from(stretch.start, number)) < paragraphs_.size() &&
               paragraphs_[number].start < stretch.end) {
            put(slice(page_, stretch.start, paragraphs_[number].start));
            translate(number);
            stretch.start = paragraphs_[number].end;
        }
        put(slice(page_, stretch));
    }

    void translate(size_t number) {
        while (translations.size() <= number) translations.push_back({next_()});
        const Paragraph &paragraph = paragraphs_[number];
        const TextView text = translations[number].text;
        Draft draft{number, translations[number], paragraph.spelling.cells(text)};
        for (size_t index = 0; index < paragraph.marks.size(); ++index) {
            if (paragraph.marks[index].kind != Node::kGap) continue;
            const size_t at = draft.translation.ranges[index].start;
            const size_t space = slice(text, 0, at + 1).find(' ', at ? at - 1 : 0);
            if (space != text.npos) draft.cells[space].clear();
        }
        put(paragraph.spelling.quote);
        put_marks(draft, paragraph.roots, text.size());
        put(paragraph.spelling.quote);
    }

    void put_until(Draft &draft, size_t end) {
        for (size_t at = draft.translation.starts.size(); at < end; ++at) {
            draft.translation.starts.push_back(size_);
            put(draft.cells[at]);
            draft.translation.ends.push_back(size_);
        }
    }

    // Whatever the ranges say, each mark is written once, and inside its parent.
    void put_marks(Draft &draft, std::vector<size_t> siblings, size_t end) {
        const std::vector<Mark> &marks = paragraphs_[draft.number].marks;
        const std::vector<Range> &ranges = draft.translation.ranges;
        Places &starts = draft.translation.starts;
        const auto order = [&](size_t index) {
            return std::tuple(marks[index].is_open, ranges[index].start, ranges[index].end, index);
        };
        std::sort(siblings.begin(), siblings.end(),
                  [&](size_t one, size_t other) { return order(one) < order(other); });
        for (const size_t index : siblings) {
            const Mark &mark = marks[index];
            put_until(draft, std::min(ranges[index].start, end));
            const size_t at = starts.size(), size = size_;
            copy(mark.opening, draft.number + 1);
            put_marks(draft, mark.children, mark.is_open ? end : std::min(ranges[index].end, end));
            copy(mark.closing, draft.number + 1);
            if (mark.kind == Node::kKept && at < starts.size()) starts[at] = size;
        }
        put_until(draft, end);
    }

    TextView page_;
    const std::vector<Paragraph> &paragraphs_;
    const Document::Next &next_;
    Text written_;
    size_t size_ = 0;
};

}  // namespace

void Document::write(const Next &next, const std::function<void(TextView)> &receive) const {
    is_plain ? receive(next().text) : PageWriter(*this, next).write(receive);
}

std::vector<std::pair<Range, Range>> Document::locate(const Next &next,
                                                      const std::vector<Spot> &spots) const {
    PageWriter writer(*this, next);
    if (!is_plain) writer.write([](TextView) {});
    std::vector<std::pair<Range, Range>> found;
    for (auto [number, source, target] : spots) {
        if (!is_plain) {
            const PageWriter::Translated &translation = writer.translations[number];
            source = located(source, paragraphs[number].starts, paragraphs[number].ends);
            target = located(target, translation.starts, translation.ends);
        }
        found.emplace_back(source, target);
    }
    return found;
}

Document read_document(TextView page, Format format) {
    if (format == Format::text && !has_message(page)) return {Text(page), true, {}, {{Text(page)}}};
    if (page.size() > kMaxPageLength) {
        throw Error(EDWARD_BAD_ARGUMENT,
                    "the document is longer than the limit of 5 MB.\nTranslate it in parts.");
    }
    Document document{Text(page)};
    if (format == Format::html) {
        document.paragraphs = html_paragraphs(page);
    } else {
        Nodes nodes{Node(Node::kText, {})};
        nodes[0].append({0, page.size()}, page);
        find_paragraphs(nodes, {}, document.paragraphs);
    }
    std::sort(document.paragraphs.begin(), document.paragraphs.end(),
              [](const Range &one, const Range &other) {
                  return std::pair(one.start, other.end) < std::pair(other.start, one.end);
              });
    for (Paragraph &paragraph : document.paragraphs)
        document.texts.push_back(std::move(paragraph.marked));
    return document;
}

}  // namespace edward
