// Products of int8 or uint8 matrices less their zero points, by the shape rules of cores/matmul.h. The sums are exact,
// as far as int32 holds them.
#pragma once

#include "runtime/kernels/cores/core.h"

// The scale and the zero point may be NULL. Each is one number, or has one for each row of `a` or column of `b`: a
// vector, or a tensor that broadcasts to the operand and has 1 for its depth.
struct byte_operand {
    const gdbg_tensor *codes, *scale, *zero_point;
    bool transposed;
};

struct integer_product {
    struct byte_operand a, b;
    const gdbg_tensor *bias;       // NULL, or int32 to add to the sums, which broadcasts to a result of rank 2
    const float *factor, *divisor; // NULL, or one number for the product of the scales
};

// Checks the operands' shapes, and gives a tensor of int32 sums, or of those as float32 times their scales.
MUST_USE gdbg_status *integer_product_run(const struct core_env *env, const struct integer_product *product,
                                          enum dtype dtype, gdbg_tensor **out);

// The same in float32, with a first operand that is made from `reals` by quantize_dynamically.
MUST_USE gdbg_status *dynamic_product_run(const struct core_env *env, const gdbg_tensor *reals, struct byte_operand b,
                                          gdbg_tensor **out);

// An operand of any dtype as float32.
MUST_USE gdbg_status *byte_operand_dequantize(const struct core_env *env, const struct byte_operand *operand,
                                              bool is_first, gdbg_tensor **out);
