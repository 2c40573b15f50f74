// What the engine throws, beside std::bad_alloc.
#pragma once

#include <stdexcept>

namespace edward::engine {

// The file is not a whole model, or not the one for these tokens. The message is only the cause.
struct Damaged : std::runtime_error {
    using runtime_error::runtime_error;
};

// It cannot run here. The message gives the fact and the way out.
struct Unsupported : std::runtime_error {
    using runtime_error::runtime_error;
};

}  // namespace edward::engine
