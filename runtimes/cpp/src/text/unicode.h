// Text as code points, with the meaning that Python's `str` gives to case and to spaces.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace edward {

using Text = std::u32string;
using TextView = std::u32string_view;

// A stretch of a text.
struct Range {
    size_t start, end;

    size_t size() const { return end - start; }
};

inline size_t distance(size_t from, size_t to) { return from < to ? to - from : from - to; }

// Where the first byte that is not UTF-8 lies, or npos.
size_t find_invalid_utf8(std::string_view bytes);
Text from_utf8(std::string_view bytes);  // Such a byte becomes U+FFFD.
std::string to_utf8(TextView text);

// Empty if `start` is past `end`.
TextView slice(TextView text, size_t start, size_t end = TextView::npos);
inline TextView slice(TextView text, Range range) { return slice(text, range.start, range.end); }
bool starts_with(TextView text, TextView start);
bool ends_with(TextView text, TextView end);
bool contains(TextView text, char32_t letter);
Text replaced(TextView text, TextView old, TextView with);
std::vector<Text> split(TextView text, TextView separator);
std::vector<Text> words_of(TextView text);

// For a few digits of ASCII.
int number_of(TextView digits, int base = 10);
Text digits_of(int number);
int digit_value(char32_t digit);  // In any script.

bool is_space(char32_t letter);
bool is_line_break(char32_t letter);
TextView without_leading_space(TextView text);
TextView without_trailing_space(TextView text);
Text single_spaced(TextView text);
Text on_one_line(TextView text);

bool is_ascii(TextView text);
bool is_lower(TextView text);
bool is_upper(TextView text);
bool is_title(TextView text);

Text lower(TextView text);
Text upper(TextView text);
Text capitalized(TextView text);   // And the rest in lower case.
Text with_capital(TextView text);  // And the rest as it is.
Text case_folded(TextView text);
Text composed(TextView text);    // NFC.
Text decomposed(TextView text);  // NFD.

}  // namespace edward
