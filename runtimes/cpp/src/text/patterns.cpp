#include "patterns.h"

#define PCRE2_CODE_UNIT_WIDTH 32
#include <pcre2.h>

#include <algorithm>
#include <memory>

#include "../errors.h"

namespace edward {
namespace {

constexpr const char *kRuleFiles[][2] = {
#include "rules.inc"
};

// By file and section. The rules keep to a small part of TOML: literal strings, true and false.
std::map<std::string, Entries> parse_rules() {
    std::map<std::string, Entries> sections;
    for (const auto &[file, content] : kRuleFiles) {
        const std::string_view toml = content;
        Entries *entries = &sections[std::string(file) + "/"];
        for (size_t at = 0; at < toml.size(); at = toml.find('\n', at) + 1) {
            const auto until = [&](std::string_view end) {
                const size_t start = at, length = toml.find(end, at) - at;
                at += length + end.size();
                return std::string(toml.substr(start, length));
            };
            if (toml[at] == '[') {
                entries = &sections[file + ("/" + until("]").substr(1))];
            } else if (toml[at] != '#' && toml[at] != '\n') {
                std::string &value = (*entries)[until(" = ")];
                const char *quote = toml.substr(at, 3) == "'''" ? "'''" : "'";
                if (toml[at] == '\'')
                    until(quote), value = until(quote);
                else
                    value = toml[at] == 't' ? "true" : "false";
            }
        }
    }
    return sections;
}

// PCRE2's own \w leaves out marks, its \s takes in U+180E, and it has no \u.
Text in_pcre2_dialect(TextView source) {
    const Text letters = UR"(\p{Alphabetic}\p{M}\p{Nd}\p{Pc}\x{200c}\x{200d})";
    const Text word = U"[" + letters + U"]";
    Text result;
    bool is_in_class = false;
    for (size_t at = 0; at < source.size(); ++at) {
        if (source[at] == '#' && !is_in_class) {
            at = std::min(source.find('\n', at), source.size());
        } else if (source[at] != '\\') {
            is_in_class = source[at] == '[' || (is_in_class && source[at] != ']');
            result += source[at];
        } else if (const char32_t kind = source[++at]; kind == 'u' || kind == 'U') {
            const size_t digits = kind == 'u' ? 4 : 8;
            result.append(UR"(\x{)").append(source.substr(at + 1, digits)).append(U"}");
            at += digits;
        } else if (kind == 'w') {
            result += is_in_class ? letters : word;
        } else if (kind == 's' || kind == 'S') {
            result += kind == 's' ? UR"(\p{White_Space})" : UR"(\P{White_Space})";
        } else if (kind == 'b') {
            result += U"(?(?<=" + word + U")(?!" + word + U")|(?=" + word + U"))";
        } else {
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

Error pattern_failure(const std::string &name, int code) {
    if (code == PCRE2_ERROR_NOMEMORY || code == PCRE2_ERROR_HEAP_FAILED) throw std::bad_alloc();
    PCRE2_UCHAR message[200] = {};
    const int length = std::max(pcre2_get_error_message(code, message, std::size(message)), 0);
    return {EDWARD_FAILED,
            "PCRE2 failed on `" + name + "`: " + to_utf8(Text(message, message + length))};
}

}  // namespace

const Entries &read_rules(const std::string &file, const std::string &section) {
    static const std::map<std::string, Entries> sections = parse_rules();
    static const Entries none;
    const auto found = sections.find(file + "/" + section);
    return found == sections.end() ? none : found->second;
}

Table read_table(const char *name) {
    Table table;
    for (const Text &word : words_of(from_utf8(read_rules("tables").at(name)))) {
        const std::vector<Text> sides = split(word, U"=");
        table[sides.front()] = sides.back();
    }
    return table;
}

std::string any_of(const std::vector<Text> &words) {
    Text source;
    for (const Text &word : words) {
        if (!source.empty()) source += '|';
        for (const char32_t letter : word) {
            const bool is_letter = (letter | 0x20) >= 'a' && (letter | 0x20) <= 'z';
            if (!is_letter && (letter < '0' || letter > '9')) source += '\\';
            source += letter;
        }
    }
    return "(?:" + (words.empty() ? "(?!)" : to_utf8(source)) + ")";
}

Range Match::span(std::string_view group) const {
    for (const auto &[name, number] : pattern->groups_) {
        if (name == group && groups[number - 1].start != Text::npos) return groups[number - 1];
    }
    return {Text::npos, Text::npos};
}

void Matches::operator++() {
    match = match.pattern->run(match.subject, match.end, match.size() ? 0 : PCRE2_NOTEMPTY_ATSTART);
}

Pattern::~Pattern() { pcre2_code_free(code_); }

std::string Pattern::source(std::string_view name) const {
    const auto own = pieces_.find(name);
    std::string_view rest =
        own != pieces_.end() ? own->second : read_rules("patterns").at(std::string(name));
    std::string whole;
    for (size_t open; (open = rest.find('{')) != rest.npos;) {
        const size_t close = rest.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ_", open + 1);
        const bool is_piece = close != rest.npos && close > open + 3 && rest[close] == '}';
        whole += rest.substr(0, is_piece ? open : open + 1);
        if (is_piece) whole += source(rest.substr(open + 1, close - open - 1));
        rest.remove_prefix((is_piece ? close : open) + 1);
    }
    return whole.append(rest);
}

void Pattern::compile() const {
    const Text text = in_pcre2_dialect(from_utf8(source(name_)));
    const auto context = owning(pcre2_compile_context_create(nullptr), pcre2_compile_context_free);
    pcre2_set_newline(context.get(), PCRE2_NEWLINE_LF);
    pcre2_set_compile_extra_options(context.get(), PCRE2_EXTRA_ALLOW_SURROGATE_ESCAPES);
    int error;
    size_t place;
    code_ = pcre2_compile(reinterpret_cast<PCRE2_SPTR>(text.data()), text.size(),
                          PCRE2_UTF | PCRE2_UCP | PCRE2_EXTENDED | PCRE2_DUPNAMES, &error, &place,
                          context.get());
    if (!code_) throw pattern_failure(name_, error);

    uint32_t count, size;
    pcre2_pattern_info(code_, PCRE2_INFO_CAPTURECOUNT, &count);
    if (count > Match::kMostGroups) throw pattern_failure(name_, PCRE2_ERROR_NOSUBSTRING);
    PCRE2_SPTR entry;  // A group's number, and then its name.
    pcre2_pattern_info(code_, PCRE2_INFO_NAMECOUNT, &count);
    pcre2_pattern_info(code_, PCRE2_INFO_NAMEENTRYSIZE, &size);
    pcre2_pattern_info(code_, PCRE2_INFO_NAMETABLE, &entry);
    for (; count--; entry += size) {
        groups_.emplace_back(std::string(entry + 1, std::find(entry + 1, entry + size, 0)), *entry);
    }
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
    if (count < PCRE2_ERROR_NOMATCH || count == 0) throw pattern_failure(name_, count);
    const size_t *ends = pcre2_get_ovector_pointer(workspace.data.get());
    const auto group = [&](int number) {
        return number < count ? Range{ends[2 * number], ends[2 * number + 1]}
                              : Range{text.npos, text.npos};
    };
    Match match{group(0), this, text, {}};
    for (const auto &named : groups_) match.groups[named.second - 1] = group(int(named.second));
    return match;
}

Match Pattern::search(TextView text, size_t at) const { return run(text, at, 0); }

Match Pattern::match(TextView text, size_t at) const { return run(text, at, PCRE2_ANCHORED); }

Match Pattern::match_all(TextView text, size_t at) const {
    return run(text, at, PCRE2_ANCHORED | PCRE2_ENDANCHORED);
}

size_t Pattern::count(TextView text, size_t most) const {
    size_t count = 0;
    for (Matches found = all(text); *found && ++count < most;) ++found;
    return count;
}

Text Pattern::replace(TextView text, const std::function<Text(const Match &)> &replacement) const {
    Text result;
    size_t at = 0;
    for (const Match &found : all(text)) {
        result.append(slice(text, at, found.start)).append(replacement(found));
        at = found.end;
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
