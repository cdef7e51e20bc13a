// How kernels reach the variable behind a reference or resource input.
//
// An update has three steps, so that one that fails changes nothing: find each variable and check it, unshare each, and
// only then write.
#pragma once

#include "runtime/kernels/kernel.h"

struct variable_input {
    struct resource slot;
    gdbg_tensor *value;    // borrowed from the store
    struct device *device; // the kernel's, if the value suits it; if NULL, the value has been fetched
};

// Fails unless the variable is initialised and holds `dtype`, which may be DT_ANY. As in TensorFlow, a variable without
// a value is FailedPrecondition behind a reference and NotFound behind a resource.
MUST_USE gdbg_status *variable_input_find(const struct kernel_call *call, int input, enum dtype dtype,
                                          struct variable_input *out);

// Makes `variable->value`, which must be numeric, the caller's to overwrite. It is copied if anything else can see it.
MUST_USE gdbg_status *variable_input_unshare(struct variable_input *variable);

// An op that updates a reference outputs it; one that updates a resource has no output.
static inline void variable_input_forward(struct kernel_call *call) {
    if (call->out_count) kernel_forward(call, 0, call->in[0]);
}
