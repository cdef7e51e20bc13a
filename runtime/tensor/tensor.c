#include "runtime/tensor/tensor.h"

#include "base/buffer_pool.h"
#include "base/memory.h"
#include "runtime/tensor/object.h"
#include "runtime/tensor/residence.h"

#include <assert.h>
#include <stdalign.h>

// Up to this many bytes of elements share one allocation with their header.
enum { MOST_INLINE_BYTES = 768 };

struct inline_tensor {
    gdbg_tensor header;
    alignas(max_align_t) char elements[];
};

static bool points_elsewhere(enum dtype dtype) { return dtype == DT_STRING || dtype == DT_VARIANT; }

static gdbg_tensor *new_header(enum dtype dtype, const struct shape *shape, size_t count, size_t inline_bytes) {
    struct inline_tensor *block = memory_alloc(1, sizeof *block + inline_bytes);
    if (!block) return NULL;
    gdbg_tensor *tensor = &block->header;
    tensor->data = block->elements;
    tensor->count = count;
    tensor->dtype = dtype;
    atomic_init(&tensor->references, 1);
    tensor->shape = *shape;
    tensor->base = NULL;
    tensor->offset = 0;
    tensor->pooled_size = 0;
    tensor->characters = NULL;
    tensor->keeper = NULL;
    atomic_init(&tensor->residences, NULL);
    tensor->sealed = !points_elsewhere(dtype);
    atomic_init(&tensor->finiteness, 0);
    return tensor;
}

gdbg_status *tensor_new(enum dtype dtype, const struct shape *shape, gdbg_tensor **out) {
    if (dtype_size(dtype) == 0) return INVALID("cannot make a tensor of unknown dtype");
    size_t count = 0;
    TRY(shape_count(shape, &count));
    size_t size = count * dtype_size(dtype);
    gdbg_tensor *tensor = new_header(dtype, shape, count, size <= MOST_INLINE_BYTES ? size : 0);
    TRY(ALLOCATED(tensor));
    if (size > MOST_INLINE_BYTES) {
        tensor->data = buffer_acquire(size);
        tensor->pooled_size = size;
        if (!tensor->data) {
            free(tensor);
            AUTO(gdbg_status) cause = status_no_memory();
            return status_new(GDBG_RESOURCE_EXHAUSTED, "a %s tensor of shape %s needs %zu bytes: %s", dtype_name(dtype),
                              SHAPE_TEXT(shape), size, cause->message);
        }
    }
    if (points_elsewhere(dtype)) memory_clear(tensor->data, size);
    *out = tensor;
    return NULL;
}

gdbg_status *tensor_zeros(enum dtype dtype, const struct shape *shape, gdbg_tensor **out) {
    TRY(tensor_new(dtype, shape, out));
    memory_clear((*out)->data, tensor_size(*out));
    return NULL;
}

gdbg_status *tensor_from(enum dtype dtype, const struct shape *shape, const void *elements, gdbg_tensor **out) {
    AUTO(gdbg_tensor) tensor = NULL;
    TRY(tensor_new(dtype, shape, &tensor));
    memory_copy(tensor->data, elements, tensor_size(tensor));
    TRY(tensor_seal(tensor));
    *out = STEAL(tensor);
    return NULL;
}

gdbg_status *tensor_view(gdbg_tensor *base, enum dtype dtype, const struct shape *shape, size_t offset,
                         gdbg_tensor **out) {
    size_t count = 0;
    TRY(shape_count(shape, &count));
    size_t size = count * dtype_size(dtype);
    assert(base->sealed && offset + size <= tensor_size(base));
    char *data = base->data ? (char *)base->data + offset : NULL;
    if ((uintptr_t)data % MIN(MAX(dtype_size(dtype), 1), 8)) return tensor_from(dtype, shape, data, out);
    gdbg_tensor *view = new_header(dtype, shape, count, 0);
    TRY(ALLOCATED(view));
    view->data = data;
    view->base = tensor_retain(base->base ? base->base : base);
    view->offset = base->offset + offset;
    view->sealed = true;
    if (dtype == base->dtype && count == base->count) {
        atomic_init(&view->finiteness, atomic_load_explicit(&base->finiteness, memory_order_relaxed));
    }
    *out = view;
    return NULL;
}

gdbg_status *tensor_over(enum dtype dtype, const struct shape *shape, const void *elements, struct object *keeper,
                         gdbg_tensor **out) {
    size_t count = 0;
    TRY(shape_count(shape, &count));
    gdbg_tensor *tensor = new_header(dtype, shape, count, 0);
    TRY(ALLOCATED(tensor));
    tensor->data = (void *)elements;
    tensor->keeper = object_retain(keeper);
    *out = tensor;
    return NULL;
}

static gdbg_status *own_strings(gdbg_tensor *tensor) {
    struct bytes *strings = tensor->data;
    size_t total = 0;
    for (size_t i = 0; i < tensor->count; i++) {
        if (__builtin_add_overflow(total, strings[i].size + 1, &total)) return status_no_memory();
    }
    char *end = tensor->characters = memory_alloc(total, 1);
    TRY(ALLOCATED(end));
    for (size_t i = 0; i < tensor->count; i++) {
        memory_copy(end, strings[i].data, strings[i].size);
        strings[i].data = end;
        end += strings[i].size;
        *end++ = '\0';
    }
    return NULL;
}

gdbg_status *tensor_seal(gdbg_tensor *tensor) {
    if (tensor->sealed) return NULL;
    if (tensor->dtype == DT_STRING) {
        TRY(own_strings(tensor));
    } else {
        for (size_t i = 0; i < tensor->count; i++) object_retain(((struct object **)tensor->data)[i]);
    }
    tensor->sealed = true;
    return NULL;
}

static bool has_one_reference(const gdbg_tensor *tensor) {
    return atomic_load_explicit(&tensor->references, memory_order_acquire) == 1;
}

static bool has_copies(const gdbg_tensor *tensor) {
    return UNLIKELY(atomic_load_explicit(&tensor->residences, memory_order_relaxed));
}

// Apart, so that the usual claim needs no stack frame.
__attribute__((noinline)) static bool claim_from_devices(gdbg_tensor *tensor, gdbg_tensor *owner) {
    tensor_leave_devices(tensor);
    tensor_leave_devices(owner);
    return true;
}

bool tensor_claim(gdbg_tensor *tensor) {
    gdbg_tensor *owner = tensor->base ? tensor->base : tensor;
    if (tensor->dtype == DT_STRING || owner->keeper || !has_one_reference(tensor) || !has_one_reference(owner))
        return false;
    atomic_store_explicit(&tensor->finiteness, 0, memory_order_relaxed);
    return has_copies(tensor) || has_copies(owner) ? claim_from_devices(tensor, owner) : true;
}

gdbg_status *tensor_unshare(gdbg_tensor **tensor) {
    TRY(tensor_fetch(*tensor));
    if (!points_elsewhere((*tensor)->dtype) && tensor_claim(*tensor)) return NULL;
    gdbg_tensor *copy = NULL;
    TRY(tensor_new((*tensor)->dtype, &(*tensor)->shape, &copy));
    memory_copy(copy->data, (*tensor)->data, tensor_size(copy));
    tensor_replace(tensor, copy);
    return NULL;
}

void tensor_release(gdbg_tensor *tensor) {
    if (!tensor) return;
    // A sole owner needs no atomic write, and most releases are a sole owner's.
    if (!has_one_reference(tensor) && atomic_fetch_sub_explicit(&tensor->references, 1, memory_order_acq_rel) != 1)
        return;
    if (tensor->base) {
        tensor_release(tensor->base);
    } else if (tensor->dtype == DT_VARIANT && tensor->sealed) {
        for (size_t i = 0; i < tensor->count; i++) object_release(((struct object **)tensor->data)[i]);
    }
    if (has_copies(tensor)) tensor_leave_devices(tensor);
    if (tensor->pooled_size) buffer_release(tensor->data, tensor->pooled_size);
    if (tensor->characters) free(tensor->characters);
    if (tensor->keeper) object_release(tensor->keeper);
    free(tensor);
}

bool tensor_identical(const gdbg_tensor *a, const gdbg_tensor *b) {
    if (a == b || !a || !b) return a == b;
    if (a->dtype != b->dtype || !shape_equal(&a->shape, &b->shape)) return false;
    if (!status_ok(tensor_fetch(a)) || !status_ok(tensor_fetch(b))) return false;
    if (a->dtype != DT_STRING) return memcmp(a->data, b->data, tensor_size(a)) == 0;
    for (size_t i = 0; i < a->count; i++) {
        if (!bytes_equal(((const struct bytes *)a->data)[i], ((const struct bytes *)b->data)[i])) return false;
    }
    return true;
}
