// Interpolation in float64, for the dtypes and methods that the resizing core lacks.
#pragma once

#include "runtime/kernels/cores/resize.h"
#include "runtime/kernels/onnx/signal_image/taps.h"

// Checks that `x` holds numbers, and gives it as float64 or complex128.
MUST_USE gdbg_status *blend_widen(gdbg_tensor *x, gdbg_tensor **out);
// Fills `out` from such a tensor, which this spoils. Integers are rounded to the nearest that the dtype has.
void blend_narrow(gdbg_tensor *wide, gdbg_tensor *out);

// Resizes one axis of a widened tensor that is not empty, by the linear or cubic method of `resize` and its `x` axis.
// Pixels with no weight are not read, so a NaN or an infinity spreads no further than it must. A device also
// takes float32.
MUST_USE gdbg_status *blend_axis(const struct core_env *env, const struct resize *resize, const gdbg_tensor *in,
                                 gdbg_tensor *out);
