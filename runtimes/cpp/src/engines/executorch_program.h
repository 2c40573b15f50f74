// ExecuTorch's runtime, behind plain arrays. Its headers take long to compile, and stay in one
// file.
#pragma once

#include "../bundle/bundle.h"

namespace edward {

// A contiguous tensor that owns its bytes.
struct Array {
    static Array of_ints(const std::vector<int> &shape, const std::vector<int> &numbers);
    static Array of_zeros(const std::vector<int> &shape);  // Floats.
    bool holds_floats() const;

    int8_t type;
    std::vector<int> shape;
    std::vector<char> bytes;
};

// The methods `encode` and `step` of one file. Threads may share it, and take turns.
class ExecutorchProgram {
  public:
    ExecutorchProgram(const Bundle &bundle, int threads);
    ~ExecutorchProgram();

    std::vector<Array> encode(const std::vector<const Array *> &inputs) const;
    std::vector<Array> step(const std::vector<const Array *> &inputs) const;

    Error damaged(const std::string &fault) const;

  private:
    struct Loaded;

    std::string bundle_, file_;
    std::shared_ptr<const Blob> blob_;
    std::unique_ptr<Loaded> loaded_;
};

}  // namespace edward
