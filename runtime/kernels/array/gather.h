// Reading the parts of a tensor that indices name. Each function sets call->out[0].
#pragma once

#include "runtime/kernels/kernel.h"

// Takes slices along `axis`. The first `batch_dims` axes of `params` and `indices` go together. Both numbers may count
// from the end: `axis` of params' rank, and `batch_dims` of indices'.
MUST_USE gdbg_status *gather_along_axis(struct kernel_call *call, const gdbg_tensor *params, const gdbg_tensor *indices,
                                        int64_t axis, int64_t batch_dims);

// The last axis of `indices` holds coordinates into the first axes of `params`. With `skip_bad`, coordinates out of
// bounds give zeros.
MUST_USE gdbg_status *gather_nd(struct kernel_call *call, const gdbg_tensor *params, const gdbg_tensor *indices,
                                bool skip_bad);
