// What the files of this folder share.
#pragma once

#include "runtime/kernels/device/launch.h"
#include "runtime/kernels/onnx/onnx.h"
#include "runtime/tensor/convert.h"

// The rows of an op whose kernel hands the dtype on to a core.
// clang-format off
#define FLOAT_ROWS(op, ...) {op, DT_FLOAT32, __VA_ARGS__}, {op, DT_FLOAT64, __VA_ARGS__}
#define REAL_ROWS(op, ...) \
    FLOAT_ROWS(op, __VA_ARGS__), {op, DT_INT32, __VA_ARGS__}, {op, DT_INT64, __VA_ARGS__}, {op, DT_UINT64, __VA_ARGS__}
// clang-format on

// Whether NumPy's rule stretches `from` to `to`, and leaves `to` as it is.
static inline bool broadcasts_to(const struct shape *from, const struct shape *to) {
    if (from->rank > to->rank) return false;
    for (int i = 1; i <= from->rank; i++) {
        int64_t size = from->dims[from->rank - i];
        if (size != 1 && size != to->dims[to->rank - i]) return false;
    }
    return true;
}

// Makes the output at `position`, if it is wanted, from `values` of any numeric dtype.
static inline MUST_USE gdbg_status *output_converted(struct kernel_call *call, int position, gdbg_tensor *values) {
    int slot = onnx_output_slot(call, position);
    return slot < 0 ? NULL : tensor_convert_for(call->device, values, call->out_ports[slot].dtype, &call->out[slot]);
}
