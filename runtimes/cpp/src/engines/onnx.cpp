// Runs an ONNX bundle with ONNX Runtime.
#include <algorithm>
#include <mutex>
#include <numeric>

#include "../search/roster.h"
#include "engines.h"
#include "onnx_session.h"
#include "port_array.h"

namespace edward {
namespace {

constexpr int64_t kSpareSlots = 16;
// At a time. More would push the activations out of the processor's cache.
constexpr int64_t kEncodedTokens = 384;
constexpr int kProbeRows = 7;  // Kernels take four rows at a time, then two, then one.

// The words of all the sentences' shortlists, in rising order.
Ids all_words(const std::vector<Source> &sources) {
    Ids words;
    for (const Source &source : sources) {
        Ids more;
        std::set_union(words.begin(), words.end(), source.words.begin(), source.words.end(),
                       std::back_inserter(more));
        words = std::move(more);
    }
    return words;
}

struct OnnxBackend : Backend {
    OnnxBackend(const Bundle &bundle, const BackendSettings &settings)
        : manifest(bundle.manifest()),
          step(manifest.roster ? manifest.roster->graph : manifest.step),
          settings(settings),
          is_recurrent(!step.cells().empty()),
          encoder(bundle, manifest.encode, settings.threads),
          stepper(bundle, step, settings.threads) {
        for (const Port &port : step.inputs) {
            if (port.name.rfind("past", 0) == 0) pasts.push_back(port);
        }
        const auto is_of_heads = [](const Port &port) {
            return port.shape.size() == 4 && port.shape[0] < 0 && port.shape[2] < 0;
        };
        const auto &memories = manifest.encode.outputs;
        const bool pasts_fit = is_recurrent ? step.in_place && pasts.size() == step.cells().size()
                                            : std::all_of(pasts.begin(), pasts.end(), is_of_heads);
        if (pasts.empty() || !pasts_fit ||
            !std::all_of(memories.begin(), memories.end(), is_of_heads)) {
            throw stepper.damaged("does not have a cache of [batch, heads, length, size]");
        }
    }

    std::string name() const override { return "onnxruntime " + onnx_version(); }
    bool takes_batches() const;
    size_t batch_tokens() const override { return takes_batches() ? Backend::batch_tokens() : 0; }
    std::unique_ptr<Decoding> encode(const std::vector<Source> &sources,
                                     int direction) const override;

    const Manifest manifest;
    const Graph &step;
    BackendSettings settings;
    bool is_recurrent;
    OnnxSession encoder, stepper;
    std::vector<Port> pasts;
    mutable std::once_flag probed;
    mutable bool has_independent_rows = false;
};

// Between steps, only the rows that `select` moves are copied.
class OnnxDecoding : public Decoding {
  public:
    OnnxDecoding(const OnnxBackend &backend, const std::vector<Source> &sources, int direction)
        : backend_(backend),
          sources_(sources),
          call_(backend.stepper),
          sentences_(sources.size()),
          direction_(direction) {
        std::iota(sentences_.begin(), sentences_.end(), 0);
        for (const Source &source : sources)
            length_ = std::max<int64_t>(length_, source.ids.size());
        const int64_t multiple = backend.manifest.encode.source_multiple;
        const int64_t padded = (length_ + multiple - 1) / multiple * multiple;
        length_ = std::max(length_, std::min<int64_t>(padded, backend.manifest.max_length));
        encode();
        for (const Port &port : backend.pasts) pasts_.emplace_back(port, rows(), 0);
        presents_ = pasts_;
        call_.bind("direction", &direction_, {1});
        call_.bind("position", &position_, {1});
        if (const auto &roster = backend.manifest.roster) {
            const int64_t layers = roster->temperatures.size(), experts = roster->experts;
            const Port port{"noise", {layers, int64_t(roster->routings), experts}};
            bind(call_, noise_.emplace(port, 0, 0));
        }
        bind_rows();
    }

    const float *step(const Ids &tokens) override {
        if (!backend_.is_recurrent && position_ == pasts_[0].shape[2]) make_room();
        if (noise_) draw_noise(*backend_.manifest.roster, position_, noise_->values.data());
        std::copy(tokens.begin(), tokens.end(), tokens_.begin());
        call_.run();
        if (!backend_.step.in_place) pasts_.swap(presents_);
        ++position_;
        return own_columns_.empty() ? logits_.data() : own_logits();
    }

    void select(const std::vector<size_t> &rows) override {
        std::vector<size_t> sentences, memory_rows;
        for (const size_t row : rows) {
            // A beam's hypotheses trade places at most steps, but they share their source.
            const size_t place = sentences.size();
            const bool is_there = place < sentences_.size() && sentences_[place] == sentences_[row];
            memory_rows.push_back(is_there ? place : row);
            sentences.push_back(sentences_[row]);
        }
        for (PortArray &past : pasts_) past.select(rows, filled(), scratch_);
        if (sentences == sentences_) return;
        for (PortArray &memory : memories_) memory.select(memory_rows, length_, scratch_);
        sentences_ = std::move(sentences);
        bind_rows();
    }

    // Appends what the cache holds and the last logits, row by row.
    void read_traces(std::vector<float> &traces) {
        for (int64_t row = 0; row < rows(); ++row) {
            for (PortArray &past : pasts_) {
                for (int64_t head = 0; head < past.shape[1]; ++head) {
                    const float *first = past.row(row) + head * past.shape[2] * past.shape[3];
                    traces.insert(traces.end(), first, first + filled() * past.shape[3]);
                }
            }
            if (backend_.manifest.shortlist) continue;  // Its logits are an fp32 product.
            const size_t words = logits_.size() / rows();
            const float *first = logits_.data() + row * words;
            traces.insert(traces.end(), first, first + words);
        }
    }

  private:
    int64_t rows() const { return int64_t(sentences_.size()); }
    int64_t filled() const { return backend_.is_recurrent ? 1 : position_; }

    static void bind(OnnxCall &call, PortArray &array) {
        call.bind(array.name, array.values.data(), array.shape);
    }

    void encode() {
        OnnxCall call(backend_.encoder);
        call.bind("direction", &direction_, {1});
        if (backend_.manifest.shortlist) bind_words(call);
        for (const Port &port : backend_.manifest.encode.outputs)
            memories_.emplace_back(port, rows(), length_);
        std::vector<int64_t> ids(rows() * length_, backend_.settings.pad);
        for (int64_t row = 0; row < rows(); ++row) {
            std::copy(sources_[row].ids.begin(), sources_[row].ids.end(), &ids[row * length_]);
        }
        write_mask();
        const int64_t at_a_time =
            words_.empty() ? std::max<int64_t>(1, kEncodedTokens / length_) : rows();
        for (int64_t first = 0; first < rows(); first += at_a_time) {
            const int64_t count = std::min(at_a_time, rows() - first);
            call.bind("source", &ids[first * length_], {count, length_});
            call.bind("source_mask", &mask_[first * length_], {count, length_});
            for (PortArray &memory : memories_) {
                call.bind(memory.name, memory.row(first),
                          {count, memory.shape[1], length_, memory.shape[3]});
            }
            call.run();
        }
    }

    // A batch scores all its sentences' words, and each row picks out its own.
    void bind_words(OnnxCall &encode) {
        const Ids words = all_words(sources_);
        const int64_t count = words.size();
        words_.assign(words.begin(), words.end());
        encode.bind("words", words_.data(), {count});
        for (const Port &port : backend_.manifest.encode.word_outputs)
            word_rows_.emplace_back(port, count, count);
        for (PortArray &array : word_rows_) bind(encode, array), bind(call_, array);
        if (words.size() == sources_[0].words.size()) return;
        for (const Source &source : sources_) {
            int column = 0;
            for (const int word : source.words) {
                while (words[column] != word) ++column;
                own_columns_.push_back(column);
            }
        }
    }

    const float *own_logits() {
        const size_t count = backend_.settings.columns;
        own_logits_.resize(rows() * count);
        for (size_t row = 0; row < sentences_.size(); ++row) {
            const float *all = &logits_[row * words_.size()];
            const int *columns = &own_columns_[sentences_[row] * count];
            for (size_t at = 0; at < count; ++at) own_logits_[row * count + at] = all[columns[at]];
        }
        return own_logits_.data();
    }

    void write_mask() {
        mask_.assign(rows() * length_, 0);
        for (int64_t row = 0; row < rows(); ++row) {
            std::fill_n(&mask_[row * length_], sources_[sentences_[row]].ids.size(), 1);
        }
    }

    void bind_rows() {
        const int64_t scored = words_.empty() ? backend_.settings.columns : words_.size();
        tokens_.resize(rows());
        logits_.resize(rows() * scored);
        write_mask();
        call_.bind("token", tokens_.data(), {rows()});
        call_.bind("logits", logits_.data(), {rows(), scored});
        call_.bind("source_mask", mask_.data(), {rows(), length_});
        for (PortArray &memory : memories_) bind(call_, memory);
        if (backend_.step.in_place) bind_cache(pasts_);
    }

    // A graph that cannot write in place takes an exact past, and so needs this at every step.
    void make_room() {
        if (!backend_.step.in_place) {
            for (PortArray &present : presents_) present.resize(rows(), position_ + 1);
            return bind_cache(presents_);
        }
        const int64_t room = (position_ ? position_ : length_) / 2 + kSpareSlots;
        for (PortArray &past : pasts_) past.lengthen(position_ + room);
        bind_cache(pasts_);
    }

    void bind_cache(std::vector<PortArray> &presents) {
        for (PortArray &past : pasts_) bind(call_, past);
        for (PortArray &present : presents) {
            call_.bind("present" + present.name.substr(4), present.values.data(), present.shape);
        }
    }

    const OnnxBackend &backend_;
    const std::vector<Source> &sources_;
    OnnxCall call_;
    std::vector<size_t> sentences_;  // Which one each row translates.
    int64_t direction_, length_ = 0, position_ = 0;
    std::vector<int64_t> tokens_, words_;
    std::vector<int32_t> mask_;
    std::vector<PortArray> memories_, word_rows_, pasts_, presents_;
    std::optional<PortArray> noise_;
    Ids own_columns_;  // For each sentence, where its words lie among all.
    std::vector<float> logits_, own_logits_, scratch_;
};

void probe(const OnnxBackend &backend, int first, int count, std::vector<float> &traces) {
    const Ids words = backend.manifest.shortlist ? Ids{0} : Ids{};
    Ids tokens(count);
    std::iota(tokens.begin(), tokens.end(), first);
    std::vector<Source> sources;
    for (const int row : tokens) {
        const size_t length = std::min<size_t>(row + 2, backend.manifest.max_length);
        sources.push_back({Ids(length, row), words});
    }
    OnnxDecoding decoding(backend, sources, 0);
    for (int step = 0; step < 2; ++step) decoding.step(tokens);
    decoding.read_traces(traces);
}

// Whether a sentence gets the same result in a batch as alone. Where activations are rounded, that
// takes the same bits, which only a trial can show: int4 on AVX2 has a kernel of its own for one
// row, and older int8 graphs share one scale.
bool OnnxBackend::takes_batches() const {
    // A roster's probabilities would be over the words of all the rows.
    if (manifest.shortlist && manifest.roster) return false;
    if (manifest.precision == "fp32") return true;
    std::call_once(probed, [&] {
        std::vector<float> alone, together;
        for (int row = 0; row < kProbeRows; ++row) probe(*this, row, 1, alone);
        probe(*this, 0, kProbeRows, together);
        has_independent_rows = alone == together;
    });
    return has_independent_rows;
}

std::unique_ptr<Decoding> OnnxBackend::encode(const std::vector<Source> &sources,
                                              int direction) const {
    return std::make_unique<OnnxDecoding>(*this, sources, direction);
}

}  // namespace

std::unique_ptr<Backend> load_onnx(const Bundle &bundle, const BackendSettings &settings) {
    return std::make_unique<OnnxBackend>(bundle, settings);
}

}  // namespace edward
