// Copies, fills and conversions within a device. A source that is not there yet is uploaded; a target must be the
// caller's to change there. Offsets count elements.
#pragma once

#include "runtime/tensor/residence.h"
#include "runtime/tensor/strided.h"

MUST_USE gdbg_status *transfer_box(struct device *device, gdbg_tensor *to, size_t to_offset, const gdbg_tensor *from,
                                   size_t from_offset, const struct strided_box *box);

// Writes `count` copies of an element that is on the host, or zeros if that is NULL.
MUST_USE gdbg_status *transfer_fill(struct device *device, gdbg_tensor *to, size_t offset, size_t count,
                                    const void *element);

// A new tensor that is on the device alone.
MUST_USE gdbg_status *transfer_copy(struct device *device, const gdbg_tensor *tensor, gdbg_tensor **out);

// As tensor_unshare and tensor_convert. Both dtypes suit a device.
MUST_USE gdbg_status *transfer_unshare(struct device *device, gdbg_tensor **tensor);
MUST_USE gdbg_status *transfer_convert(struct device *device, gdbg_tensor *tensor, enum dtype dtype, gdbg_tensor **out);
