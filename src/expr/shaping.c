// Functions that tell an array's shape, or rearrange its elements.
#include "runtime/tensor/convert.h"
#include "runtime/tensor/strided.h"
#include "src/expr/function.h"

static gdbg_status *shape_of(struct call *call) {
    const struct shape *shape = &call->in[0].tensor->shape;
    call->out.form = FORM_TUPLE;
    return tensor_from(DT_INT64, SHAPE(shape->rank), shape->dims, &call->out.tensor);
}

static gdbg_status *size_of(struct call *call) {
    return operand_from_int((int64_t)call->in[0].tensor->count, &call->out);
}

static gdbg_status *rank_of(struct call *call) { return operand_from_int(call->in[0].tensor->shape.rank, &call->out); }

static gdbg_status *dtype_of(struct call *call) {
    struct bytes name = bytes_of(dtype_name(call->in[0].tensor->dtype));
    return tensor_from(DT_STRING, SCALAR_SHAPE, &name, &call->out.tensor);
}

static gdbg_status *length_of(struct call *call) {
    const gdbg_tensor *tensor = call->in[0].tensor;
    if (tensor->shape.rank) return operand_from_int(tensor->shape.dims[0], &call->out);
    if (tensor->dtype != DT_STRING) return INVALID("a scalar has no length");
    return operand_from_int((int64_t)((const struct bytes *)tensor->data)->size, &call->out);
}

static gdbg_status *return_reshaped(struct call *call, const struct shape *shape) {
    TRY(operand_reshape(&call->in[0], shape));
    return call_return_first(call);
}

static gdbg_status *reshape(struct call *call) {
    const gdbg_tensor *tensor = call->in[0].tensor;
    struct shape wanted = {0};
    TRY(operand_ints(call->in[1], "shape", &wanted));
    struct shape shape = wanted;
    int open = 0;
    while (open < shape.rank && shape.dims[open] != -1) open++;
    if (open < shape.rank) shape.dims[open] = 1;
    size_t count = 0;
    TRY(shape_count(&shape, &count));
    if (open < shape.rank ? !count || tensor->count % count : count != tensor->count) {
        return INVALID("cannot reshape %s to %s", SHAPE_TEXT(&tensor->shape), SHAPE_TEXT(&wanted));
    }
    if (open < shape.rank) shape.dims[open] = (int64_t)(tensor->count / count);
    return return_reshaped(call, &shape);
}

static gdbg_status *ravel(struct call *call) {
    return return_reshaped(call, SHAPE((int64_t)call->in[0].tensor->count));
}

static gdbg_status *squeeze(struct call *call) {
    const struct shape *from = &call->in[0].tensor->shape;
    struct shape axes = {0}, shape = {0};
    TRY(operand_ints(call->in[1], "axis", &axes));
    bool named[MAX_RANK] = {0};
    for (int i = 0; i < axes.rank; i++) {
        int axis = 0;
        TRY(shape_axis(axes.dims[i], from->rank, &axis));
        if (from->dims[axis] != 1) return INVALID("axis %d of shape %s is not of size 1", axis, SHAPE_TEXT(from));
        named[axis] = true;
    }
    for (int i = 0; i < from->rank; i++) {
        if (call->in[1].tensor ? !named[i] : from->dims[i] != 1) shape.dims[shape.rank++] = from->dims[i];
    }
    return return_reshaped(call, &shape);
}

static gdbg_status *insert_axis(const struct shape *from, int axis, int64_t size, struct shape *out) {
    out->rank = 0;
    TRY(shape_append_span(out, from, 0, axis));
    TRY(shape_append(out, size));
    return shape_append_span(out, from, axis, from->rank);
}

static gdbg_status *expand_dims(struct call *call) {
    int axis = 0;
    struct shape shape = {0};
    TRY(operand_axis(call->in[1], 0, call->in[0].tensor->shape.rank + 1, &axis));
    TRY(insert_axis(&call->in[0].tensor->shape, axis, 1, &shape));
    return return_reshaped(call, &shape);
}

static gdbg_status *transpose(struct call *call) {
    int rank = call->in[0].tensor->shape.rank, permutation[MAX_RANK] = {0};
    struct shape axes = {.rank = rank};
    for (int i = 0; i < rank; i++) axes.dims[i] = rank - 1 - i;
    TRY(operand_ints(call->in[1], "axes", &axes));
    unsigned seen = 0;
    for (int i = 0; i < axes.rank; i++) {
        TRY(shape_axis(axes.dims[i], rank, &permutation[i]));
        seen |= 1U << permutation[i];
    }
    if (axes.rank != rank || seen != (1U << rank) - 1) return INVALID("axes must name each of the %d axes once", rank);
    return tensor_transpose(call->pool, call->in[0].tensor, permutation, &call->out.tensor);
}

static gdbg_status *broadcast_to(struct call *call) {
    struct shape shape = {0};
    TRY(operand_ints(call->in[1], "shape", &shape));
    return tensor_broadcast(call->pool, call->in[0].tensor, &shape, &call->out.tensor);
}

// Fills a tensor of `shape`, in which the axes before `axis` are the items' own, with a run from each item in turn.
static gdbg_status *interleave(const struct operand *items, size_t count, const struct shape *shape, int axis,
                               gdbg_tensor **out) {
    enum dtype dtype = count ? items[0].tensor->dtype : DT_FLOAT64;
    for (size_t i = 1; i < count; i++) {
        enum dtype other = items[i].tensor->dtype;
        if (other == dtype) continue;
        if (!dtype_is_numeric(dtype) || !dtype_is_numeric(other)) {
            return INVALID("cannot mix %s and %s in one array", dtype_name(dtype), dtype_name(other));
        }
        dtype = dtype_promote(dtype, other);
    }
    AUTO(gdbg_tensor) joined = NULL;
    TRY(tensor_new(dtype, shape, &joined));
    for (size_t row = 0, at = 0; at < joined->count; row++) {
        for (size_t i = 0; i < count; i++) {
            const gdbg_tensor *item = items[i].tensor;
            size_t run = shape_span(&item->shape, axis, item->shape.rank);
            convert_elements(tensor_element(joined, at), dtype, tensor_element(item, row * run), item->dtype, run);
            at += run;
        }
    }
    TRY(tensor_seal(joined));
    *out = STEAL(joined);
    return NULL;
}

gdbg_status *operands_stack(const struct operand *items, size_t count, int64_t axis, gdbg_tensor **out) {
    const struct shape *each = count ? &items[0].tensor->shape : SCALAR_SHAPE;
    for (size_t i = 1; i < count; i++) {
        if (shape_equal(each, &items[i].tensor->shape)) continue;
        return INVALID("the elements must have one shape, not %s and %s", SHAPE_TEXT(each),
                       SHAPE_TEXT(&items[i].tensor->shape));
    }
    int index = 0;
    struct shape shape = {0};
    TRY(shape_axis(axis, each->rank + 1, &index));
    TRY(insert_axis(each, index, (int64_t)count, &shape));
    return interleave(items, count, &shape, index, out);
}

static gdbg_status *stack(struct call *call) {
    int64_t axis = 0;
    TRY(operand_int(call->in[1], "axis", &axis));
    return operands_stack(call->items, call->item_count, axis, &call->out.tensor);
}

static gdbg_status *concatenate(struct call *call) {
    if (!call->item_count) return INVALID("there is nothing to concatenate");
    for (size_t i = 0; !call->in[1].tensor && i < call->item_count; i++)
        TRY(APPLY(call->pool, "ravel", &call->items[i]));
    const struct shape *first = &call->items[0].tensor->shape;
    int axis = 0;
    TRY(operand_axis(call->in[1], 0, first->rank, &axis));
    struct shape shape = *first, pattern = *first;
    pattern.dims[axis] = SHAPE_UNKNOWN;
    for (size_t i = 1; i < call->item_count; i++) {
        const struct shape *next = &call->items[i].tensor->shape;
        if (!shape_compatible(&pattern, next) ||
            __builtin_add_overflow(shape.dims[axis], next->dims[axis], &shape.dims[axis])) {
            return INVALID("shapes %s and %s cannot be joined along axis %d", SHAPE_TEXT(first), SHAPE_TEXT(next),
                           axis);
        }
    }
    return interleave(call->items, call->item_count, &shape, axis, &call->out.tensor);
}

const struct function shaping_functions[] = {
    {"shape", "a", shape_of},
    {"size", "a", size_of},
    {"ndim", "a", rank_of},
    {"dtype", "a", dtype_of},
    {"len", "a", length_of},
    {"reshape", "a shape...", reshape},
    {"ravel", "a", ravel},
    {"flatten", "a", ravel},
    {"squeeze", "a axis?", squeeze},
    {"expand_dims", "a axis", expand_dims},
    {"transpose", "a axes...?", transpose},
    {"broadcast_to", "array shape", broadcast_to},
    {"stack", "arrays[] axis=0", stack},
    {"concatenate", "arrays[] axis=0?", concatenate},
    {0},
};
