// Reading the small, versioned JSON documents of a bundle.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

struct cJSON;

namespace edward {

// A value in a document. Asking it for a type that it does not have refuses the document.
class Json {
  public:
    // The version is judged first: a newer document may fit no schema that we know.
    static Json document(std::string_view content, const std::string &name);

    // False if the value is missing or null.
    explicit operator bool() const;
    Json operator[](const char *key) const;
    std::vector<Json> items() const;
    std::vector<Json> members() const;
    std::string key() const;

    bool is_text() const;
    std::string text() const;
    std::vector<std::string> texts() const;  // None if the list is left out.
    double number() const;
    int64_t integer(int64_t least, int64_t most) const;
    bool flag(bool otherwise) const;

    [[noreturn]] void refuse(const std::string &fault) const;

  private:
    struct Document;
    Json(std::shared_ptr<const Document> document, const cJSON *value, std::string place);
    std::vector<Json> children() const;

    std::shared_ptr<const Document> document_;
    const cJSON *value_;
    std::string place_;
};

}  // namespace edward
