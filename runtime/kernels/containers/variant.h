// Lists, optionals and the other values inside variant tensors. Each is a row of tensors, and is immutable once shared.
#pragma once

#include "runtime/kernels/containers/elements.h"

// An optional has elements if it has a value. It makes no use of the fields for lists.
struct variant {
    struct object object;
    struct tensor_vector elements;
    int depth; // no variant inside it is nested deeper than this

    enum dtype dtype;
    struct shape element_shape; // may be partly or wholly unknown
    int64_t limit;              // on the length of a list that is pushed to; negative if there is none
};
extern const struct object_type list_type, optional_type;
// These make no use of those fields either. A map's elements are keys and values in turn; packed.h describes the other.
extern const struct object_type map_type, packed_type;

// The place of `key` among a map's elements, or their count.
size_t variant_find_key(const struct variant *map, const gdbg_tensor *key);

// One with no elements, or NULL.
MUST_USE struct variant *variant_new(const struct object_type *type);
static inline void variant_release(struct variant *variant) { object_release((struct object *)variant); }
DEFINE_AUTO(variant, variant_release)

// Must precede putting `element`, or parts of it, in `variant`. It bounds the nesting, which recursion follows.
MUST_USE gdbg_status *variant_admit(struct variant *variant, const gdbg_tensor *element);

// Element `index` of a variant input, which must be of `type`.
MUST_USE gdbg_status *variant_input_at(const struct kernel_call *call, int input, size_t index,
                                       const struct object_type *type, const struct variant **out);
// The same for an input that must be a scalar.
MUST_USE gdbg_status *variant_input(const struct kernel_call *call, int input, const struct object_type *type,
                                    const struct variant **out);

// Makes output 0 a scalar that shares `variant`.
MUST_USE gdbg_status *variant_output(struct kernel_call *call, struct variant *variant);

// Makes output 0 a copy of input 0, a scalar that variant_input accepts, for the kernel to change. If nothing else can
// see the input, it is taken over instead, so a change must not be followed by a failure.
MUST_USE gdbg_status *variant_output_copy(struct kernel_call *call, struct variant **out);

// The elements of a variant tensor. Once it is sealed it owns a reference to each.
static inline struct object **variant_objects(const gdbg_tensor *tensor) { return tensor->data; }
