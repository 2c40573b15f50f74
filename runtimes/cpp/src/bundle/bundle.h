// Opening a bundle, and refusing one that is damaged, too new or reaches outside itself.
#pragma once

#include <functional>

#include "../errors.h"
#include "files.h"
#include "manifest.h"

namespace edward {

class Bundle {
  public:
    // Reads only the manifest, so that a bundle that cannot run is refused at once.
    Bundle(std::string name, std::unique_ptr<Files> files, const char *manifest_sha256);

    // Checks every file against the manifest. `meanwhile` may read all but the step's own.
    void verify(const std::function<void()> &meanwhile) const;

    const std::string &name() const { return name_; }
    const Manifest &manifest() const { return manifest_; }
    std::string_view manifest_text() const { return manifest_file_->bytes(); }
    uint64_t bytes() const;

    // Both take only a file that the manifest lists. The path is empty unless this is a folder.
    std::shared_ptr<const Blob> open(const std::string &file) const;
    std::string path(const std::string &file) const;

    Error damaged(const std::string &cause) const { return edward::damaged(name_, cause); }

  private:
    void require_listed(const std::string &file) const;

    std::string name_;
    std::unique_ptr<Files> files_;
    std::shared_ptr<const Blob> manifest_file_;
    Manifest manifest_;
};

}  // namespace edward
