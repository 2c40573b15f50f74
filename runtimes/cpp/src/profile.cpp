#include "profile.h"

#include <cJSON.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>

namespace edward {
namespace {

constexpr size_t kWarmUpCalls = 10;
constexpr double kWarmUpMs = 1000;
constexpr int kMaxBatchSize = 100'000;

double now_ms() {
    const auto now = std::chrono::steady_clock::now().time_since_epoch();
    return std::chrono::duration<double, std::milli>(now).count();
}

struct Timings : Observer {
    void time(const Translator &translator, const std::vector<Text> &call, const Options &options) {
        awaits_token = true;
        began = now_ms();
        translator.translate(call, options, *this);
        total += latencies.emplace_back(now_ms() - began);
    }

    void stepped() override {
        if (awaits_token) first_tokens.push_back(now_ms() - began);
        awaits_token = false;
    }

    void wrote(size_t count) override { tokens += count; }

    std::vector<double> latencies, first_tokens;
    double total = 0, began = 0, cpu_seconds = 0;
    size_t tokens = 0;
    bool awaits_token = false;
};

// Every sentence, over and over until enough time has passed.
Timings measure(const Translator &translator, const Job &job, const Options &options) {
    std::vector<std::vector<Text>> calls;
    for (size_t at = 0; at < job.sentences.size() || at % job.batch_size; ++at) {
        if (at % job.batch_size == 0) calls.emplace_back();
        calls.back().push_back(job.sentences[at % job.sentences.size()]);  // The last is full too.
    }
    Timings warm_up, timings;
    for (size_t at = 0; at < std::min(calls.size(), kWarmUpCalls); ++at) {
        if (warm_up.tokens && warm_up.total > kWarmUpMs) break;
        warm_up.time(translator, calls[at], options);
    }
    if (!warm_up.tokens) {
        throw Error(EDWARD_BAD_ARGUMENT,
                    "the first sentences have no words to translate.\nGive others.");
    }
    const std::clock_t cpu_began = std::clock();
    do {
        for (const auto &call : calls) timings.time(translator, call, options);
    } while (timings.total < 1000 * job.seconds);
    timings.cpu_seconds = double(std::clock() - cpu_began) / CLOCKS_PER_SEC;
    return timings;
}

// Interpolated, as NumPy's is.
double percentile(std::vector<double> values, double fraction) {
    std::sort(values.begin(), values.end());
    const double place = fraction * double(values.size() - 1);
    const size_t below = size_t(place), above = std::min(below + 1, values.size() - 1);
    return values[below] + (place - double(below)) * (values[above] - values[below]);
}

// What follows "key:" in a file of Linux's /proc; empty if there is none.
std::string system_fact(const char *path, const char *key) {
    const std::unique_ptr<FILE, int (*)(FILE *)> file(std::fopen(path, "re"), std::fclose);
    for (char line[256], fact[256]; file && std::fgets(line, sizeof line, file.get());) {
        const bool has_key = std::strncmp(line, key, std::strlen(key)) == 0;
        if (has_key && std::sscanf(line, "%*[^:]: %255[^\n]", fact) == 1) return fact;
    }
    return {};
}

double peak_rss_bytes() {
    // On Linux, getrusage would report the peak of the process that started this one.
    const std::string kibibytes = system_fact("/proc/self/status", "VmHWM");
    if (!kibibytes.empty()) return 1024 * std::atof(kibibytes.c_str());
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
#ifdef __APPLE__
    return double(usage.ru_maxrss);
#else
    return 1024.0 * double(usage.ru_maxrss);
#endif
}

// cJSON's additions give null when memory runs out.
template <typename Made>
Made *made(Made *pointer) {
    if (!pointer) throw std::bad_alloc();
    return pointer;
}

void put(cJSON *object, const char *key, double number) {
    made(cJSON_AddNumberToObject(object, key, number));
}

void put(cJSON *object, const char *key, const std::string &text) {
    made(cJSON_AddStringToObject(object, key, to_utf8(from_utf8(text)).c_str()));
}

void describe_device(const Job &job, cJSON *device) {
    utsname system{};
    uname(&system);
    const std::string cpu = system_fact("/proc/cpuinfo", "model name");
    put(device, "name", job.device);
    made(cJSON_AddBoolToObject(device, "emulated", job.emulated));
    put(device, "cpu", cpu.empty() ? system.machine : cpu);
    put(device, "cores", double(sysconf(_SC_NPROCESSORS_CONF)));
    put(device, "system", std::string(system.sysname) + " " + system.machine);
}

}  // namespace

std::string profile(Job job) {
    // As `edward bench` does: they take no time, and would pull the percentiles down.
    const auto is_blank = [](TextView text) { return without_leading_space(text).empty(); };
    auto &sentences = job.sentences;
    sentences.erase(std::remove_if(sentences.begin(), sentences.end(), is_blank), sentences.end());
    if (job.batch_size < 1 || job.batch_size > kMaxBatchSize) {
        throw Error(EDWARD_BAD_ARGUMENT, "a batch of " + std::to_string(job.batch_size) +
                                             " is out of range.\nChoose 1 to " +
                                             std::to_string(kMaxBatchSize) + ".");
    }
    const double began = now_ms();
    const Bundle bundle = job.open();
    const Translator translator(
        std::make_unique<Catalogue>(bundle, PackSettings{job.threads, job.host}));
    const double load_ms = now_ms() - began;
    Options options = job.options;
    if (!options.direction) options.direction = bundle.manifest().directions[0].c_str();
    const Timings timings = measure(translator, job, options);

    const std::unique_ptr<cJSON, void (*)(cJSON *)> root(made(cJSON_CreateObject()), cJSON_Delete);
    describe_device(job, made(cJSON_AddObjectToObject(root.get(), "device")));
    put(root.get(), "threads", job.threads);
    put(root.get(), "batch_size", job.batch_size);
    put(root.get(), "beam", options.beam);
    made(cJSON_AddBoolToObject(root.get(), "raw", options.raw));
    cJSON *results = made(cJSON_AddArrayToObject(root.get(), "results")),
          *result = made(cJSON_CreateObject());
    cJSON_AddItemToArray(results, result);
    put(result, "bundle", bundle.name());
    put(result, "bytes", double(bundle.bytes()));
    put(result, "direction", options.direction);
    put(result, "sentences", double(job.sentences.size()));
    put(result, "engine", translator.first_pack()->model().backend->name());
    put(result, "runtime", "c++");
    put(result, "load_ms", load_ms);
    put(result, "first_token_ms", percentile(timings.first_tokens, 0.5));
    cJSON *latency = made(cJSON_AddObjectToObject(result, "latency_ms"));
    put(latency, "p50", percentile(timings.latencies, 0.5));
    put(latency, "p90", percentile(timings.latencies, 0.9));
    put(result, "tokens_per_second", 1000 * double(timings.tokens) / timings.total);
    put(result, "tokens_per_cpu_second", double(timings.tokens) / timings.cpu_seconds);
    put(result, "peak_rss_bytes", peak_rss_bytes());
    return std::unique_ptr<char, void (*)(void *)>(made(cJSON_Print(root.get())), cJSON_free).get();
}

}  // namespace edward
