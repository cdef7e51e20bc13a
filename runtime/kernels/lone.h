// A node's kernel apart from any session, to be run on inputs of the caller's own.
#pragma once

#include "runtime/kernels/registry.h"

// Zeroed but for `node` and `env.pool`. The node is a copy, which may be changed until the kernel is chosen.
struct lone_kernel {
    struct node node;
    struct kernel_env env;
    struct kernel_choice choice;
    struct arena arena, scratch;
    void *params;
};

void lone_kernel_free(struct lone_kernel *kernel);

// Gives the node ports and attributes of its own, so that their dtypes can be changed.
MUST_USE gdbg_status *lone_kernel_unshare(struct lone_kernel *kernel);
MUST_USE gdbg_status *lone_kernel_set_type(struct lone_kernel *kernel, struct attr *attr, enum dtype dtype);

// Takes a choice that has a row. `*is_ready` is false if that refuses the node.
MUST_USE gdbg_status *lone_kernel_prepare(struct lone_kernel *kernel, struct kernel_choice choice, bool *is_ready);
// `outputs` are NULL, and the caller releases them whether or not it fails.
MUST_USE gdbg_status *lone_kernel_run(struct lone_kernel *kernel, gdbg_tensor **inputs, gdbg_tensor **outputs);
