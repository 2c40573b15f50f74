#include "onnx_session.h"

#include <onnxruntime_c_api.h>

#include <algorithm>
#include <cstdlib>
#include <set>

#include "engines.h"

namespace edward {
namespace {

constexpr uint32_t kOrtApiVersion = 23;  // Not the header's, which may be newer than the library.

const OrtApi &ort() {
    static const OrtApi *api = OrtGetApiBase()->GetApi(kOrtApiVersion);
    if (api) return *api;
    const std::string version = OrtGetApiBase()->GetVersionString();
    throw Error(EDWARD_UNSUPPORTED, "onnxruntime " + version + " is too old.\nUpgrade it to 1." +
                                        std::to_string(kOrtApiVersion) + " or later.");
}

// Empty if all went well.
std::string fault_of(OrtStatus *status) {
    if (!status) return {};
    const std::unique_ptr<OrtStatus, decltype(OrtApi::ReleaseStatus)> owned(status,
                                                                            ort().ReleaseStatus);
    const std::string message = ort().GetErrorMessage(status);
    if (message.find("to allocate") != message.npos || message.find("bad_alloc") != message.npos) {
        throw std::bad_alloc();
    }
    return message.empty() ? "no reason given" : message;
}

void check_ort(OrtStatus *status) {
    const std::string fault = fault_of(status);
    if (!fault.empty()) throw Error(EDWARD_FAILED, "ONNX Runtime failed: " + fault);
}

// One for the process, which is never released: a translator may be in use as the process ends.
const OrtEnv *environment() {
    static const OrtEnv *shared = [] {
        // It reports to its maker unless this is set before it starts.
        setenv("ORT_DISABLE_TELEMETRY", "1", /*overwrite=*/false);
        OrtEnv *made = nullptr;
        check_ort(ort().CreateEnv(ORT_LOGGING_LEVEL_FATAL, "edward", &made));
        return made;
    }();
    return shared;
}

const OrtMemoryInfo *main_memory() {
    static const OrtMemoryInfo *shared = [] {
        OrtMemoryInfo *made = nullptr;
        check_ort(ort().CreateCpuMemoryInfo(OrtDeviceAllocator, OrtMemTypeDefault, &made));
        return made;
    }();
    return shared;
}

ONNXTensorElementDataType type_of(float *) { return ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT; }
ONNXTensorElementDataType type_of(int32_t *) { return ONNX_TENSOR_ELEMENT_DATA_TYPE_INT32; }
ONNXTensorElementDataType type_of(int64_t *) { return ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64; }

std::set<std::string> external_files(std::string_view graph) {
    // How protobuf spells a tensor's {key: "location", value: ...}, up to the value's length.
    constexpr std::string_view kLocation = "\x0a\x08location\x12";
    std::set<std::string> names;
    for (size_t at = 0; (at = graph.find(kLocation, at)) != graph.npos;) {
        at += kLocation.size();
        if (at < graph.size()) names.emplace(graph.substr(at + 1, uint8_t(graph[at])));
    }
    return names;
}

auto session_options(int threads) {
    OrtSessionOptions *made = nullptr;
    check_ort(ort().CreateSessionOptions(&made));
    using Release = decltype(OrtApi::ReleaseSessionOptions);
    std::unique_ptr<OrtSessionOptions, Release> options(made, ort().ReleaseSessionOptions);
    check_ort(ort().SetIntraOpNumThreads(made, threads));
    check_ort(ort().SetSessionLogSeverityLevel(made, ORT_LOGGING_LEVEL_FATAL));
    check_ort(ort().DisableMemPattern(made));  // It plans for each shape, and shapes seldom repeat.
    // The two graphs take turns, and one's idle threads must not spin on the other's cores.
    check_ort(ort().AddSessionConfigEntry(made, "session.force_spinning_stop", "1"));
    return options;
}

}  // namespace

std::string onnx_version() {
    ort();  // So that edward_can_run too refuses a library that is too old for this code.
    return OrtGetApiBase()->GetVersionString();
}

void OnnxSession::Release::operator()(OrtValue *value) const { ort().ReleaseValue(value); }

void OnnxSession::Release::operator()(OrtSession *session) const { ort().ReleaseSession(session); }

OnnxSession::OnnxSession(const Bundle &bundle, const Graph &graph, int threads)
    : bundle_(bundle.name()),
      file_(graph.file),
      input_count_(graph.inputs.size() + graph.word_inputs.size()) {
    for (const auto *ports :
         {&graph.inputs, &graph.word_inputs, &graph.outputs, &graph.word_outputs}) {
        for (const Port &port : *ports) ports_.push_back(port.name);
    }
    const OrtEnv *env = environment();
    const auto options = session_options(threads);
    const auto model = bundle.open(file_);
    const std::string path = bundle.path(file_);
    bool can_lend = true;
    for (const std::string &name : external_files(model->bytes())) {
        auto blob = bundle.open(name);
        if (!path.empty()) continue;  // ONNX Runtime maps it, and lets go of what it has repacked.
        const std::string_view bytes = weights_.emplace_back(std::move(blob))->bytes();
        can_lend &= is_aligned(bytes.data(), alignof(float));
        const char *const names[] = {name.c_str()};
        char *const buffers[] = {const_cast<char *>(bytes.data())};
        const size_t sizes[] = {bytes.size()};
        check_ort(ort().AddExternalInitializersFromFilesInMemory(options.get(), names, buffers,
                                                                 sizes, 1));
    }
    const char *lending = "session.use_external_initializer_file_buffers_directly";
    check_ort(ort().AddSessionConfigEntry(options.get(), lending, can_lend ? "1" : "0"));
    OrtSession *session = nullptr;
    const std::string_view bytes = model->bytes();
    const std::string fault =
        fault_of(path.empty() ? ort().CreateSessionFromArray(env, bytes.data(), bytes.size(),
                                                             options.get(), &session)
                              : ort().CreateSession(env, path.c_str(), options.get(), &session));
    session_.reset(session);
    if (!fault.empty()) throw damaged("cannot be loaded (" + fault + ")");
    for (const auto &blob : weights_) blob->page_out(blob->bytes());
}

Error OnnxSession::damaged(const std::string &fault) const {
    return edward::damaged(bundle_, file_ + " " + fault);
}

OnnxCall::OnnxCall(const OnnxSession &session) : session_(session), values_(session.ports_.size()) {
    for (const std::string &port : session.ports_) names_.push_back(port.c_str());
}

template <typename Element>
void OnnxCall::bind(const std::string &port, Element *data, const Shape &shape) {
    const size_t place = std::find(names_.begin(), names_.end(), port) - names_.begin();
    if (place == names_.size()) throw session_.damaged("has no port " + port);
    size_t bytes = sizeof(Element);
    for (const int64_t size : shape) bytes *= size;
    OrtValue *value = nullptr;
    check_ort(ort().CreateTensorWithDataAsOrtValue(main_memory(), data, bytes, shape.data(),
                                                   shape.size(), type_of(data), &value));
    values_[place].reset(value);
}

template void OnnxCall::bind(const std::string &, float *, const Shape &);
template void OnnxCall::bind(const std::string &, int32_t *, const Shape &);
template void OnnxCall::bind(const std::string &, int64_t *, const Shape &);

void OnnxCall::run() {
    std::vector<OrtValue *> values;
    values.reserve(values_.size());
    for (const auto &value : values_) {
        if (!value)
            throw session_.damaged("has an unknown port, " + session_.ports_[values.size()]);
        values.push_back(value.get());
    }
    const size_t inputs = session_.input_count_;
    const std::string fault =
        fault_of(ort().Run(session_.session_.get(), nullptr, names_.data(), values.data(), inputs,
                           names_.data() + inputs, values.size() - inputs, values.data() + inputs));
    if (!fault.empty()) throw session_.damaged("cannot be run (" + fault + ")");
}

}  // namespace edward
