// Shapes. A tensor's is fully known; one in an attribute may have a dimension, or its rank, of SHAPE_UNKNOWN.
#pragma once

#include "base/status.h"

enum { MAX_RANK = 16, SHAPE_UNKNOWN = -1 };

struct shape {
    int rank;
    int64_t dims[MAX_RANK];
};

// Pointers to temporary shapes: SHAPE(2, 3), SCALAR_SHAPE.
#define SHAPE(...) (&(struct shape){(int)(sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t)), {__VA_ARGS__}})
#define SCALAR_SHAPE (&(struct shape){0})

// "[2,?,3]", valid until the end of the enclosing block.
#define SHAPE_TEXT(shape) shape_format(shape, (char[SHAPE_TEXT_SIZE]){0})
enum { SHAPE_TEXT_SIZE = MAX_RANK * 21 + 3 };
const char *shape_format(const struct shape *shape, char buffer[SHAPE_TEXT_SIZE]);

// The number of elements. Fails for a negative dimension, and for sizes that no memory could hold (even if another
// dimension is 0), so that arithmetic on a checked shape's dimensions cannot overflow.
MUST_USE gdbg_status *shape_count(const struct shape *shape, size_t *count);

// The product of dims[begin] to dims[end - 1] of a shape that shape_count accepts.
static inline size_t shape_span(const struct shape *shape, int begin, int end) {
    size_t count = 1;
    for (int i = begin; i < end; i++) count *= (size_t)shape->dims[i];
    return count;
}

static inline bool shape_equal(const struct shape *a, const struct shape *b) {
    if (a->rank != b->rank) return false;
    for (int i = 0; i < a->rank; i++) {
        if (a->dims[i] != b->dims[i]) return false;
    }
    return true;
}

bool shape_is_known(const struct shape *shape);
// Whether the two agree wherever both are known.
bool shape_compatible(const struct shape *a, const struct shape *b);

// These fail past MAX_RANK.
MUST_USE gdbg_status *shape_append(struct shape *shape, int64_t dim);
MUST_USE gdbg_status *shape_append_span(struct shape *shape, const struct shape *from, int begin, int end);

// NumPy's rule. `out` may be `a` or `b`.
MUST_USE gdbg_status *shape_broadcast(const struct shape *a, const struct shape *b, struct shape *out);

// The row-major position in `from` of the element that broadcasts to position `index` of `to`. SIZE_MAX if `from` does
// not broadcast to `to`.
size_t shape_broadcast_index(const struct shape *from, const struct shape *to, size_t index);

// Turns an axis that may count from the end into one from 0 to rank - 1.
MUST_USE gdbg_status *shape_axis(int64_t axis, int rank, int *out);

// The coordinates of the element at row-major position `flat`, as a shape for SHAPE_TEXT.
struct shape shape_coordinates(const struct shape *shape, size_t flat);
