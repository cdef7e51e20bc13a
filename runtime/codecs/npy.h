// NumPy's .npy and .npz files. Strings are `S` arrays, in which only trailing NULs are padding. On writing, bfloat16
// and float8 become float32 and quantized types their plain integers. Every error names the file.
#pragma once

#include "base/vec.h"
#include "runtime/tensor/tensor.h"

MUST_USE gdbg_status *npy_read(const char *path, gdbg_tensor **out);
MUST_USE gdbg_status *npy_write(const char *path, gdbg_tensor *tensor);

// Owns its names and a reference to each tensor. A zeroed one is empty.
struct named_tensors {
    VEC(struct named_tensor {
        char *name;
        gdbg_tensor *tensor;
    }) list;
};

// Copies the name and retains the tensor.
MUST_USE gdbg_status *named_tensors_add(struct named_tensors *tensors, const char *name, gdbg_tensor *tensor);
void named_tensors_free(struct named_tensors *tensors);

// Appends the archive's arrays to `out`, in its order.
MUST_USE gdbg_status *npz_read(const char *path, struct named_tensors *out);
// The same for their names alone: the tensors are NULL.
MUST_USE gdbg_status *npz_list(const char *path, struct named_tensors *out);
MUST_USE gdbg_status *npz_write(const char *path, const struct named_tensors *tensors);
