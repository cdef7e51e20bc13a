// Joining tensors along an axis, and parting them again.
#include "runtime/kernels/array/join.h"

#include "runtime/kernels/device/support.h"
#include "runtime/kernels/move.h"

#include <inttypes.h>

// A part smaller than this is as cheap to copy as to view, and then keeps nothing else alive.
enum { LEAST_VIEW_BYTES = 256 };

// Outputs `shape`, whose rows from `axis` on are those of the parts laid end to end.
static gdbg_status *join(struct kernel_call *call, gdbg_tensor *const *parts, int count, const struct shape *shape,
                         int axis) {
    if (count == 1) return kernel_output_reshaped(call, 0, parts[0], shape);
    TRY(kernel_output(call, 0, shape));
    struct strided_axis rows = {(int64_t)shape_span(shape, 0, axis), (int64_t)shape_span(shape, axis, shape->rank)};
    size_t at = 0;
    for (int i = 0; i < count && rows.size; i++) {
        size_t length = shape_span(&parts[i]->shape, axis, parts[i]->shape.rank);
        rows.from_step = (int64_t)length;
        TRY(move_runs(call, call->out[0], at, (struct place){parts[i]}, rows, length));
        at += length;
    }
    return NULL;
}

static gdbg_status *concat_shape(gdbg_tensor *const *parts, int count, int axis, struct shape *shape) {
    *shape = parts[0]->shape;
    for (int i = 1; i < count; i++) {
        const struct shape *part = &parts[i]->shape;
        bool fits = part->rank == shape->rank;
        for (int j = 0; fits && j < part->rank; j++) fits = j == axis || part->dims[j] == shape->dims[j];
        if (!fits) {
            return INVALID("values 0 and %d have shapes %s and %s, but may differ only along axis %d", i,
                           SHAPE_TEXT(&parts[0]->shape), SHAPE_TEXT(part), axis);
        }
        if (__builtin_add_overflow(shape->dims[axis], part->dims[axis], &shape->dims[axis])) {
            return INVALID("the joined size of axis %d overflows", axis);
        }
    }
    return NULL;
}

static gdbg_status *read_axis(const struct kernel_call *call, int input, int rank, int *axis) {
    int64_t given = 0;
    TRY(kernel_int(call, input, &given));
    return shape_axis(given, rank, axis);
}

gdbg_status *join_along_input(struct kernel_call *call, gdbg_tensor *const *parts, int count, int axis_input) {
    int axis = 0;
    struct shape shape;
    TRY(read_axis(call, axis_input, parts[0]->shape.rank, &axis));
    TRY(concat_shape(parts, count, axis, &shape));
    return join(call, parts, count, &shape, axis);
}

enum { AXIS_LAST, AXIS_FIRST };

static gdbg_status *concat_compute(struct kernel_call *call) {
    bool axis_first = call->def->variant == AXIS_FIRST;
    int count = call->in_count - 1;
    return join_along_input(call, call->in + axis_first, count, axis_first ? 0 : count);
}

// Each input is one row of the result.
static gdbg_status *parallel_concat_compute(struct kernel_call *call) {
    struct shape shape = call->in[0]->shape;
    TRY(kernel_expect_min_rank(call, 0, 1));
    shape.dims[0] = 1;
    for (int i = 0; i < call->in_count; i++) TRY(kernel_expect_shape(call, i, &shape));
    shape.dims[0] = call->in_count;
    return join(call, call->in, call->in_count, &shape, 0);
}

static gdbg_status *pack_compute(struct kernel_call *call) {
    const struct shape *part = &call->in[0]->shape;
    int axis = 0;
    TRY(shape_axis(*(const int64_t *)call->params, part->rank + 1, &axis));
    for (int i = 1; i < call->in_count; i++) TRY(kernel_expect_same_shape(call, 0, i));
    struct shape shape = *part;
    shape.rank = axis;
    TRY(shape_append(&shape, call->in_count));
    TRY(shape_append_span(&shape, part, axis, part->rank));
    return join(call, call->in, call->in_count, &shape, axis);
}

// Outputs the part of `whole` that starts at `start` along `axis` and has `shape`.
static gdbg_status *output_part(struct kernel_call *call, int slot, gdbg_tensor *whole, int axis, int64_t start,
                                const struct shape *shape) {
    size_t rows = shape_span(shape, 0, axis), element_size = dtype_size(whole->dtype);
    size_t length = shape_span(shape, axis, shape->rank), step = shape_span(&whole->shape, axis + 1, whole->shape.rank);
    size_t offset = (size_t)start * step, row = (size_t)whole->shape.dims[axis] * step;
    if (rows * length * element_size >= LEAST_VIEW_BYTES && (rows == 1 || length == row)) {
        return tensor_view(whole, whole->dtype, shape, offset * element_size, &call->out[slot]);
    }
    TRY(kernel_output(call, slot, shape));
    if (rows == 0) return NULL;
    return move_runs(call, call->out[slot], 0, (struct place){whole, offset},
                     (struct strided_axis){(int64_t)rows, (int64_t)length, (int64_t)row}, length);
}

static gdbg_status *unpack_compute(struct kernel_call *call) {
    const struct shape *whole = &call->in[0]->shape;
    int axis = 0;
    TRY(shape_axis(*(const int64_t *)call->params, whole->rank, &axis));
    if (whole->dims[axis] != call->out_count) {
        return INVALID("cannot unpack axis %d of %s into %d tensors", axis, SHAPE_TEXT(whole), call->out_count);
    }
    struct shape shape = *whole;
    shape.rank = axis;
    TRY(shape_append_span(&shape, whole, axis + 1, whole->rank));
    for (int i = 0; i < call->out_count; i++) TRY(output_part(call, i, call->in[0], axis, i, &shape));
    return NULL;
}

static gdbg_status *split_compute(struct kernel_call *call) {
    struct shape shape = call->in[1]->shape;
    int axis = 0;
    TRY(kernel_expect_rank(call, 0, 0));
    TRY(read_axis(call, 0, shape.rank, &axis));
    if (shape.dims[axis] % call->out_count) {
        return INVALID("cannot split axis %d of %s into %d equal parts", axis, SHAPE_TEXT(&shape), call->out_count);
    }
    shape.dims[axis] /= call->out_count;
    for (int i = 0; i < call->out_count; i++) {
        TRY(output_part(call, i, call->in[1], axis, i * shape.dims[axis], &shape));
    }
    return NULL;
}

// Checks that `sizes` cover `total`, and gives what is left for the one that may be -1.
static gdbg_status *split_remainder(const int64_t *sizes, int count, int64_t total, int64_t *remainder) {
    int unknown = -1;
    int64_t sum = 0;
    for (int i = 0; i < count; i++) {
        if (sizes[i] == -1 && unknown >= 0)
            return INVALID("only one size may be -1, but both %d and %d are", unknown, i);
        if (sizes[i] < -1) return INVALID("size_splits[%d] is %" PRId64 ", which is negative", i, sizes[i]);
        if (sizes[i] == -1)
            unknown = i;
        else if (__builtin_add_overflow(sum, sizes[i], &sum))
            return INVALID("the sum of size_splits overflows");
    }
    if (unknown < 0 ? sum != total : sum > total) {
        return INVALID("size_splits add up to %" PRId64 ", but the axis has size %" PRId64, sum, total);
    }
    *remainder = total - sum;
    return NULL;
}

static gdbg_status *split_v_compute(struct kernel_call *call) {
    struct shape shape = call->in[0]->shape;
    int axis = 0;
    const int64_t *sizes = NULL;
    int64_t remainder = 0, start = 0;
    TRY(read_axis(call, 2, shape.rank, &axis));
    TRY(kernel_expect_shape(call, 1, SHAPE(call->out_count)));
    TRY(kernel_ints(call, 1, &sizes));
    TRY(split_remainder(sizes, call->out_count, shape.dims[axis], &remainder));
    for (int i = 0; i < call->out_count; i++) {
        shape.dims[axis] = sizes[i] < 0 ? remainder : sizes[i];
        TRY(output_part(call, i, call->in[0], axis, start, &shape));
        start += shape.dims[axis];
    }
    return NULL;
}

const struct kernel_def array_join_kernels[] = {
    {"Concat", DT_ANY, concat_compute, .variant = AXIS_FIRST, DEVICE_MOVES},
    {"ConcatV2", DT_ANY, concat_compute, .variant = AXIS_LAST, DEVICE_MOVES},
    {"Pack", DT_ANY, pack_compute, move_prepare_int, .data = "axis", DEVICE_MOVES},
    {"Unpack", DT_ANY, unpack_compute, move_prepare_int, .data = "axis", DEVICE_MOVES},
    {"Split", DT_ANY, split_compute, DEVICE_MOVES},
    {"SplitV", DT_ANY, split_v_compute, DEVICE_MOVES},
    {"ParallelConcat", DT_ANY, parallel_concat_compute},
    {0},
};
