#include "engines.h"

namespace edward {
namespace {

struct BuiltInEngine {
    const char *target, *package;
    std::string (*version)();
    std::unique_ptr<Backend> (*load)(const Bundle &, const BackendSettings &);
};

std::vector<BuiltInEngine> built_in_engines() {
    return {
        {"native", "EDWARD", native_version, load_native},
#ifdef EDWARD_ONNX
        {"onnx", "onnxruntime", onnx_version, load_onnx},
#endif
#ifdef EDWARD_EXECUTORCH
        {"executorch", "executorch", executorch_version, load_executorch},
#endif
    };
}

bool is_for_host(const Manifest &manifest, const HostBackend &host) {
    if (host && !(host->target && host->name && host->begin && host->step && host->end)) {
        throw Error(EDWARD_BAD_ARGUMENT,
                    "the host's backend is incomplete.\n"
                    "Set its `struct_size`, `target`, `name`, `begin`, `step` and `end`.");
    }
    return host && manifest.target == host->target;
}

BuiltInEngine engine_for(const std::string &bundle, const Manifest &manifest,
                         const HostBackend &host) {
    std::string targets = host ? host->target : "";
    for (const BuiltInEngine &engine : built_in_engines()) {
        targets += (targets.empty() ? "" : ", ") + std::string(engine.target);
        if (manifest.target != engine.target) continue;
        require_version(bundle, engine.package, engine.version(), manifest.engine_version);
        if (manifest.has_buckets || manifest.step.has_states) {
            throw damaged(bundle, "graphs for " + manifest.target + " have no buckets or states");
        }
        return engine;
    }
    throw Error(EDWARD_UNSUPPORTED,
                bundle + " is a bundle for '" + manifest.target + "', but this build runs " +
                    targets + ".\nExport it again, with `edward export --target native`.");
}

}  // namespace

void require_backend(const std::string &bundle, const Manifest &manifest, const HostBackend &host) {
    const bool is_hosted = is_for_host(manifest, host);
    if (!is_hosted) engine_for(bundle, manifest, host);
    if (manifest.roster && (is_hosted || manifest.target != "onnx")) {
        throw Error(EDWARD_UNSUPPORTED,
                    bundle + " translates with a roster, which only the " +
                        "built-in ONNX backend runs.\nExport it without one.");
    }
}

std::unique_ptr<Backend> load_backend(const Bundle &bundle, const BackendSettings &settings,
                                      const HostBackend &host) {
    if (is_for_host(bundle.manifest(), host)) return load_host_backend(bundle, settings, host);
    return engine_for(bundle.name(), bundle.manifest(), host).load(bundle, settings);
}

}  // namespace edward
