// Text in, text out.
#pragma once

#include "bundle/finding.h"
#include "catalogue.h"
#include "detection.h"

namespace edward {

// One of the translations on a text's way, with what it borrows.
struct Hop {
    Catalogue::Step step;
    std::unique_ptr<const Glossary> glossary;
    std::unique_ptr<const Translation> translation;
};

// Translates with a bundle or several. Threads may share it.
class Translator {
  public:
    explicit Translator(std::unique_ptr<Catalogue> catalogue,
                        Detector::Opener open_detector = open_installed_detector);

    std::vector<Text> translate(std::vector<Text> texts, const Options &options,
                                Observer &observer) const;
    // No piece is empty.
    void stream(TextView text, const Options &options, Observer &observer,
                const Receiver &receive) const;
    Details translate_detailed(TextView text, const Options &options, Observer &observer) const;
    // Empty if it cannot tell.
    std::string detect(TextView text, const Options &options) const;

    // That of the first direction.
    std::shared_ptr<const Pack> first_pack() const;
    const Catalogue &catalogue() const { return *catalogue_; }

  private:
    std::string language_of(const Document &document) const;
    Sides sides_of(const Options &options) const;
    std::string source_of(const Document &document, const Sides &sides,
                          const std::string &name = "the text") const;
    Error refusal(edward_status status, const std::string &fact, const char *way_out) const;
    std::vector<Hop> begin(const Sides &sides, Options options, Observer &observer) const;

    const std::unique_ptr<Catalogue> catalogue_;
    const Names &directions_ = catalogue_->directions();
    const Names languages_ = languages_in(directions_);
    const Detector detector_;
};

}  // namespace edward
