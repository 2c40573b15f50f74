#include "catalogue.h"

#include <algorithm>

#include "lent.h"

namespace edward {
namespace {

auto rank_of(const Bundle &bundle) {
    const std::string &target = bundle.manifest().target;
    const int64_t bytes = bundle.bytes() - bundle.manifest_text().size();
    return std::tuple(target != "native", target != "onnx", -bytes);
}

}  // namespace

Catalogue::Catalogue(const Bundle &bundle, const PackSettings &settings)
    : settings_(), directions_(bundle.manifest().directions) {
    settings.check();
    entries_.push_back({directions_, 0, nullptr, std::make_shared<Pack>(bundle, settings)});
}

Catalogue::Catalogue(const std::vector<Opener> &bundles, const PackSettings &settings,
                     size_t memory_limit)
    : settings_(settings), memory_limit_(memory_limit) {
    settings.check();
    edward_status status = EDWARD_BAD_ARGUMENT;
    for (const Opener &open : bundles) {
        try {
            insert(open());
        } catch (const Error &error) {
            if ((status = error.status) == EDWARD_BAD_ARGUMENT) throw;
            problems_.push_back(error.what());
        }
    }
    if (bundles.empty()) throw Error(status, "no bundle was given.\nGive at least one.");
    if (entries_.empty()) throw Error(status, joined(problems_, "\n\n"));
    directions_ = usable_directions();
}

std::vector<Catalogue::Step> Catalogue::open(const Sides &sides) {
    const std::lock_guard lock(mutex_);
    for (Names route; !(route = find_route(sides, usable_directions())).empty();) {
        const std::vector<Entry *> needed = entries_for(route);
        if (!load(needed)) continue;
        std::vector<Step> steps;
        for (const Entry *entry : needed) steps.push_back({entry->pack, route[steps.size()]});
        return steps;
    }
    for (const std::string &direction : find_route(sides, directions_)) {
        if (!first_with(direction, true)) throw *first_with(direction, false)->problem;
    }
    return {};
}

bool Catalogue::serves(const Sides &sides) {
    const std::lock_guard lock(mutex_);
    for (Names route; !(route = find_route(sides, usable_directions())).empty();) {
        const std::vector<Entry *> needed = entries_for(route);
        if ((needed.front()->is_checked && needed.back()->is_checked) || load(needed)) return true;
    }
    return false;
}

Names Catalogue::problems() const {
    const std::lock_guard lock(mutex_);
    return problems_;
}

void Catalogue::insert(Bundle bundle) {
    require_backend(bundle.name(), bundle.manifest(), settings_.host);
    if (needs_host(bundle) && !settings_.host->spawn) {
        throw Error(EDWARD_UNSUPPORTED, bundle.name() + " is one of several bundles, but the host's "
                                                        "backend has no `spawn`.\nOpen it alone.");
    }
    const auto place = std::find_if(entries_.begin(), entries_.end(), [&](const Entry &entry) {
        return rank_of(bundle) < rank_of(*entry.bundle);
    });
    const auto entry = entries_.insert(place, Entry{bundle.manifest().directions, bundle.bytes()});
    entry->bundle = std::make_unique<Bundle>(std::move(bundle));
}

std::vector<Catalogue::Entry *> Catalogue::entries_for(const Names &route) {
    std::vector<Entry *> entries;
    for (const std::string &direction : route) entries.push_back(first_with(direction, true));
    return entries;
}

// Makes room first. What one call needs stays, even past the limit.
bool Catalogue::load(const std::vector<Entry *> &needed) {
    for (Entry *entry : needed) loaded_.remove(entry), loaded_.push_back(entry);
    uint64_t bytes = 0;
    for (const Entry *entry : loaded_) bytes += entry->bytes;
    for (; bytes > memory_limit_ && loaded_.front() != needed[0]; loaded_.pop_front()) {
        bytes -= loaded_.front()->bytes;
        loaded_.front()->pack.reset();
    }
    for (Entry *entry : needed) {
        if (entry->pack) continue;
        try {
            entry->pack = std::make_shared<Pack>(*entry->bundle, settings_for(*entry->bundle));
            entry->is_checked = true;
        } catch (const Error &error) {
            entry->problem = error;
            problems_.push_back(error.what());
            loaded_.remove_if([](const Entry *each) { return !each->pack; });
            return false;
        }
    }
    return true;
}

bool Catalogue::needs_host(const Bundle &bundle) const {
    return settings_.host && bundle.manifest().target == settings_.host->target;
}

// A host's context runs one model, so each load gets its own.
PackSettings Catalogue::settings_for(const Bundle &bundle) const {
    PackSettings settings = settings_;
    if (needs_host(bundle)) {
        edward_backend spawned = *settings.host;
        spawned.context = spawned.spawn(spawned.context);
        settings.host = std::make_shared<Lent<edward_backend>>(&spawned);
    }
    return settings;
}

Names Catalogue::usable_directions() const {
    Names directions;
    for (const Entry &entry : entries_) {
        for (const std::string &direction : entry.directions) {
            if (!entry.problem && !is_among(direction, directions)) directions.push_back(direction);
        }
    }
    return directions;
}

Catalogue::Entry *Catalogue::first_with(const std::string &direction, bool is_usable) {
    for (Entry &entry : entries_) {
        if (!entry.problem == is_usable && is_among(direction, entry.directions)) return &entry;
    }
    return nullptr;
}

}  // namespace edward
