// Typed attributes of nodes.
#pragma once

#include "base/arena.h"
#include "base/text.h"
#include "runtime/tensor/tensor.h"

enum attr_kind {
    ATTR_NONE, // an empty list, whose kind files do not record
    ATTR_INT,
    ATTR_BOOL,
    ATTR_TYPE,
    ATTR_FLOAT,
    ATTR_STRING,
    ATTR_FUNC,
    ATTR_SHAPE,
    ATTR_TENSOR,
};

// A constant as files store it. `stored` may have fewer elements than `shape`: the last one repeats, and none means
// zeros. It is filled out only when a run needs it.
struct literal {
    struct shape shape;
    gdbg_tensor *stored;
};

// One value, or a list. The values belong to the model.
struct attr {
    const char *name;
    enum attr_kind kind;
    bool is_list;
    int count; // 1 unless it is a list
    union {
        void *values;
        const int64_t *ints; // also bools and dtypes
        const float *floats;
        const struct bytes *strings; // also the names of functions; each has a NUL after it
        const struct shape *shapes;
        const struct literal *tensors;
    };
};

MUST_USE gdbg_status *literal_expand(const struct literal *literal, gdbg_tensor **out);

const char *attr_kind_name(enum attr_kind kind);

// Reads values of attr->kind from `*cursor` and moves past them. They are written 3, 0.5, true, float32, 'text' (with
// %0a for a byte), (2,-1) or ? for a shape, and [1,2] for a list. Tensors have no written form.
MUST_USE gdbg_status *attr_parse(struct arena *arena, const char **cursor, struct attr *attr);

// Writes the values for people. A tensor shows as its dtype and shape.
void attr_format(const struct attr *attr, struct text *out);
