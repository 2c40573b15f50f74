#include "translator.h"

namespace edward {
namespace {

constexpr int kMaxBeam = 64, kMaxThreads = 1024;
constexpr size_t kMaxLineLength = 1'000'000;

TextView checked(TextView text) {
    for (const TextView line : lines_of(text)) {
        if (line.size() > kMaxLineLength) {
            throw Error(EDWARD_BAD_ARGUMENT,
                        "a line of the text is longer than the limit of 1 MB.\nSplit it.");
        }
    }
    return text;
}

}  // namespace

Translator::Translator(const Bundle &bundle, int threads, const HostBackend &host)
    : directions_(bundle.manifest().directions) {
    if (threads < 1 || threads > kMaxThreads) {
        throw Error(EDWARD_BAD_ARGUMENT, "cannot run on " + std::to_string(threads) +
                                             " threads.\nChoose 1 to " +
                                             std::to_string(kMaxThreads) + ".");
    }
    require_backend(bundle.name(), bundle.manifest(), host);
    // Indexing a vocabulary takes about as long as hashing the weights.
    bundle.verify([&] { model_ = std::make_unique<Model>(bundle); });
    model_->backend =
        load_backend(bundle, {threads, model_->vocabulary.pad, model_->columns}, host);
    const std::string &file = bundle.manifest().text_rules;
    const TextRules rules =
        TextRules::parse(bundle.open(file)->bytes(), file + " of " + bundle.name());
    for (const std::string &direction : directions_) {
        planners_.push_back(std::make_unique<Planner>(rules, direction, model_->vocabulary,
                                                      model_->longest_source()));
    }
}

std::vector<Text> Translator::translate(const std::vector<Text> &texts, const Options &options,
                                        Observer &observer) const {
    const auto translation = begin(options, observer);
    for (const Text &text : texts) checked(text);
    return translation->of_texts(texts);
}

void Translator::stream(TextView text, const Options &options, Observer &observer,
                        const Receiver &receive) const {
    begin(options, observer)->stream(checked(text), receive);
}

std::string Translator::directions(const char *separator) const {
    std::string listed = directions_[0];
    for (size_t at = 1; at < directions_.size(); ++at) listed += separator + directions_[at];
    return listed;
}

std::unique_ptr<Translation> Translator::begin(const Options &options, Observer &observer) const {
    if (options.beam < 1 || options.beam > kMaxBeam) {
        throw Error(EDWARD_BAD_ARGUMENT, "a beam of " + std::to_string(options.beam) +
                                             " is out of range.\nChoose 1 to " +
                                             std::to_string(kMaxBeam) + ".");
    }
    if (options.raw && options.glossary) {
        throw Error(EDWARD_BAD_ARGUMENT,
                    "a raw translation uses no glossary.\nLeave out one of the two.");
    }
    const Search search(*model_, find_direction(options.direction), options.beam, observer);
    if (options.raw) return raw_translation(search);
    return planned_translation(search, *planners_[search.direction], options.glossary);
}

int Translator::find_direction(const char *direction) const {
    if (!direction && directions_.size() == 1) return 0;
    for (size_t at = 0; direction && at < directions_.size(); ++at) {
        if (directions_[at] == direction) return int(at);
    }
    const std::string fact =
        direction ? "unknown direction '" + std::string(direction) + "'" : "no direction was given";
    throw Error(EDWARD_BAD_ARGUMENT,
                fact + ": this model translates " + directions(", ") + ".\nChoose one of them.");
}

}  // namespace edward
