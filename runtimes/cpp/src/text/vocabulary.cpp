#include "vocabulary.h"

#include <sentencepiece_processor.h>

#include <algorithm>

#include "../bundle/bundle.h"

namespace edward {
namespace {

constexpr double kUnknownScore = -15;  // As rare as the rarest letter. A byte's own score is 0.

auto load_sentencepiece(const Bundle &bundle, const std::string &file) {
    auto model = std::make_shared<sentencepiece::SentencePieceProcessor>();
    if (!model->LoadFromSerializedProto(bundle.open(file)->bytes()).ok()) {
        throw bundle.damaged(file + " is not a SentencePiece model");
    }
    return model;
}

// Its shorter calls would hide a failure behind an empty result.
template <typename Status>
void require_ok(const Status &status) {
    if (!status.ok()) throw Error(EDWARD_FAILED, "SentencePiece failed: " + status.ToString());
}

using Processor = sentencepiece::SentencePieceProcessor;

Ids ids_of(const Processor &table, const std::vector<std::string> &pieces) {
    Ids ids;
    for (const std::string &piece : pieces) ids.push_back(table.PieceToId(piece));
    return ids;
}

// One for each direction, even if the manifest has none.
std::vector<Ids> prefix_ids(const Bundle &bundle, const Processor &table,
                            Manifest::Prefixes prefixes) {
    prefixes.resize(bundle.manifest().directions.size());
    std::vector<Ids> every;
    for (const auto &prefix : prefixes) {
        const Ids &ids = every.emplace_back(ids_of(table, prefix));
        if (std::count(ids.begin(), ids.end(), table.unk_id())) {
            throw bundle.damaged("its vocabulary lacks a piece of a direction's prefix");
        }
    }
    return every;
}

size_t longest(const std::vector<Ids> &prefixes) {
    size_t most = 0;
    for (const Ids &prefix : prefixes) most = std::max(most, prefix.size());
    return most;
}

}  // namespace

Vocabulary::Vocabulary(const Bundle &bundle) : is_shared_(!bundle.manifest().source_vocabulary) {
    const Manifest &manifest = bundle.manifest();
    const Model target = load_sentencepiece(bundle, manifest.vocabulary);
    target_pieces_ = target_cutter_ = target;
    pieces_ = cutter_ =
        is_shared_ ? target : load_sentencepiece(bundle, *manifest.source_vocabulary);
    if (!manifest.segmenters.empty()) {
        cutter_ = load_sentencepiece(bundle, manifest.segmenters[0]);
        target_cutter_ = load_sentencepiece(bundle, manifest.segmenters[1]);
    }
    end = target->eos_id();
    unknown = target->unk_id();
    // T5 and Opus-MT have no start piece, and begin with padding. Marian has neither.
    start = target->bos_id() >= 0 ? target->bos_id() : target->pad_id();
    if (start < 0) start = end;
    pad = is_shared_ ? std::max(target->pad_id(), 0) : 0;
    if (end < 0 || pieces_->eos_id() < 0) throw bundle.damaged("its vocabulary lacks its end");
    prefixes_ = prefix_ids(bundle, *pieces_, manifest.prefixes);
    target_prefixes_ = prefix_ids(bundle, *target, manifest.target_prefixes);
}

Vocabulary Vocabulary::one_side(const Model &pieces, const Model &cutter) const {
    Vocabulary side = *this;
    side.pieces_ = side.target_pieces_ = pieces;
    side.cutter_ = side.target_cutter_ = cutter;
    return side;
}

size_t Vocabulary::size() const { return target_pieces_->GetPieceSize(); }

Ids Vocabulary::encode(TextView text) const {
    if (cutter_ == pieces_) {
        Ids ids;
        require_ok(pieces_->Encode(to_utf8(text), &ids));
        return ids;
    }
    std::vector<std::string> pieces;
    require_ok(cutter_->Encode(to_utf8(text), &pieces));
    return ids_of(*pieces_, pieces);
}

Text Vocabulary::decode(const Ids &ids) const {
    std::string text;
    require_ok(target_pieces_->Decode(ids, &text));
    return from_utf8(text);
}

bool Vocabulary::starts_word(int token) const {
    return std::string_view(pieces_->IdToPiece(token)).substr(0, 3) == "▁";
}

bool Vocabulary::has_piece(char32_t letter) const {
    const Ids ids = encode(TextView(&letter, 1));
    return std::none_of(ids.begin(), ids.end(),
                        [&](int id) { return pieces_->IsUnknown(id) || pieces_->IsByte(id); });
}

bool Vocabulary::spells_in_bytes() const { return pieces_->IsByte(pieces_->PieceToId("<0x00>")); }

std::vector<Text> Vocabulary::pieces() const {
    std::vector<Text> all;
    for (int id = 0; id < pieces_->GetPieceSize(); ++id) {
        if (pieces_->IsByte(id) || pieces_->IsControl(id) || pieces_->IsUnknown(id)) continue;
        all.push_back(from_utf8(pieces_->IdToPiece(id)));
    }
    return all;
}

double Vocabulary::score(TextView text) const {
    Ids ids;
    require_ok(cutter_->Encode(to_utf8(text), &ids));
    double sum = 0;
    for (const int id : ids) {
        const bool is_unknown = cutter_->IsByte(id) || cutter_->IsUnknown(id);
        sum += is_unknown ? kUnknownScore : cutter_->GetScore(id);
    }
    return sum;
}

Ids Vocabulary::frame(const Ids &source, int direction) const {
    Ids framed = prefixes_[direction];
    framed.insert(framed.end(), source.begin(), source.end());
    framed.push_back(pieces_->eos_id());
    return framed;
}

size_t Vocabulary::frame_length() const { return longest(prefixes_) + 1; }

Ids Vocabulary::opening(int direction) const {
    Ids ids = target_prefixes_[direction];
    ids.insert(ids.begin(), start);
    return ids;
}

size_t Vocabulary::opening_length() const { return longest(target_prefixes_) + 1; }

}  // namespace edward
