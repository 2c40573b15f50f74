#include "engine.h"

#include <cmath>

namespace edward::engine {
namespace {

// At a time. More would push the activations out of the processor's cache.
constexpr size_t kEncodedTokens = 96;
// With fewer for each, threads do better to share every product than to take rows of their own.
constexpr size_t kRowsForAThread = 4;

void require_tokens(const int32_t *tokens, size_t count, const Matrix &table) {
    const auto is_known = [&](int32_t token) { return size_t(token) < table.outputs; };
    if (!std::all_of(tokens, tokens + count, is_known)) throw Damaged("it lacks a token");
}

void require_length(size_t length, const Model &model) {
    if (length == 0 || length > model.max_length) {
        throw Damaged("it takes 1 to " + std::to_string(model.max_length) + " tokens, not " +
                      std::to_string(length));
    }
}

}  // namespace

Decoding::Decoding(const Engine &engine, const std::vector<Ids> &sources, size_t direction,
                   const std::vector<Ids> &words)
    : engine_(engine),
      model_(engine.model),
      direction_(direction),
      columns_(model_.output.outputs) {
    if (direction >= model_.directions.rows) throw Damaged("it lacks a direction");
    if (words.size() != (model_.has_shortlist ? sources.size() : 0)) {
        throw Damaged(model_.has_shortlist ? "it needs a shortlist" : "it takes no shortlist");
    }
    for (const Ids &source : sources) {
        require_length(source.size(), model_);
        require_tokens(source.data(), source.size(), model_.encoder.embedding.tokens);
    }
    std::vector<Memory> memories(sources.size());
    if (!words.empty()) list_words(words, memories);
    encode(sources, memories);

    for (Memory &memory : memories) {
        Hypothesis &row = rows_.emplace_back();
        row.memory = std::make_shared<Memory>(std::move(memory));
        for (const Layer &layer : model_.decoder.layers) {
            if (layer.ssru) {
                row.cells.resize(row.cells.size() + model_.size);
            } else {
                row.pasts.emplace_back(model_.heads);
            }
        }
    }
}

void Decoding::list_words(const std::vector<Ids> &words, std::vector<Memory> &memories) {
    columns_ = words[0].size();
    for (const Ids &own : words) {
        require_tokens(own.data(), own.size(), model_.output);
        const bool rises = std::is_sorted(own.begin(), own.end(), std::less_equal<>());
        if (own.empty() || own.size() != columns_ || !rises)
            throw Damaged("its shortlist is amiss");
    }
    if (words.size() == 1) {
        listed_ = words[0];
    } else {
        Ids places(model_.output.outputs, kNoToken);
        for (const Ids &own : words) {
            for (const int32_t word : own) places[word] = 0;
        }
        for (size_t word = 0; word < places.size(); ++word) {
            if (places[word] == kNoToken) continue;
            places[word] = int32_t(listed_.size());
            listed_.push_back(int32_t(word));
        }
        for (size_t at = 0; at < words.size(); ++at) {
            memories[at].columns = words[at];
            for (int32_t &column : memories[at].columns) column = places[column];
        }
    }
    shortlist_.emplace(model_.output, listed_);
}

void Decoding::encode(const std::vector<Ids> &sources, std::vector<Memory> &memories) const {
    std::vector<size_t> firsts{0};
    for (size_t at = 0, tokens = 0; at < sources.size(); ++at) {
        tokens += sources[at].size();
        if (at + 1 < sources.size() && tokens + sources[at + 1].size() <= kEncodedTokens) continue;
        firsts.push_back(at + 1);
        tokens = 0;
    }
    engine_.threads.run(firsts.size() - 1, [&](size_t part) {
        const size_t first = firsts[part];
        pass().encode(&sources[first], &memories[first], firsts[part + 1] - first);
    });
}

void Decoding::step(const int32_t *tokens, float *logits) {
    advance(tokens,
            [&](size_t row, float *own) { std::copy_n(own, columns_, logits + row * columns_); });
}

void Decoding::choose(const int32_t *tokens, size_t count, int32_t banned, int32_t *best,
                      float *log_probabilities) {
    const Kernels &kernels = engine_.kernels;
    advance(tokens, [&](size_t row, float *logits) {
        for (size_t column = 0; banned != kNoToken && column < columns_; ++column) {
            if (token_at(row, column) == banned) logits[column] = -1e9;
        }
        float greatest = 0, log_sum = 0;
        for (size_t at = row * count; at < (row + 1) * count; ++at) {
            const size_t column = kernels.argmax(logits, columns_);
            if (!std::isfinite(logits[column])) throw Damaged("its logits are not finite");
            if (log_probabilities && at == row * count) {
                greatest = logits[column];
                log_sum = float(std::log(double(kernels.sum_exp(logits, columns_, greatest))));
            }
            if (log_probabilities) log_probabilities[at] = logits[column] - greatest - log_sum;
            best[at] = token_at(row, column);
            logits[column] = -INFINITY;
        }
    });
}

void Decoding::select(const std::vector<size_t> &rows) {
    std::vector<size_t> uses(rows_.size());
    for (const size_t row : rows) ++uses.at(row);
    std::vector<Hypothesis> selected;
    selected.reserve(rows.size());
    for (const size_t row : rows) {
        selected.push_back(--uses[row] ? Hypothesis(rows_[row]) : std::move(rows_[row]));
    }
    rows_ = std::move(selected);
}

void Decoding::advance(const int32_t *tokens, const Reader &read) {
    if (rows_.empty()) return;
    require_length(position_ + 1, model_);
    require_tokens(tokens, rows(), model_.decoder.embedding.tokens);
    const size_t threads = engine_.threads.count();
    const size_t shares = rows() >= kRowsForAThread * threads ? threads : 1;
    const Matrix &output = shortlist_ ? shortlist_->matrix : model_.output;
    engine_.threads.run(shares, [&](size_t share) {
        const size_t first = rows() * share / shares, count = rows() * (share + 1) / shares - first;
        const Rows &logits = pass().decode(tokens + first, &rows_[first], count, position_, output);
        for (size_t at = 0; at < count; ++at) {
            // Its columns rise, so they can move to the front in place.
            float *own = logits[at], *to = own;
            for (const int32_t column : rows_[first + at].memory->columns) *to++ = own[column];
            read(first + at, own);
        }
    });
    ++position_;
}

int32_t Decoding::token_at(size_t row, size_t column) const {
    const Ids &columns = rows_[row].memory->columns;
    if (!columns.empty()) column = columns[column];
    return shortlist_ ? listed_[column] : int32_t(column);
}

}  // namespace edward::engine
