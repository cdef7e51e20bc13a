// Conversion between numeric dtypes, by the rules of TensorFlow's Cast: integers wrap, floats truncate towards zero
// (to the lowest integer if out of range), a complex number loses its imaginary part, and nonzero is true.
#pragma once

#include "runtime/tensor/tensor.h"

// Both dtypes must be numeric, and the arrays must not overlap.
void convert_elements(void *to, enum dtype to_dtype, const void *from, enum dtype from_dtype, size_t count);

// Gives another reference to `tensor` if it has that dtype already. Fails if either dtype is not numeric.
MUST_USE gdbg_status *tensor_convert(gdbg_tensor *tensor, enum dtype dtype, gdbg_tensor **out);

// One element of a numeric tensor.
double tensor_double_at(const gdbg_tensor *tensor, size_t index);
int64_t tensor_int_at(const gdbg_tensor *tensor, size_t index);
// Several, from `start` on.
static inline void tensor_read_doubles(const gdbg_tensor *tensor, size_t start, size_t count, double *out) {
    convert_elements(out, DT_FLOAT64, tensor_element(tensor, start), tensor->dtype, count);
}

// A tensor as a condition: a scalar is true unless it is zero or "", and anything else unless it is empty.
MUST_USE gdbg_status *tensor_truth(const gdbg_tensor *value, bool *out);
