// Which kernels run, as the processor and the user say.
#include <cstdlib>
#include <string>

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__aarch64__) && defined(__APPLE__)
#include <sys/sysctl.h>
#elif defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#endif

#include "../errors.h"
#include "../kernels.h"

namespace edward::engine {

extern const Kernels kAvx512Vnni, kAvx2, kNeonDot, kNeon, kSimd128, kPortable;

namespace {

#if defined(__x86_64__)
std::vector<const Kernels *> fast_kernels() {
    unsigned a, b, c, d, saved;
    if (!__get_cpuid(1, &a, &b, &c, &d) || !(c & bit_OSXSAVE)) return {};
    asm("xgetbv" : "=a"(saved), "=d"(d) : "c"(0));  // The registers that the system preserves.
    constexpr unsigned kYmm = 0x06, kZmm = 0xe6, kAvx512 = bit_AVX512F | bit_AVX512BW;
    if (!__get_cpuid_count(7, 0, &a, &b, &c, &d) || ~saved & kYmm || !(b & bit_AVX2)) return {};
    if (~saved & kZmm || ~b & kAvx512 || !(c & bit_AVX512VNNI)) return {&kAvx2};
    return {&kAvx512Vnni, &kAvx2};
}
#elif defined(__aarch64__)
std::vector<const Kernels *> fast_kernels() {
    int has_dot = 0;
#if defined(__APPLE__)
    size_t size = sizeof has_dot;
    sysctlbyname("hw.optional.arm.FEAT_DotProd", &has_dot, &size, nullptr, 0);
#elif defined(__linux__)
    has_dot = getauxval(AT_HWCAP) & HWCAP_ASIMDDP;
#endif
    if (has_dot) return {&kNeonDot, &kNeon};
    return {&kNeon};
}
#elif defined(__wasm_simd128__)
std::vector<const Kernels *> fast_kernels() { return {&kSimd128}; }
#else
std::vector<const Kernels *> fast_kernels() { return {}; }
#endif

const Kernels &choose() {
    const char *wanted = std::getenv("EDWARD_KERNELS");
    std::string names;
    for (const Kernels *kernels : usable_kernels()) {
        if (!wanted || !*wanted || std::string(wanted) == kernels->name) return *kernels;
        names += (names.empty() ? "" : ", ") + std::string(kernels->name);
    }
    throw Unsupported("EDWARD_KERNELS is '" + std::string(wanted) +
                      "', which this processor does not run.\nUnset it, or choose from " + names +
                      ".");
}

}  // namespace

std::vector<const Kernels *> usable_kernels() {
    std::vector<const Kernels *> usable = fast_kernels();
    usable.push_back(&kPortable);
    return usable;
}

const Kernels &chosen_kernels() {
    static const Kernels &chosen = choose();
    return chosen;
}

}  // namespace edward::engine
