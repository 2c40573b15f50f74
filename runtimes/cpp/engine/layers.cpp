#include "layers.h"

#include "router.h"

namespace edward::engine {
namespace {

// With fewer multiplications, handing out a product costs more than it saves.
constexpr size_t kWorthSharing = 1 << 17;

void add_scaled(const float *from, float factor, size_t size, float *to) {
    for (size_t at = 0; at < size; ++at) to[at] += from[at] * factor;
}

}  // namespace

// Once they have grown to fit, no layer allocates for its activations.
struct Pass::Buffers {
    Rows x;  // The residual stream.
    Rows seen, query, key, value, mixed, scores, distances;
    Rows hidden, up, gates, chosen, answers, logits;
    std::vector<size_t> choosers;
    Buffer<uint8_t> levels;
    Buffer<Rounded::Grid> grids;
    Buffer<int32_t> group_sums;
};

// Rows that several matrices may multiply in turn, for which they are rounded only once.
struct Pass::Input {
    const Rows &rows;
    size_t rounded_for = 0;
};

Pass::Pass(const Model &model, const Kernels &kernels, Threads &threads, size_t direction)
    : model_(model),
      kernels_(kernels),
      threads_(threads),
      direction_(direction),
      own_([]() -> Buffers & {
          thread_local Buffers buffers;
          return buffers;
      }()) {}

// The sources' tokens lie end to end, so nothing is padded and nothing masked.
void Pass::encode(const Ids *sources, Memory *memories, size_t count) {
    const Stack &encoder = model_.encoder;
    size_t tokens = 0, longest = 0;
    for (size_t at = 0; at < count; ++at) {
        tokens += sources[at].size();
        longest = std::max(longest, sources[at].size());
    }
    Rows &x = own_.x.reshape(tokens, model_.size);
    for (size_t at = 0, row = 0; at < count; ++at) {
        for (size_t position = 0; position < sources[at].size(); ++position) {
            embed(encoder.embedding, sources[at][position], position, x[row++]);
        }
    }
    spread_distances(encoder.distances, longest);
    for (const Layer &layer : encoder.layers) {
        residual(layer.attention_norm,
                 [&](const Rows &seen) { attend_within(layer.attention, seen, sources); });
        residual(layer.experts_norm, [&](const Rows &seen) { feed_forward(layer.experts, seen); });
    }
    if (model_.pre_norm) normalise(x, encoder.norm, x);

    Input encoded{x};
    for (const Layer &layer : model_.decoder.layers) {
        const Rows &key = project(encoded, layer.cross.key, own_.key);
        const Rows &value = project(encoded, layer.cross.value, own_.value);
        for (size_t at = 0, row = 0; at < count; ++at) {
            Cache &cache = memories[at].layers.emplace_back(model_.heads);
            for (; cache.length() < sources[at].size(); ++row) {
                cache.append(key[row], value[row], kernels_);
            }
        }
    }
}

Rows &Pass::decode(const int32_t *tokens, Hypothesis *hypotheses, size_t count, size_t position,
                   const Matrix &output) {
    const Stack &decoder = model_.decoder;
    Rows &x = own_.x.reshape(count, model_.size);
    for (size_t row = 0; row < count; ++row) {
        embed(decoder.embedding, tokens[row], position, x[row]);
    }
    spread_distances(decoder.distances, position + 1);
    for (size_t at = 0; at < decoder.layers.size(); ++at) {
        const Layer &layer = decoder.layers[at];
        residual(layer.attention_norm, [&](const Rows &seen) {
            layer.ssru ? recur(*layer.ssru, seen, hypotheses, at)
                       : attend_to_past(layer.attention, seen, hypotheses, at);
        });
        residual(layer.cross_norm,
                 [&](const Rows &seen) { attend_to_source(layer.cross, seen, hypotheses, at); });
        residual(layer.experts_norm, [&](const Rows &seen) { feed_forward(layer.experts, seen); });
    }
    if (model_.pre_norm) normalise(x, decoder.norm, x);
    Input state{x};
    return project(state, output, own_.logits);
}

void Pass::embed(const Embedding &embedding, int32_t token, size_t position, float *x) {
    const size_t size = padded(model_.size);
    std::fill_n(x, size, 0);
    if (position || !embedding.zero_start) look_up(embedding.tokens, token, x);
    for (size_t at = 0; at < size; ++at) x[at] *= embedding.scale.values[at];
    if (embedding.positions) add_scaled(embedding.positions[position], 1, size, x);
    add_scaled(model_.directions[direction_], 1, size, x);
    if (embedding.norm.scale) kernels_.normalise(x, model_.size, embedding.norm, x);
}

// A sublayer reads `seen`, and adds its answer to the stream.
template <class Sublayer>
void Pass::residual(const Norm &norm, const Sublayer &sublayer) {
    Rows &x = own_.x, &seen = own_.seen.reshape(x.count(), x.size());
    if (model_.pre_norm) {
        normalise(x, norm, seen);
        sublayer(seen);
    } else {
        std::copy(x.begin(), x.end(), seen.begin());
        sublayer(seen);
        normalise(x, norm, x);
    }
}

void Pass::normalise(const Rows &from, const Norm &norm, Rows &to) {
    for (size_t row = 0; row < from.count(); ++row) {
        kernels_.normalise(from[row], from.size(), norm, to[row]);
    }
}

// Attention

void Pass::attend_within(const Attention &attention, const Rows &seen, const Ids *sources) {
    project_for_attention(attention, seen);
    for (size_t first = 0; first < seen.count(); first += sources++->size()) {
        Cache cache(model_.heads);
        for (size_t row = first; row < first + sources->size(); ++row) {
            cache.append(own_.key[row], own_.value[row], kernels_);
        }
        for (size_t at = 0; at < sources->size(); ++at) attend(first + at, cache, bias_at(at));
    }
    add_product({own_.mixed}, attention.output);
}

void Pass::attend_to_past(const Attention &attention, const Rows &seen, Hypothesis *hypotheses,
                          size_t layer) {
    project_for_attention(attention, seen);
    for (size_t row = 0; row < seen.count(); ++row) {
        Cache &past = hypotheses[row].pasts[layer];
        past.append(own_.key[row], own_.value[row], kernels_);
        attend(row, past, bias_at(past.length() - 1));
    }
    add_product({own_.mixed}, attention.output);
}

void Pass::attend_to_source(const Attention &attention, const Rows &seen,
                            const Hypothesis *hypotheses, size_t layer) {
    Input input{seen};
    project(input, attention.query, own_.query);
    for (size_t row = 0; row < seen.count(); ++row) {
        attend(row, hypotheses[row].memory->layers[layer], nullptr);
    }
    add_product({own_.mixed}, attention.output);
}

void Pass::project_for_attention(const Attention &attention, const Rows &seen) {
    Input input{seen};
    project(input, attention.query, own_.query);
    project(input, attention.key, own_.key);
    project(input, attention.value, own_.value);
}

// From a row of `query` to that of `mixed`.
void Pass::attend(size_t row, const Cache &cache, const float *bias) {
    const Rows &query = own_.query, &mixed = own_.mixed.reshape(query.count(), query.size());
    float *scratch = own_.scores.reshape(model_.heads.count, cache.length()).begin();
    kernels_.attend({query[row], model_.heads, cache.blocks(), cache.length(), bias,
                     own_.distances.stride(), scratch},
                    mixed[row]);
    std::fill(mixed[row] + mixed.size(), mixed[row + 1], 0);
}

// Each head's bias for every distance within `length` tokens, so that a query's are a slice.
void Pass::spread_distances(const Table &distances, size_t length) {
    const Rows &spread = own_.distances.reshape(distances.rows, 2 * (length + kBlock));
    const ptrdiff_t first = ptrdiff_t(distances.columns / 2) - ptrdiff_t(spread.size() / 2);
    for (size_t head = 0; head < distances.rows; ++head) {
        for (ptrdiff_t at = 0; at < ptrdiff_t(spread.size()); ++at) {
            const ptrdiff_t column = std::clamp<ptrdiff_t>(first + at, 0, distances.columns - 1);
            spread[head][at] = distances[head][column];
        }
    }
}

const float *Pass::bias_at(size_t position) const {
    const Rows &spread = own_.distances;
    return spread.count() ? spread[0] + spread.size() / 2 - position : nullptr;
}

void Pass::recur(const Ssru &ssru, const Rows &seen, Hypothesis *hypotheses, size_t layer) {
    Input input{seen};
    const Rows &candidates = project(input, ssru.candidate, own_.value);
    const Rows &forgets = project(input, ssru.forget, own_.key);
    for (size_t row = 0; row < seen.count(); ++row) {
        float *cell = &hypotheses[row].cells[layer * model_.size], *x = own_.x[row];
        float *candidate = candidates[row], *forget = forgets[row];
        kernels_.activate(Activation::kSigmoid, forget, model_.size);
        for (size_t at = 0; at < model_.size; ++at) {
            cell[at] = candidate[at] + forget[at] * (cell[at] - candidate[at]);
            x[at] += std::max(cell[at], 0.f);
        }
    }
}

// Experts

void Pass::feed_forward(const FeedForward &block, const Rows &seen) {
    if (!block.routed.empty()) add_routed(block, seen);
    for (size_t row = 0; block.bias && row < seen.count(); ++row) {
        add_scaled(block.bias.values, 1, model_.size, own_.x[row]);
    }
    for (size_t row = 0; block.scale && row < seen.count(); ++row) {
        const float *scale = block.scale[direction_], *shift = block.shift[direction_];
        float *x = seen[row];
        for (size_t at = 0; at < model_.size; ++at) x[at] = x[at] * scale[at] + shift[at];
    }
    if (block.shared) add_product(hidden(*block.shared, seen), block.shared->down);
}

// Each expert runs once, on just the rows that chose it.
void Pass::add_routed(const FeedForward &block, const Rows &seen) {
    const Rows &gates = own_.gates.reshape(seen.count(), block.routed.size());
    for (size_t row = 0; row < seen.count(); ++row) {
        route(block.router, seen[row], direction_, kernels_, gates[row]);
    }
    std::vector<size_t> &rows = own_.choosers;
    for (size_t expert = 0; expert < block.routed.size(); ++expert) {
        rows.clear();
        for (size_t row = 0; row < seen.count(); ++row) {
            if (gates[row][expert] != 0) rows.push_back(row);
        }
        if (rows.empty()) continue;
        const Rows &chosen = own_.chosen.reshape(rows.size(), seen.size());
        for (size_t at = 0; at < rows.size(); ++at) {
            std::copy_n(seen[rows[at]], seen.stride(), chosen[at]);
        }
        Input units = hidden(block.routed[expert], chosen);
        const Rows &answers = project(units, block.routed[expert].down, own_.answers);
        for (size_t at = 0; at < rows.size(); ++at) {
            add_scaled(answers[at], gates[rows[at]][expert], model_.size, own_.x[rows[at]]);
        }
    }
}

Pass::Input Pass::hidden(const Expert &expert, const Rows &seen) {
    Input input{seen};
    const Rows &units = project(input, expert.gate ? *expert.gate : expert.up, own_.hidden);
    kernels_.activate(model_.activation, units.begin(), units.count() * units.stride());
    if (expert.gate) {
        const float *up = project(input, expert.up, own_.up).begin();
        for (float &unit : units) unit *= *up++;
    }
    return {units};
}

// Products

Rows &Pass::project(Input &input, const Matrix &matrix, Rows &output) {
    multiply(input, matrix, output.reshape(input.rows.count(), matrix.outputs), false);
    return output;
}

void Pass::add_product(Input input, const Matrix &matrix) { multiply(input, matrix, own_.x, true); }

void Pass::multiply(Input &input, const Matrix &matrix, Rows &output, bool adds) {
    const size_t rows = input.rows.count(), stride = input.rows.stride();
    const Rounded rounded{rows, stride, own_.levels.reserve(rows * stride),
                          own_.grids.reserve(rows),
                          own_.group_sums.reserve(rows * stride / kGroup)};
    if (input.rounded_for != matrix.bits) kernels_.round(input.rows.begin(), matrix.bits, rounded);
    input.rounded_for = matrix.bits;

    const Product product{rounded, matrix, output.begin(), adds};
    const size_t panels = parts(matrix.outputs, kPanel);
    const size_t worth = uint64_t(rows) * matrix.outputs * matrix.inputs / kWorthSharing;
    const size_t shares = std::min({threads_.count(), panels, worth});
    if (shares < 2) return kernels_.multiply(product, 0, panels);
    threads_.run(shares, [&](size_t share) {
        kernels_.multiply(product, panels * share / shares, panels * (share + 1) / shares);
    });
}

}  // namespace edward::engine
