#include "runtime/kernels/onnx/control/pieces.h"

#include "runtime/kernels/move.h"

gdbg_status *piece_cut(struct thread_pool *pool, gdbg_tensor *whole, struct tensor_piece piece, gdbg_tensor **out) {
    const struct shape *from = &whole->shape;
    struct shape shape = {0};
    TRY(shape_append_span(&shape, from, 0, piece.axis));
    if (!piece.drops_axis) TRY(shape_append(&shape, piece.length));
    TRY(shape_append_span(&shape, from, piece.axis + 1, from->rank));
    TRY(tensor_fetch(whole));
    size_t rows = shape_span(from, 0, piece.axis);
    size_t unit = shape_span(from, piece.axis + 1, from->rank) * dtype_size(whole->dtype);
    size_t offset = (size_t)piece.begin * unit, size = (size_t)piece.length * unit;
    if (rows == 1) return tensor_view(whole, whole->dtype, &shape, offset, out);
    AUTO(gdbg_tensor) part = NULL;
    TRY(tensor_new(whole->dtype, &shape, &part));
    if (part->count)
        move_rows(pool, part->data, size, (const char *)whole->data + offset, (size_t)from->dims[piece.axis] * unit,
                  rows, size);
    TRY(tensor_seal(part));
    *out = STEAL(part);
    return NULL;
}

static bool fits(const gdbg_tensor *item, const gdbg_tensor *first, int free_axis) {
    struct shape shape = item->shape;
    if (free_axis >= 0) shape.dims[free_axis] = first->shape.dims[free_axis];
    return item->dtype == first->dtype && shape_equal(&shape, &first->shape);
}

static gdbg_status *joined_shape(const struct joining *joining, int axis, struct shape *out) {
    const gdbg_tensor *first = joining->items[0];
    int64_t length = 0;
    for (size_t i = 0; i < joining->count; i++) {
        const gdbg_tensor *item = joining->items[i];
        if (!fits(item, first, joining->is_new_axis ? -1 : axis)) {
            return INVALID("item %zu is %s %s and item 0 is %s %s, so they cannot be joined along %s %d", i,
                           dtype_name(item->dtype), SHAPE_TEXT(&item->shape), dtype_name(first->dtype),
                           SHAPE_TEXT(&first->shape), joining->is_new_axis ? "a new axis" : "axis", axis);
        }
        if (__builtin_add_overflow(length, joining->is_new_axis ? 1 : item->shape.dims[axis], &length))
            return INVALID("the items' sizes along axis %d add up to too much", axis);
    }
    *out = (struct shape){0};
    TRY(shape_append_span(out, &first->shape, 0, axis));
    TRY(shape_append(out, length));
    return shape_append_span(out, &first->shape, axis + !joining->is_new_axis, first->shape.rank);
}

gdbg_status *pieces_join(struct thread_pool *pool, const struct joining *joining, gdbg_tensor **out) {
    int axis = 0;
    struct shape shape;
    TRY(shape_axis(joining->axis, joining->items[0]->shape.rank + joining->is_new_axis, &axis));
    TRY(joined_shape(joining, axis, &shape));
    AUTO(gdbg_tensor) whole = NULL;
    TRY(tensor_new(joining->items[0]->dtype, &shape, &whole));
    size_t rows = shape_span(&shape, 0, axis), offset = 0;
    for (size_t i = 0; whole->count && i < joining->count; i++) {
        const gdbg_tensor *item = joining->items[joining->is_reversed ? joining->count - 1 - i : i];
        size_t size = tensor_size(item) / rows;
        TRY(tensor_fetch(item));
        if (size)
            move_rows(pool, (char *)whole->data + offset, tensor_size(whole) / rows, item->data, size, rows, size);
        offset += size;
    }
    TRY(tensor_seal(whole));
    *out = STEAL(whole);
    return NULL;
}
