// Handles to TensorArrays and stacks, which live in the run's own store.
//
// The newest ops pass a resource. Older ones pass two strings, here the kind and the id, or a reference to a variable
// that holds those strings.
#pragma once

#include "runtime/kernels/kernel.h"

// Makes output 0 a handle, of the form that the node declares, to a slot of call->locals.
MUST_USE gdbg_status *handle_output(struct kernel_call *call, const struct object_type *type, resource_id id);

// Puts `object` in a new slot and outputs its handle.
MUST_USE gdbg_status *handle_output_new(struct kernel_call *call, struct object *object);

// The slot that input 0 refers to, which is in call->locals if it is anywhere.
MUST_USE gdbg_status *handle_input(const struct kernel_call *call, resource_id *out);
