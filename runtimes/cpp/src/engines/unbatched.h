// For engines that take one hypothesis at a time.
#pragma once

#include "../search/backend.h"

namespace edward {

// One hypothesis in mid-translation.
class Row {
  public:
    virtual ~Row() = default;
    virtual void step(int token, float *logits, size_t count) = 0;
    // A copy that can go its own way.
    virtual std::unique_ptr<Row> fork() const = 0;
};

class UnbatchedBackend : public Backend {
  public:
    explicit UnbatchedBackend(size_t columns) : columns_(columns) {}
    size_t batch_tokens() const override { return 0; }
    std::unique_ptr<Decoding> encode(const std::vector<Source> &sources,
                                     int direction) const override;

  private:
    virtual std::unique_ptr<Row> begin(const Source &source, int direction) const = 0;

    size_t columns_;
};

}  // namespace edward
