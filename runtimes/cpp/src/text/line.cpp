#include "line.h"

#include <algorithm>
#include <numeric>

namespace edward {

Line::Line(TextView text) : text(text), masked(text), origins(text.size() + 1) {
    std::iota(origins.begin(), origins.end(), 0);
    written_.reserve(text.size());
    for (const char32_t letter : text) written_.emplace_back(1, letter);
}

void Line::protect(const Spans &spans) {
    for (const Span &span : spans) {
        std::fill_n(masked.begin() + span.start, span.size(), span.mask);
        if (span.rewritten) rewrite(span, *span.rewritten);
    }
}

void Line::rewrite(Range stretch, Text with) {
    std::fill_n(written_.begin() + stretch.start, stretch.size(), Text());
    written_[stretch.start] = std::move(with);
}

void Line::edit(const Edits &edits) {
    if (edits.empty()) return;
    Line edited(U"");
    std::vector<Text> &written = edited.written_;
    edited.origins.clear();
    const auto keep = [&](size_t start, size_t end) {
        edited.text += slice(text, start, end);
        edited.masked += slice(masked, start, end);
        written.insert(written.end(), written_.begin() + start, written_.begin() + end);
        edited.origins.insert(edited.origins.end(), &origins[start], &origins[end]);
    };
    size_t at = 0;
    for (const Edit &each : edits) {
        keep(at, each.start);
        edited.text += each.text;
        edited.masked += each.text;
        written.resize(edited.text.size());
        edited.origins.resize(edited.text.size(), origins[each.start]);
        Text &first = written[written.size() - std::max<size_t>(each.text.size(), 1)];
        first += each.is_rewrite ? each.text : carry(each);
        at = each.end;
    }
    keep(at, text.size());
    edited.origins.push_back(origins.back());
    *this = std::move(edited);
}

void Line::reorder(const std::vector<size_t> &order) {
    const Line before = *this;
    for (size_t at = 0; at < order.size(); ++at) {
        text[at] = before.text[order[at]];
        masked[at] = before.masked[order[at]];
        written_[at] = before.written_[order[at]];
    }
}

bool Line::is_inside_span(size_t at) const {
    if (at == 0 || at >= masked.size() || masked[at - 1] != masked[at]) return false;
    return masked[at] == kBreak || (masked[at] >= kWord && masked[at] <= kDecoration);
}

Text Line::carry(Range stretch) const {
    Text carried;
    for (size_t at = stretch.start; at < stretch.end; ++at) carried += written_[at];
    return carried;
}

}  // namespace edward
