#include "translator.h"

namespace edward {
namespace {

constexpr char kAuto[] = "auto";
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

Translator::Translator(std::unique_ptr<Catalogue> catalogue, Detector::Opener open_detector)
    : catalogue_(std::move(catalogue)), detector_(std::move(open_detector)) {}

std::vector<Text> Translator::translate(std::vector<Text> texts, const Options &options,
                                        Observer &observer) const {
    const Sides sides = sides_of(options);
    std::map<std::string, std::vector<size_t>> groups;
    if (sides.source != kAuto) groups[sides.source];
    for (size_t at = 0; at < texts.size(); ++at) {
        const std::string name = texts.size() > 1 ? "text " + std::to_string(at + 1) : "the text";
        groups[source_of(checked(texts[at]), sides, name)].push_back(at);
    }
    for (const auto &[source, places] : groups) {
        std::vector<Text> group;
        for (const size_t at : places) group.push_back(std::move(texts[at]));
        for (const Hop &hop : begin({source, sides.target}, options, observer)) {
            group = hop.translation->of_texts(group);
        }
        for (size_t at = 0; at < places.size(); ++at) texts[places[at]] = std::move(group[at]);
    }
    return texts;
}

void Translator::stream(Text text, const Options &options, Observer &observer,
                        const Receiver &receive) const {
    const Sides sides = sides_of(options);
    const auto hops = begin({source_of(checked(text), sides), sides.target}, options, observer);
    if (hops.size() > 1) text = hops[0].translation->of_texts({text})[0];
    if (!hops.empty()) return hops.back().translation->stream(text, receive);
    if (!text.empty()) receive(text);
}

Details Translator::translate_detailed(const Text &text, const Options &options,
                                       Observer &observer) const {
    const Sides sides = sides_of(options);
    const std::string source = source_of(checked(text), sides);
    const auto hops = begin({source, sides.target}, options, observer);
    if (hops.empty()) return {text, {}};
    Details details = hops[0].translation->in_detail(text);
    for (Sentence &sentence : details.sentences) {
        sentence.confidence *= detector_.plausibility(slice(text, sentence.source), source);
    }
    if (hops.size() == 1) return details;
    return chained(details, hops[1].translation->in_detail(details.text));
}

std::string Translator::detect(TextView text, const Options &) const {
    const std::string language = detector_.detect(checked(text), languages_);
    return language == kUnknownLanguage ? "" : language;
}

std::shared_ptr<const Pack> Translator::first_pack() const {
    return catalogue_->open(Sides::of(directions_[0])).at(0).pack;
}

// The source may be kAuto.
Sides Translator::sides_of(const Options &options) const {
    options.check();
    if (!options.direction && directions_.size() == 1) return Sides::of(directions_[0]);
    const std::string direction = options.direction ? options.direction : "";
    if (is_among(direction, directions_)) return Sides::of(direction);
    for (const auto &[source, target] : readings(direction)) {
        const bool is_auto = lower(from_utf8(source)) == from_utf8(kAuto);
        for (const std::string &each : is_auto ? languages_ : Names{source}) {
            if (find_route({each, target}, directions_).empty()) continue;
            return {is_auto ? kAuto : source, target};
        }
    }
    const std::string fact =
        options.direction ? "unknown direction '" + direction + "'" : "no direction was given";
    throw refusal(EDWARD_BAD_ARGUMENT, fact, "Choose one of them.");
}

// Empty if the text is to stay as it is.
std::string Translator::source_of(TextView text, const Sides &sides,
                                  const std::string &name) const {
    if (sides.source != kAuto) return sides.source;
    const std::string language = detector_.detect(text, languages_);
    if (language.empty() || language == Tag(sides.target).language) return "";
    if (!find_route({language, sides.target}, directions_).empty()) return language;
    const std::string said =
        language == kUnknownLanguage ? "an unknown language" : "'" + language + "'";
    throw refusal(EDWARD_OTHER_LANGUAGE, name + " is in " + said,
                  "Add a bundle, or name the source.");
}

Error Translator::refusal(edward_status status, const std::string &fact,
                          const char *way_out) const {
    Names parts = catalogue_->problems();
    parts.insert(parts.begin(),
                 fact + ": this model translates " + joined(directions_, ", ") + ".\n" + way_out);
    return {status, joined(parts, "\n\n")};
}

// One translation, or two that meet in English, or none.
std::vector<Translator::Hop> Translator::begin(const Sides &sides, Options options,
                                               Observer &observer) const {
    std::vector<Hop> hops;
    if (sides.source.empty()) return hops;
    for (const Catalogue::Step &step : catalogue_->open(sides)) {
        Hop &hop = hops.emplace_back(Hop{step, nullptr, nullptr});
        if (hops.size() > 1 && options.glossary) {
            hop.glossary = std::make_unique<Glossary>(options.glossary->keeping());
            options.glossary = hop.glossary.get();
        }
        hop.translation = step.pack->begin(step.direction, options, observer);
    }
    return hops;
}

}  // namespace edward
