// The lines on stdin.
#pragma once

#include <memory>
#include <string>
#include <vector>

namespace runner {

// The text is read by its byte order mark, or else as `encoding`, or else as UTF-8. A line ends at
// LF or CRLF, or at CR if there is no LF. A stray CR, U+0085 or U+2028 stays inside its line.
class Input {
  public:
    explicit Input(const char *encoding);

    // As many lines as can be had without waiting for more, up to a batch. None at the end.
    std::vector<std::string> next_lines();
    // All of it, with its line ends as they are.
    std::string whole();

  private:
    void use_encoding(const std::string &name);
    void read_more();
    void decode();
    std::string take_line(size_t end);
    [[noreturn]] void refuse(size_t line, const std::string &fault) const;

    std::string encoding_;
    std::shared_ptr<void> converter_;  // None for UTF-8.
    std::string undecoded_, pending_;
    size_t start_ = 0, number_ = 0;
    char ending_ = '\n';
    bool has_begun_ = false, has_ended_ = false;
};

}  // namespace runner
