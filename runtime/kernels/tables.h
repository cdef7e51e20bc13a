// The kernels that gdbg is built with. A registry (registry.h) starts from these.
#pragma once

#include "runtime/kernels/kernel.h"

struct kernel_family {
    const char *title;                      // in docs/ops.md
    const struct kernel_def *const *tables; // with NULL after the last
};

// TensorFlow's and ONNX's. A zeroed one follows the last of each.
extern const struct kernel_family kernel_families[], onnx_kernel_families[];

// Defines a list of tables, with NULL after the last. `tables` is a macro that applies its argument to their names.
#define DEFINE_TABLE_LIST(list, tables) \
    tables(DECLARE_TABLE) const struct kernel_def *const list[] = {tables(LIST_TABLE) NULL};
#define DECLARE_TABLE(name) extern const struct kernel_def name[];
#define LIST_TABLE(name) name,
