// Each backend's way in. Only those that the build names are compiled.
#pragma once

#include "../search/backend.h"

namespace edward {

std::string onnx_version();
std::unique_ptr<Backend> load_onnx(const Bundle &bundle, const BackendSettings &settings);

std::string executorch_version();
std::unique_ptr<Backend> load_executorch(const Bundle &bundle, const BackendSettings &settings);

std::unique_ptr<Backend> load_host_backend(const Bundle &bundle, const BackendSettings &settings,
                                           const HostBackend &host);

}  // namespace edward
