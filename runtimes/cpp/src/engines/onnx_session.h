// ONNX Runtime's C API, with owners and exceptions. Its own C++ header takes long to compile.
#pragma once

#include "../bundle/bundle.h"

struct OrtSession;
struct OrtValue;

namespace edward {

using Shape = std::vector<int64_t>;

class OnnxSession {
  public:
    OnnxSession(const Bundle &bundle, const Graph &graph, int threads);

    Error damaged(const std::string &fault) const;

  private:
    friend class OnnxCall;
    struct Release {
        void operator()(OrtSession *session) const;
        void operator()(OrtValue *value) const;
    };

    std::string bundle_, file_;
    std::vector<std::string> ports_;  // The inputs, and then the outputs.
    size_t input_count_;
    std::vector<std::shared_ptr<const Blob>> weights_;  // The session may point into them.
    std::unique_ptr<OrtSession, Release> session_;
};

// A graph bound to arrays, which it reads and writes where they lie each time that it runs.
class OnnxCall {
  public:
    explicit OnnxCall(const OnnxSession &session);

    // For float, int32_t and int64_t. ONNX Runtime refuses a shape that the graph does not give.
    template <typename Element>
    void bind(const std::string &port, Element *data, const Shape &shape);
    void run();

  private:
    const OnnxSession &session_;
    std::vector<const char *> names_;
    std::vector<std::unique_ptr<OrtValue, OnnxSession::Release>> values_;
};

}  // namespace edward
