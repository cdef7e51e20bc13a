// The attributes that place the windows of ONNX's convolutions and pools: auto_pad, ceil_mode, kernel_shape, strides,
// dilations and pads. An op need not have all of them.
#pragma once

#include "runtime/kernels/cores/windows.h"
#include "runtime/kernels/onnx/onnx.h"

struct onnx_windows {
    enum window_fit fit;
    bool uses_pads;                                               // auto_pad is NOTSET
    const struct attr *kernel_shape, *strides, *dilations, *pads; // each is empty if it is not given
};

// For `prepare`. Checks the values, but not how many there are.
MUST_USE gdbg_status *onnx_windows_read(const struct node *node, struct onnx_windows *out);
// The `prepare` of an op that needs no more.
MUST_USE gdbg_status *onnx_windows_prepare(struct kernel_setup *setup);

// Checks that each list is empty or fits that many spatial axes.
MUST_USE gdbg_status *onnx_windows_check(const struct onnx_windows *attrs, int spatial_axes);
// One axis of checked attributes, for windows of that size.
struct window_request onnx_window_request(const struct onnx_windows *attrs, int spatial_axes, int axis, int64_t size);

// The plan for channels-first `images`, whose rank it checks. `filter` is NULL, or a convolution's, which gives the
// size of the windows.
MUST_USE gdbg_status *onnx_windows_plan(const struct onnx_windows *attrs, const struct shape *images,
                                        const struct shape *filter, struct window_plan *out);

// A list of integers from `least` to INT32_MAX.
MUST_USE gdbg_status *onnx_sizes_attr(const struct node *node, const char *name, int64_t least,
                                      const struct attr **out);
