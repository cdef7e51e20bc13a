// Finds the kernel for a node, by its op's dialect, name and version and by its dtype. Each session has one registry.
#pragma once

#include "runtime/kernels/kernel.h"

// A zeroed one is empty.
struct kernel_registry {
    VEC(const struct kernel_def *) rows; // sorted by dialect, op and dtype
    struct arena arena;                  // for the rows that are copies of others
};

// Fills an empty one with the kernels that gdbg is built with.
MUST_USE gdbg_status *kernel_registry_init(struct kernel_registry *registry);
// Adds the rows of a table, which must outlive the registry. Each wins over earlier rows for the same op and dtype.
MUST_USE gdbg_status *kernel_registry_add(struct kernel_registry *registry, const struct kernel_def *table);
void kernel_registry_free(struct kernel_registry *registry);

// The rows for an op, of all its versions; `*count` is 0 if there are none.
const struct kernel_def *const *kernel_registry_rows(const struct kernel_registry *registry, const struct op_def *op,
                                                     size_t *count);

struct kernel_choice {
    const struct kernel_def *def; // NULL if no row fits
    enum dtype dtype;             // the node's, by which the row was chosen
    bool widened;                 // the row is for a wider type, def->dtype
};
struct kernel_choice kernel_choose(const struct kernel_registry *registry, const struct node *node);

// Runs a row chosen for a wider type than `narrow`.
MUST_USE gdbg_status *kernel_compute_widened(struct kernel_call *call, enum dtype narrow);
