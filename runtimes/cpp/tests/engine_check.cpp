// Runs our engine alone, for tests/native/test_own_engine.py: under qemu, and with sanitizers.
//
//   edward-engine-check digests FILE...   a line for each file and set of kernels
//   edward-engine-check fuzz ROUNDS FILE  how many damaged copies ran, and how many were refused
#include <cstdio>
#include <cstring>
#include <fstream>
#include <iterator>
#include <numeric>
#include <random>

#include "../engine/engine.h"

using namespace edward::engine;

namespace {

#ifdef __EMSCRIPTEN__
constexpr size_t kThreads = 1;
#else
constexpr size_t kThreads = 2;
#endif

std::vector<char> read_file(const char *path) {
    std::ifstream file(path, std::ios::binary);
    return {std::istreambuf_iterator<char>(file), {}};
}

Ids random_ids(size_t count, size_t below, std::mt19937 &random) {
    Ids ids(count);
    for (int32_t &id : ids) id = int32_t(random() % below);
    return ids;
}

template <class Item>
void mix_into(uint64_t &digest, const std::vector<Item> &items) {
    for (const Item &item : items) {
        uint32_t bits;
        std::memcpy(&bits, &item, sizeof bits);
        digest = (digest ^ bits) * 0x100000001b3;
    }
}

// Of all that a batch gives, while its rows fork and end. Its sizes reach every shape of tile.
uint64_t digest_of(const Engine &engine, size_t steps) {
    const Model &model = engine.model;
    std::mt19937 random;
    std::vector<Ids> sources, words;
    for (const size_t length : {1, 5, 19}) {
        sources.push_back(random_ids(length, model.encoder.embedding.tokens.outputs, random));
        if (!model.has_shortlist) continue;
        words.emplace_back(70);
        std::iota(words.back().begin(), words.back().end(), 3 * length);
    }
    Decoding decoding(engine, sources, model.directions.rows - 1, words);
    uint64_t digest = 0;
    for (size_t step = 0; step < steps; ++step) {
        const Ids tokens = random_ids(decoding.rows(), model.output.outputs, random);
        std::vector<float> scores(decoding.rows() * (step % 2 ? 3 : decoding.columns()));
        Ids best(scores.size());
        step % 2 ? decoding.choose(tokens.data(), 3, tokens[0], best.data(), scores.data())
                 : decoding.step(tokens.data(), scores.data());
        mix_into(digest, scores), mix_into(digest, best);
        const Ids rows = random_ids(1 + step % 9, decoding.rows(), random);
        decoding.select({rows.begin(), rows.end()});
    }
    return digest;
}

// Mostly in the table of entries, since any bytes will do for weights.
void damage(std::vector<char> &file, std::mt19937 &random) {
    uint32_t entries, word;
    std::memcpy(&entries, &file[12], sizeof entries);
    const size_t entry = random() % (entries + 1), kind = random() % 8;
    const size_t at = kind == 0   ? random() % (file.size() / 4) * 4
                      : kind == 1 ? 64 * entry + random() % 16 * 4
                                  : 64 * entry + 40 + random() % 6 * 4;
    std::memcpy(&word, &file[at], sizeof word);
    const uint32_t any = random(), end = uint32_t(file.size());
    const uint32_t odd[] = {
        0,   1,        4,        8,        32,       ~0u,      1u << 31, 0x7f800000,
        any, any % 70, word + 1, word - 1, word * 2, word / 2, end - 64, any % end / 64 * 64};
    std::memcpy(&file[at], &odd[random() % std::size(odd)], sizeof word);
    if (random() % 16) return;
    // Cut short, with a header that agrees.
    const uint64_t size = 64 + random() % (file.size() - 64);
    std::memcpy(&file[16], &size, sizeof size);
    file = std::vector<char>(file.begin(), file.begin() + size);
}

void fuzz(const std::vector<char> &whole, size_t rounds) {
    const std::vector<const Kernels *> usable = usable_kernels();
    std::mt19937 random;
    size_t refused = 0;
    for (size_t round = 0; round < rounds; ++round) {
        std::vector<char> file = whole;
        damage(file, random);
        try {
            digest_of(Engine({file.data(), file.size()}, 1, *usable[round % usable.size()]), 2);
        } catch (const Damaged &) {
            ++refused;
        } catch (const Unsupported &) {
            ++refused;
        }
    }
    std::printf("%zu %zu\n", rounds - refused, refused);
}

}  // namespace

int main(int count, char **words) {
    if (count == 4 && words[1] == std::string("fuzz")) {
        fuzz(read_file(words[3]), std::stoul(words[2]));
        return 0;
    }
    for (int at = 2; at < count; ++at) {
        const std::vector<char> file = read_file(words[at]);
        for (const Kernels *kernels : usable_kernels()) {
            const Engine engine({file.data(), file.size()}, kThreads, *kernels);
            const uint64_t digest = digest_of(engine, 20);
            std::printf("%s %llx\n", kernels->name, static_cast<unsigned long long>(digest));
        }
    }
}
