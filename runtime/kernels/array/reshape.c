#include "runtime/kernels/array/reshape.h"

static size_t nonzero_product(const struct shape *shape) {
    size_t product = 1;
    for (int i = 0; i < shape->rank; i++) product *= (size_t)MAX(shape->dims[i], 1);
    return product;
}

gdbg_status *reshape_infer(const struct shape *from, struct shape *shape) {
    int unknown = -1;
    for (int i = 0; i < shape->rank; i++) {
        if (shape->dims[i] != -1) continue;
        if (unknown >= 0) return INVALID("only one dimension may be -1, but both %d and %d are", unknown, i);
        unknown = i;
    }
    if (unknown < 0) return NULL;
    size_t count = shape_span(from, 0, from->rank), known = 0;
    shape->dims[unknown] = 1;
    TRY(shape_count(shape, &known));
    if (known && count % known) {
        shape->dims[unknown] = SHAPE_UNKNOWN;
        return INVALID("cannot reshape %s to %s: %zu elements are not a multiple of %zu", SHAPE_TEXT(from),
                       SHAPE_TEXT(shape), count, known);
    }
    size_t size = known ? count / known : nonzero_product(from) / nonzero_product(shape);
    shape->dims[unknown] = (int64_t)size;
    return NULL;
}
