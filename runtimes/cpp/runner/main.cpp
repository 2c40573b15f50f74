// edward-run: translates stdin, or times it. It uses only the C API.
#include <edward.h>
#include <getopt.h>

#include <cerrno>
#include <charconv>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <memory>
#include <stdexcept>

#include "input.h"

namespace runner {
namespace {

using namespace std::string_literals;

constexpr char kUsage[] = R"(usage: edward-run BUNDLE [OPTION...] < TEXT

Translates text, one line out for each line in. BUNDLE is a folder or an exported zip, or a
folder of those.

  --direction D    such as de-en or auto-en; needed if there are several
  --format F       text (default), or html: all of the input is one page
  --beam N         the size of the search (default 1, which is greedy)
  --threads N      (default 1)
  --encoding NAME  of text without a byte order mark (default UTF-8)
  --raw            give each line to the model as it is
  --sha256 HASH    refuse a bundle whose manifest.json has another
  --profile        time the lines, and print the document of `edward bench --json`
  --batch-size N   with --profile: lines in a call (default 1)
  --seconds S      with --profile: the least time to measure for (default 1)
  --device NAME    with --profile: this device's name in the document (default host)
  --emulated       with --profile: say that the timings are no real device's
  --version
)";

constexpr int kFirstFlag = 256;  // Above every letter, which getopt reports in the same place.

struct Arguments {
    const char *bundle = nullptr;
    const char *encoding = nullptr;
    const char *format = "text";
    std::string answer;  // To print, in place of any work.
    bool profiles = false;
    edward_load_options load{};
    edward_profile_options options{};
};

std::runtime_error bad_usage(const std::string &fact) {
    return std::runtime_error(fact + ".\nSee edward-run --help.");
}

// For what getopt has refused. `word` is the last that it has read to its end.
std::runtime_error unknown_option(const std::string &word) {
    if (optopt >= kFirstFlag) return bad_usage(word.substr(0, word.find('=')) + " takes no value");
    return bad_usage("there is no option " + (optopt ? std::string{'-', char(optopt)} : word));
}

int count_of(const char *flag) {
    const char *end = optarg + std::strlen(optarg);
    int count = 0;
    if (std::from_chars(optarg, end, count).ptr == end && count > 0) return count;
    throw bad_usage(flag + (" takes a number above zero, not '" + std::string(optarg) + "'"));
}

double seconds_given() {
    char *end = nullptr;
    const double seconds = std::strtod(optarg, &end);
    if (*optarg && !*end && seconds >= 0 && std::isfinite(seconds)) return seconds ? seconds : -1;
    throw bad_usage("--seconds takes a number from zero up, not '"s + optarg + "'");
}

Arguments parse(int count, char **words) {
    Arguments given;
    edward_profile_options &options = given.options;
    given.load.struct_size = sizeof given.load;
    options.struct_size = sizeof options;
    const struct {
        const char *name;
        bool has_value;
        std::function<void()> apply;
    } flags[] = {
        {"help", false, [&] { given.answer = kUsage; }},
        {"version", false, [&] { given.answer = "edward-run " + (edward_version() + "\n"s); }},
        {"direction", true, [&] { options.direction = optarg; }},
        {"format", true, [&] { given.format = optarg; }},
        {"beam", true, [&] { options.beam = count_of("--beam"); }},
        {"threads", true, [&] { given.load.threads = count_of("--threads"); }},
        {"encoding", true, [&] { given.encoding = optarg; }},
        {"raw", false, [&] { options.raw = true; }},
        {"sha256", true, [&] { given.load.manifest_sha256 = optarg; }},
        {"profile", false, [&] { given.profiles = true; }},
        {"batch-size", true, [&] { options.batch_size = count_of("--batch-size"); }},
        {"seconds", true, [&] { options.seconds = seconds_given(); }},
        {"device", true, [&] { options.device = optarg; }},
        {"emulated", false, [&] { options.emulated = true; }},
    };
    std::vector<option> known;
    for (const auto &flag : flags) {
        known.push_back({flag.name, flag.has_value, nullptr, kFirstFlag + int(known.size())});
    }
    known.emplace_back();
    for (int found; (found = getopt_long(count, words, ":h", known.data(), nullptr)) != -1;) {
        if (found == ':') throw bad_usage(words[optind - 1] + " needs a value"s);
        if (found == '?') throw unknown_option(words[optind - 1]);
        flags[found == 'h' ? 0 : found - kFirstFlag].apply();
    }
    if (given.answer.empty() && optind + 1 != count) throw bad_usage("give one bundle");
    if (!given.profiles &&
        (options.batch_size || options.seconds || options.device || options.emulated)) {
        throw bad_usage("--batch-size, --seconds, --device and --emulated need --profile");
    }
    if (given.profiles && given.format != "text"s) throw bad_usage("--profile times only text");
    given.bundle = words[optind];
    return given;
}

void check(edward_status status) {
    if (status != EDWARD_OK) throw std::runtime_error(edward_last_error());
}

std::vector<edward_text> texts_of(const std::vector<std::string> &lines) {
    std::vector<edward_text> texts;
    for (const std::string &line : lines) texts.push_back({line.data(), line.size()});
    return texts;
}

void print(edward_text text, const char *ending) {
    std::fwrite(text.data, 1, text.size, stdout);
    std::fputs(ending, stdout);
}

void flush() {
    if (std::fflush(stdout) == 0 && !std::ferror(stdout)) return;
    throw std::runtime_error("cannot write the output: "s + std::strerror(errno) + ".");
}

void print_and_free(const std::vector<edward_text> &texts, const char *ending = "\n") {
    for (const edward_text &text : texts) {
        print(text, ending);
        edward_free(text.data);
    }
    flush();
}

// A line in a language that no bundle has is reported and copied. Returns whether there was none.
bool translate_lines(edward_translator *translator, const edward_options &options,
                     const edward_text *lines, size_t count, size_t number) {
    std::vector<edward_text> translations(count);
    const edward_status status =
        edward_translate_batch(translator, lines, count, &options, translations.data());
    if (status != EDWARD_OTHER_LANGUAGE) {
        check(status);
        print_and_free(translations);
        return true;
    }
    if (const size_t half = count / 2) {
        translate_lines(translator, options, lines, half, number);
        translate_lines(translator, options, lines + half, count - half, number + half);
        return false;
    }
    edward_text language;
    check(edward_detect(translator, *lines, &options, &language));
    const std::string name = language.size ? "'"s + language.data + "'" : "an unknown language";
    edward_free(language.data);
    std::fprintf(stderr, "Line %zu is in %s, which no bundle has: it is copied.\n", number,
                 name.c_str());
    print(*lines, "\n");
    flush();
    return false;
}

void translate_page(edward_translator *translator, const edward_options &options, Input &input) {
    const std::string page = input.whole();
    edward_text translation;
    check(edward_translate(translator, {page.data(), page.size()}, &options, &translation));
    print_and_free({translation}, "");
}

void report_problems(edward_translator *translator) {
    edward_text problems;
    check(edward_problems(translator, &problems));
    if (problems.size) std::fprintf(stderr, "%s\n", problems.data);
    edward_free(problems.data);
}

// Returns whether every line could be translated.
bool translate(const Arguments &given) {
    Input input(given.encoding);
    edward_options options{};
    options.struct_size = sizeof options;
    options.direction = given.options.direction;
    options.beam = given.options.beam;
    options.raw = given.options.raw;
    options.format = given.format;
    edward_translator *translator = nullptr;
    check(edward_open(given.bundle, &given.load, &translator));
    const std::unique_ptr<edward_translator, void (*)(edward_translator *)> owned(translator,
                                                                                  edward_close);
    // No lines, so that a wrong option is refused before any input is waited for.
    check(edward_translate_batch(translator, nullptr, 0, &options, nullptr));

    if (given.format != "text"s) translate_page(translator, options, input);
    bool is_complete = true;
    size_t number = 1;
    for (std::vector<std::string> lines; !(lines = input.next_lines()).empty();) {
        is_complete &=
            translate_lines(translator, options, texts_of(lines).data(), lines.size(), number);
        number += lines.size();
    }
    report_problems(translator);
    return is_complete;
}

void profile(const Arguments &given) {
    Input input(given.encoding);
    std::vector<std::string> sentences;
    for (std::vector<std::string> lines; !(lines = input.next_lines()).empty();) {
        sentences.insert(sentences.end(), lines.begin(), lines.end());
    }
    edward_text json;
    check(edward_profile(given.bundle, &given.load, texts_of(sentences).data(), sentences.size(),
                         &given.options, &json));
    print_and_free({json});
}

}  // namespace
}  // namespace runner

int main(int count, char **words) try {
    const runner::Arguments given = runner::parse(count, words);
    if (!given.answer.empty()) {
        std::fputs(given.answer.c_str(), stdout);
    } else if (given.profiles) {
        runner::profile(given);
    } else if (!runner::translate(given)) {
        return 2;
    }
    return 0;
} catch (const std::exception &error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 2;
}
