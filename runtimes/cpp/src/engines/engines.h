// Each backend's way in. Beside our own, only those that the build names are compiled.
#pragma once

#include "../search/backend.h"

namespace edward {

std::string native_version();
std::unique_ptr<Backend> load_native(const Bundle &bundle, const BackendSettings &settings);

std::string onnx_version();
std::unique_ptr<Backend> load_onnx(const Bundle &bundle, const BackendSettings &settings);

std::string executorch_version();
std::unique_ptr<Backend> load_executorch(const Bundle &bundle, const BackendSettings &settings);

std::unique_ptr<Backend> load_host_backend(const Bundle &bundle, const BackendSettings &settings,
                                           const HostBackend &host);

}  // namespace edward
