// Where a bundle's files come from: a folder, an archive, or the host.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "edward.h"

namespace edward {

// The bytes of one file, for as long as this lives. It may outlive its Files.
class Blob {
  public:
    virtual ~Blob() = default;
    virtual std::string_view bytes() const = 0;
    // Says that `part` of the bytes will not be read soon. It stays readable.
    virtual void page_out(std::string_view /*part*/) const {}
};

class Files {
  public:
    virtual ~Files() = default;
    // Null if there is no such file. `name` is relative, and has no "..".
    virtual std::shared_ptr<const Blob> open(const std::string &name) const = 0;
    // For an engine that is better off opening the file itself; empty if it has no path.
    virtual std::string path(const std::string & /*name*/) const { return {}; }
};

// With its links followed; empty if it does not exist.
std::string real_path(const std::string &path);

// Null if there is no regular file at `path`.
std::shared_ptr<const Blob> map_file(const std::string &path);

inline bool is_aligned(const void *data, size_t to) {
    return reinterpret_cast<uintptr_t>(data) % to == 0;
}

std::unique_ptr<Files> open_folder(const std::string &path);
std::unique_ptr<Files> open_archive(const std::string &name, std::shared_ptr<const Blob> zip);
std::unique_ptr<Files> open_host_files(std::shared_ptr<const edward_files> host);

}  // namespace edward
