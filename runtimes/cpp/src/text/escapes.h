// Reading escapes such as &apos; and \u00fc, and writing a translation in the same manner.
#pragma once

#include <map>

#include "line.h"

namespace edward {

// Those of one line.
class Escapes {
  public:
    Escapes() = default;
    explicit Escapes(TextView text);

    Text write(TextView text) const;

    Edits edits;  // They give the model the characters themselves.

  private:
    void learn(const Text &character, const Text &spelling, bool is_all_ascii);
    Text spelling(const Text &character) const;

    std::map<Text, Text> spellings_;
    Text example_;  // If all that is not ASCII is to be escaped: like this.
};

}  // namespace edward
