#include "finding.h"

#include <dirent.h>
#include <dlfcn.h>
#include <strings.h>
#include <sys/stat.h>

#include <set>

#include "../errors.h"
#include "manifest.h"

namespace edward {
namespace {

bool is_file(const std::string &path) {
    struct stat status;
    return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode);
}

bool is_archive(const std::string &path) {
    return path.size() > 4 && !strcasecmp(&path[path.size() - 4], ".zip") && is_file(path);
}

// Also one that has lost its manifest, so that it is reported.
bool is_bundle(const std::string &path) {
    return is_file(path + "/" + kManifestFile) || is_file(path + "/golden.jsonl");
}

std::set<std::string> visible_paths_in(const std::string &folder) {
    std::set<std::string> paths;
    const std::unique_ptr<DIR, int (*)(DIR *)> listing(opendir(folder.c_str()), closedir);
    while (const dirent *entry = listing ? readdir(listing.get()) : nullptr) {
        if (entry->d_name[0] == '.') continue;
        paths.insert(folder + (folder.back() == '/' ? "" : "/") + entry->d_name);
    }
    return paths;
}

}  // namespace

std::vector<std::string> bundles_in(const std::string &folder, int depth) {
    std::vector<std::string> found;
    if (is_bundle(folder)) return found;
    for (const std::string &path : visible_paths_in(folder)) {
        if (is_archive(path) || is_bundle(path)) {
            found.push_back(path);
        } else if (depth > 1) {
            for (const std::string &inner : bundles_in(path, depth - 1)) found.push_back(inner);
        }
    }
    return found;
}

std::unique_ptr<Files> open_files(const std::string &name,
                                  std::shared_ptr<const edward_files> host) {
    if (!host) return is_file(name) ? open_archive(name, map_file(name)) : open_folder(name);
    std::unique_ptr<Files> files = open_host_files(host);
    return host->archive ? open_archive(name, files->open(host->archive)) : std::move(files);
}

std::shared_ptr<const Blob> open_installed_detector() {
#ifndef __EMSCRIPTEN__
    Dl_info library{};
    dladdr(reinterpret_cast<void *>(&open_installed_detector), &library);
    // A program that was found on the PATH does not know its folder.
    for (const char *name : {library.dli_fname, "/proc/self/exe"}) {
        const std::string path = name ? real_path(name) : "";
        if (path.empty()) continue;
        if (auto file = map_file(path.substr(0, path.rfind('/') + 1) + EDWARD_DETECTOR_FILE)) {
            return file;
        }
    }
#endif
    return nullptr;
}

}  // namespace edward
