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

// A SentencePiece model, whose ids are the model's. Ids are bare until `frame` takes them.
// With segmenters, it is only the table in which their pieces are looked up.
class Vocabulary {
  public:
    explicit Vocabulary(const Bundle &bundle);

    // The same vocabulary, encoding and scoring text as a translation is written.
    Vocabulary target() const;

    size_t size() const;
    Ids encode(TextView text) const;
    Text decode(const Ids &ids) const;
    bool starts_word(int token) const;
    // How likely the vocabulary finds a spelling: the sum of its pieces' log-probabilities.
    double score(TextView text) const;

    // What the encoder reads, and the most tokens that this adds.
    Ids frame(const Ids &source, int direction) const;
    size_t frame_length() const;

    int pad, start, end;

  private:
    using Model = std::shared_ptr<const sentencepiece::SentencePieceProcessor>;
    Ids ids_of(const std::vector<std::string> &pieces) const;

    Model pieces_, cutter_, target_cutter_;
    std::vector<Ids> prefixes_;
};

}  // namespace edward
