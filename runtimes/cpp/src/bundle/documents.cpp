#include "documents.h"

#include <cJSON.h>

#include <cmath>
#include <mutex>

#include "../errors.h"

namespace edward {
namespace {

constexpr int kFormatVersion = 2;
constexpr size_t kMaxDocumentBytes = 16'000'000;

// Null unless all of `content` is one JSON value. Some releases read a byte past the end.
cJSON *parse_whole(const std::string &content) {
    static std::mutex turn;  // cJSON keeps its last error in a global.
    const std::lock_guard lock(turn);
    const char *end = nullptr;
    cJSON *root = cJSON_ParseWithLengthOpts(content.data(), content.size(), &end, false);
    if (root && content.find_first_not_of(" \t\r\n", end - content.data()) != content.npos) {
        cJSON_Delete(root);
        return nullptr;
    }
    return root;
}

}  // namespace

struct Json::Document {
    std::string name;
    std::unique_ptr<cJSON, decltype(&cJSON_Delete)> root;
};

Json::Json(std::shared_ptr<const Document> document, const cJSON *value, std::string place)
    : document_(std::move(document)), value_(value), place_(std::move(place)) {}

Json Json::document(std::string_view content, const std::string &name) {
    if (content.size() > kMaxDocumentBytes) {
        throw Error(EDWARD_DAMAGED,
                    name + " is larger than the limit of 16 MB.\nCheck that it is the file.");
    }
    const std::shared_ptr<const Document> document(
        new Document{name, {parse_whole(std::string(content)), cJSON_Delete}});
    const Json root(document, document->root.get(), "");
    if (!cJSON_IsObject(root.value_)) root.refuse("is no JSON object");
    const int64_t version = root["format_version"].integer(1, INT32_MAX);
    if (version > kFormatVersion) {
        throw Error(EDWARD_UNSUPPORTED, name + " has format version " + std::to_string(version) +
                                            ", but this release reads up to " +
                                            std::to_string(kFormatVersion) +
                                            ".\nUpgrade EDWARD to open it.");
    }
    return root;
}

Json::operator bool() const { return value_ && !cJSON_IsNull(value_); }

Json Json::operator[](const char *key) const {
    if (!cJSON_IsObject(value_)) refuse("must be an object");
    const cJSON *member = cJSON_GetObjectItemCaseSensitive(value_, key);
    return {document_, member, place_.empty() ? key : place_ + "." + key};
}

std::vector<Json> Json::items() const {
    if (!cJSON_IsArray(value_)) refuse("must be a list");
    return children();
}

std::vector<Json> Json::members() const {
    if (!cJSON_IsObject(value_)) refuse("must be an object");
    return children();
}

std::vector<Json> Json::children() const {
    std::vector<Json> found;
    for (const cJSON *child = value_->child; child; child = child->next) {
        const std::string step = child->string ? child->string : std::to_string(found.size());
        found.push_back({document_, child, place_ + "[" + step + "]"});
    }
    return found;
}

std::string Json::key() const { return value_->string; }

bool Json::is_text() const { return cJSON_IsString(value_); }

std::string Json::text() const {
    if (!is_text()) refuse("must be a string");
    return value_->valuestring;
}

std::vector<std::string> Json::texts() const {
    std::vector<std::string> found;
    if (*this) {
        for (const Json &item : items()) found.push_back(item.text());
    }
    return found;
}

double Json::number() const {
    if (!cJSON_IsNumber(value_)) refuse("must be a number");
    return value_->valuedouble;
}

int64_t Json::integer(int64_t least, int64_t most) const {
    const double value = number();
    if (value != std::floor(value) || value < double(least) || value > double(most)) {
        refuse("must be an integer from " + std::to_string(least) + " to " + std::to_string(most));
    }
    return int64_t(value);
}

bool Json::flag(bool otherwise) const {
    if (value_ && !cJSON_IsBool(value_)) refuse("must be true or false");
    return value_ ? cJSON_IsTrue(value_) : otherwise;
}

void Json::refuse(const std::string &fault) const {
    const std::string subject = place_.empty() ? "it" : "`" + place_ + "`";
    throw Error(EDWARD_DAMAGED, document_->name + " is damaged: " + subject + " " +
                                    (value_ || place_.empty() ? fault : "is missing") +
                                    ".\nRestore it from a good copy.");
}

}  // namespace edward
