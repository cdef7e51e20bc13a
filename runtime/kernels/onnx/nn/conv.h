// For ops that have Conv's attributes and the shapes of its operands.
//
//   TRY(onnx_conv_describe(call->params, x, w, bias, &conv));
//   TRY(kernel_output(call, 0, &conv.windows.out_shape));
//   conv.results = call->out[0];
//   return conv_run(CORE_ENV(call), &conv);
#pragma once

#include "runtime/kernels/cores/conv.h"
#include "runtime/kernels/onnx/nn/window_attrs.h"

struct onnx_conv_attrs {
    struct onnx_windows windows;
    int64_t groups;
};

MUST_USE gdbg_status *onnx_conv_read(const struct node *node, struct onnx_conv_attrs *out);
// The `prepare` of an op that needs no more.
MUST_USE gdbg_status *onnx_conv_prepare(struct kernel_setup *setup);

// Checks the shapes of the operands, whatever their dtypes, and sets all of `out` but `results`. `bias` may be NULL.
MUST_USE gdbg_status *onnx_conv_describe(const struct onnx_conv_attrs *attrs, gdbg_tensor *x, gdbg_tensor *weights,
                                         const gdbg_tensor *bias, struct conv *out);
