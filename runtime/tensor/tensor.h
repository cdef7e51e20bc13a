// Tensors: dense, row-major, reference-counted, and immutable once anyone else can see them.
//
// String and variant elements point at other memory. While a tensor is being filled they are only borrowed, so they
// can be moved with memcpy like any other element; tensor_seal then makes the tensor their owner. The executor seals
// what kernels output.
#pragma once

#include "runtime/elements/dtype.h"
#include "runtime/tensor/shape.h"

#include <stdatomic.h>

typedef struct gdbg_tensor {
    void *data; // aligned for the dtype; NULL only while the elements are on a device alone (see tensor_fetch)
    size_t count;
    enum dtype dtype;
    atomic_int references;
    struct shape shape;

    // Private to runtime/tensor.
    struct gdbg_tensor *base;             // whose elements a view shows
    size_t offset;                        // in bytes, from the first of those
    size_t pooled_size;                   // of `data`, if that came from the buffer pool
    char *characters;                     // of a sealed string tensor
    struct object *keeper;                // of `data`, if that is read-only memory that is not ours
    struct residence *_Atomic residences; // its copies on devices (residence.h)
    bool sealed;
    atomic_uchar finiteness; // what tensor_is_finite has found out
} gdbg_tensor;

// Numeric elements start undefined; strings start empty and variants NULL.
MUST_USE gdbg_status *tensor_new(enum dtype dtype, const struct shape *shape, gdbg_tensor **out);
MUST_USE gdbg_status *tensor_zeros(enum dtype dtype, const struct shape *shape, gdbg_tensor **out);
// A sealed tensor that holds a copy of `elements`, which need not be aligned.
MUST_USE gdbg_status *tensor_from(enum dtype dtype, const struct shape *shape, const void *elements, gdbg_tensor **out);

// A tensor that shares the elements of `base` from byte `offset` on, which must cover it. The dtype may differ between
// numeric types. A string or variant `base` must be sealed.
MUST_USE gdbg_status *tensor_view(gdbg_tensor *base, enum dtype dtype, const struct shape *shape, size_t offset,
                                  gdbg_tensor **out);

// A numeric tensor that shows read-only `elements`, which must be aligned and last as long as `keeper`. It retains
// that.
MUST_USE gdbg_status *tensor_over(enum dtype dtype, const struct shape *shape, const void *elements,
                                  struct object *keeper, gdbg_tensor **out);

// Takes ownership of what string and variant elements point at; each string then has a NUL after it. Does nothing for
// other types, or a second time.
MUST_USE gdbg_status *tensor_seal(gdbg_tensor *tensor);

// Makes `data` valid for a tensor that was computed on a device. Only the executor, the store and kernels that run on a
// device meet such tensors; all that they hand out has been fetched, unless its description says otherwise.
MUST_USE gdbg_status *tensor_download(const gdbg_tensor *tensor);
static inline MUST_USE gdbg_status *tensor_fetch(const gdbg_tensor *tensor) {
    return UNLIKELY(!tensor->data) ? tensor_download(tensor) : NULL;
}
// For callers that cannot fail: `tensor`, fetched, or NULL if it is NULL or its device has lost it.
static inline gdbg_tensor *tensor_fetched(gdbg_tensor *tensor) {
    return tensor && status_ok(tensor_fetch(tensor)) ? tensor : NULL;
}

// Whether the caller's reference is the only way to reach the elements. If so they are the caller's to overwrite, and
// whatever was known about them is forgotten. Never true of strings.
bool tensor_claim(gdbg_tensor *tensor);

// Makes `*tensor` safe to change, replacing it with a copy unless it can be claimed. Strings and variants are always
// copied, unsealed: keep another reference to the original until the copy is sealed.
MUST_USE gdbg_status *tensor_unshare(gdbg_tensor **tensor);

static inline size_t tensor_size(const gdbg_tensor *tensor) { return tensor->count * dtype_size(tensor->dtype); }

// The address of the element at a row-major position.
static inline void *tensor_element(const gdbg_tensor *tensor, size_t index) {
    return (char *)tensor->data + index * dtype_size(tensor->dtype);
}

// Whether the two have the same dtype, shape and bits, or are both NULL. They need not have been fetched.
bool tensor_identical(const gdbg_tensor *a, const gdbg_tensor *b);

// Both accept NULL.
static inline gdbg_tensor *tensor_retain(gdbg_tensor *tensor) {
    if (tensor) atomic_fetch_add_explicit(&tensor->references, 1, memory_order_relaxed);
    return tensor;
}
void tensor_release(gdbg_tensor *tensor);
DEFINE_AUTO(gdbg_tensor, tensor_release)

// Releases `*slot` and stores `tensor`, a reference that the caller gives up.
static inline void tensor_replace(gdbg_tensor **slot, gdbg_tensor *tensor) {
    gdbg_tensor *old = *slot;
    *slot = tensor;
    tensor_release(old);
}
