#include "pack.h"

#include <algorithm>

namespace edward {
namespace {

constexpr int kMaxBeam = 64, kMaxThreads = 1024;

}  // namespace

void Options::check() const {
    if (beam < 1 || beam > kMaxBeam) {
        throw Error(EDWARD_BAD_ARGUMENT, "a beam of " + std::to_string(beam) +
                                             " is out of range.\nChoose 1 to " +
                                             std::to_string(kMaxBeam) + ".");
    }
    if (raw && format != Format::text) {
        throw Error(EDWARD_BAD_ARGUMENT,
                    "a raw translation reads no HTML.\nLeave out one of the two.");
    }
    if (raw && glossary) {
        throw Error(EDWARD_BAD_ARGUMENT,
                    "a raw translation uses no glossary.\nLeave out one of the two.");
    }
}

void PackSettings::check() const {
    if (threads >= 1 && threads <= kMaxThreads) return;
    throw Error(EDWARD_BAD_ARGUMENT, "cannot run on " + std::to_string(threads) +
                                         " threads.\nChoose 1 to " + std::to_string(kMaxThreads) +
                                         ".");
}

Pack::Pack(const Bundle &bundle, const PackSettings &settings)
    : directions_(bundle.manifest().directions),
      cache_(settings.caches ? std::make_unique<SentenceCache>() : nullptr) {
    require_backend(bundle.name(), bundle.manifest(), settings.host);
    // Indexing a vocabulary takes about as long as hashing the weights.
    bundle.verify([&] { model_ = std::make_unique<Model>(bundle); });
    model_->backend = load_backend(
        bundle, {settings.threads, model_->vocabulary.pad, model_->columns}, settings.host);
    const std::string &file = bundle.manifest().text_rules;
    const TextRules rules =
        TextRules::parse(bundle.open(file)->bytes(), file + " of " + bundle.name());
    for (const std::string &direction : directions_) {
        planners_.push_back(std::make_unique<Planner>(rules, direction, model_->vocabulary,
                                                      model_->longest_source()));
    }
}

std::unique_ptr<Translation> Pack::begin(const std::string &direction, const Options &options,
                                         Observer &observer) const {
    const auto found = std::find(directions_.begin(), directions_.end(), direction);
    const Search search(*model_, int(found - directions_.begin()), options.beam, observer,
                        cache_.get());
    if (options.raw) return raw_translation(search);
    return planned_translation(search, *planners_[search.direction], options.glossary);
}

}  // namespace edward
