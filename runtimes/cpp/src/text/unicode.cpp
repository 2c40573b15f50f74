#include "unicode.h"

#include <utf8proc.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "patterns.h"

namespace edward {
namespace {

// For what Python's `str` knows by itself.
Pattern property(const char *source) { return Pattern("it", {{"it", source}}); }

const Pattern kSmall = property(R"(\p{Lowercase})"), kBig = property(R"([\p{Uppercase}\p{Lt}])");
const Pattern kNotUpper = property(R"([\p{Lowercase}\p{Lt}])");
const Pattern kTitle =
    property(R"((?:\P{Cased}*+[\p{Uppercase}\p{Lt}]\p{Lowercase}*+(?!\p{Cased}))++\P{Cased}*+)");
const Pattern kCased = property(R"(\p{Cased})"), kCaseIgnorable = property(R"(\p{Case_Ignorable})");

Text normalised(TextView text, utf8proc_option_t form) {
    const std::string bytes = to_utf8(text);
    uint8_t *made = nullptr;
    const auto size = utf8proc_map(reinterpret_cast<const uint8_t *>(bytes.data()), bytes.size(),
                                   &made, utf8proc_option_t(UTF8PROC_STABLE | form));
    const std::unique_ptr<uint8_t, void (*)(void *)> owned(made, std::free);
    if (size < 0) throw std::bad_alloc();
    return from_utf8({reinterpret_cast<const char *>(made), size_t(size)});
}

// How many bytes the letter at `at` takes; 0 if they are not UTF-8.
size_t read_letter(std::string_view bytes, size_t at, char32_t &letter) {
    const auto *first = reinterpret_cast<const uint8_t *>(bytes.data()) + at;
    int32_t found = *first;
    const auto length = found < 0x80 ? 1 : utf8proc_iterate(first, bytes.size() - at, &found);
    letter = length > 0 ? char32_t(found) : U'\ufffd';
    return length > 0 ? length : 0;
}

Text fold_letter(char32_t letter) {
    int32_t folded[4];
    const auto count = utf8proc_decompose_char(letter, folded, 4, UTF8PROC_CASEFOLD, nullptr);
    return count > 0 && count <= 4 ? Text(folded, folded + count) : Text(1, letter);
}

// utf8proc maps one letter to one. Those whose capital is several, as ß's is, fold to as many.
Text upper_letter(char32_t letter) {
    Text letters = fold_letter(letter);
    if (letters.size() == 1 || utf8proc_category(letter) == UTF8PROC_CATEGORY_LU) letters = letter;
    for (char32_t &each : letters) each = utf8proc_toupper(each);
    return letters;
}

bool is_final_sigma(TextView text, size_t at) {
    if (text[at] != U'Σ') return false;
    const size_t before = kCaseIgnorable.run_start(text, 0, at);
    while (++at < text.size() && kCaseIgnorable.has(text[at])) continue;
    return before && kCased.has(text[before - 1]) && (at == text.size() || !kCased.has(text[at]));
}

Text lower_from(TextView text, size_t first) {
    Text result;
    for (size_t at = first; at < text.size(); ++at) {
        result += is_final_sigma(text, at) ? U'ς' : char32_t(utf8proc_tolower(text[at]));
        if (text[at] == U'İ') result += U'\u0307';
    }
    return result;
}

}  // namespace

size_t find_invalid_utf8(std::string_view bytes) {
    char32_t letter;
    for (size_t at = 0, length; at < bytes.size(); at += length) {
        if (!(length = read_letter(bytes, at, letter))) return at;
    }
    return bytes.npos;
}

Text from_utf8(std::string_view bytes) {
    Text text;
    for (size_t at = 0; at < bytes.size();) {
        char32_t letter;
        at += std::max<size_t>(read_letter(bytes, at, letter), 1);
        text += letter;
    }
    return text;
}

std::string to_utf8(TextView text) {
    std::string bytes;
    for (const char32_t letter : text) {
        uint8_t encoded[4];
        const size_t length = utf8proc_encode_char(letter, encoded);
        bytes.append(reinterpret_cast<const char *>(encoded), length);
    }
    return bytes;
}

TextView slice(TextView text, size_t start, size_t end) {
    end = std::min(end, text.size());
    return start < end ? text.substr(start, end - start) : U"";
}

bool starts_with(TextView text, TextView start) { return text.substr(0, start.size()) == start; }

bool contains(TextView text, char32_t letter) { return text.find(letter) != text.npos; }

bool ends_with(TextView text, TextView end) {
    return text.size() >= end.size() && text.substr(text.size() - end.size()) == end;
}

Text replaced(TextView text, TextView old, TextView with) {
    Text result;
    for (size_t at; (at = text.find(old)) != text.npos; text.remove_prefix(at + old.size())) {
        result.append(text.substr(0, at)).append(with);
    }
    return result.append(text);
}

std::vector<Text> split(TextView text, TextView separator) {
    std::vector<Text> parts;
    for (size_t start = 0, end; start <= text.size(); start = end + separator.size()) {
        end = std::min(text.find(separator, start), text.size());
        parts.emplace_back(slice(text, start, end));
    }
    return parts;
}

std::vector<Text> words_of(TextView text) {
    const Text spaced = single_spaced(text);
    return spaced.empty() ? std::vector<Text>() : split(spaced, U" ");
}

int number_of(TextView digits, int base) {
    return int(std::strtol(to_utf8(digits).c_str(), nullptr, base));
}

Text digits_of(int number) { return from_utf8(std::to_string(number)); }

int digit_value(char32_t digit) {
    int value = 0;  // Unicode has each script's digits in a row, from 0 to 9.
    while (utf8proc_category(--digit) == UTF8PROC_CATEGORY_ND) ++value;
    return value % 10;
}

bool is_space(char32_t letter) {
    if (letter > ' ' && letter < 0x85) return false;
    return is_line_break(letter) || letter == '\t' || letter == 0x1f ||
           utf8proc_category(letter) == UTF8PROC_CATEGORY_ZS;
}

bool is_line_break(char32_t letter) {
    return TextView(U"\n\v\f\r\x1c\x1d\x1e\x85\u2028\u2029").find(letter) != TextView::npos;
}

TextView without_leading_space(TextView text) {
    while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
    return text;
}

TextView without_trailing_space(TextView text) {
    while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
    return text;
}

Text single_spaced(TextView text) {
    Text result;
    for (const char32_t letter : without_trailing_space(without_leading_space(text))) {
        if (!is_space(letter)) {
            result += letter;
        } else if (result.back() != ' ') {
            result += ' ';
        }
    }
    return result;
}

Text on_one_line(TextView text) {
    Text result = replaced(text, U"\r\n", U"\n");
    if (!result.empty() && is_line_break(result.back())) result.pop_back();
    std::replace_if(result.begin(), result.end(), is_line_break, U' ');
    return result;
}

bool is_ascii(TextView text) {
    return std::all_of(text.begin(), text.end(), [](char32_t letter) { return letter < 0x80; });
}

bool is_lower(TextView text) { return kSmall.search(text) && !kBig.search(text); }

bool is_upper(TextView text) { return kBig.search(text) && !kNotUpper.search(text); }

bool is_title(TextView text) { return bool(kTitle.match_all(text)); }

Text lower(TextView text) { return lower_from(text, 0); }

Text upper(TextView text) {
    Text result;
    for (const char32_t letter : text) result += upper_letter(letter);
    return result;
}

Text capitalized(TextView text) {
    if (text.empty()) return {};
    const Text capital = upper_letter(text[0]);
    const char32_t title = utf8proc_totitle(text[0]);
    const bool is_single = capital.size() == 1 || utf8proc_category(title) == UTF8PROC_CATEGORY_LT;
    return (is_single ? Text(1, title) : capital[0] + lower_from(capital, 1)) + lower_from(text, 1);
}

Text with_capital(TextView text) { return upper(slice(text, 0, 1)).append(slice(text, 1)); }

Text case_folded(TextView text) {
    Text result;
    for (const char32_t letter : text) result += fold_letter(letter);
    return result;
}

Text composed(TextView text) {
    const auto may_change = [](char32_t letter) { return letter >= U'\u0300'; };
    const bool is_safe = std::none_of(text.begin(), text.end(), may_change);
    return is_safe ? Text(text) : normalised(text, UTF8PROC_COMPOSE);
}

Text decomposed(TextView text) { return normalised(text, UTF8PROC_DECOMPOSE); }

}  // namespace edward
