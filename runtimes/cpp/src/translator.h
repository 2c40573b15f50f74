// Text in, text out.
#pragma once

#include "translation.h"

namespace edward {

struct Options {
    const char *direction = nullptr;
    int beam = 1;
    bool raw = false;
    const Glossary *glossary = nullptr;
};

// Translates with one bundle. Threads may share it.
class Translator {
  public:
    // Checks the bundle's files against its manifest, and gets ready to run it.
    Translator(const Bundle &bundle, int threads, const HostBackend &host);

    std::vector<Text> translate(const std::vector<Text> &texts, const Options &options,
                                Observer &observer) const;
    // No piece is empty.
    void stream(TextView text, const Options &options, Observer &observer,
                const Receiver &receive) const;

    const Model &model() const { return *model_; }
    std::string directions(const char *separator) const;

  private:
    std::unique_ptr<Translation> begin(const Options &options, Observer &observer) const;
    int find_direction(const char *direction) const;

    std::vector<std::string> directions_;
    std::unique_ptr<Model> model_;
    std::vector<std::unique_ptr<const Planner>> planners_;
};

}  // namespace edward
