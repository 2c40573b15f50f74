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

}  // namespace

Vocabulary::Vocabulary(const Bundle &bundle) {
    const Manifest &manifest = bundle.manifest();
    pieces_ = cutter_ = target_cutter_ = load_sentencepiece(bundle, manifest.vocabulary);
    if (!manifest.segmenters.empty()) {
        cutter_ = load_sentencepiece(bundle, manifest.segmenters[0]);
        target_cutter_ = load_sentencepiece(bundle, manifest.segmenters[1]);
    }
    pad = pieces_->pad_id();
    end = pieces_->eos_id();
    // T5 and Marian have no start piece, and begin with padding.
    start = pieces_->bos_id() >= 0 ? pieces_->bos_id() : pad;
    if (start < 0 || end < 0) throw bundle.damaged(manifest.vocabulary + " lacks its start or end");
    for (const auto &prefix : manifest.prefixes) {
        const Ids &ids = prefixes_.emplace_back(ids_of(prefix));
        if (std::count(ids.begin(), ids.end(), pieces_->unk_id())) {
            throw bundle.damaged(manifest.vocabulary + " lacks a piece of a direction's prefix");
        }
    }
}

Vocabulary Vocabulary::target() const {
    Vocabulary other = *this;
    other.cutter_ = target_cutter_;
    return other;
}

size_t Vocabulary::size() const { return pieces_->GetPieceSize(); }

Ids Vocabulary::encode(TextView text) const {
    if (cutter_ == pieces_) {
        Ids ids;
        require_ok(pieces_->Encode(to_utf8(text), &ids));
        return ids;
    }
    std::vector<std::string> pieces;
    require_ok(cutter_->Encode(to_utf8(text), &pieces));
    return ids_of(pieces);
}

Text Vocabulary::decode(const Ids &ids) const {
    std::string text;
    require_ok(pieces_->Decode(ids, &text));
    return from_utf8(text);
}

bool Vocabulary::starts_word(int token) const {
    return std::string_view(pieces_->IdToPiece(token)).substr(0, 3) == "▁";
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
    Ids framed = prefixes_.empty() ? Ids() : prefixes_[direction];
    framed.insert(framed.end(), source.begin(), source.end());
    framed.push_back(end);
    return framed;
}

size_t Vocabulary::frame_length() const {
    size_t longest = 0;
    for (const Ids &prefix : prefixes_) longest = std::max(longest, prefix.size());
    return longest + 1;
}

Ids Vocabulary::ids_of(const std::vector<std::string> &pieces) const {
    Ids ids;
    for (const std::string &piece : pieces) ids.push_back(pieces_->PieceToId(piece));
    return ids;
}

}  // namespace edward
