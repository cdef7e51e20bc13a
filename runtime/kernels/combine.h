// Updating a run of elements in place from another, for any dtype.
#pragma once

#include "runtime/elements/combination.h"
#include "runtime/tensor/tensor.h"
#include "runtime/threads/pool.h"

// Whether elements of `dtype` can be combined in that way.
MUST_USE gdbg_status *combine_check(enum combine how, enum dtype dtype);

// to[i] = to[i] `how` from[i]. The runs must not overlap, and no integer divisor may be 0.
void combine_elements(enum combine how, enum dtype dtype, void *to, const void *from, size_t count);

// The same for all of two tensors of one dtype and size.
void combine_tensors(struct thread_pool *pool, enum combine how, gdbg_tensor *to, const gdbg_tensor *from);

// The arithmetic, in combine_typed.c.
typedef void combine_fn(enum combine how, void *restrict to, const void *restrict from, size_t count);
combine_fn combine_f32, combine_f64, combine_c64, combine_c128, combine_i32, combine_i64, combine_u64;
