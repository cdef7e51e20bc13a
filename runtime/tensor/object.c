#include "runtime/tensor/object.h"

#include "base/memory.h"

void *object_new(const struct object_type *type) {
    struct object *object = memory_zeroed(1, type->size);
    if (!object) return NULL;
    object->type = type;
    atomic_init(&object->references, 1);
    return object;
}

struct object *object_retain(struct object *object) {
    if (object) atomic_fetch_add_explicit(&object->references, 1, memory_order_relaxed);
    return object;
}

void object_release(struct object *object) {
    if (!object || atomic_fetch_sub_explicit(&object->references, 1, memory_order_acq_rel) != 1) return;
    if (object->type->destroy) object->type->destroy(object);
    free(object);
}

gdbg_status *object_unshare(struct object **object) {
    const struct object *shared = *object;
    if (atomic_load_explicit(&shared->references, memory_order_acquire) == 1) return NULL;
    AUTO(object) copy = object_new(shared->type);
    TRY(ALLOCATED(copy));
    if (shared->type->copy)
        TRY(shared->type->copy(copy, shared));
    else
        memory_copy(copy + 1, shared + 1, shared->type->size - sizeof *shared);
    object_release(*object);
    *object = STEAL(copy);
    return NULL;
}
