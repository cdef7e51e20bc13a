#include "runtime/kernels/onnx/control/pieces.h"

#include "runtime/kernels/device/launch.h"
#include "runtime/kernels/move.h"

// As move_runs, whichever side the tensors are for.
static gdbg_status *copy_runs(const struct kernel_call *call, gdbg_tensor *to, size_t to_index, struct place from,
                              struct strided_axis rows, size_t length) {
    struct kernel_call mover = *call;
    if (!dtype_suits_device(to->dtype)) mover.device = NULL;
    if (!mover.device) TRY(tensor_fetch(from.tensor));
    return move_runs(&mover, to, to_index, from, rows, length);
}

gdbg_status *piece_cut(const struct kernel_call *call, gdbg_tensor *whole, struct tensor_piece piece,
                       gdbg_tensor **out) {
    const struct shape *from = &whole->shape;
    struct shape shape = {0};
    TRY(shape_append_span(&shape, from, 0, piece.axis));
    if (!piece.drops_axis) TRY(shape_append(&shape, piece.length));
    TRY(shape_append_span(&shape, from, piece.axis + 1, from->rank));
    if (!call->device) TRY(tensor_fetch(whole));
    size_t rows = shape_span(from, 0, piece.axis);
    size_t unit = shape_span(from, piece.axis + 1, from->rank);
    size_t offset = (size_t)piece.begin * unit, size = (size_t)piece.length * unit;
    if (rows == 1) return tensor_view(whole, whole->dtype, &shape, offset * dtype_size(whole->dtype), out);
    AUTO(gdbg_tensor) part = NULL;
    TRY(tensor_new_for(call->device, whole->dtype, &shape, &part));
    struct strided_axis runs = {(int64_t)rows, (int64_t)size, from->dims[piece.axis] * (int64_t)unit};
    if (part->count) TRY(copy_runs(call, part, 0, (struct place){whole, offset}, runs, size));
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

gdbg_status *pieces_join(const struct kernel_call *call, const struct joining *joining, gdbg_tensor **out) {
    int axis = 0;
    struct shape shape;
    TRY(shape_axis(joining->axis, joining->items[0]->shape.rank + joining->is_new_axis, &axis));
    TRY(joined_shape(joining, axis, &shape));
    AUTO(gdbg_tensor) whole = NULL;
    TRY(tensor_new_for(call->device, joining->items[0]->dtype, &shape, &whole));
    size_t rows = shape_span(&shape, 0, axis), offset = 0;
    for (size_t i = 0; whole->count && i < joining->count; i++) {
        const gdbg_tensor *item = joining->items[joining->is_reversed ? joining->count - 1 - i : i];
        size_t size = item->count / rows;
        struct strided_axis runs = {(int64_t)rows, (int64_t)(whole->count / rows), (int64_t)size};
        if (size) TRY(copy_runs(call, whole, offset, (struct place){item}, runs, size));
        offset += size;
    }
    TRY(tensor_seal(whole));
    *out = STEAL(whole);
    return NULL;
}
