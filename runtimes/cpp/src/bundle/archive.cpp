// The zip that an export writes beside a bundle. Its entries are stored, so each is a part of one
// mapping. The manifest's hashes vouch for them, which leaves the zip's own directory unread.

#include <cstdint>
#include <map>

#include "../errors.h"
#include "files.h"

namespace edward {
namespace {

constexpr std::string_view kEntryMark = "PK\3\4", kDirectoryMark = "PK\1\2";
constexpr size_t kHeaderBytes = 30;
constexpr uint32_t kEncryptedOrUnsized = 0x9, kSizeIsZip64 = 0xFFFFFFFF;

uint32_t little_endian(std::string_view bytes, size_t at, size_t size) {
    uint32_t value = 0;
    while (size--) value = value << 8 | static_cast<uint8_t>(bytes[at + size]);
    return value;
}

class Entry : public Blob {
  public:
    Entry(std::shared_ptr<const Blob> zip, std::string_view bytes)
        : zip_(std::move(zip)), bytes_(bytes) {}

    std::string_view bytes() const override { return bytes_; }
    void page_out(std::string_view part) const override { zip_->page_out(part); }

  private:
    std::shared_ptr<const Blob> zip_;
    std::string_view bytes_;
};

class Archive : public Files {
  public:
    Archive(const std::string &path, std::shared_ptr<const Blob> zip)
        : path_(path), zip_(std::move(zip)) {
        std::string_view rest = zip_ ? zip_->bytes() : "";
        if (rest.substr(0, 4) != kEntryMark) {
            throw Error(EDWARD_DAMAGED, path + " is neither a folder nor a zip.\nGive a bundle or "
                                               "its archive, which `edward export` writes.");
        }
        while (rest.substr(0, 4) == kEntryMark) read_entry(rest);
        if (rest.substr(0, 4) != kDirectoryMark) throw cut_short();
    }

    std::shared_ptr<const Blob> open(const std::string &name) const override {
        const auto found = entries_.find(name);
        return found == entries_.end() ? nullptr : std::make_shared<Entry>(zip_, found->second);
    }

  private:
    void read_entry(std::string_view &rest) {
        const std::string_view header = take(rest, kHeaderBytes);
        const uint32_t flags = little_endian(header, 6, 2), method = little_endian(header, 8, 2);
        const uint32_t size = little_endian(header, 18, 4);
        if (method || flags & kEncryptedOrUnsized || size == kSizeIsZip64) {
            throw Error(EDWARD_UNSUPPORTED,
                        path_ + " cannot be run as it is: it was zipped anew, or holds a file of "
                                "2 GB.\nUnpack it, or use the archive that the export writes.");
        }
        const std::string_view name = take(rest, little_endian(header, 26, 2));
        take(rest, little_endian(header, 28, 2));  // What aligns the content.
        entries_.emplace(name, take(rest, size));
    }

    std::string_view take(std::string_view &rest, size_t size) const {
        if (size > rest.size()) throw cut_short();
        const std::string_view taken = rest.substr(0, size);
        rest.remove_prefix(size);
        return taken;
    }

    Error cut_short() const { return damaged(path_, "the zip is cut short or garbled"); }

    std::string path_;
    std::shared_ptr<const Blob> zip_;
    std::map<std::string_view, std::string_view> entries_;
};

}  // namespace

std::unique_ptr<Files> open_archive(const std::string &name, std::shared_ptr<const Blob> zip) {
    return std::make_unique<Archive>(name, std::move(zip));
}

}  // namespace edward
