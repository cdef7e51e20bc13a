// The inner loop of integer products. Four bytes that are neighbours along the depth make a quad, the first lowest.
#pragma once

#include "base/compiler.h"

enum { BYTE_PANEL = 64 }; // columns

// sums[i][j] = the dot product of row i of `a`, in unsigned bytes, and column j of `panel`, in signed ones. `a` is
// [rows][quads], `panel` is [quads][BYTE_PANEL] and `sums` is [rows][BYTE_PANEL]. Sums wrap.
typedef void byte_sums_fn(const uint32_t *a, size_t rows, size_t quads, const uint32_t *panel, int32_t *sums);

// Those that this CPU can run, the fastest first; NULL past the last.
byte_sums_fn *byte_sums_usable(size_t index);

byte_sums_fn byte_sums_avx2, byte_sums_vnni;
