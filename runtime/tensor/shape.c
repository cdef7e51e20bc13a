#include "runtime/tensor/shape.h"

#include <inttypes.h>
#include <stdio.h>

#define MOST_ELEMENTS ((uint64_t)1 << 56)

const char *shape_format(const struct shape *shape, char buffer[SHAPE_TEXT_SIZE]) {
    if (shape->rank == SHAPE_UNKNOWN) return "[unknown rank]";
    char *end = buffer;
    *end++ = '[';
    for (int i = 0; i < shape->rank; i++) {
        if (i) *end++ = ',';
        if (shape->dims[i] == SHAPE_UNKNOWN)
            *end++ = '?';
        else
            end += sprintf(end, "%" PRId64, shape->dims[i]);
    }
    *end++ = ']';
    *end = '\0';
    return buffer;
}

gdbg_status *shape_count(const struct shape *shape, size_t *count) {
    if (shape->rank < 0) return INVALID("the shape's rank is unknown");
    uint64_t product = 1;
    bool empty = false;
    for (int i = 0; i < shape->rank; i++) {
        int64_t dim = shape->dims[i];
        if (dim < 0)
            return INVALID("dimension %d of shape %s is %" PRId64 ", which is negative", i, SHAPE_TEXT(shape), dim);
        if (__builtin_mul_overflow(product, (uint64_t)MAX(dim, 1), &product) || product > MOST_ELEMENTS) {
            return INVALID("shape %s has too many elements", SHAPE_TEXT(shape));
        }
        empty |= dim == 0;
    }
    *count = empty ? 0 : product;
    return NULL;
}

bool shape_is_known(const struct shape *shape) {
    for (int i = 0; i < shape->rank; i++) {
        if (shape->dims[i] < 0) return false;
    }
    return shape->rank >= 0;
}

bool shape_compatible(const struct shape *a, const struct shape *b) {
    if (a->rank < 0 || b->rank < 0) return true;
    if (a->rank != b->rank) return false;
    for (int i = 0; i < a->rank; i++) {
        if (a->dims[i] >= 0 && b->dims[i] >= 0 && a->dims[i] != b->dims[i]) return false;
    }
    return true;
}

gdbg_status *shape_append(struct shape *shape, int64_t dim) {
    if (shape->rank >= MAX_RANK)
        return status_new(GDBG_UNIMPLEMENTED, "a tensor may have at most %d dimensions", MAX_RANK);
    shape->dims[shape->rank++] = dim;
    return NULL;
}

gdbg_status *shape_append_span(struct shape *shape, const struct shape *from, int begin, int end) {
    for (int i = begin; i < end; i++) TRY(shape_append(shape, from->dims[i]));
    return NULL;
}

gdbg_status *shape_broadcast(const struct shape *a, const struct shape *b, struct shape *out) {
    struct shape result = {.rank = MAX(a->rank, b->rank)};
    for (int back = 1; back <= result.rank; back++) {
        int64_t x = back <= a->rank ? a->dims[a->rank - back] : 1;
        int64_t y = back <= b->rank ? b->dims[b->rank - back] : 1;
        if (x != y && x != 1 && y != 1) {
            return INVALID("shapes %s and %s do not broadcast: %" PRId64 " against %" PRId64, SHAPE_TEXT(a),
                           SHAPE_TEXT(b), x, y);
        }
        result.dims[result.rank - back] = x == 1 ? y : x;
    }
    *out = result;
    return NULL;
}

size_t shape_broadcast_index(const struct shape *from, const struct shape *to, size_t index) {
    if (from->rank > to->rank) return SIZE_MAX;
    size_t found = 0, stride = 1;
    for (int i = from->rank - 1, axis = to->rank - 1; i >= 0; i--, axis--) {
        size_t size = (size_t)to->dims[axis];
        if (size == 0 || (from->dims[i] != 1 && (size_t)from->dims[i] != size)) return SIZE_MAX;
        if (from->dims[i] != 1) found += index % size * stride;
        stride *= (size_t)from->dims[i];
        index /= size;
    }
    return found;
}

gdbg_status *shape_axis(int64_t axis, int rank, int *out) {
    if (axis < -rank || axis >= rank) return INVALID("axis %" PRId64 " is out of range for rank %d", axis, rank);
    *out = (int)(axis < 0 ? axis + rank : axis);
    return NULL;
}

struct shape shape_coordinates(const struct shape *shape, size_t flat) {
    struct shape at = {.rank = shape->rank};
    for (int i = shape->rank - 1; i >= 0 && shape->dims[i] > 0; i--) {
        at.dims[i] = (int64_t)(flat % (size_t)shape->dims[i]);
        flat /= (size_t)shape->dims[i];
    }
    return at;
}
