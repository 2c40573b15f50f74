#include "model.h"

namespace edward::engine {
namespace {

constexpr size_t kAny = Weights::kAny;
constexpr size_t kMostLayers = 256, kMostChannels = 1 << 16, kLongest = 1 << 24;

// Reads each part by its name, in the shape that the model's sizes call for.
struct Reader {
    const Weights &weights;
    const Model &model;

    bool flag(const std::string &name) const { return weights.number(name, 0, 1); }

    Norm norm(const std::string &name, bool is_present = true) const {
        if (!is_present) return {};
        return {weights.table(name, 1, model.size).values,
                weights.optional_table(name + ".bias", 1, model.size).values,
                *weights.table("norm_epsilon", 1, 1).values};
    }

    // Only the table that gives all logits is packed to be multiplied by.
    Matrix vocabulary(const std::string &name, size_t words) const {
        if (!weights.has(name)) return model.output;
        return weights.matrix(name, words, model.size, 1);
    }

    Embedding embedding(const std::string &side, size_t words) const {
        return {vocabulary(side + ".tokens", words), weights.table(side + ".scale", 1, model.size),
                weights.optional_table(side + ".positions", model.max_length, model.size),
                norm(side + ".embedding_norm", flag("embedding_norm")), flag(side + ".zero_start")};
    }

    Attention attention(const std::string &name) const {
        const size_t inner = model.heads.channels();
        return {weights.matrix(name + ".query", inner, model.size),
                weights.matrix(name + ".key", inner, model.size),
                weights.matrix(name + ".value", inner, model.size),
                weights.matrix(name + ".output", model.size, inner)};
    }

    Ssru ssru(const std::string &name) const {
        return {weights.matrix(name + ".candidate", model.size, model.size),
                weights.matrix(name + ".forget", model.size, model.size)};
    }

    Expert expert(const std::string &name) const {
        const Matrix down = weights.matrix(name + ".down", model.size, kAny);
        Expert expert{{}, weights.matrix(name + ".up", down.inputs, model.size), down};
        if (flag("gated")) expert.gate = weights.matrix(name + ".gate", down.inputs, model.size);
        return expert;
    }

    Router router(const std::string &name, size_t experts) const {
        return {weights.table(name, experts, model.size),
                weights.optional_table(name + ".bias", 1, experts),
                weights.optional_table(name + ".thresholds", model.directions.rows, 1),
                weights.number(name + ".top_k", 1, experts),
                weights.number(name + ".cap", 0, experts),
                flag(name + ".is_softmax"),
                flag(name + ".normalises"),
                flag(name + ".keeps_norm")};
    }

    FeedForward feed_forward(const std::string &name) const {
        const size_t experts = weights.number("experts", 0, Model::kMostExperts);
        FeedForward block{};
        if (!experts || weights.has(name + ".shared.down")) block.shared = expert(name + ".shared");
        if (weights.has(name + ".scale")) {
            block.scale = weights.table(name + ".scale", model.directions.rows, model.size);
            block.shift = weights.table(name + ".shift", model.directions.rows, model.size);
        }
        block.bias = weights.optional_table(name + ".bias", 1, model.size);
        for (size_t at = 0; at < experts; ++at) {
            block.routed.push_back(expert(name + ".routed." + std::to_string(at)));
        }
        if (experts) block.router = router(name + ".router", experts);
        return block;
    }

    Layer layer(const std::string &name, bool is_decoder) const {
        Layer layer{};
        layer.attention_norm = norm(name + ".attention_norm");
        if (is_decoder && flag("recurrent")) {
            layer.ssru = ssru(name + ".ssru");
        } else {
            layer.attention = attention(name + ".attention");
        }
        layer.cross_norm = norm(name + ".cross_norm", is_decoder);
        if (is_decoder) layer.cross = attention(name + ".cross");
        layer.experts_norm = norm(name + ".experts_norm");
        layer.experts = feed_forward(name);
        return layer;
    }

    Stack stack(const std::string &side, bool is_decoder) const {
        Stack stack{};
        stack.embedding = embedding(side, is_decoder ? model.output.outputs : kAny);
        stack.distances = weights.optional_table(side + ".distances", model.heads.count, kAny);
        for (size_t at = 0; at < weights.number(side + ".layers", 1, kMostLayers); ++at) {
            stack.layers.push_back(layer(side + "." + std::to_string(at), is_decoder));
        }
        stack.norm = norm(side + ".norm", model.pre_norm);
        return stack;
    }
};

}  // namespace

Model::Model(const Weights &weights) {
    const Reader read{weights, *this};
    size = weights.number("size", 1, kMostChannels);
    heads.count = weights.number("heads", 1, kMostChannels);
    heads.size = weights.number("head_size", 1, kMostChannels / heads.count);
    max_length = weights.number("max_length", 1, kLongest);
    pre_norm = read.flag("pre_norm");
    has_shortlist = read.flag("shortlist");
    activation = Activation(weights.number("activation", 0, size_t(Activation::kGeluTanh)));
    directions = weights.table("directions", kAny, size);
    output = weights.matrix("output", kAny, size, has_shortlist ? 1 : kPanel);
    encoder = read.stack("encoder", false);
    decoder = read.stack("decoder", true);
}

}  // namespace edward::engine
