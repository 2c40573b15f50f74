#include "detection.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "errors.h"
#include "text/patterns.h"

namespace edward {
namespace {

// edward_runtime/detection.py explains these.
constexpr size_t kBuckets = 190'000, kMostLanguages = 64, kSamples = 16, kSampleLength = 256;
constexpr int kLevel = 26, kUnknownPoints = 40, kHeadStart = 80, kLead = 26;
constexpr double kDoubt = 60;
constexpr std::string_view kDetectorMark = "EDWARD languages 1.";

const Pattern kDetectedWord("detected_word");

uint32_t crc32_of(std::string_view bytes) {
    uint32_t crc = ~0u;
    for (const unsigned char byte : bytes) {
        crc ^= byte;
        for (int bit = 0; bit < 8; ++bit) crc = crc >> 1 ^ (crc & 1 ? 0xEDB88320 : 0);
    }
    return ~crc;
}

// Stretches from all over a long text, whose beginning may be a menu or a quotation.
Text sample_of(TextView text) {
    const size_t step = text.size() / kSamples;
    if (step <= kSampleLength) return Text(text);
    Text sample;
    for (size_t n = 0; n < kSamples; ++n) sample.append(text, n * step, kSampleLength) += ' ';
    return sample;
}

// Four bytes from every third of a word, and its last four. A space marks the word's ends.
std::set<std::string> ngrams_of(TextView text) {
    const Text plain = replaced(lower(composed(text)), U"’", U"'");
    std::set<std::string> ngrams;
    for (const Match &match : kDetectedWord.all(plain)) {
        if (!match.has("word")) continue;
        const std::string word = to_utf8(match["word"]);
        const char *opening = " ";
        for (size_t at = 0; at + 4 < word.size(); at += 3, opening = "") {
            ngrams.insert(opening + word.substr(at, 4));
        }
        ngrams.insert(opening + word.substr(word.size() - std::min<size_t>(word.size(), 4)) + " ");
    }
    return ngrams;
}

}  // namespace

std::string Detector::detect(TextView text, const Names &expected) const {
    std::vector<int> all = points(text);
    std::map<size_t, std::string> names;
    for (const std::string &tag : expected) names.emplace(index_of(tag), Tag(tag).language);
    names.erase(all.size());
    for (const auto &[index, name] : names) all[index] += kHeadStart;
    const size_t best = std::max_element(all.begin(), all.end()) - all.begin();
    int rival = kHeadStart;
    for (const auto &[index, name] : names) rival = std::max(rival, index == best ? 0 : all[index]);
    return all[best] - rival < kLead ? "" : names.count(best) ? names[best] : languages_[best];
}

double Detector::plausibility(TextView text, const std::string &language) const {
    const std::vector<int> all = points(text);
    const size_t index = index_of(language);
    if (index == all.size()) return 1;
    const int best = *std::max_element(all.begin(), all.end());
    return std::exp(std::min(0, all[index] + kHeadStart - best) / kDoubt);
}

std::vector<int> Detector::points(TextView text) const {
    load();
    const auto *bytes = reinterpret_cast<const uint8_t *>(file_->bytes().data());
    const std::set<std::string> ngrams = ngrams_of(sample_of(text));
    std::vector<int> all(kMostLanguages);
    for (const std::string &ngram : ngrams) {
        const uint32_t hash = crc32_of(ngram), bucket = hash % kBuckets;
        for (size_t at = starts_[bucket]; at < starts_[bucket + 1]; at += 2) {
            const uint32_t record = bytes[at] | bytes[at + 1] << 8;
            if (record >> 9 == hash >> 25) all[record & 63] += kLevel * int(2 + (record >> 6 & 7));
        }
    }
    all.resize(languages_.size());
    all.back() = kUnknownPoints * int(ngrams.size());
    return all;
}

size_t Detector::index_of(const std::string &tag) const {
    static const Table kin = read_table("detected_as");
    const std::string language = Tag(tag).language;
    const std::string name = look_up(kin, language, language);
    return std::find(languages_.begin(), languages_.end(), name) - languages_.begin();
}

void Detector::load() const {
    const std::lock_guard lock(mutex_);
    if (file_) return;
    const std::shared_ptr<const Blob> file = open_();
    if (!file) {
        throw Error(EDWARD_UNSUPPORTED,
                    "telling a language needs " EDWARD_DETECTOR_FILE ", which was not found.\n"
                    "Copy it from runtimes/rules into the app, or to beside the library.");
    }
    const std::string_view bytes = file->bytes();
    const size_t names = bytes.find('\n') + 1, counts = bytes.find('\n', names) + 1;
    starts_.assign(1, uint32_t(counts + kBuckets));
    for (const unsigned char count : bytes.substr(counts, kBuckets)) {
        starts_.push_back(starts_.back() + 2 * count);
    }
    if (bytes.rfind(kDetectorMark, 0) != 0 || starts_.back() != bytes.size()) {
        throw Error(EDWARD_DAMAGED, EDWARD_DETECTOR_FILE " is damaged.\nCopy it again.");
    }
    languages_.clear();
    for (const Text &name : words_of(from_utf8(bytes.substr(names, counts - names)))) {
        languages_.push_back(to_utf8(name));
    }
    languages_.push_back(kUnknownLanguage);
    file_ = file;
}

}  // namespace edward
