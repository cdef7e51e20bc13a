// What TensorArrays, lists and optionals do alike with the tensors that they hold. An element that was never set is
// NULL, and counts as zeros.
#pragma once

#include "runtime/kernels/kernel.h"

// A vector that owns a reference to each of its tensors. A zeroed one is empty.
struct tensor_vector {
    gdbg_tensor **items;
    size_t count, capacity;
};

// New elements are NULL. On failure nothing changes.
MUST_USE gdbg_status *tensor_vector_resize(struct tensor_vector *vector, size_t count);
// Appends references to `items`.
MUST_USE gdbg_status *tensor_vector_extend(struct tensor_vector *vector, gdbg_tensor *const *items, size_t count);
void tensor_vector_free(struct tensor_vector *vector);
// As object_weight.
size_t tensor_vector_weight(const struct tensor_vector *vector, const struct tensor_vector *earlier);

// Fills in what `shape` leaves unknown from `other`, or says that they disagree.
MUST_USE gdbg_status *element_shape_merge(struct shape *shape, const struct shape *other);
// All but the first dimension of a shape that is no scalar's. An unknown rank stays unknown.
struct shape element_shape_tail(const struct shape *shape);

// Sealed zeros. Fails if `shape` is not fully known.
MUST_USE gdbg_status *element_zeros(enum dtype dtype, const struct shape *shape, gdbg_tensor **out);
// Adds a numeric tensor to `*sum`, in place if nothing else holds that. On failure `*sum` keeps its value.
MUST_USE gdbg_status *element_add(struct thread_pool *pool, gdbg_tensor **sum, const gdbg_tensor *addend);

// These cut an input along its first axis into views, which they put in the empty vector `out`: one for each row
// without that axis, or one for each element of the input `lengths`.
MUST_USE gdbg_status *elements_unstack(const struct kernel_call *call, int input, struct tensor_vector *out);
MUST_USE gdbg_status *elements_split(const struct kernel_call *call, int input, int lengths, struct tensor_vector *out);

// Output 0 is the elements along a new first axis. `shape` is what is known of theirs beforehand.
MUST_USE gdbg_status *elements_stack(struct kernel_call *call, gdbg_tensor *const *items, size_t count,
                                     struct shape shape);
// Output 0 is the elements joined along their first axis, and output 1 their lengths. `tail` is what is known of their
// other axes. `unset_lengths` is read only for elements that are NULL.
MUST_USE gdbg_status *elements_concat(struct kernel_call *call, gdbg_tensor *const *items, size_t count,
                                      struct shape tail, const int64_t *unset_lengths);

// A scalar input that is a size or an index, and so is not negative.
MUST_USE gdbg_status *element_number(const struct kernel_call *call, int input, size_t *out);
// The same for each element of an input. `*end` is one more than the largest, or 0.
MUST_USE gdbg_status *element_indices(const struct kernel_call *call, int input, const int64_t **out, size_t *end);
