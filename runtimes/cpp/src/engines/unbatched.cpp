#include "unbatched.h"

namespace edward {
namespace {

class RowByRow : public Decoding {
  public:
    RowByRow(std::vector<std::unique_ptr<Row>> rows, size_t columns)
        : rows_(std::move(rows)), columns_(columns) {}

    const float *step(const Ids &tokens) override {
        logits_.resize(rows_.size() * columns_);
        for (size_t row = 0; row < rows_.size(); ++row) {
            rows_[row]->step(tokens[row], &logits_[row * columns_], columns_);
        }
        return logits_.data();
    }

    void select(const std::vector<size_t> &rows) override {
        std::vector<const Row *> before;
        for (const auto &row : rows_) before.push_back(row.get());
        std::vector<std::unique_ptr<Row>> chosen;
        for (const size_t row : rows) {
            chosen.push_back(rows_[row] ? std::move(rows_[row]) : before[row]->fork());
        }
        rows_ = std::move(chosen);
    }

  private:
    std::vector<std::unique_ptr<Row>> rows_;
    size_t columns_;
    std::vector<float> logits_;
};

}  // namespace

std::unique_ptr<Decoding> UnbatchedBackend::encode(const std::vector<Source> &sources,
                                                   int direction) const {
    std::vector<std::unique_ptr<Row>> rows;
    for (const Source &source : sources) rows.push_back(begin(source, direction));
    return std::make_unique<RowByRow>(std::move(rows), columns_);
}

}  // namespace edward
