// Reading the arguments of ops that have many optional ones. Inputs are given by position (see onnx.h).
#pragma once

#include "runtime/kernels/onnx/onnx.h"

// NULL if the input is omitted.
static inline const void *argument_data(const struct kernel_call *call, int position) {
    const gdbg_tensor *input = onnx_input(call, position);
    return input ? input->data : NULL;
}

// Of an input that is there.
static inline const char *argument_name(const struct kernel_call *call, int position) {
    return kernel_input_name(call, onnx_input_index(call, position));
}

// These pass an input that is omitted.
MUST_USE gdbg_status *argument_expect_rank(const struct kernel_call *call, int position, int rank);
MUST_USE gdbg_status *argument_expect_shape(const struct kernel_call *call, int position, const struct shape *shape);
MUST_USE gdbg_status *argument_refuse(const struct kernel_call *call, int position); // as unsupported

// Fails unless both inputs are there, or neither.
MUST_USE gdbg_status *arguments_expect_pair(const struct kernel_call *call, int first, int second, const char *names);

// The elements of `tensor` as float32, converted into `arena` if need be. NULL for a NULL tensor.
MUST_USE gdbg_status *floats_of(struct arena *arena, const gdbg_tensor *tensor, const float **out);

// Fails as unsupported if the node has the integer attribute with a value other than 0.
MUST_USE gdbg_status *attr_refuse_if_set(const struct node *node, const char *name);
// An integer attribute from `least` to `most`.
MUST_USE gdbg_status *attr_expect_within(const struct node *node, const char *name, int64_t least, int64_t most);
// An attribute that holds ONNX's number for a float of 16 bits or more. DT_INVALID if it is absent or 0.
MUST_USE gdbg_status *attr_float_dtype(const struct node *node, const char *name, enum dtype *out);
