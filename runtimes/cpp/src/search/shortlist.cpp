#include "shortlist.h"

#include <algorithm>

namespace edward {
namespace {

constexpr size_t kFirstOffset = 3;
constexpr int kWeightBits = 8;
constexpr uint16_t kScoreOfSourceWord = 1 << kWeightBits;

}  // namespace

Shortlist::Shortlist(const Bundle &bundle, const Vocabulary &vocabulary)
    : pieces_(vocabulary.source().size()),
      columns_(vocabulary.size()),
      lists_source_(vocabulary.is_shared()) {
    const Manifest &manifest = bundle.manifest();
    file_ = bundle.open(manifest.shortlist->file);
    words_ = manifest.shortlist->words;
    first_entry_ = kFirstOffset + manifest.directions.size() * (pieces_ + 1) + 1;
    if (words_ > columns_ || !is_whole(manifest.directions.size())) {
        throw bundle.damaged(manifest.shortlist->file + " is no shortlist for its vocabulary");
    }
}

Ids Shortlist::choose(const Ids &source, int direction) const {
    std::vector<uint16_t> scores(columns_);
    const auto suggest = [&](size_t row) {
        const size_t offset = kFirstOffset + direction * (pieces_ + 1) + row;
        for (size_t at = number(offset), end = number(offset + 1); at < end; ++at) {
            const uint32_t entry = number(first_entry_ + at);
            uint16_t &score = scores[entry >> kWeightBits];
            score = std::max<uint16_t>(score, uint8_t(entry));
        }
    };
    suggest(pieces_);
    for (const int id : source) suggest(id);
    if (lists_source_) {
        for (const int id : source) scores[id] = kScoreOfSourceWord;
    }

    // Scores are small, so counting them finds the least that still has places left.
    size_t counts[kScoreOfSourceWord + 1] = {};
    for (const uint16_t score : scores) ++counts[score];
    size_t least = kScoreOfSourceWord, places = words_;
    while (counts[least] < places) places -= counts[least--];

    Ids words;
    words.reserve(words_);
    for (size_t word = 0; word < columns_; ++word) {
        const bool takes_place = scores[word] == least && places;
        if (takes_place || scores[word] > least) words.push_back(int(word));
        places -= takes_place;
    }
    return words;
}

uint32_t Shortlist::number(size_t index) const {
    const auto *byte = reinterpret_cast<const uint8_t *>(file_->bytes().data()) + 4 * index;
    return byte[0] | byte[1] << 8 | byte[2] << 16 | uint32_t(byte[3]) << 24;
}

bool Shortlist::is_whole(size_t directions) const {
    const std::string_view bytes = file_->bytes();
    const size_t count = bytes.size() / 4;
    if (bytes.size() % 4 || count < first_entry_ || bytes.substr(0, 4) != "EDSL" ||
        number(1) != directions || number(2) != pieces_ || number(kFirstOffset) != 0 ||
        number(first_entry_ - 1) != count - first_entry_) {
        return false;
    }
    for (size_t at = kFirstOffset + 1; at < first_entry_; ++at) {
        if (number(at) < number(at - 1)) return false;
    }
    for (size_t at = first_entry_; at < count; ++at) {
        if (number(at) >> kWeightBits >= columns_) return false;
    }
    return true;
}

}  // namespace edward
