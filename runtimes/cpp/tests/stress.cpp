// What tests/native runs under the sanitizers, which cannot watch a library inside Python.
//
//   edward-stress use BUNDLE...   uses each in every way on stdin, and prints its status
//   edward-stress close BUNDLE    closes it under threads that translate, and prints their statuses
//   edward-stress pages BUNDLE    translates the pages on stdin, which zero bytes set apart
#include <edward.h>

#include <atomic>
#include <cstdio>
#include <sstream>
#include <string>
#include <thread>
#include <vector>

namespace {

edward_text text_of(std::string_view text) { return {text.data(), text.size()}; }

edward_options options_for(int beam, bool raw = false) {
    edward_options options{};
    options.struct_size = sizeof options;
    options.direction = "de-en";
    options.beam = beam;
    options.raw = raw;
    return options;
}

edward_status translate(edward_translator *translator, edward_text text,
                        const edward_options &options) {
    edward_text translation;
    const edward_status status = edward_translate(translator, text, &options, &translation);
    edward_free(translation.data);
    return status;
}

edward_status use(const char *bundle, edward_text text) {
    const edward_text term = text_of("das Haus"), fixed = text_of("the Straße");
    edward_glossary *glossary = nullptr;
    edward_translator *translator = nullptr;
    edward_status status = edward_glossary_new(&term, &fixed, 1, &glossary);
    edward_options greedy = options_for(1);
    greedy.glossary = glossary;
    const auto ignore = [](void *, edward_text) { return 0; };
    if (!status) status = edward_open(bundle, nullptr, &translator);
    if (!status) status = translate(translator, text, greedy);
    if (!status) status = translate(translator, text, options_for(3, /*raw=*/true));
    if (!status) status = edward_stream(translator, text, &greedy, ignore, nullptr);
    edward_close(translator);
    edward_glossary_free(glossary);
    return status;
}

void translate_pages(const char *bundle, std::istringstream pages) {
    edward_translator *translator = nullptr;
    if (edward_open(bundle, nullptr, &translator)) return;
    edward_options options = options_for(1);
    options.format = "html";
    for (std::string page; std::getline(pages, page, '\0'); std::fflush(stdout))
        std::printf("%d\n", translate(translator, text_of(page), options));
    edward_close(translator);
}

void close_under_threads(const char *bundle, edward_text text, int steps) {
    edward_translator *translator = nullptr;
    if (edward_open(bundle, nullptr, &translator)) return;
    std::atomic<int> asked{0}, running{3};
    const auto work = [&](int beam) {
        edward_options options = options_for(beam);
        options.context = &asked;
        options.is_cancelled = [](void *count) {
            return ++*static_cast<std::atomic<int> *>(count), 0;
        };
        edward_status status;
        while (!(status = translate(translator, text, options))) continue;
        std::printf("%d\n", status);
        --running;
    };
    std::thread threads[] = {std::thread(work, 1), std::thread(work, 2), std::thread(work, 3)};
    while (asked < steps && running) std::this_thread::yield();
    edward_close(translator);
    edward_close(translator);
    for (std::thread &thread : threads) thread.join();
}

}  // namespace

int main(int count, char **words) {
    if (count < 3) return 2;
    std::string text;
    for (int letter; (letter = std::getchar()) != EOF;) text += char(letter);
    if (words[1] == std::string("close")) {
        for (int steps : {0, 2, 5, 17, 60}) close_under_threads(words[2], text_of(text), steps);
        return 0;
    }
    if (words[1] == std::string("pages")) {
        translate_pages(words[2], std::istringstream(text));
        return 0;
    }
    for (int at = 2; at < count; ++at) {
        std::printf("%d\n", use(words[at], text_of(text)));
        std::fflush(stdout);  // After a crash, the last line tells which bundle it was.
    }
}
