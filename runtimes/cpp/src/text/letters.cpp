#include "letters.h"

#include <algorithm>

#include "spelling.h"

namespace edward {
namespace {

constexpr TextView kUnknownToken = U" ⁇ ";  // As SentencePiece writes it.

const Pattern kWordBeyondAscii("word_beyond_ascii"), kLatin("latin"), kAccent("accent");
const Pattern kAfterOpening("after_opening");
constexpr size_t kShortestCommonWord = 4;
constexpr double kOpeningBias = 2;  // Any word has a capital at the start of a sentence.
constexpr size_t kLeastContext = 2, kMostContext = 6;

Text own_letters(const Language &language) {
    Text letters;
    for (const Text &word : language.letters) letters += word;
    return letters;
}

// Each letter that is lacking gives way to its small form, or else loses its accent.
Text without_lacking(TextView word, const std::function<bool(char32_t)> &lacks) {
    static const Table transliterations = read_table("transliterations");
    const auto respelled = [&](const Text &letter) {
        const Text small = lower(letter);
        if (small.size() == 1 && !lacks(small[0])) return small;
        Text bare = kAccent.replace(decomposed(small), U"");
        if (transliterations.count(bare)) bare = transliterations.at(bare);
        return letter == small ? bare : capitalized(bare);
    };
    Text result;
    for (const char32_t letter : word) result += lacks(letter) ? respelled({letter}) : Text{letter};
    return result;
}

}  // namespace

SourceLetters::SourceLetters(const Vocabulary &vocabulary, const Language &language)
    : vocabulary_(vocabulary),
      language_(language),
      own_(own_letters(language) + upper(own_letters(language))) {}

Table SourceLetters::protect(Line &line) const {
    const auto is_lacking = [&](char32_t letter) { return lacks(letter); };
    const auto has = [](TextView word, auto test) {
        return std::any_of(word.begin(), word.end(), test);
    };
    Spans names;
    Edits edits;
    Table loanwords;
    for (const Match &match : kWordBeyondAscii.all(line.masked)) {
        const Text word = composed(match.text());
        if (!has(word, is_lacking)) continue;
        if (language_.spellings.has(lower(word)) && vocabulary_.spells_in_bytes()) continue;
        const Text readable = respelled(word);
        if (has(readable, is_lacking) || is_name(word, line.masked, match.start)) {
            names.push_back({match});
            continue;
        }
        edits.push_back({match, readable});
        if (is_foreign(word)) {
            loanwords[readable] = word;
            loanwords[capitalized(readable)] = capitalized(word);
        }
    }
    line.protect(names);
    line.edit(edits);
    return loanwords;
}

bool SourceLetters::lacks(char32_t letter) const {
    if (letter < 0x80) return false;
    // A model has learned the bytes of its own language's letters, and of no others.
    const bool is_foreign = !own_.empty() && !contains(own_, letter) && kLatin.has(letter);
    return (is_foreign || !vocabulary_.spells_in_bytes()) && !vocabulary_.has_piece(letter);
}

Text SourceLetters::respelled(TextView word) const {
    return without_lacking(word, [&](char32_t letter) { return lacks(letter); });
}

bool SourceLetters::is_foreign(TextView word) const {
    return std::any_of(word.begin(), word.end(),
                       [&](char32_t letter) { return lacks(letter) && !contains(own_, letter); });
}

bool SourceLetters::is_name(TextView word, TextView masked, size_t start) const {
    if (is_lower(word)) return false;
    const bool may_be_common = !language_.determiners.empty() || is_upper(word);
    if (!may_be_common && !kAfterOpening.match(masked, start)) return true;
    if (word.size() < kShortestCommonWord || word.size() > kLongestWord) return true;
    const Text small = respelled(lower(word));
    // Two common pieces may be chance: Şahin is not "sah" and "in".
    if (!own_.empty() && is_foreign(word) && vocabulary_.encode(small).size() > 1) return true;
    const bool is_common =
        vocabulary_.score(small) + kOpeningBias >= vocabulary_.score(capitalized(small));
    return !(is_common && is_familiar(small, vocabulary_));
}

std::optional<Text> TargetLetters::restore(TextView answer) const {
    const std::vector<Text> parts = split(answer, kUnknownToken);
    Text text = parts[0];
    for (size_t at = 1; at < parts.size(); ++at) {
        const Text letter = likeliest(text, parts[at]);
        if (letter.empty()) return std::nullopt;
        text += letter + parts[at];
    }
    return text;
}

// The letter with the longest context in a piece; of equals, in the likeliest piece.
Text TargetLetters::likeliest(TextView before, TextView after) const {
    const TextView left = slice(before, kLetter.run_start(before, 0, before.size()));
    const TextView right = kCasedWord.match(after).text();
    Text best;
    Fit best_fit{kLeastContext, -ptrdiff_t(pieces().size())};
    for (const char32_t small : own_letters(language_)) {
        const bool takes_capital =
            left.empty() ? vocabulary_.has_piece(small) : is_upper(left) && is_upper(right);
        const Text letter = takes_capital || before.empty() ? upper(Text{small}) : Text{small};
        if (letter.size() != 1 || vocabulary_.has_piece(letter[0])) continue;
        const Fit found = fit(U"▁" + lower(left), respelled(Text{small}), lower(right) + U"\n");
        if (found > best_fit) best = letter, best_fit = found;
    }
    return best;
}

TargetLetters::Fit TargetLetters::fit(TextView left, const Text &letter, TextView right) const {
    Fit best{0, 0};
    for (size_t before = 0; before <= std::min(left.size(), kMostContext); ++before) {
        for (size_t after = 0; after <= std::min(right.size(), kMostContext); ++after) {
            const Text context = Text(left.substr(left.size() - before)) + letter;
            const size_t place = pieces().find(to_utf8(context) + to_utf8(right.substr(0, after)));
            if (place == std::string::npos) break;
            best = std::max(best, Fit{before + after, -ptrdiff_t(place)});
        }
    }
    return best;
}

Text TargetLetters::respelled(TextView word) const {
    return without_lacking(word, [&](char32_t letter) { return !vocabulary_.has_piece(letter); });
}

// One a line: the language's own words, then the vocabulary's, by falling score.
const std::string &TargetLetters::pieces() const {
    std::call_once(has_pieces_, [&] {
        Text lines;
        for (const Text &word : language_.spellings) lines += U"▁" + respelled(word) + U"\n";
        for (const Text &piece : vocabulary_.pieces()) lines += piece + U"\n";
        pieces_ = to_utf8(lower(lines));
    });
    return pieces_;
}

}  // namespace edward
