// The errors that a user can act on. api.cpp turns them into a status.
#pragma once

#include <stdexcept>
#include <string>

#include "edward.h"

namespace edward {

// The message gives the fact, the cause and the way out.
struct Error : std::runtime_error {
    Error(edward_status status, const std::string &message)
        : std::runtime_error(message), status(status) {}

    edward_status status;
};

inline Error damaged(const std::string &bundle, const std::string &cause) {
    return {EDWARD_DAMAGED,
            "the bundle " + bundle + " is damaged: " + cause + ".\nCopy or export it again."};
}

inline Error given_crlf(const std::string &bundle, const std::string &file) {
    return {EDWARD_DAMAGED, "the bundle " + bundle + " is damaged: " + file +
                                " was given CRLF line endings, as git does on Windows.\nPut `* -text` "
                                "in a .gitattributes in its folder, and then check it out, copy or "
                                "export it again."};
}

inline Error cancelled() { return {EDWARD_CANCELLED, "the translation was cancelled."}; }

}  // namespace edward
