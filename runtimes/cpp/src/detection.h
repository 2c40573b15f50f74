// Telling a text's language by its n-grams, which runtimes/rules/make_languages.py has packed.
#pragma once

#include <functional>
#include <map>
#include <mutex>

#include "bundle/files.h"
#include "routes.h"
#include "text/unicode.h"

namespace edward {

inline constexpr char kUnknownLanguage[] = "und";  // None of the detector's.

// Threads may share it.
class Detector {
  public:
    // Gives the data, or null. It is asked at first need, and again for as long as there is none.
    using Opener = std::function<std::shared_ptr<const Blob>()>;

    explicit Detector(Opener open) : open_(std::move(open)) {}

    // A language without script or region, or kUnknownLanguage; empty if the text is too little to
    // tell. It takes more to decide against the `expected` languages than for one of them.
    std::string detect(TextView text, const Names &expected) const;
    // From 1, if nothing speaks against the text being in `language`, down to 0.
    double plausibility(TextView text, const std::string &language) const;

  private:
    void load() const;
    // For each of `languages_`.
    std::vector<int> points(TextView text) const;
    size_t index_of(const std::string &tag) const;

    const Opener open_;
    mutable std::mutex mutex_;
    mutable std::shared_ptr<const Blob> file_;
    mutable Names languages_;               // And then kUnknownLanguage.
    mutable std::vector<uint32_t> starts_;  // Of each bucket in the file, and of what would follow.
};

}  // namespace edward
