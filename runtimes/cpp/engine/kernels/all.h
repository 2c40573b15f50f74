// The kernels, written once over what a processor's file defines. target.h lists that.

#include "lanes.h"
// These build on it.
#include "attention.h"
#include "products.h"
#include "rows.h"

constexpr Kernels named(const char *name) {
    return {name,      round_rows, multiply,      remember, attend,
            normalise, activate,   inner_product, argmax,   sum_exp};
}
