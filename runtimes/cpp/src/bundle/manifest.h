// What this runtime needs of a bundle's manifest.json, which docs/formats.md describes.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace edward {

inline constexpr char kVersion[] = "0.2.0";
inline constexpr char kManifestFile[] = "manifest.json";

// One input or output of a graph.
struct Port {
    std::string name;
    std::vector<int64_t> shape;  // -1 for a dimension that may vary.
};

struct Graph {
    std::string file;
    std::vector<Port> inputs, outputs;
    std::vector<Port> word_inputs, word_outputs;  // A shortlist's, which follow the others.
    bool has_states = false;
    bool in_place = false;
    int64_t source_multiple = 1;

    // A recurrent decoder's pasts, which a step replaces. Attention has none.
    std::vector<Port> cells() const;
};

struct Manifest {
    using Prefixes = std::vector<std::vector<std::string>>;
    struct File {
        uint64_t bytes;
        std::string sha256;
    };
    struct Shortlist {
        std::string file;
        size_t words;
    };

    struct Roster {
        Graph graph;
        size_t routings;
        std::vector<double> temperatures;  // One for each decoder layer.
        uint64_t seed;
        size_t experts;
        bool is_top_k;
    };

    // Refuses one that is damaged, too new, or that does not have the expected hash, if any.
    static Manifest parse(std::string_view content, const std::string &bundle, const char *sha256);

    std::string target, precision, engine_version;
    std::vector<std::string> directions;
    size_t max_length = 0;
    bool has_buckets = false;
    std::string vocabulary, text_rules;
    std::optional<std::string> source_vocabulary;
    std::vector<std::string> segmenters;
    Prefixes prefixes, target_prefixes;
    Graph encode, step;
    std::optional<Shortlist> shortlist;
    std::optional<Roster> roster;  // Only if the bundle translates with one.
    std::map<std::string, File> files;
};

void require_version(const std::string &bundle, const std::string &package,
                     const std::string &installed, const std::string &least);

}  // namespace edward
