// Reference-counted values other than tensors: what a variant element or a resource holds. Like tensors they are
// changed only by a sole owner, which is what makes a snapshot cheap.
#pragma once

#include "base/text.h"
#include "runtime/tensor/tensor.h"

#include <stdatomic.h>

// The first member of every such value.
struct object {
    const struct object_type *type;
    atomic_int references;
};

struct object_type {
    const char *name; // for messages: "queue"
    size_t size;
    // Fills `to`, which is zeroed, with a copy of `from`; `destroy` follows if it fails. NULL: the bytes are copied.
    gdbg_status *(*copy)(struct object *to, const struct object *from);
    // Releases what the object holds, but not the object. May be NULL.
    void (*destroy)(struct object *object);
    // Says in a few words what it holds: "3 of 32 elements". May be NULL.
    void (*describe)(const struct object *object, struct text *out);
    // The bytes that it holds beyond `size`, roughly. May be NULL.
    size_t (*weigh)(const struct object *object);
    // In its place, for one that shares most of them with its earlier states: those that `earlier`, which is of the
    // same type or NULL, does not hold.
    size_t (*weigh_news)(const struct object *object, const struct object *earlier);
};

// A zeroed object of `type`, or NULL.
MUST_USE void *object_new(const struct object_type *type);
// The same with room for a flexible array at its end. It cannot be unshared.
MUST_USE void *object_new_extended(const struct object_type *type, size_t count, size_t item_size);

// The memory that holding `object` takes if `earlier` is held too, roughly. Either may be NULL.
size_t object_weight(const struct object *object, const struct object *earlier);
// The same for a tensor, with its strings and the objects in its variants.
size_t tensor_weight(const gdbg_tensor *tensor, const gdbg_tensor *earlier);

// Both accept NULL.
struct object *object_retain(struct object *object);
void object_release(struct object *object);
DEFINE_AUTO(object, object_release)

// Makes `*object` safe to change, replacing it with a copy if anything else refers to it.
MUST_USE gdbg_status *object_unshare(struct object **object);
