// What the ops on quantized tensors share. A tensor's codes stand for evenly spaced floats, from the minimum to the
// maximum that travel with it. Results depend on each rounding here, so the precisions are TensorFlow's.
#pragma once

#include "runtime/kernels/kernel.h"

struct code_range {
    float min, max;
    int64_t lowest, highest; // of the codes
};

// Fails unless `dtype` is quint8, qint8 or qint32.
MUST_USE gdbg_status *code_range_of(enum dtype dtype, float min, float max, struct code_range *out);
// The range of input `codes`, from the scalars in inputs `min` and `max`.
MUST_USE gdbg_status *code_range_read(const struct kernel_call *call, int codes, int min, int max,
                                      struct code_range *out);
// Makes the last two outputs.
MUST_USE gdbg_status *code_range_output(struct kernel_call *call, struct code_range range);

// The nearest code, which may lie beyond those of the range.
int64_t code_of(struct code_range range, float value);
static inline int64_t code_clamped(struct code_range range, int64_t code) {
    return MAX(MIN(code, range.highest), range.lowest);
}
float code_value(struct code_range range, int64_t code);
// From one range to another, all in float32.
int64_t code_moved(struct code_range from, struct code_range to, int64_t code);

// A copy of an input's codes as int32, which the caller may change.
MUST_USE gdbg_status *codes_widen(const gdbg_tensor *codes, gdbg_tensor **out);
// Makes output 0 from numbers that are codes, and the outputs for its range.
MUST_USE gdbg_status *codes_output(struct kernel_call *call, const gdbg_tensor *numbers, struct code_range range);
