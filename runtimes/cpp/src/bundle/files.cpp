#include "files.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <cstdlib>
#include <cstring>

#include "../errors.h"

namespace edward {
namespace {

Error unreadable(const std::string &path, int cause) {
    if (cause == ENOMEM) throw std::bad_alloc();
    return {EDWARD_DAMAGED,
            "cannot read " + path + ": " + std::strerror(cause) + ".\nCheck the file."};
}

class Mapping : public Blob {
  public:
    Mapping(const std::string &path, size_t size) : size_(size) {
        if (!size) return;
        const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
        if (descriptor < 0) throw unreadable(path, errno);
        data_ = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
        const int cause = errno;
        close(descriptor);
        if (data_ == MAP_FAILED) throw unreadable(path, cause);
    }

    ~Mapping() override {
        if (size_) munmap(data_, size_);
    }

    std::string_view bytes() const override { return {static_cast<const char *>(data_), size_}; }

    void page_out(std::string_view part) const override {
        const size_t offset = reinterpret_cast<uintptr_t>(part.data()) % sysconf(_SC_PAGESIZE);
        if (part.empty()) return;
        madvise(const_cast<char *>(part.data()) - offset, offset + part.size(), MADV_DONTNEED);
    }

  private:
    void *data_ = nullptr;
    size_t size_;
};

class Folder : public Files {
  public:
    explicit Folder(const std::string &path) : name_(path), root_(real_path(path)) {
        struct stat status;
        if (stat(root_.c_str(), &status) || !S_ISDIR(status.st_mode)) {
            throw Error(EDWARD_DAMAGED,
                        path + " is not a folder.\nGive a bundle, which `edward export` writes.");
        }
        if (root_.back() != '/') root_ += '/';
    }

    std::shared_ptr<const Blob> open(const std::string &name) const override {
        const std::string real = real_path(path(name));
        if (!real.empty() && (real + '/').compare(0, root_.size(), root_)) {
            throw damaged(name_, "'" + name + "' leads out of its folder");
        }
        return map_file(real);
    }

    std::string path(const std::string &name) const override { return root_ + name; }

  private:
    std::string name_, root_;
};

struct HostFile : Blob {
    ~HostFile() override {
        if (host && host->close) host->close(host->context, &file);
    }

    std::string_view bytes() const override {
        return {static_cast<const char *>(file.data), file.size};
    }

    std::shared_ptr<const edward_files> host;  // Null until the file is open.
    edward_file file{};
};

class HostFiles : public Files {
  public:
    explicit HostFiles(std::shared_ptr<const edward_files> host) : host_(std::move(host)) {
        if (host_->open) return;
        throw Error(EDWARD_BAD_ARGUMENT,
                    "the host's files have no `open`.\nSet it, and `struct_size`.");
    }

    std::shared_ptr<const Blob> open(const std::string &name) const override {
        const auto blob = std::make_shared<HostFile>();
        if (host_->open(host_->context, name.c_str(), &blob->file)) return nullptr;
        blob->host = host_;
        return blob->file.data || !blob->file.size ? blob : nullptr;
    }

  private:
    std::shared_ptr<const edward_files> host_;
};

}  // namespace

std::string real_path(const std::string &path) {
    const std::unique_ptr<char, void (*)(void *)> found(realpath(path.c_str(), nullptr), std::free);
    if (found) return found.get();
    const int cause = errno;
    if (cause == ENOENT || cause == ENOTDIR) return "";
    throw unreadable(path, cause);
}

std::shared_ptr<const Blob> map_file(const std::string &path) {
    struct stat status;
    if (stat(path.c_str(), &status) || !S_ISREG(status.st_mode)) return nullptr;
    return std::make_shared<Mapping>(path, status.st_size);
}

std::unique_ptr<Files> open_folder(const std::string &path) {
    return std::make_unique<Folder>(path);
}

std::unique_ptr<Files> open_host_files(std::shared_ptr<const edward_files> host) {
    return std::make_unique<HostFiles>(std::move(host));
}

}  // namespace edward
