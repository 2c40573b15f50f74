#include "details.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "text/patterns.h"

namespace edward {
namespace {

const Pattern kNoWords("markup"), kWordToTranslate("word_to_translate");
// Names and loanwords make up to this share of a good translation's letters.
constexpr double kHarmlessCopy = 0.4, kWholeCopy = 0.9;

std::vector<Text> words_to_translate(TextView text) {
    const Text prose = case_folded(kNoWords.replace(text, U" "));
    std::vector<Text> words;
    for (const Match &word : kWordToTranslate.all(prose)) words.emplace_back(word.text());
    return words;
}

// 0 for a copy of the source: a model is never surer than when it copies.
double novelty(const std::vector<Text> &source, const std::vector<Text> &target) {
    const std::set<Text> known(source.begin(), source.end());
    double copied = 0, all = 0;
    for (const Text &word : target) {
        all += double(word.size());
        if (known.count(word)) copied += double(word.size());
    }
    const double share = copied / std::max(all, 1.0);
    return std::clamp((kWholeCopy - share) / (kWholeCopy - kHarmlessCopy), 0.0, 1.0);
}

std::vector<Text> distinct_alternatives(const Draft &draft) {
    std::vector<Text> others;
    for (const Text &each : draft.alternatives) {
        const TextView other = without_leading_space(without_trailing_space(each));
        if (each != draft.text && !std::count(others.begin(), others.end(), other))
            others.emplace_back(other);
    }
    return others;
}

}  // namespace

void Draft::append(const Draft &next) {
    if (alternatives.size() < next.alternatives.size())
        alternatives.resize(next.alternatives.size(), text);
    for (size_t at = 0; at < alternatives.size(); ++at) {
        alternatives[at] += at < next.alternatives.size() ? next.alternatives[at] : next.text;
    }
    text += next.text;
    log_probability += next.log_probability;
    tokens += next.tokens;
}

Text text_of(const Drafts &drafts) {
    Text text;
    for (const auto &[end, draft] : drafts) text += draft.text;
    return text;
}

Details details_of(TextView text, const Drafts &drafts) {
    Details details{text_of(drafts), {}};
    Range source{}, target{};
    for (const auto &[end, draft] : drafts) {
        source = {source.end, end};
        target = {target.end, target.end + draft.text.size()};
        const std::vector<Text> words = words_to_translate(slice(text, source));
        if (words.empty() && !draft.tokens) continue;
        const double likelihood =
            std::exp(draft.log_probability / double(std::max<size_t>(draft.tokens, 1)));
        details.sentences.push_back({trimmed(text, source), trimmed(details.text, target),
                                     likelihood * novelty(words, words_to_translate(draft.text)),
                                     distinct_alternatives(draft)});
    }
    return details;
}

Details chained(const Details &first, const Details &second) {
    Details details{second.text, {}};
    auto one = first.sentences.begin(), two = second.sentences.begin();
    while (one != first.sentences.end() && two != second.sentences.end()) {
        if (one->target.end <= two->source.start) {
            ++one;
        } else if (two->source.end <= one->target.start) {
            ++two;
        } else {
            Sentence there = *one++, back = *two++;
            const auto extend = [](Sentence &sentence, const Sentence &next) {
                sentence.source.end = next.source.end;
                sentence.target.end = next.target.end;
                sentence.confidence = std::min(sentence.confidence, next.confidence);
                sentence.alternatives.clear();
            };
            while (true) {
                if (one != first.sentences.end() && one->target.start < back.source.end)
                    extend(there, *one++);
                else if (two != second.sentences.end() && two->source.start < there.target.end)
                    extend(back, *two++);
                else
                    break;
            }
            back.source = there.source;
            back.confidence *= there.confidence;
            details.sentences.push_back(std::move(back));
        }
    }
    return details;
}

Range trimmed(TextView text, Range stretch) {
    const TextView kept = without_trailing_space(slice(text, stretch));
    const size_t end = stretch.start + kept.size();
    return {end - without_leading_space(kept).size(), end};
}

}  // namespace edward
