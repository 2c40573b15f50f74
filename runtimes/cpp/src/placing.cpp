#include "placing.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <numeric>
#include <optional>
#include <tuple>

#include "text/patterns.h"
#include "text/spelling.h"

namespace edward {
namespace {

const Pattern kPlacedWord("placed_word");
constexpr size_t kFewWords = 4, kMostWords = 128;
constexpr size_t kPlacedAtOnce = 128;  // Texts, whose words are all in memory meanwhile.
constexpr double kLeastScore =
    -20;  // Or one token that a shortlist lacks would outweigh all others.
// A word gains ln(1 + the log-probability that it loses). These weigh against that, as in Python.
constexpr double kThreshold = 0.9;
constexpr double kDistance =
    2;  // For a word that is the whole sentence away from where the tag was.
constexpr double kLength =
    4;  // For a tag that gets e times longer or shorter than its sentence does.
constexpr double kEdge = 4;  // For an end that is punctuation on one side only.
constexpr double kTwin = 2, kCertain = 100;
constexpr double kTie =
    1e-4;  // Of runs that differ by less the first wins, however a machine rounds.

// Or a punctuation mark, a symbol, or a letter of a script without spaces.
struct Word : Range {
    TextView text;
    bool is_punctuation, is_kept;
};
using Side = std::vector<Word>;
using Scores = std::vector<double>;

// A range's part of one sentence. `words` are the source's, and `found` the target's.
struct TagPart {
    Range words;
    size_t end = 0;
    bool began_before = false, goes_on = false;
    std::vector<TagPart *> children{};
    Range found{};
};

// Where one end of a range goes.
struct End {
    const Side *target;
    const TagPart *tag;
    bool is_after;

    size_t place() const {
        const Range found = tag->found;
        return is_after || !found.size() ? (*target)[found.end - 1].end
                                         : (*target)[found.start].start;
    }
};

Side words_in(TextView text, Range stretch) {
    Side words;
    for (const Match &word : kPlacedWord.all(text, stretch))
        words.push_back(
            {word, word.text().substr(0, kLongestWord), word.has("mark"), word.has("kept")});
    return words;
}

// Each as the model reads it, with the space before it.
std::vector<Text> shown(const Side &words) {
    std::vector<Text> texts;
    Text whole;
    for (size_t at = 0; at < words.size(); ++at) {
        const bool is_apart = at && words[at - 1].end < words[at].start;
        whole +=
            texts.emplace_back(is_apart, ' ').append(words[at].is_kept ? U"X" : words[at].text);
    }
    if (is_shouted(whole)) std::transform(texts.begin(), texts.end(), texts.begin(), lower);
    return texts;
}

Text run_of(const std::vector<Text> &words, size_t first, size_t last) {
    Text text;
    while (first < last) text += words[first++];
    return text;
}

Ids encoded(TextView text, const Vocabulary &vocabulary, size_t most) {
    Ids ids = vocabulary.encode(plain(text));
    ids.resize(std::min(ids.size(), most));
    return ids;
}

double length_of(const Side &words) { return double(words.back().end - words[0].start); }

// How far into a sentence the middle of a stretch lies.
double share_of(const Side &words, size_t start_plus_end) {
    return (double(start_plus_end) / 2 - double(words[0].start)) / length_of(words);
}

template <typename Items, typename Test>
size_t count_while(const Items &items, Test test) {
    return std::partition_point(items.begin(), items.end(), test) - items.begin();
}

// A word that both sides have equally often is taken for its own translation.
std::map<size_t, size_t> twins_of(const Side &source, const Side &target) {
    std::map<Text, std::pair<std::vector<size_t>, std::vector<size_t>>> places;
    for (size_t i = 0; i < source.size(); ++i)
        places[case_folded(source[i].text)].first.push_back(i);
    for (size_t j = 0; j < target.size(); ++j)
        places[case_folded(target[j].text)].second.push_back(j);
    std::map<size_t, size_t> twins;
    for (const auto &[word, both] : places) {
        if (both.first.size() != both.second.size()) continue;
        for (size_t at = 0; at < both.first.size(); ++at) twins[both.first[at]] = both.second[at];
    }
    return twins;
}

// A sentence and its translation. It stays where it is made.
class Pair {
  public:
    Pair(Side from, Side to) : source(std::move(from)), target(std::move(to)) {
        for (const Word &word : target) counts_.push_back(counts_.back() + !word.is_punctuation);
    }

    // Ranges come in order, the outer ones first.
    TagPart *add(Range range, bool began_before, bool goes_on) {
        const size_t first =
            count_while(source, [&](auto &word) { return word.end <= range.start; });
        const size_t last = count_while(source, [&](auto &word) { return word.start < range.end; });
        const Range words{std::min(first, last - 1), last};  // It may hold nothing but a space.
        TagPart *tag = &tags_.emplace_back(TagPart{words, range.end, began_before, goes_on});
        while (!open_.empty() && open_.back()->end < range.end) open_.pop_back();
        (open_.empty() ? whole_ : *open_.back()).children.push_back(tag);
        return open_.emplace_back(tag);
    }

    // It follows the word that it touches, or else comes before the next.
    End add_point(size_t at) {
        const size_t after = count_while(source, [&](auto &word) { return word.start < at; });
        if (!after || after == source.size()) return {&target, &whole_, after > 0};
        const Word &before = source[after - 1];
        const bool follows = before.end >= at;
        const Range words = follows ? Range{after - 1 - (after > 1 && before.is_punctuation), after}
                                    : Range{after, after + 1};
        return {&target, &points_.emplace(key_of(words), TagPart{words}).first->second, follows};
    }

    // Adds nothing, or the whole sentence and then one for each of `losses_`.
    void ask(const Model &model, std::vector<Ids> &sources, std::vector<Ids> &targets) {
        if (tags_.empty() && points_.empty()) return;
        twins_ = twins_of(source, target);
        const auto want = [&](Range words) {
            if (words.size() < source.size() && !copy_of(words)) losses_[key_of(words)];
        };
        for (const TagPart &tag : tags_) want(tag.words);
        for (const auto &[words, tag] : points_) want(tag.words);
        if (losses_.empty()) return;

        const std::vector<Text> read = shown(source), written = shown(target);
        const auto add_source = [&](TextView text) {
            sources.push_back(encoded(text, model.vocabulary, model.longest_source()));
        };
        add_source(run_of(read, 0, read.size()));
        for (const auto &[words, losses] : losses_) {
            const auto [first, last] = words;
            add_source(is_most({first, last})
                           ? run_of(read, first, last)
                           : run_of(read, 0, first) + run_of(read, last, read.size()));
        }
        const Vocabulary side = model.vocabulary.target();
        const Ids ids = encoded(run_of(written, 0, written.size()), side, model.longest_target());
        targets.resize(sources.size(), ids);
        for (size_t count = 1; count <= written.size(); ++count) {
            const Ids own = encoded(run_of(written, 0, count), side, ids.size());
            const size_t shared =
                std::mismatch(own.begin(), own.end(), ids.begin()).first - own.begin();
            token_ends_.push_back(std::max(shared, token_ends_.back()));
        }
    }

    void place(const Hypotheses *&answer) {
        const Scores usual = losses_.empty() ? Scores() : by_word(*answer++);
        for (auto &[words, losses] : losses_) {
            losses = by_word(*answer++);
            for (size_t at = 0; at < usual.size(); ++at)
                losses[at] = std::max(usual[at] - losses[at], 0.0);
        }
        place_children(whole_);
        const std::vector<bool> none(target.size());
        for (auto &[words, tag] : points_) tag.found = best(tag, whole_.found, none, target.size());
    }

    const Side source, target;

  private:
    using Key = std::pair<size_t, size_t>;
    static Key key_of(Range words) { return {words.start, words.end}; }

    // The shortest choose first, and each leaves a word for each of the others.
    void place_children(TagPart &parent) {
        std::vector<TagPart *> &tags = parent.children;
        const auto turn = [](TagPart *tag) {
            return std::tuple(!tag->began_before, !tag->goes_on, tag->words.size());
        };
        std::stable_sort(tags.begin(), tags.end(),
                         [&](TagPart *a, TagPart *b) { return turn(a) < turn(b); });
        std::vector<bool> taken(target.size());
        size_t free = count_in(parent.found), waiting = tags.size();
        for (TagPart *tag : tags) {
            const size_t most = std::max(free, waiting) - waiting + 1;
            const bool is_all = tags.size() == 1 && key_of(tag->words) == key_of(parent.words);
            tag->found = is_all ? parent.found : best(*tag, parent.found, taken, most);
            std::fill_n(taken.begin() + tag->found.start, tag->found.size(), true);
            free -= count_in(tag->found);
            --waiting;
            place_children(*tag);
        }
    }

    // Of the runs of free words; an empty one at the end if there is none.
    Range best(const TagPart &tag, Range within, const std::vector<bool> &taken,
               size_t most) const {
        const Scores gains = gains_of(tag.words);
        const Word &opening = source[tag.words.start], &closing = source[tag.words.end - 1];
        const double expected =
            double(closing.end - opening.start) * length_of(target) / length_of(source);
        double highest = -INFINITY;
        Range found{within.end, within.end};
        for (size_t first = within.start; first < within.end; ++first) {
            double gain = -kEdge * (target[first].is_punctuation != opening.is_punctuation);
            for (size_t last = first; last < within.end; ++last) {
                if (taken[last] || count_in({first, last + 1}) > most) break;
                gain += gains[last];
                const double misfit =
                    std::log(double(target[last].end - target[first].start + 3) / (expected + 3));
                double score = gain - kLength * misfit * misfit;
                score -= kEdge * (target[last].is_punctuation != closing.is_punctuation);
                if (score > highest + kTie && (last + 1 == within.end || !tag.goes_on)) {
                    highest = score;
                    found = {first, last + 1};
                }
            }
            if (tag.began_before) break;
        }
        return found;
    }

    // Of the target's words, but for punctuation.
    size_t count_in(Range words) const { return counts_[words.end] - counts_[words.start]; }

    // How much speaks for each of the target's words being a translation of these.
    Scores gains_of(Range words) const {
        Scores gains(target.size(), -kCertain);
        if (const std::optional<size_t> copy = copy_of(words)) {
            std::fill_n(gains.begin() + *copy, words.size(), kCertain);
            return gains;
        }
        const auto losses = losses_.find(key_of(words));
        const double middle =
            share_of(source, source[words.start].start + source[words.end - 1].end);
        for (size_t at = 0; at < target.size(); ++at) {
            const double gain =
                std::log1p(losses == losses_.end() ? 0 : losses->second[at]) - kThreshold;
            const double apart =
                std::abs(share_of(target, target[at].start + target[at].end) - middle);
            const double spared = target[at].is_punctuation ? -std::abs(gain) : -gain;
            gains[at] = is_most(words) ? spared : gain - kDistance * apart;
        }
        for (const auto &[i, j] : twins_) {
            const double weight = source[i].is_kept ? kCertain : kTwin;
            gains[j] += words.start <= i && i < words.end ? weight : -weight;
        }
        return gains;
    }

    // Without most of its source a model is lost, so then it goes without the rest.
    bool is_most(Range words) const {
        return words.size() > std::max(source.size() - words.size(), kFewWords);
    }

    // Where the target has the very same words, as it has names and code.
    std::optional<size_t> copy_of(Range words) const {
        const auto same = [](const Word &a, const Word &b) {
            return case_folded(a.text) == case_folded(b.text);
        };
        for (const auto &[i, j] : twins_) {
            if (i < words.start || i >= words.end || j < i - words.start) continue;
            const size_t first = j - (i - words.start);
            const auto own = source.begin() + words.start;
            if (first + words.size() <= target.size() &&
                std::equal(own, own + words.size(), target.begin() + first, same))
                return first;
        }
        return std::nullopt;
    }

    // Letters that share a token share its score.
    Scores by_word(const Hypotheses &answer) const {
        const std::vector<float> &scores = answer[0].token_scores;
        Scores sums(target.size());
        for (size_t word = 0; word < sums.size(); ++word) {
            const size_t start = token_ends_[word],
                         end = std::max(token_ends_[word + 1], start + 1);
            for (size_t at = start; at < std::min(end, scores.size()); ++at)
                sums[word] += std::max<double>(scores[at], kLeastScore);
        }
        return sums;
    }

    TagPart whole_{{0, source.size()}, 0, false, false, {}, {0, target.size()}};
    std::deque<TagPart> tags_;
    std::map<Key, TagPart> points_;
    std::vector<TagPart *> open_;
    std::map<size_t, size_t> twins_;
    std::map<Key, Scores> losses_;
    std::vector<size_t> token_ends_{0}, counts_{0};
};

// In parts of at most so many words, cut at twins where there are some.
void add_halved(Side source, Side target, size_t most, std::deque<Pair> &pairs) {
    const size_t n = source.size(), m = target.size();
    if (std::max(n, m) <= most || std::min(n, m) < 2) {
        pairs.emplace_back(std::move(source), std::move(target));
        return;
    }
    std::tuple<int, size_t, size_t, size_t> cut{2, 0, n / 2, m / 2};
    for (const auto &[i, j] : twins_of(source, target)) {
        if (distance(4 * i, 2 * n) >= n || distance(4 * j, 2 * m) >= m) continue;
        cut = std::min(cut, {!source[i].is_kept, distance(2 * i, n) + distance(2 * j, m), i, j});
    }
    const auto i = source.begin() + std::get<2>(cut), j = target.begin() + std::get<3>(cut);
    add_halved({source.begin(), i}, {target.begin(), j}, most, pairs);
    add_halved({i, source.end()}, {j, target.end()}, most, pairs);
}

// Shares out one text's ranges among its sentences. It stays where it is made.
class Placing {
  public:
    Placing(const Marked &source, const Drafts &drafts, const Model &model)
        : text_(text_of(drafts)), ends_(source.ranges.size()) {
        if (source.ranges.empty()) return;
        const size_t most = std::min(kMostWords, model.longest_target() / 2);
        Range from{}, to{};
        for (const auto &[end, draft] : drafts) {
            Side words = words_in(source.text, from = {from.end, end});
            Side target = words_in(text_, to = {to.end, to.end + draft.text.size()});
            if (!words.empty() && !target.empty())
                add_halved(std::move(words), std::move(target), most, pairs);
        }
        if (pairs.empty()) return;
        std::multimap<std::pair<size_t, size_t>, size_t> outer_first;
        for (const Range &range : source.ranges)
            outer_first.emplace(std::pair(range.start, ~range.end), outer_first.size());
        for (const auto &[key, number] : outer_first) ends_[number] = add(source.ranges[number]);
    }

    Marked marked() const {
        Marked marked{text_};
        for (const auto &[start, end] : ends_)
            marked.ranges.push_back(pairs.empty() ? Range{} : Range{start.place(), end.place()});
        return marked;
    }

    std::deque<Pair> pairs;

  private:
    std::pair<End, End> add(Range range) {
        const size_t first =
            count_while(pairs, [&](auto &pair) { return pair.source.back().end <= range.start; });
        const size_t past =
            count_while(pairs, [&](auto &pair) { return pair.source[0].start < range.end; });
        if (!range.size() || first >= past) {
            const End point = pairs[past - (past > 0)].add_point(range.start);
            return {point, point};
        }
        Pair &one = pairs[first], &other = pairs[past - 1];
        const TagPart *opening = one.add(range, false, &one != &other);
        const TagPart *closing = &one != &other ? other.add(range, true, false) : opening;
        return {{&one.target, opening, false}, {&other.target, closing, true}};
    }

    const Text text_;
    std::vector<std::pair<End, End>> ends_;
};

}  // namespace

std::vector<Marked> placed(const std::vector<Marked> &texts, const std::vector<Drafts> &drafts,
                           const Search &search) {
    std::vector<Marked> translations;
    while (translations.size() < texts.size()) {
        const size_t last = std::min(translations.size() + kPlacedAtOnce, texts.size());
        std::deque<Placing> placings;
        std::vector<Ids> sources, targets;
        for (size_t at = translations.size(); at < last; ++at) {
            for (Pair &pair : placings.emplace_back(texts[at], drafts[at], search.model).pairs) {
                search.stop_if_cancelled();
                pair.ask(search.model, sources, targets);
            }
        }
        const std::vector<Hypotheses> answers = search.run(sources, targets);
        const Hypotheses *answer = answers.data();
        for (Placing &placing : placings) {
            for (Pair &pair : placing.pairs) pair.place(answer);
            translations.push_back(placing.marked());
        }
    }
    return translations;
}

}  // namespace edward
