// Text to token ids and back.
#pragma once

#include <memory>
#include <vector>

#include "unicode.h"

namespace sentencepiece {
class SentencePieceProcessor;
}

namespace edward {

class Bundle;
using Ids = std::vector<int>;

// SentencePiece models whose ids are the model's: one for both sides, or one for each.
// It encodes and describes sources, and decodes and counts the targets' pieces; `source` and
// `target` do all of that for one side. Ids are bare until `frame` takes them.
// With segmenters, the models are only the tables in which their pieces are looked up.
class Vocabulary {
  public:
    explicit Vocabulary(const Bundle &bundle);

    Vocabulary source() const { return one_side(pieces_, cutter_); }
    Vocabulary target() const { return one_side(target_pieces_, target_cutter_); }
    // Whether an id means the same on both sides.
    bool is_shared() const { return is_shared_; }

    size_t size() const;
    Ids encode(TextView text) const;
    Text decode(const Ids &ids) const;
    bool starts_word(int token) const;
    // Whether it is spelt with no unknown piece and no bytes.
    bool has_piece(char32_t letter) const;
    bool spells_in_bytes() const;
    // Those that stand for text, in the order of their ids: no bytes and no control tokens.
    std::vector<Text> pieces() const;
    // How likely the vocabulary finds a spelling: the sum of its pieces' log-probabilities.
    double score(TextView text) const;

    // What the encoder reads, and the most tokens that this adds.
    Ids frame(const Ids &source, int direction) const;
    size_t frame_length() const;
    // What the decoder is fed before it chooses anything, and the most tokens that this is.
    Ids opening(int direction) const;
    size_t opening_length() const;

    int pad;  // Only a filler, which both sides can look up.
    int start, end, unknown;

  private:
    using Model = std::shared_ptr<const sentencepiece::SentencePieceProcessor>;
    Vocabulary one_side(const Model &pieces, const Model &cutter) const;

    Model pieces_, cutter_, target_pieces_, target_cutter_;
    std::vector<Ids> prefixes_, target_prefixes_;
    bool is_shared_;
};

}  // namespace edward
