// A tensor's health, in one pass over its elements.
#pragma once

#include "runtime/elements/health.h"
#include "runtime/tensor/tensor.h"
#include "runtime/threads/pool.h"

// The result does not depend on `pool`, which may be NULL.
void tensor_measure(struct thread_pool *pool, const gdbg_tensor *tensor, struct tensor_stats *out);

// Whether there is no NaN or infinity. Much cheaper than measuring, and remembered by the tensor.
bool tensor_is_finite(struct thread_pool *pool, gdbg_tensor *tensor);
// For one who knows that it is, without reading the elements.
void tensor_note_finite(gdbg_tensor *tensor);
