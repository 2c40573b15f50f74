#include "spelling.h"

#include <cmath>

#include "patterns.h"

namespace edward {
namespace {

const Pattern kWordToCase("word_to_case"), kStressed("stressed"), kFirstLetter("first_letter");
const Pattern kCapital("capital"), kNoCapital("no_capital");

constexpr size_t kCapitalsForASmallLetter = 8;  // Even those who shout write "80 kg" and "1990s".
// Any word has a capital at the start of a sentence, so the vocabulary overrates that spelling.
constexpr double kCapitalBias = -2, kCapitalBiasAfterDeterminer = 2;

}  // namespace

Text straightened(TextView text) {
    if (is_ascii(text)) return Text(text);
    constexpr TextView kFancy = U"“”„‟‘’‚‛\u2010\u2011", kStraight = U"\"\"\"\"''''--";
    constexpr TextView kInvisible = U"\u00ad\u200b\u2060\ufeff";
    Text result;
    for (const char32_t letter : text) {
        const size_t at = kFancy.find(letter);
        if (kInvisible.find(letter) == Text::npos)
            result += at == Text::npos ? letter : kStraight[at];
    }
    return result;
}

Text plain(TextView text) { return single_spaced(composed(straightened(text))); }

bool is_shouted(TextView text) {
    const size_t capitals = kCapital.count(text);
    const size_t most = capitals / kCapitalsForASmallLetter;
    return capitals >= 2 && kNoCapital.count(text, most + 1) <= most;
}

bool is_familiar(TextView word, const Vocabulary &vocabulary) {
    return word.size() > 2 * vocabulary.encode(word).size();
}

Text Truecaser::sentence(TextView shouted) const {
    double bias = kCapitalBias;
    const Text text = kWordToCase.replace(shouted, [&](const Match &match) {
        Text word = likeliest(match.text(), bias);
        bias = determiners_.has(lower(word)) ? kCapitalBiasAfterDeterminer : kCapitalBias;
        return word;
    });
    return kFirstLetter.replace(text, [](const Match &first) { return upper(first.text()); });
}

Text Truecaser::stressed_words(TextView text) const {
    return kStressed.replace(text, [&](const Match &match) {
        const Text word = likeliest(match.text(), kCapitalBias);
        if (!is_familiar(word, vocabulary_)) return Text(match.text());
        return match.start ? word : with_capital(word);
    });
}

Text Truecaser::continuation(TextView text) const {
    const Match first = kWordToCase.match(text);
    if (first && first.text() == capitalized(first.text()) &&
        is_lower(likeliest(first.text(), kCapitalBias))) {
        return lower(first.text()).append(slice(text, first.end));
    }
    return Text(text);
}

Text Truecaser::likeliest(TextView word, double capital_bias) const {
    const Text small = lower(word);
    if (word.size() > kLongestWord) return small;
    Text best = small;
    double best_score = -HUGE_VAL;
    const auto try_cases = [&](const Text &spelling) {
        for (const Text &cased : {spelling, capitalized(spelling), upper(spelling)}) {
            const double score = vocabulary_.score(cased) + capital_bias * (cased != spelling);
            if (score > best_score) best = cased, best_score = score;
        }
    };
    try_cases(small);
    if (small.find(U"ss") != Text::npos)
        try_cases(replaced(small, U"ss", U"ß"));  // Capitals lack ß.
    return best;
}

}  // namespace edward
