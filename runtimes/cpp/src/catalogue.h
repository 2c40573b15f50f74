// Several bundles: which one serves a direction, and which are in memory.
#pragma once

#include <list>
#include <mutex>

#include "pack.h"
#include "routes.h"

namespace edward {

// Of the bundles that have a direction, the first that loads serves it. Threads may share it.
class Catalogue {
  public:
    using Opener = std::function<Bundle()>;
    struct Step {
        std::shared_ptr<const Pack> pack;
        std::string direction;
    };

    // One bundle, which is loaded now and stays.
    Catalogue(const Bundle &bundle, const PackSettings &settings);
    // Native bundles go first, then ONNX, and among those the largest.
    Catalogue(const std::vector<Opener> &bundles, const PackSettings &settings, size_t memory_limit);

    // Each pack on the way, with its direction; none if there is no way.
    std::vector<Step> open(const Sides &sides);
    // Loads what has never been loaded, since most damage shows only then.
    bool serves(const Sides &sides);

    const Names &directions() const { return directions_; }
    Names problems() const;

  private:
    struct Entry {
        Names directions;
        uint64_t bytes = 0;
        std::unique_ptr<const Bundle> bundle{};
        std::shared_ptr<const Pack> pack{};
        std::optional<Error> problem{};
        bool is_checked = false;
    };

    void insert(Bundle bundle);
    std::vector<Entry *> entries_for(const Names &route);
    bool load(const std::vector<Entry *> &needed);
    bool needs_host(const Bundle &bundle) const;
    PackSettings settings_for(const Bundle &bundle) const;
    Names usable_directions() const;
    Entry *first_with(const std::string &direction, bool is_usable);

    const PackSettings settings_;
    const size_t memory_limit_ = SIZE_MAX;
    Names directions_;
    mutable std::mutex mutex_;
    std::list<Entry> entries_;
    std::list<Entry *> loaded_;  // The least recently used first.
    Names problems_;
};

}  // namespace edward
