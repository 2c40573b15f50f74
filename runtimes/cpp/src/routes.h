// From a direction as an app writes it, such as "de-AT-zh-Hans", to those of the bundles.
#pragma once

#include <string>
#include <vector>

#include "text/patterns.h"

namespace edward {

using Names = std::vector<std::string>;

// In lower case. What it leaves open is empty.
struct Tag {
    // Reads "DE", "en-US", "zh-Hans", "pt_BR.UTF-8", "zh_TW_#Hant" and "de-DE-u-co-phonebk".
    explicit Tag(const std::string &text);

    std::string language, script, region;
};

struct Sides {
    // Of a bundle's own direction, which has one hyphen.
    static Sides of(const std::string &direction);

    std::string source, target;
};

// Each source and target that it may mean, the likeliest first: a region has capitals.
std::vector<Sides> readings(const std::string &direction);

// One of the `known` directions, or two that meet in English, or none.
Names find_route(const Sides &sides, const Names &known);

Names languages_in(const Names &directions);
bool is_among(const std::string &name, const Names &names);
std::string joined(const Names &names, const char *separator);

std::string look_up(const Table &table, const std::string &key, const std::string &otherwise);

}  // namespace edward
