#include "runtime/kernels/math/tables.h"
#include "runtime/kernels/registry.h"

const struct kernel_def *const math_tables[] = {
    cast_kernels,
    check_numerics_kernels,
    half_kernels,
    logic_kernels,
    select_kernels,
    string_math_kernels,
    arithmetic_kernels_f32,
    arithmetic_kernels_f64,
    arithmetic_kernels_c64,
    arithmetic_kernels_c128,
    arithmetic_kernels_i32,
    arithmetic_kernels_i64,
    arithmetic_kernels_u64,
    integer_kernels_i32,
    integer_kernels_i64,
    integer_kernels_u64,
    float_kernels_f32,
    float_kernels_f64,
    transcendental_kernels_f32,
    transcendental_kernels_f64,
    complex_kernels_c64,
    complex_kernels_c128,
    NULL,
};
