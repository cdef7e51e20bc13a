// Finds the kernel for a node among the tables of all families.
#pragma once

#include "runtime/kernels/kernel.h"

// Each family lists its tables in its tables.c, with NULL after the last.
extern const struct kernel_def *const math_tables[];
extern const struct kernel_def *const reduce_tables[];
extern const struct kernel_def *const array_tables[];
extern const struct kernel_def *const image_tables[];
extern const struct kernel_def *const linalg_tables[];
extern const struct kernel_def *const nn_tables[];
extern const struct kernel_def *const variables_tables[];
extern const struct kernel_def *const random_tables[];
extern const struct kernel_def *const containers_tables[];
extern const struct kernel_def *const io_tables[];
extern const struct kernel_def *const codecs_tables[];
extern const struct kernel_def *const queues_tables[];
extern const struct kernel_def *const checkpoints_tables[];

// All rows, sorted by op. A zeroed one is empty.
struct kernel_registry {
    VEC(const struct kernel_def *) rows;
};

MUST_USE gdbg_status *kernel_registry_init(struct kernel_registry *registry);
void kernel_registry_free(struct kernel_registry *registry);

// The rows for `op`; `*count` is 0 if gdbg has no kernel for it.
const struct kernel_def *const *kernel_registry_rows(const struct kernel_registry *registry, const char *op,
                                                     size_t *count);

struct kernel_choice {
    const struct kernel_def *def; // NULL if no row fits
    enum dtype dtype;             // the node's, by which the row was chosen
    bool widened;                 // the row is for a wider type, def->dtype
};
struct kernel_choice kernel_choose(const struct kernel_registry *registry, const struct node *node);

// Runs a row chosen for a wider type than `narrow`.
MUST_USE gdbg_status *kernel_compute_widened(struct kernel_call *call, enum dtype narrow);
