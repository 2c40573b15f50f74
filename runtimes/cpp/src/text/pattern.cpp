#include "pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 32
#include <pcre2.h>

#include <algorithm>
#include <cstdio>
#include <memory>

#include "../errors.h"

namespace edward {
namespace {

constexpr const char *kSharedPieces[][2] = {
    {"MASKS", "{WORD}{ARGUMENT}{DECORATION}"},
    {"WORDLIKE", R"(\p{L}\p{M}\d{WORD}{ARGUMENT})"},
    {"WORD", R"(\x{fdd0})"},
    {"ARGUMENT", R"(\x{fdd1})"},
    {"DECORATION", R"(\x{fdd2})"},
    {"QUOTES", "\"'“”„‟‘’‚‛"},
};

Text with_piece(TextView source, const std::string &name, std::string_view piece) {
    return replaced(source, from_utf8("{" + name + "}"), from_utf8(piece));
}

// PCRE2's own \w leaves out marks, and its \s takes in U+180E.
Text with_unicode_classes(TextView source) {
    const Text letters = UR"(\p{Alphabetic}\p{M}\p{Nd}\p{Pc}\x{200c}\x{200d})";
    const Text word = U"[" + letters + U"]";
    Text result;
    bool is_in_class = false;
    for (size_t at = 0; at < source.size(); ++at) {
        if (source[at] != '\\') {
            is_in_class = source[at] == '[' || (is_in_class && source[at] != ']');
            result += source[at];
            continue;
        }
        switch (source[++at]) {
            case 'w':
                result += is_in_class ? letters : word;
                break;
            case 's':
                result += UR"(\p{White_Space})";
                break;
            case 'S':
                result += UR"(\P{White_Space})";
                break;
            case 'b':
                result += U"(?(?<=" + word + U")(?!" + word + U")|(?=" + word + U"))";
                break;
            default:
                result += source.substr(at - 1, 2);
        }
    }
    return result;
}

template <typename Thing>
std::unique_ptr<Thing, void (*)(Thing *)> owning(Thing *made, void (*release)(Thing *)) {
    if (!made) throw std::bad_alloc();
    return {made, release};
}

// One for each thread: PCRE2 keeps its stack here, and reuses it.
struct Workspace {
    // The patterns take linear time, but a line may be long.
    Workspace() { pcre2_set_match_limit(context.get(), UINT32_MAX); }

    std::unique_ptr<pcre2_match_data, void (*)(pcre2_match_data *)> data =
        owning(pcre2_match_data_create(1 + Match::kMostGroups, nullptr), pcre2_match_data_free);
    std::unique_ptr<pcre2_match_context, void (*)(pcre2_match_context *)> context =
        owning(pcre2_match_context_create(nullptr), pcre2_match_context_free);
};

Error pattern_failure(int code) {
    if (code == PCRE2_ERROR_NOMEMORY || code == PCRE2_ERROR_HEAP_FAILED) throw std::bad_alloc();
    PCRE2_UCHAR message[200] = {};
    const int length = pcre2_get_error_message(code, message, std::size(message));
    return {EDWARD_FAILED,
            "PCRE2 failed: " + to_utf8(Text(message, message + std::max(length, 0)))};
}

}  // namespace

Pattern::Pattern(std::string source, std::vector<Piece> pieces)
    : source_(std::move(source)), pieces_(std::move(pieces)) {}

Pattern::~Pattern() { pcre2_code_free(code_); }

std::string Pattern::escaped(TextView text) {
    std::string source;
    for (const char32_t letter : text) {
        char spelled[16];
        std::snprintf(spelled, sizeof spelled, "\\x{%x}", unsigned(letter));
        source += spelled;
    }
    return source;
}

void Pattern::compile() const {
    Text source = from_utf8(source_);
    for (const Piece &piece : pieces_) source = with_piece(source, piece.name, piece.source);
    for (const auto &[name, piece] : kSharedPieces) source = with_piece(source, name, piece);
    source = with_unicode_classes(source);

    const auto context = owning(pcre2_compile_context_create(nullptr), pcre2_compile_context_free);
    pcre2_set_newline(context.get(), PCRE2_NEWLINE_LF);
    pcre2_set_compile_extra_options(context.get(), PCRE2_EXTRA_ALLOW_SURROGATE_ESCAPES);
    int error;
    size_t place;
    code_ = pcre2_compile(reinterpret_cast<PCRE2_SPTR>(source.data()), source.size(),
                          PCRE2_UTF | PCRE2_UCP | PCRE2_EXTENDED, &error, &place, context.get());
    if (!code_) throw pattern_failure(error);
}

Match Pattern::run(TextView text, size_t at, uint32_t options) const {
    std::call_once(is_compiled_, &Pattern::compile, this);
    thread_local const Workspace workspace;
    if (text.empty()) text = U"";  // Never null.
    // A Text is always valid, and checking it at each call would take quadratic time.
    const int count = at > text.size()
                          ? PCRE2_ERROR_NOMATCH
                          : pcre2_match(code_, reinterpret_cast<PCRE2_SPTR>(text.data()),
                                        text.size(), at, options | PCRE2_NO_UTF_CHECK,
                                        workspace.data.get(), workspace.context.get());
    if (count < PCRE2_ERROR_NOMATCH) throw pattern_failure(count);
    const size_t *ends = pcre2_get_ovector_pointer(workspace.data.get());
    const auto group = [&](int number) {
        return number < count ? Range{ends[2 * number], ends[2 * number + 1]}
                              : Range{text.npos, text.npos};
    };
    return {group(0), {group(1), group(2), group(3), group(4)}, text};
}

Match Pattern::search(TextView text, size_t at) const { return run(text, at, 0); }

Match Pattern::match(TextView text, size_t at) const { return run(text, at, PCRE2_ANCHORED); }

bool Pattern::is_all_of(TextView text) const {
    return bool(run(text, 0, PCRE2_ANCHORED | PCRE2_ENDANCHORED));
}

size_t Pattern::count(TextView text) const {
    size_t count = 0;
    for (Match found = search(text); found; found = next(found)) ++count;
    return count;
}

Text Pattern::replace(TextView text, const std::function<Text(const Match &)> &replacement) const {
    Text result;
    size_t at = 0;
    for (Match found = search(text); found; at = found.end, found = next(found)) {
        result.append(slice(text, at, found.start)).append(replacement(found));
    }
    return result.append(slice(text, at));
}

Text Pattern::replace(TextView text, TextView replacement) const {
    return replace(text, [replacement](const Match &) { return Text(replacement); });
}

size_t Pattern::run_start(TextView text, size_t low, size_t end) const {
    while (end > low && has(text[end - 1])) --end;
    return end;
}

size_t Pattern::last_in(TextView text, size_t low, size_t end) const {
    while (end > low) {
        if (has(text[--end])) return end;
    }
    return text.npos;
}

}  // namespace edward
