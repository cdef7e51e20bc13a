// Operands and parameters for the elementwise loops, where they are not simply a node's inputs.
#pragma once

#include "runtime/kernels/math/elementwise.h"
#include "runtime/kernels/onnx/onnx.h"

// Calls `compute` as if `def` were the row and the operands were the inputs. The first may be written over if it is the
// node's own first input.
MUST_USE gdbg_status *compute_on_operands(struct kernel_call *call, const struct kernel_def *def,
                                          gdbg_status *(*compute)(struct kernel_call *), gdbg_tensor *const *operands,
                                          int count);

// Before opset 7 a second operand is broadcast only if the node says so, and may lie along any axis of the first.
MUST_USE gdbg_status *old_broadcast_prepare(struct kernel_setup *setup);
// Gives the second input a shape with which NumPy's rule has that effect.
MUST_USE gdbg_status *old_broadcast_operand(const struct kernel_call *call, gdbg_tensor **out);

// In a row: the one or two attributes, floats or integers, that are the loop's `parameter` and `second_parameter`.
#define PARAMETERS(...) .prepare = parameters_prepare, .data = ((const char *const[2]){__VA_ARGS__})
MUST_USE gdbg_status *parameters_prepare(struct kernel_setup *setup);
