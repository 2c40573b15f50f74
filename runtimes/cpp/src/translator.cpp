#include "translator.h"

#include <tuple>
#include <utility>

namespace edward {
namespace {

constexpr char kAuto[] = "auto";
constexpr size_t kMaxLineLength = 1'000'000;

Document read_checked(TextView text, const Options &options) {
    if (options.format != Format::text) return read_document(text, options.format);
    for (const TextView line : lines_of(text)) {
        if (line.size() > kMaxLineLength) {
            throw Error(EDWARD_BAD_ARGUMENT,
                        "a line of the text is longer than the limit of 1 MB.\nSplit it.");
        }
    }
    if (options.raw) return {Text(text), true, {}, {{Text(text)}}};
    return read_document(text, options.format);
}

std::vector<Marked> through(const std::vector<Hop> &hops, std::vector<Marked> texts) {
    for (const Hop &hop : hops) texts = hop.translation->of_marked(texts);
    return texts;
}

Document::Next in_turn(const Marked *translations) {
    return [translations]() mutable { return *translations++; };
}

Text page_of(const Document &document, const Marked *translations) {
    Text page;
    document.write(in_turn(translations), [&](TextView piece) { page += piece; });
    return page;
}

// An alternative has no tags, and so a paragraph with tags has no alternatives.
Details in_page(const Document &document, const std::vector<Details> &details,
                const std::vector<Marked> &translations) {
    std::vector<Spot> spots;
    std::vector<Sentence> found;
    for (size_t number = 0; number < details.size(); ++number) {
        const Paragraph &paragraph = document.paragraphs[number];
        for (Sentence sentence : details[number].sentences) {
            if (!paragraph.marks.empty()) sentence.alternatives.clear();
            for (Text &other : sentence.alternatives) {
                for (const Text &cell : paragraph.spelling.cells(std::exchange(other, {}))) {
                    other += cell;
                }
            }
            spots.push_back({number, sentence.source, sentence.target});
            found.push_back(std::move(sentence));
        }
    }
    const auto ranges = document.locate(in_turn(translations.data()), spots);
    std::multimap<size_t, size_t> order;
    for (size_t at = 0; at < found.size(); ++at) order.emplace(ranges[at].first.start, at);
    Details whole{page_of(document, translations.data()), {}};
    for (const auto &[start, at] : order) {
        std::tie(found[at].source, found[at].target) = ranges[at];
        whole.sentences.push_back(std::move(found[at]));
    }
    return whole;
}

}  // namespace

Translator::Translator(std::unique_ptr<Catalogue> catalogue, Detector::Opener open_detector)
    : catalogue_(std::move(catalogue)), detector_(std::move(open_detector)) {}

std::vector<Text> Translator::translate(std::vector<Text> texts, const Options &options,
                                        Observer &observer) const {
    const Sides sides = sides_of(options);
    std::vector<Document> documents;
    for (const Text &text : texts) documents.push_back(read_checked(text, options));
    std::map<std::string, std::vector<size_t>> groups;
    if (sides.source != kAuto) groups[sides.source];
    for (size_t at = 0; at < texts.size(); ++at) {
        const std::string name = texts.size() > 1 ? "text " + std::to_string(at + 1) : "the text";
        groups[source_of(documents[at], sides, name)].push_back(at);
    }
    groups.erase("");
    for (const auto &[source, places] : groups) {
        std::vector<Marked> group;
        for (const size_t at : places) {
            group.insert(group.end(), documents[at].texts.begin(), documents[at].texts.end());
        }
        group = through(begin({source, sides.target}, options, observer), std::move(group));
        const Marked *next = group.data();
        for (const size_t at : places) {
            texts[at] = page_of(documents[at], next);
            next += documents[at].texts.size();
        }
    }
    return texts;
}

void Translator::stream(TextView text, const Options &options, Observer &observer,
                        const Receiver &receive) const {
    const Sides sides = sides_of(options);
    const Document document = read_checked(text, options);
    const auto hops = begin({source_of(document, sides), sides.target}, options, observer);
    const Receiver unless_empty = [&](TextView piece) {
        if (!piece.empty()) receive(piece);
    };
    if (hops.empty()) return unless_empty(text);
    auto next = document.texts.begin();
    if (!document.is_plain) {
        return document.write([&] { return through(hops, {*next++})[0]; }, unless_empty);
    }
    if (hops.size() == 1) return hops[0].translation->stream(text, receive);
    hops[1].translation->stream(hops[0].translation->of_marked({*next})[0].text, receive);
}

Details Translator::translate_detailed(TextView text, const Options &options,
                                       Observer &observer) const {
    const Sides sides = sides_of(options);
    const Document document = read_checked(text, options);
    const std::string source = source_of(document, sides);
    const auto hops = begin({source, sides.target}, options, observer);
    if (hops.empty()) return {Text(text), {}};
    std::vector<Marked> texts = document.texts;
    std::vector<Details> all = hops[0].translation->in_detail(texts), onward;
    if (hops.size() > 1) onward = hops[1].translation->in_detail(texts);
    for (size_t at = 0; at < all.size(); ++at) {
        for (Sentence &sentence : all[at].sentences) {
            const TextView own = slice(document.texts[at].text, sentence.source);
            sentence.confidence *= detector_.plausibility(own, source);
        }
        if (hops.size() > 1) all[at] = chained(all[at], onward[at]);
    }
    return document.is_plain ? all[0] : in_page(document, all, texts);
}

std::string Translator::detect(TextView text, const Options &options) const {
    const std::string language = language_of(read_checked(text, options));
    return language == kUnknownLanguage ? "" : language;
}

std::string Translator::language_of(const Document &document) const {
    Text words;
    for (const Marked &own : document.texts) words.append(own.text) += '\n';
    return detector_.detect(slice(words, 0, words.size() - 1), languages_);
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
std::string Translator::source_of(const Document &document, const Sides &sides,
                                  const std::string &name) const {
    if (sides.source != kAuto) return sides.source;
    const std::string language = language_of(document);
    if (language.empty() || language == Tag(sides.target).language) return "";
    if (catalogue_->serves({language, sides.target})) return language;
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
std::vector<Hop> Translator::begin(const Sides &sides, Options options, Observer &observer) const {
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
