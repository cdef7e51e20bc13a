// Linear quantisation: real = (code - zero point) * scale, with codes of any integer or small float dtype.
#pragma once

#include "runtime/kernels/cores/core.h"
#include "runtime/kernels/onnx/recurrent_attention/arguments.h"

struct quantization {
    const float *scales, *zeros; // NULL for 1 and 0

    // If `size` is 0 there is one of each. Otherwise there is one for each place along an axis of that size, whose
    // elements are `inner` apart; or with a `block`, one for each block of that many places on every line along it.
    size_t size, inner, block;

    // For making codes.
    bool overflows;       // a float8 that is too large becomes Inf or NaN
    enum dtype precision; // of the division; DT_INVALID for float32
};

// Both tensors have one shape. Ties go to even, and an integer code saturates. NaN gets the lowest.
void quantize_run(struct thread_pool *pool, const struct quantization *how, const gdbg_tensor *reals,
                  gdbg_tensor *codes);
void dequantize_run(struct thread_pool *pool, const struct quantization *how, const gdbg_tensor *codes,
                    gdbg_tensor *reals);

// Spreads the range of float32 `reals`, and 0, over uint8 `codes`. A NaN has no part in the range.
MUST_USE gdbg_status *quantize_dynamically(const struct core_env *env, const gdbg_tensor *reals, gdbg_tensor *codes,
                                           gdbg_tensor *scale, gdbg_tensor *zero_point);

// From inputs that have one element each. Either may be omitted, or have the position -1.
MUST_USE gdbg_status *quantization_of_tensor(struct kernel_call *call, int scale, int zero_point,
                                             struct quantization *out);

// The input `codes` as float32, by the scale and the zero point that are the next two inputs.
MUST_USE gdbg_status *dequantized_input(struct kernel_call *call, int codes, gdbg_tensor **out);
// Makes output 0 from `reals`, by the input `scale` and the zero point that is the next one.
MUST_USE gdbg_status *quantized_output(struct kernel_call *call, const gdbg_tensor *reals, int scale);
// The same for reals that have been divided by the scale.
MUST_USE gdbg_status *rounded_output(struct kernel_call *call, const gdbg_tensor *scaled, int zero_point);
