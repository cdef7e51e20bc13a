// Turning input 1, whose indices may count from the end, into row-major positions in input 0. Each result is a tensor
// of int64. An index out of range is an error that names it and the size of its axis.
#pragma once

#include "runtime/kernels/onnx/onnx.h"

// Positions along `axis`, in the shape of the indices.
MUST_USE gdbg_status *indices_along_axis(const struct kernel_call *call, int axis, gdbg_tensor **out);

// Positions of single elements: each index stands for its own coordinate along `axis`, and keeps its others.
MUST_USE gdbg_status *indices_of_elements(const struct kernel_call *call, int axis, gdbg_tensor **out);

// The last axis of the indices holds coordinates into the axes after the first `batch_dims`, which the two inputs
// share. The result lacks that last axis, and its positions count through the first `*depth` axes of input 0.
MUST_USE gdbg_status *indices_of_slices(const struct kernel_call *call, int64_t batch_dims, int *depth,
                                        gdbg_tensor **out);
