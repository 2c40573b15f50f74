// What a processor's file begins with. Only the code between its two marks may use the processor's
// instructions, so that no file needs flags of its own and nothing shared is compiled with them.
//
// Between them it defines the following, and then includes "all.h":
//   kLanes, Floats, Words   a register, as floats and as 32-bit integers that wrap
//   kTileRows, kTileSums    the most rows in a tile, and the most registers for its sums
//   kLowestLevel            of an activation: 0 if `dot` reads `left` as unsigned, or else -128
//   dot(sums, left, right)  adds to each lane the products of its four bytes; `right` is signed
//   widen(halves)           16-bit integers as lanes
//   narrow(words, bytes)    stores the lowest byte of each lane
#pragma once

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "../kernels.h"

#define EDWARD_PRAGMA(text) _Pragma(#text)
#if defined(__clang__)
#define EDWARD_BEGIN_TARGET(features) \
    EDWARD_PRAGMA(clang attribute push(__attribute__((target(features))), apply_to = function))
#define EDWARD_END_TARGET EDWARD_PRAGMA(clang attribute pop)
#else
#define EDWARD_BEGIN_TARGET(features) \
    EDWARD_PRAGMA(GCC push_options) EDWARD_PRAGMA(GCC target(features))
#define EDWARD_END_TARGET EDWARD_PRAGMA(GCC pop_options)
#endif

// An array stays in registers only if every loop over it is unrolled.
#define EDWARD_UNROLL EDWARD_PRAGMA(GCC unroll 16)
#define EDWARD_INLINE inline __attribute__((always_inline))
