#include "bundle.h"

#include <future>

#include "sha256.h"

namespace edward {
namespace {

#ifdef __EMSCRIPTEN__
constexpr auto kLaunch = std::launch::deferred;  // It has no threads.
#else
constexpr auto kLaunch = std::launch::async | std::launch::deferred;
#endif

// A part at a time, so that checking a file does not make all of it resident.
std::string sha256_of(const Blob &blob) {
    constexpr size_t kPart = 1 << 20;
    Sha256 hash;
    for (size_t at = 0; at < blob.bytes().size(); at += kPart) {
        const std::string_view part = blob.bytes().substr(at, kPart);
        hash.add(part);
        blob.page_out(part);
    }
    return hash.finish();
}

bool gained_returns(std::string_view content, uint64_t promised) {
    if (content.size() <= promised) return false;
    for (size_t at = 0; (at = content.find("\r\n", at)) != content.npos; ++at) ++promised;
    return content.size() == promised;
}

}  // namespace

Bundle::Bundle(std::string name, std::unique_ptr<Files> files, const char *manifest_sha256)
    : name_(std::move(name)),
      files_(std::move(files)),
      manifest_file_(files_->open(kManifestFile)) {
    if (!manifest_file_) {
        throw Error(EDWARD_DAMAGED, name_ + " has no " + kManifestFile +
                                        ".\nGive a bundle, which `edward export` writes.");
    }
    manifest_ = Manifest::parse(manifest_text(), name_, manifest_sha256);
}

void Bundle::verify(const std::function<void()> &meanwhile) const {
    const auto check = [this](const std::string &file, const Blob &blob) {
        const Manifest::File &promised = manifest_.files.at(file);
        if (blob.bytes().size() != promised.bytes || sha256_of(blob) != promised.sha256) {
            if (gained_returns(blob.bytes(), promised.bytes)) throw given_crlf(name_, file);
            throw damaged(file + " does not have the size and hash in its manifest");
        }
    };
    const std::string &last = manifest_.step.file;
    for (const auto &[file, promised] : manifest_.files) {
        if (file != last) check(file, *open(file));
    }
    if (!manifest_.files.count(last)) return meanwhile();  // Core ML's is a folder.
    const auto blob = open(last);  // Here, since a host expects its callbacks on its own thread.
    auto checked = std::async(kLaunch, [&] { check(last, *blob); });
    meanwhile();
    checked.get();
}

uint64_t Bundle::bytes() const {
    uint64_t total = manifest_text().size();
    for (const auto &[file, promised] : manifest_.files) total += promised.bytes;
    return total;
}

std::shared_ptr<const Blob> Bundle::open(const std::string &file) const {
    require_listed(file);
    if (auto blob = files_->open(file)) return blob;
    throw damaged(file + " is missing");
}

std::string Bundle::path(const std::string &file) const {
    require_listed(file);
    return files_->path(file);
}

void Bundle::require_listed(const std::string &file) const {
    if (manifest_.files.count(file)) return;
    throw damaged("it refers to '" + file + "', which is not one of its files");
}

}  // namespace edward
