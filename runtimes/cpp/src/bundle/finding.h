// The bundles in a folder, a bundle's files, and the detector's.
#pragma once

#include <vector>

#include "files.h"

namespace edward {

// None if it is itself a bundle. An export of several widths puts its bundles a level down.
std::vector<std::string> bundles_in(const std::string &folder, int depth = 2);

// What the host lends, if anything, or else the folder or zip that has this name.
std::unique_ptr<Files> open_files(const std::string &name, std::shared_ptr<const edward_files> host);

// From beside the library or the program; null if it is not there.
std::shared_ptr<const Blob> open_installed_detector();

}  // namespace edward
