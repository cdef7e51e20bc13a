// The kernels that gdbg is built with. A registry (registry.h) starts from these.
#pragma once

#include "runtime/kernels/kernel.h"

struct kernel_family {
    const char *title;                      // in docs/ops.md
    const struct kernel_def *const *tables; // with NULL after the last
};

// A zeroed one follows the last.
extern const struct kernel_family kernel_families[];
