// What a Resize or an Upsample asks for: the method, and along each axis where the output's pixels lie in the input.
#pragma once

#include "runtime/kernels/cores/resize.h"
#include "runtime/kernels/onnx/onnx.h"

struct resize_plan {
    struct resize method; // without its sizes and axes
    struct shape shape;   // of the output
    struct planned_axis {
        float scale;      // output pixels for each of the input
        float start, end; // of the region, from 0 to 1
        bool changes;
        // Set by resize_plan_place, if it changes.
        struct resize_axis placed;
        enum resize_rounding rounding;
        bool *outside; // NULL, or which of the output's pixels are extrapolated
    } axes[MAX_RANK];
};

MUST_USE gdbg_status *resize_plan_prepare(struct kernel_setup *setup);
// Checks the inputs, and sets all but the positions.
MUST_USE gdbg_status *resize_plan_read(const struct kernel_call *call, struct resize_plan *out);
// For an output that is not empty.
MUST_USE gdbg_status *resize_plan_place(const struct kernel_call *call, struct resize_plan *plan);
