// Tensors on devices. A tensor's elements are on the host, on a device, or both. They are copied when the other side
// first needs them, and the copy lasts until the tensor is freed or claimed, or the device runs out of room
// (device/cache.h). That is all it takes to keep constants, feeds and variables resident.
//
// `data` is never a device's address: it is NULL until tensor_fetch. Only floats and bools are ever made on a device,
// so shapes, indices, strings and handles can always be read.
#pragma once

#include "runtime/tensor/tensor.h"

struct device;

static inline bool dtype_suits_device(enum dtype dtype) {
    return dtype == DT_BOOL || (dtype_is_float(dtype) && dtype_size(dtype) > 1);
}

// A tensor of undefined elements that is only on `device`, unless it is empty.
MUST_USE gdbg_status *tensor_new_on(struct device *device, enum dtype dtype, const struct shape *shape,
                                    gdbg_tensor **out);

// Where the elements are on `device`, which gets a copy unless it has one. NULL for an empty tensor. The caller is
// on a visit to the cache, and the address holds until that ends.
MUST_USE gdbg_status *tensor_address(const gdbg_tensor *tensor, struct device *device, void **out);

// As tensor_claim, for a tensor that is on `device` already and will be overwritten there, in the same visit.
bool tensor_claim_on(gdbg_tensor *tensor, struct device *device);

// For tensor.c: frees the tensor's own copies on devices.
void tensor_leave_devices(gdbg_tensor *tensor);
