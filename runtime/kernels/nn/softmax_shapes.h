// The shapes of the cross entropies, for any back end.
#pragma once

#include "runtime/kernels/kernel.h"

// The features and the labels, broadcast to one matrix shape. The caller releases them, even on failure.
MUST_USE gdbg_status *cross_entropy_dense_operands(const struct kernel_call *call, gdbg_tensor **logits,
                                                   gdbg_tensor **labels);
// The class of each row of the features.
MUST_USE gdbg_status *cross_entropy_sparse_labels(const struct kernel_call *call, const int64_t **out);

// Makes the losses and the gradient.
MUST_USE gdbg_status *cross_entropy_outputs(struct kernel_call *call, const gdbg_tensor *logits);
