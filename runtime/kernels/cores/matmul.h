// Matrix products by NumPy's rules: the last two axes are the matrices, and the axes before them broadcast. An operand
// of rank 1 is a row on the left or a column on the right, whose axis of size 1 the result lacks. To scale the product
// or add to it, see addend.h.
#pragma once

#include "runtime/kernels/cores/core.h"

struct matmul {
    const gdbg_tensor *a, *b;
    bool a_transposed, b_transposed; // for operands of rank 2 or more
    bool conjugates;                 // what it transposes; only for complex results
};

// Checks the shapes, neither of which may be a scalar's, and gives that of the result.
MUST_USE gdbg_status *matmul_shape(const struct matmul *matmul, struct shape *out);

// `out` has that shape, and is float32, float64, complex64, complex128, int32, int64 or uint64. On the CPU, operands of
// other numeric dtypes are converted to it. A device also takes 16-bit floats, and gives the same or float32.
MUST_USE gdbg_status *matmul_run(const struct core_env *env, const struct matmul *matmul, gdbg_tensor *out);
