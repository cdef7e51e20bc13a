// Sparse and ragged tensors inside variants, which is how a dataset holds one as a single component.
#pragma once

#include "runtime/kernels/containers/elements.h"

// A variant tensor, each element of which takes the same number of `tensors` in turn: one part of a sparse tensor, or a
// ragged one's splits and then its values. They must not be variants themselves, and are sealed on the way.
MUST_USE gdbg_status *pack_tensors(const struct shape *shape, gdbg_tensor *const *tensors, size_t each,
                                   gdbg_tensor **out);

// Borrows what element `index` of a variant tensor holds, which must be `count` tensors.
MUST_USE gdbg_status *unpack_tensors(const gdbg_tensor *variants, size_t index, size_t count, gdbg_tensor *const **out);
