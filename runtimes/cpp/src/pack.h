// One model that is ready to run, with its text handling.
#pragma once

#include "text/document.h"
#include "translation.h"

namespace edward {

// Those of one call.
struct Options {
    void check() const;

    const char *direction = nullptr;
    int beam = 1;
    bool raw = false;
    const Glossary *glossary = nullptr;
    Format format = Format::text;
};

struct PackSettings {
    void check() const;

    int threads;
    HostBackend host;
    bool caches = false;
};

// Threads may share it.
class Pack {
  public:
    // Checks the bundle's files against its manifest, and gets ready to run it.
    Pack(const Bundle &bundle, const PackSettings &settings);

    std::unique_ptr<Translation> begin(const std::string &direction, const Options &options,
                                       Observer &observer) const;

    const Model &model() const { return *model_; }

  private:
    std::vector<std::string> directions_;
    std::unique_ptr<Model> model_;
    std::vector<std::unique_ptr<const Planner>> planners_;
    const std::unique_ptr<SentenceCache> cache_;
};

}  // namespace edward
