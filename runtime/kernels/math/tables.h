// The tables of the elementwise family, and the kernels that they share beyond elementwise.h.
#pragma once

#include "runtime/kernels/kernel.h"

// AddN and BiasAdd, given the row_loop that adds.
MUST_USE gdbg_status *add_n_compute(struct kernel_call *call);
MUST_USE gdbg_status *bias_add_prepare(struct kernel_setup *setup);
MUST_USE gdbg_status *bias_add_compute(struct kernel_call *call);

extern const struct kernel_def cast_kernels[], check_numerics_kernels[], half_kernels[], logic_kernels[],
    select_kernels[], string_math_kernels[];
extern const struct kernel_def arithmetic_kernels_f32[], arithmetic_kernels_f64[], arithmetic_kernels_c64[],
    arithmetic_kernels_c128[], arithmetic_kernels_i32[], arithmetic_kernels_i64[], arithmetic_kernels_u64[];
extern const struct kernel_def integer_kernels_i32[], integer_kernels_i64[], integer_kernels_u64[];
extern const struct kernel_def float_kernels_f32[], float_kernels_f64[];
extern const struct kernel_def transcendental_kernels_f32[], transcendental_kernels_f64[];
extern const struct kernel_def complex_kernels_c64[], complex_kernels_c128[];
