// Measures real translations, as edward_runtime/profile.py does.
#pragma once

#include "translator.h"

namespace edward {

struct Job {
    std::function<Bundle()> open;  // It is timed too.
    HostBackend host;
    int threads;
    std::vector<Text> sentences;
    Options options;
    int batch_size;
    double seconds;
    std::string device;
    bool emulated;
};

// The document of `edward bench --json`.
std::string profile(Job job);

}  // namespace edward
