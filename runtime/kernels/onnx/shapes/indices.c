#include "runtime/kernels/onnx/shapes/indices.h"

#include "runtime/tensor/strided.h"

#include <inttypes.h>

static gdbg_status *range_error(const struct kernel_call *call, size_t at, int64_t index, int axis) {
    const struct shape *data = &call->in[0]->shape;
    struct shape where = shape_coordinates(&call->in[1]->shape, at);
    return INVALID("indices%s is %" PRId64 ", which is out of range: axis %d of data %s has size %" PRId64,
                   where.rank ? SHAPE_TEXT(&where) : "", index, axis, SHAPE_TEXT(data), data->dims[axis]);
}

static ALWAYS_INLINE gdbg_status *resolve(const struct kernel_call *call, const int64_t *indices, size_t at, int axis,
                                          int64_t *out) {
    int64_t size = call->in[0]->shape.dims[axis], index = indices[at];
    *out = index < 0 ? index + size : index;
    return UNLIKELY(*out < 0 || *out >= size) ? range_error(call, at, index, axis) : NULL;
}

gdbg_status *indices_along_axis(const struct kernel_call *call, int axis, gdbg_tensor **out) {
    const int64_t *indices = NULL;
    AUTO(gdbg_tensor) result = NULL;
    TRY(kernel_ints(call, 1, &indices));
    TRY(tensor_new(DT_INT64, &call->in[1]->shape, &result));
    int64_t *positions = result->data;
    for (size_t i = 0; i < result->count; i++) TRY(resolve(call, indices, i, axis, &positions[i]));
    *out = STEAL(result);
    return NULL;
}

gdbg_status *indices_of_elements(const struct kernel_call *call, int axis, gdbg_tensor **out) {
    const struct shape *data = &call->in[0]->shape, *shape = &call->in[1]->shape;
    TRY(kernel_expect_rank(call, 1, data->rank));
    for (int i = 0; i < data->rank; i++) {
        if (i != axis && shape->dims[i] > data->dims[i])
            return INVALID("indices %s reach past data %s along axis %d", SHAPE_TEXT(shape), SHAPE_TEXT(data), i);
    }
    TRY(indices_along_axis(call, axis, out));
    int64_t steps[MAX_RANK], at[MAX_RANK] = {0}, *positions = (*out)->data, base = 0;
    strided_dense_steps(data, steps);
    int64_t step = steps[axis];
    steps[axis] = 0;
    for (size_t i = 0; i < (*out)->count; i++) {
        positions[i] = base + positions[i] * step;
        for (int j = shape->rank - 1; j >= 0; j--) {
            base += steps[j];
            if (++at[j] < shape->dims[j]) break;
            base -= steps[j] * at[j];
            at[j] = 0;
        }
    }
    return NULL;
}

static gdbg_status *check_slices(const struct shape *data, const struct shape *indices, int64_t batch_dims) {
    if (batch_dims < 0 || batch_dims >= MIN(data->rank, indices->rank)) {
        return INVALID("batch_dims is %" PRId64 ", but must be less than the ranks of data %s and indices %s",
                       batch_dims, SHAPE_TEXT(data), SHAPE_TEXT(indices));
    }
    for (int i = 0; i < batch_dims; i++) {
        if (data->dims[i] != indices->dims[i])
            return INVALID("data %s and indices %s differ in batch axis %d", SHAPE_TEXT(data), SHAPE_TEXT(indices), i);
    }
    if (indices->dims[indices->rank - 1] <= data->rank - batch_dims) return NULL;
    return INVALID("indices of shape %s cannot hold coordinates into data of shape %s", SHAPE_TEXT(indices),
                   SHAPE_TEXT(data));
}

gdbg_status *indices_of_slices(const struct kernel_call *call, int64_t batch_dims, int *depth, gdbg_tensor **out) {
    const struct shape *data = &call->in[0]->shape;
    struct shape shape = call->in[1]->shape;
    const int64_t *indices = NULL;
    AUTO(gdbg_tensor) result = NULL;
    TRY(kernel_expect_min_rank(call, 0, 1));
    TRY(kernel_expect_min_rank(call, 1, 1));
    TRY(check_slices(data, &shape, batch_dims));
    TRY(kernel_ints(call, 1, &indices));
    *depth = (int)(batch_dims + shape.dims[--shape.rank]);
    TRY(tensor_new(DT_INT64, &shape, &result));
    size_t per_batch = shape_span(&shape, (int)batch_dims, shape.rank), at = 0;
    int64_t *positions = result->data;
    for (size_t i = 0; i < result->count; i++) {
        positions[i] = batch_dims ? (int64_t)(i / per_batch) : 0;
        for (int axis = (int)batch_dims; axis < *depth; axis++) {
            int64_t coordinate = 0;
            TRY(resolve(call, indices, at++, axis, &coordinate));
            positions[i] = positions[i] * data->dims[axis] + coordinate;
        }
    }
    *out = STEAL(result);
    return NULL;
}
