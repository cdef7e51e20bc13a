#include "runtime/tensor/object.h"

#include "base/memory.h"

void *object_new(const struct object_type *type) { return object_new_extended(type, 0, 0); }

void *object_new_extended(const struct object_type *type, size_t count, size_t item_size) {
    struct object *object = memory_zeroed(1, type->size + count * item_size);
    if (!object) return NULL;
    object->type = type;
    atomic_init(&object->references, 1);
    return object;
}

size_t object_weight(const struct object *object, const struct object *earlier) {
    if (!object || object == earlier) return 0;
    const struct object_type *type = object->type;
    if (type->weigh_news)
        return type->size + type->weigh_news(object, earlier && earlier->type == type ? earlier : NULL);
    return type->size + (type->weigh ? type->weigh(object) : 0);
}

size_t tensor_weight(const gdbg_tensor *tensor, const gdbg_tensor *earlier) {
    if (!tensor || tensor == earlier) return 0;
    size_t bytes = sizeof *tensor + tensor_size(tensor);
    for (size_t i = 0; tensor->dtype == DT_STRING && i < tensor->count; i++)
        bytes += ((const struct bytes *)tensor->data)[i].size;
    for (size_t i = 0; tensor->dtype == DT_VARIANT && i < tensor->count; i++) {
        bool has_twin = earlier && earlier->dtype == DT_VARIANT && i < earlier->count;
        bytes +=
            object_weight(((struct object **)tensor->data)[i], has_twin ? ((struct object **)earlier->data)[i] : NULL);
    }
    return bytes;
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
