#include "manifest.h"

#include <strings.h>

#include <algorithm>

#include "../errors.h"
#include "documents.h"
#include "sha256.h"

namespace edward {
namespace {

constexpr int64_t kMostOfAnything = 1 << 24;  // Far beyond any model, and far from overflow.
constexpr int64_t kMaxRoutings = 64;

std::vector<uint64_t> version_numbers(const std::string &version) {
    std::vector<uint64_t> numbers;
    bool is_in_number = false;
    for (const char letter : version) {
        const bool is_digit = letter >= '0' && letter <= '9';
        if (is_digit && !is_in_number) numbers.push_back(0);
        if (is_digit) numbers.back() = 10 * numbers.back() + (letter - '0');
        is_in_number = is_digit;
    }
    return numbers;
}

std::string read_version(const Json &json) {
    const std::string version = json.text();
    if (version.empty() || version.find_first_not_of("0123456789.") != version.npos) {
        json.refuse("is no version");
    }
    return version;
}

std::vector<Port> read_ports(const Json &json) {
    std::vector<Port> ports;
    if (!json) return ports;
    for (const Json &port : json.items()) {
        ports.push_back({port["name"].text(), {}});
        for (const Json &size : port["shape"].items()) {
            ports.back().shape.push_back(size.is_text() ? -1 : size.integer(0, kMostOfAnything));
        }
    }
    return ports;
}

Graph read_graph(const Json &json) {
    return {json["file"].text(),
            read_ports(json["inputs"]),
            read_ports(json["outputs"]),
            read_ports(json["word_inputs"]),
            read_ports(json["word_outputs"]),
            !read_ports(json["states"]).empty(),
            json["in_place"].flag(false),
            json["source_multiple"] ? json["source_multiple"].integer(1, kMostOfAnything) : 1};
}

void read_graphs(const Json &json, Manifest &manifest) {
    const Graph &encode = manifest.encode = read_graph(json["encode"]);
    const Graph &step = manifest.step = read_graph(json["step"]);
    if (manifest.target == "native") return;  // Its graphs are the engine's own code.
    const std::vector<Port> cells = step.cells();
    for (const Port &cell : cells) {
        const auto &shape = cell.shape;
        if (shape.size() != 4 || shape[1] != 1 || shape[2] != 1 || shape[3] < 1) {
            json["step"].refuse("has a cell that is not [batch, 1, 1, size]");
        }
    }
    const size_t cache = encode.outputs.size();
    const size_t passed = step.has_states ? 0 : cells.empty() ? cache : cells.size();
    if (!cache || step.inputs.size() != 4 + cache + passed || step.outputs.size() != 1 + passed ||
        step.word_inputs.size() != encode.word_outputs.size()) {
        json["step"].refuse("does not fit encode");
    }
    if (encode.word_inputs.size() != size_t(manifest.shortlist.has_value())) {
        json["encode"].refuse("does not fit the shortlist");
    }
}

Manifest::Roster read_roster(const Json &json) {
    const Json settings = json["roster"], router = json["variant"]["router"];
    Manifest::Roster roster{};
    roster.graph = read_graph(json["graphs"]["roster"]);
    roster.routings = settings["routings"].integer(1, kMaxRoutings);
    roster.seed = settings["seed"] ? settings["seed"].integer(0, UINT32_MAX) : 0;
    roster.is_top_k = router && router.text() == "top_k";
    for (const Json &temperature : settings["temperatures"].items()) {
        roster.temperatures.push_back(temperature.number());
    }
    for (const Port &port : roster.graph.inputs) {
        if (port.name == "noise" && port.shape.size() == 3 && port.shape[2] > 0 &&
            port.shape[0] == int64_t(roster.temperatures.size())) {
            roster.experts = port.shape[2];
            return roster;
        }
    }
    settings.refuse("does not fit its graph");
}

Manifest::Prefixes read_prefixes(const Json &json, const Manifest &manifest) {
    Manifest::Prefixes prefixes;
    if (!json) return prefixes;
    for (const Json &prefix : json.items()) {
        if (prefixes.emplace_back(prefix.texts()).size() + 1 >= manifest.max_length) {
            prefix.refuse("leaves no room for a sentence");
        }
    }
    if (!prefixes.empty() && prefixes.size() != manifest.directions.size()) {
        json.refuse("must be as many as the directions");
    }
    return prefixes;
}

void read_files(const Json &json, const std::string &bundle, Manifest &manifest) {
    for (const Json &file : json.members()) {
        const std::string name = file.key();
        if (name[0] == '/' || ("/" + name + "/").find("/../") != name.npos) {
            throw damaged(bundle, "'" + name + "' leads out of its folder");
        }
        const uint64_t bytes = file["bytes"].integer(0, int64_t(1) << 53);
        manifest.files[name] = {bytes, file["sha256"].text()};
    }
}

void require_hash(std::string_view content, const std::string &bundle, const char *expected) {
    Sha256 hash;
    hash.add(content);
    const std::string found = hash.finish();
    if (strcasecmp(found.c_str(), expected) == 0) return;
    if (content.find("\r\n") != content.npos) throw given_crlf(bundle, kManifestFile);
    throw Error(EDWARD_DAMAGED, bundle + " is not the expected bundle: its manifest's SHA-256 is " +
                                    found + ", not " + expected + ".\nDownload it again.");
}

}  // namespace

std::vector<Port> Graph::cells() const {
    std::vector<Port> found;
    for (const Port &port : inputs) {
        if (port.name.rfind("past_cell", 0) == 0) found.push_back(port);
    }
    return found;
}

Manifest Manifest::parse(std::string_view content, const std::string &bundle, const char *sha256) {
    if (sha256) require_hash(content, bundle, sha256);
    const Json json = Json::document(content, "the manifest of " + bundle);
    if (json["kind"] && json["kind"].text() != "bundle") json["kind"].refuse("must be \"bundle\"");
    require_version(bundle, "EDWARD", kVersion, read_version(json["least_runtime_version"]));

    Manifest manifest;
    manifest.target = json["target"].text();
    manifest.precision = json["precision"].text();
    manifest.engine_version = read_version(json["engine"]["least_version"]);
    manifest.directions = json["directions"].texts();
    if (manifest.directions.empty()) json["directions"].refuse("is empty");
    manifest.max_length = json["limits"]["max_length"].integer(2, kMostOfAnything);
    const Json buckets = json["limits"]["buckets"];
    manifest.has_buckets = buckets && !buckets.items().empty();
    manifest.vocabulary = json["vocabulary"].text();
    if (const Json own = json["source_vocabulary"]) manifest.source_vocabulary = own.text();
    manifest.text_rules = json["text_rules"].text();
    manifest.segmenters = json["segmenters"].texts();
    if (json["segmenters"] && manifest.segmenters.size() != 2) {
        json["segmenters"].refuse("must name two files");
    }
    if (const Json shortlist = json["shortlist"]) {
        const size_t words = shortlist["words"].integer(1, kMostOfAnything);
        manifest.shortlist = {shortlist["file"].text(), words};
    }
    if (json["roster"] && json["roster"]["routings"].integer(1, kMaxRoutings) > 1) {
        manifest.roster = read_roster(json);
    }
    manifest.prefixes = read_prefixes(json["prefixes"], manifest);
    manifest.target_prefixes = read_prefixes(json["target_prefixes"], manifest);
    read_graphs(json["graphs"], manifest);
    read_files(json["files"], bundle, manifest);
    return manifest;
}

void require_version(const std::string &bundle, const std::string &package,
                     const std::string &installed, const std::string &least) {
    if (version_numbers(installed) >= version_numbers(least)) return;
    throw Error(EDWARD_UNSUPPORTED, bundle + " needs " + package + " " + least +
                                        " or later, but this is " + installed + ".\nUpgrade " +
                                        package + ".");
}

}  // namespace edward
