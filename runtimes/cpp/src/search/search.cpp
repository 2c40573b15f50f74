#include "search.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <utility>

#include "../../engine/kernels.h"

namespace edward {
namespace {

constexpr size_t kRowCost = 16;  // What a row's logits weigh, in tokens.
constexpr float kBanned = -1e9;

int token_at(const Source &source, size_t column) {
    return source.words.empty() ? int(column) : source.words[column];
}

// Past all columns, if the source's list lacks the token.
size_t column_of(const Source &source, int token) {
    if (source.words.empty()) return token;
    const auto listed = std::lower_bound(source.words.begin(), source.words.end(), token);
    return listed != source.words.end() && *listed == token ? listed - source.words.begin()
                                                            : SIZE_MAX;
}

// The same rising rows, with the last ones in the gaps, so that the others' caches stay in place.
std::vector<size_t> with_fewest_moves(const std::vector<size_t> &rows) {
    std::vector<size_t> placed;
    for (size_t place = 0, first = 0, last = rows.size(); place < rows.size(); ++place) {
        placed.push_back(rows[rows[first] == place ? first++ : --last]);
    }
    return placed;
}

// Goes on with these rising rows of a batch, each of which has a sentence and a token.
void keep_rows(const std::vector<size_t> &rows, Decoding &decoding, std::vector<size_t> &sentences,
               Ids &tokens) {
    if (rows.size() == sentences.size()) return;
    const std::vector<size_t> going = with_fewest_moves(rows);
    decoding.select(going);
    for (size_t row = 0; row < going.size(); ++row) {
        sentences[row] = sentences[going[row]];
        tokens[row] = tokens[going[row]];
    }
    sentences.resize(going.size());
    tokens.resize(going.size());
}

Error not_numbers() {
    return {EDWARD_DAMAGED, "the model's logits are not finite.\nExport the bundle again."};
}

class Softmax {
  public:
    Softmax(const float *logits, size_t count) {
        const engine::Kernels &kernels = engine::chosen_kernels();
        greatest_ = logits[kernels.argmax(logits, count)];
        log_sum_ = std::log(double(kernels.sum_exp(logits, count, greatest_)));
        if (!std::isfinite(log_sum_)) throw not_numbers();
    }

    float log_of(float logit) const { return logit - greatest_ - log_sum_; }

  private:
    float greatest_, log_sum_;
};

// One sentence's hypotheses. Finished ones are ranked by mean log-probability.
class Beam {
  public:
    struct Open {
        float score;
        Ids ids;
    };

    Beam(const Source &source, size_t size, size_t length_cap, const Model &model)
        : source_(source), places_(size), length_cap_(length_cap), model_(model) {}

    // Grows the hypotheses by a token, and returns the parent of each that stays open.
    std::vector<size_t> extend(const float *logits) {
        const std::vector<Choice> choices = choose(logits);
        const std::vector<Open> before = std::exchange(open, {});
        std::vector<size_t> parents;
        for (const Choice &choice : choices) {
            Ids ids = before[choice.parent].ids;
            ids.push_back(token_at(source_, choice.column));
            if (ids.back() == model_.vocabulary.end || ids.size() == length_cap_) {
                finish(choice.score, std::move(ids));
            } else {
                open.push_back({choice.score, std::move(ids)});
                parents.push_back(choice.parent);
            }
        }
        return parents;
    }

    std::vector<Open> open{{0, {}}};
    Hypotheses finished;  // The best first.

  private:
    struct Choice {
        float score;
        size_t parent, column;
    };

    // The best first; among equals, the earlier.
    std::vector<Choice> choose(const float *logits) const {
        std::vector<Choice> chosen;
        float least = -INFINITY;
        for (size_t parent = 0; parent < open.size(); ++parent, logits += model_.columns) {
            const Softmax softmax(logits, model_.columns);
            const float past = open[parent].score;
            for (size_t column = 0; column < model_.columns; ++column) {
                const float score = softmax.log_of(logits[column]) + past;
                if (!(score > least)) continue;
                auto place = chosen.end();
                while (place != chosen.begin() && place[-1].score < score) --place;
                chosen.insert(place, {score, parent, column});
                if (chosen.size() > places_) chosen.pop_back();
                if (chosen.size() == places_) least = chosen.back().score;
            }
        }
        return chosen;
    }

    void finish(double score, Ids ids) {
        --places_;  // It keeps its place, so the beam narrows until all have ended.
        const double mean = score / double(ids.size());
        if (ids.back() == model_.vocabulary.end) ids.pop_back();
        auto place = finished.end();
        while (place != finished.begin() && place[-1].score < mean) --place;
        finished.insert(place, {std::move(ids), mean});
    }

    const Source &source_;
    size_t places_, length_cap_;
    const Model &model_;
};

}  // namespace

Search Search::without(int token) const {
    Search other = *this;
    other.banned_ = token;
    return other;
}

Search Search::scoring() const {
    Search other = *this;
    other.scores_ = true;
    return other;
}

std::vector<Hypotheses> Search::run(const std::vector<Ids> &sentences,
                                    const std::vector<Ids> &forced) const {
    const auto key = [&](size_t at) {
        return key_of(sentences[at], forced.empty() ? nullptr : &forced[at]);
    };
    std::vector<Hypotheses> outputs(sentences.size());
    std::vector<size_t> lengths, wanted;
    std::map<Ids, size_t> firsts;  // With a cache, a sentence that comes again is run once.
    for (size_t at = 0; at < sentences.size(); ++at) {
        if (cache_) outputs[at] = cache_->get(key(at));
        if (!outputs[at].empty() || (cache_ && !firsts.emplace(key(at), at).second)) continue;
        wanted.push_back(at);
        lengths.push_back(sentences[at].size());
    }
    for (const std::vector<size_t> &rows : length_batches(lengths, forced.empty() ? beam : 1)) {
        std::vector<Ids> batch, targets;
        for (const size_t row : rows) {
            batch.push_back(sentences[wanted[row]]);
            if (!forced.empty()) targets.push_back(forced[wanted[row]]);
        }
        std::vector<Hypotheses> written = forced.empty() ? run_batch(batch) : force(batch, targets);
        for (size_t at = 0; at < rows.size(); ++at) {
            const size_t place = wanted[rows[at]];
            if (forced.empty())
                observer_.wrote(std::min(written[at][0].ids.size() + 1, length_cap(batch[at])));
            if (cache_) cache_->put(key(place), written[at]);  // At once: the next key may cancel.
            outputs[place] = std::move(written[at]);
        }
    }
    for (size_t at = 0; at < sentences.size(); ++at) {
        if (outputs[at].empty()) outputs[at] = outputs[firsts[key(at)]];
    }
    return outputs;
}

Hypotheses Search::recall(const Ids &sentence) const {
    return cache_ ? cache_->get(key_of(sentence)) : Hypotheses();
}

void Search::remember(const Ids &sentence, const Hypotheses &hypotheses) const {
    if (cache_) cache_->put(key_of(sentence), hypotheses);
}

Ids Search::key_of(Ids sentence, const Ids *forced) const {
    if (forced) {
        sentence.push_back(-1);
        sentence.insert(sentence.end(), forced->begin(), forced->end());
    }
    sentence.insert(sentence.end(), {direction, int(beam), scores_, banned_.value_or(-1)});
    return sentence;
}

// The indices of `lengths`, in batches of similar length and bounded memory.
std::vector<std::vector<size_t>> Search::length_batches(const std::vector<size_t> &lengths,
                                                        size_t width) const {
    std::vector<std::pair<size_t, size_t>> by_length;
    for (const size_t length : lengths) by_length.emplace_back(length, by_length.size());
    std::sort(by_length.begin(), by_length.end());

    // Routings share their cache, so one weighs less than a row of its own.
    const size_t rows = width * (1 + model.routings / 4);
    const size_t room = lengths.size() > 1 ? model.backend->batch_tokens() : 0;
    std::vector<std::vector<size_t>> batches;
    for (const auto &[length, index] : by_length) {
        if (batches.empty() || (batches.back().size() + 1) * rows * (length + kRowCost) > room)
            batches.emplace_back();
        batches.back().push_back(index);
    }
    return batches;
}

std::vector<Hypotheses> Search::run_batch(const std::vector<Ids> &sentences) const {
    if (beam > 1 || scores_) return run_beams(sentences);
    std::vector<Hypotheses> outputs(sentences.size(), Hypotheses(1));
    greedy(sentences, [&](size_t sentence, int token) {
        outputs[sentence][0].ids.push_back(token);
        return true;
    });
    return outputs;
}

void Search::greedy(const std::vector<Ids> &sentences, const Taker &take) const {
    const std::vector<Source> sources = sources_of(sentences);
    Ids tokens;
    std::vector<float> copy;
    const auto decoding = begin(sources, tokens);
    std::vector<size_t> live(sentences.size());
    std::iota(live.begin(), live.end(), 0);
    for (size_t length = 1;; ++length) {
        const float *logits = step(*decoding, tokens);
        std::vector<size_t> going;
        for (size_t row = 0; row < live.size(); ++row, logits += model.columns) {
            const size_t sentence = live[row];
            const float *own = allowed(logits, 1, sources[sentence], copy);
            const size_t column = engine::chosen_kernels().argmax(own, model.columns);
            if (!std::isfinite(own[column])) throw not_numbers();
            const int token = token_at(sources[sentence], column);
            if (token == model.vocabulary.end) continue;
            if (!take(sentence, token)) return;
            if (length < length_cap(sentences[sentence])) going.push_back(row);
            tokens[row] = token;
        }
        if (going.empty()) return;
        keep_rows(going, *decoding, live, tokens);
    }
}

std::vector<Hypotheses> Search::run_beams(const std::vector<Ids> &sentences) const {
    const std::vector<Source> sources = sources_of(sentences);
    Ids tokens;
    std::vector<float> copy;
    const auto decoding = begin(sources, tokens);
    std::vector<Beam> beams;
    for (size_t at = 0; at < sources.size(); ++at) {
        beams.emplace_back(sources[at], beam, length_cap(sentences[at]), model);
    }
    while (!tokens.empty()) {
        const float *logits = step(*decoding, tokens);
        std::vector<size_t> rows;
        tokens.clear();
        size_t first = 0;
        for (size_t at = 0; at < beams.size(); ++at) {
            Beam &each = beams[at];
            const size_t count = each.open.size();
            const float *own = allowed(logits + first * model.columns, count, sources[at], copy);
            for (const size_t parent : each.extend(own)) rows.push_back(first + parent);
            for (const auto &hypothesis : each.open) tokens.push_back(hypothesis.ids.back());
            first += count;
        }
        if (!rows.empty()) decoding->select(rows);
    }
    std::vector<Hypotheses> outputs;
    for (Beam &each : beams) {
        if (!scores_) each.finished.resize(1);
        outputs.push_back(std::move(each.finished));
    }
    return outputs;
}

std::vector<Hypotheses> Search::force(const std::vector<Ids> &sentences,
                                      const std::vector<Ids> &targets) const {
    const std::vector<Source> sources = sources_of(sentences);
    Ids tokens;
    const auto decoding = begin(sources, tokens);
    std::vector<Hypotheses> outputs;
    for (const Ids &target : targets) outputs.push_back({{target}});
    std::vector<size_t> live(sentences.size());
    std::iota(live.begin(), live.end(), 0);
    for (size_t at = 0;; ++at) {
        std::vector<size_t> going;
        for (size_t row = 0; row < live.size(); ++row) {
            if (at < targets[live[row]].size()) going.push_back(row);
        }
        if (going.empty()) return outputs;
        keep_rows(going, *decoding, live, tokens);
        const float *logits = step(*decoding, tokens);
        for (size_t row = 0; row < live.size(); ++row, logits += model.columns) {
            const size_t column =
                column_of(sources[live[row]], tokens[row] = targets[live[row]][at]);
            const Softmax softmax(logits, model.columns);
            outputs[live[row]][0].token_scores.push_back(
                column < model.columns ? softmax.log_of(logits[column]) : kBanned);
        }
    }
}

std::vector<Source> Search::sources_of(const std::vector<Ids> &sentences) const {
    stop_if_cancelled();
    std::vector<Source> sources;
    for (const Ids &sentence : sentences) {
        Source &source = sources.emplace_back();
        source.ids = model.vocabulary.frame(sentence, direction);
        if (model.shortlist) source.words = model.shortlist->choose(source.ids, direction);
    }
    return sources;
}

// Feeds all of the opening but its last token, which it leaves in `tokens` for each row.
std::unique_ptr<Decoding> Search::begin(const std::vector<Source> &sources, Ids &tokens) const {
    auto decoding = model.backend->encode(sources, direction);
    for (const int token : model.vocabulary.opening(direction)) {
        if (!tokens.empty()) decoding->step(tokens);
        tokens.assign(sources.size(), token);
    }
    return decoding;
}

// Rows of one sentence's logits, or a copy of them in which the banned token cannot win.
const float *Search::allowed(const float *logits, size_t rows, const Source &source,
                             std::vector<float> &copy) const {
    if (!banned_) return logits;
    copy.assign(logits, logits + rows * model.columns);
    const size_t column = column_of(source, *banned_);
    if (column >= model.columns) return logits;
    for (size_t row = 0; row < rows; ++row) copy[row * model.columns + column] = kBanned;
    return copy.data();
}

const float *Search::step(Decoding &decoding, const Ids &tokens) const {
    stop_if_cancelled();
    const float *logits = decoding.step(tokens);
    observer_.stepped();
    return logits;
}

void Search::stop_if_cancelled() const {
    if (observer_.is_cancelled()) throw cancelled();
}

// Tied to the source, so that a model that never stops costs little.
size_t Search::length_cap(const Ids &sentence) const {
    return std::min(3 * sentence.size() + 10, model.longest_target());
}

}  // namespace edward
