// The patterns and tables of runtimes/rules. PCRE2 runs them as Python's `regex` does.
#pragma once

#include <functional>
#include <map>
#include <mutex>

#include "unicode.h"

struct pcre2_real_code_32;

namespace edward {

using Entries = std::map<std::string, std::string, std::less<>>;

// Of one file; none if it has no such section.
const Entries &read_rules(const std::string &file, const std::string &section = "");

using Table = std::map<Text, Text, std::less<>>;
// In a plain list, each word is its own value.
Table read_table(const char *name);

// A piece that matches one of `words`.
std::string any_of(const std::vector<Text> &words);

class Pattern;

struct Match : Range {
    static constexpr size_t kMostGroups = 23;

    explicit operator bool() const { return start != Text::npos; }
    TextView text() const { return slice(subject, *this); }
    // Of the group with that name that took part; it starts at npos if none did.
    Range span(std::string_view group) const;
    bool has(std::string_view group) const { return span(group).start != Text::npos; }
    TextView operator[](std::string_view group) const { return slice(subject, span(group)); }

    const Pattern *pattern;
    TextView subject;
    Range groups[kMostGroups];
};

// The matches in a text, each found when it is asked for.
struct Matches {
    Matches begin() const { return *this; }
    std::nullptr_t end() const { return nullptr; }
    bool operator!=(std::nullptr_t) const { return bool(match); }
    const Match &operator*() const { return match; }
    void operator++();

    Match match;
};

// One of patterns.toml, with `pieces` for those that it leaves open. Compiled at first use.
class Pattern {
  public:
    explicit Pattern(const char *name, Entries pieces = {})
        : name_(name), pieces_(std::move(pieces)) {}
    ~Pattern();

    // These may look behind `at`. To stop early, cut the text short.
    Match search(TextView text, size_t at = 0) const;
    Match match(TextView text, size_t at = 0) const;
    Match match_all(TextView text, size_t at = 0) const;
    Matches all(TextView text, size_t at = 0) const { return {search(text, at)}; }

    Match search(TextView text, Range in) const { return search(text.substr(0, in.end), in.start); }
    Match match(TextView text, Range in) const { return match(text.substr(0, in.end), in.start); }
    Matches all(TextView text, Range in) const { return {search(text, in)}; }

    size_t count(TextView text, size_t most = Text::npos) const;
    Text replace(TextView text, const std::function<Text(const Match &)> &replacement) const;
    Text replace(TextView text, TextView replacement) const;

    // These are for a class of characters.
    bool has(char32_t letter) const { return bool(match({&letter, 1})); }
    // Where the run of them that ends at `end` begins, but not before `low`.
    size_t run_start(TextView text, size_t low, size_t end) const;
    // The place of the last of them, or npos.
    size_t last_in(TextView text, size_t low, size_t end) const;

  private:
    friend Match;
    friend Matches;

    std::string source(std::string_view name) const;
    void compile() const;
    Match run(TextView text, size_t at, uint32_t options) const;

    const char *name_;
    Entries pieces_;
    mutable std::once_flag is_compiled_;
    mutable pcre2_real_code_32 *code_ = nullptr;
    mutable std::vector<std::pair<std::string, size_t>> groups_;  // Names, with their numbers.
};

inline const Pattern kLetter("letter"), kDigit("digit"), kLetterOrDigit("letter_or_digit");
inline const Pattern kWordlike("wordlike"), kCasedWord("cased_word");
inline const Pattern kUnspaced("unspaced"), kMyriad("myriad");

}  // namespace edward
