// SHA-256 (FIPS 180-4). Android's NDK has none, and a crypto library would outweigh this runtime.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace edward {

class Sha256 {
  public:
    Sha256();
    void add(std::string_view bytes);
    std::string finish();  // In small hex digits.

  private:
    uint32_t state_[8];
    uint64_t length_ = 0;
    std::string pending_;
};

}  // namespace edward
