#include "input.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <cstring>
#include <stdexcept>
#include <utility>

// Android has iconv only from version 9.
#if !defined(__ANDROID__) || __ANDROID_API__ >= 28
#define HAS_ICONV
#include <iconv.h>
#endif

namespace runner {
namespace {

constexpr size_t kBlockBytes = 1 << 16, kLinesAtATime = 1024;
constexpr size_t kMaxLineBytes = 1'000'000, kMaxPageBytes = 20'000'000;
constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
constexpr std::pair<std::string_view, const char *> kMarks[] = {
    {kByteOrderMark, "UTF-8"}, {"\xff\xfe", "UTF-16LE"}, {"\xfe\xff", "UTF-16BE"}};
constexpr char kNameIt[] = ".\nMend that line, or name the input's --encoding.";

// The library checks this too, but cannot name the line.
bool is_utf8(std::string_view line) {
    int owed = 0, least = 0, most = 0;
    for (const unsigned char byte : line) {
        const bool may_open = byte < 0x80 || (byte >= 0xC2 && byte <= 0xF4);
        if (owed ? byte < least || byte > most : !may_open) return false;
        owed = owed ? owed - 1 : (byte >= 0xC0) + (byte >= 0xE0) + (byte >= 0xF0);
        // Neither a longer form than is needed, nor a surrogate, nor past U+10FFFF.
        least = byte == 0xE0 ? 0xA0 : byte == 0xF0 ? 0x90 : 0x80;
        most = byte == 0xED ? 0x9F : byte == 0xF4 ? 0x8F : 0xBF;
    }
    return !owed;
}

}  // namespace

Input::Input(const char *encoding) {
    // Otherwise the next file to be opened would take its place, and be translated.
    if (fcntl(STDIN_FILENO, F_GETFD) < 0) throw std::runtime_error("stdin is closed.\nPipe text in.");
    use_encoding(encoding ? encoding : "UTF-8");
}

void Input::use_encoding(const std::string &name) {
    std::string plain;
    for (const unsigned char letter : name) {
        if (std::isalnum(letter)) plain += char(std::toupper(letter));
    }
    // As on the web, these stand for what Windows saves under their names.
    encoding_ = name;
    if (plain == "LATIN1" || plain == "ISO88591") encoding_ = "WINDOWS-1252";
    if (plain == "SHIFTJIS" || plain == "SJIS") encoding_ = "CP932";
    converter_.reset();
    if (plain == "UTF8" || plain == "UTF8SIG") return;
#ifdef HAS_ICONV
    // What follows a slash would have iconv drop or replace letters.
    const bool is_name = !plain.empty() && name.find('/') == std::string::npos;
    const iconv_t opened = is_name ? iconv_open("UTF-8", encoding_.c_str()) : iconv_t(-1);
    if (opened != iconv_t(-1)) return converter_.reset(opened, iconv_close);
#endif
    throw std::runtime_error("this system cannot read the encoding '" + name +
                             "'.\nCheck the name, or save the input as UTF-8.");
}

std::vector<std::string> Input::next_lines() {
    std::vector<std::string> lines;
    while (lines.size() < kLinesAtATime) {
        const size_t end = pending_.find(ending_, start_), waiting = pending_.size() - start_;
        if (end != std::string::npos) {
            lines.push_back(take_line(end));
        } else if (!lines.empty() || (has_ended_ && !waiting)) {
            break;
        } else if (!has_ended_ && waiting <= 2 * kMaxLineBytes) {
            read_more();
        } else if (!number_ && ending_ == '\n') {
            ending_ = '\r';
        } else {
            lines.push_back(take_line(pending_.size()));
        }
    }
    return lines;
}

std::string Input::whole() {
    // Past this, it has more characters than the library takes.
    while (!has_ended_ && pending_.size() <= kMaxPageBytes) read_more();
    if (!has_ended_) throw std::runtime_error("the page is longer than the limit of 5 MB.\nSplit it.");
    if (!is_utf8(pending_)) throw std::runtime_error("the page is not UTF-8.\nName its --encoding.");
    return std::exchange(pending_, {});
}

void Input::read_more() {
    char block[kBlockBytes];
    const ssize_t count = read(STDIN_FILENO, block, sizeof block);
    if (count < 0 && errno == EINTR) return;
    if (count < 0)
        throw std::runtime_error(std::string("cannot read the input: ") + std::strerror(errno) +
                                 ".");
    undecoded_.append(block, count);
    has_ended_ = count == 0;
    if (!has_begun_) {
        if (undecoded_.size() < kByteOrderMark.size() && count && undecoded_.back() != '\n') return;
        for (const auto &[mark, name] : kMarks) {
            if (undecoded_.rfind(mark, 0) != 0) continue;
            undecoded_.erase(0, mark.size());
            use_encoding(name);
            break;
        }
        has_begun_ = true;
    }
    pending_.erase(0, std::exchange(start_, 0));
    decode();
}

void Input::decode() {
    if (!converter_) return void(pending_ += std::exchange(undecoded_, {}));
#ifdef HAS_ICONV
    std::string text(4 * undecoded_.size() + 16, '\0');
    char *from = undecoded_.data(), *to = text.data();
    size_t left = undecoded_.size(), room = text.size();
    const iconv_t converter = static_cast<iconv_t>(converter_.get());
    const bool has_stopped = iconv(converter, &from, &left, &to, &room) == size_t(-1);
    const bool is_wrong = has_stopped && (errno == EILSEQ || has_ended_);
    // Some converters hold a letter back, in case that an accent follows.
    if (has_ended_) iconv(converter, nullptr, nullptr, &to, &room);
    pending_.append(text.data(), to);
    undecoded_.erase(0, undecoded_.size() - left);
    if (!is_wrong) return;
    const size_t ends = std::count(pending_.begin(), pending_.end(), ending_);
    refuse(number_ + ends + 1, "is not " + encoding_ + kNameIt);
#endif
}

std::string Input::take_line(size_t end) {
    std::string line = pending_.substr(start_, end - start_);
    start_ = std::min(end + 1, pending_.size());
    ++number_;
    // Each of several joined files brings its own mark.
    if (line.rfind(kByteOrderMark, 0) == 0) line.erase(0, kByteOrderMark.size());
    if (!line.empty() && line.back() == '\r') line.pop_back();
    if (line.size() > kMaxLineBytes) refuse(number_, "is longer than the limit of 1 MB.\nSplit it.");
    if (!is_utf8(line)) refuse(number_, std::string("is not UTF-8") + kNameIt);
    // UTF-16 without a mark can be valid UTF-8, but a zero byte follows each of its line ends.
    if (const size_t zero = line.find('\0'); zero == 0 || (number_ == 1 && zero != line.npos)) {
        refuse(number_, std::string("has a zero byte") + kNameIt);
    }
    if (line.find('\n') != std::string::npos) {
        refuse(number_, "ends in LF, but those before it in CR.\nUse one kind of line ending.");
    }
    return line;
}

void Input::refuse(size_t line, const std::string &fault) const {
    throw std::runtime_error("line " + std::to_string(line) + " of the input " + fault);
}

}  // namespace runner
