// Ops that read, change or reckon with shapes, and those that pass their inputs on.
#include "runtime/kernels/array/reshape.h"
#include "runtime/kernels/device/support.h"
#include "runtime/kernels/move.h"

#include <inttypes.h>

static gdbg_status *forward_compute(struct kernel_call *call) {
    for (int i = 0; i < call->out_count; i++) kernel_forward(call, i, call->in[i]);
    return NULL;
}

static gdbg_status *ensure_shape_prepare(struct kernel_setup *setup) {
    struct shape *shape = NULL;
    TRY(KERNEL_PARAMS(setup, shape));
    *shape = *attr_shape(setup->node, "shape");
    return NULL;
}

static gdbg_status *ensure_shape_compute(struct kernel_call *call) {
    const struct shape *actual = &call->in[0]->shape, *expected = call->params;
    if (shape_compatible(actual, expected)) return forward_compute(call);
    return INVALID("the input has shape %s, but %s was expected", SHAPE_TEXT(actual), SHAPE_TEXT(expected));
}

// kernel_output_ints, for sizes, which must not wrap.
static gdbg_status *output_sizes(struct kernel_call *call, int slot, const struct shape *shape, const int64_t *sizes) {
    if (call->out_ports[slot].dtype != DT_INT32) return kernel_output_ints(call, slot, shape, sizes);
    TRY(kernel_output(call, slot, shape));
    int32_t *out = call->out[slot]->data;
    for (size_t i = 0; i < call->out[slot]->count; i++) {
        if (sizes[i] > INT32_MAX) return INVALID("the size %" PRId64 " does not fit in int32", sizes[i]);
        out[i] = (int32_t)sizes[i];
    }
    return NULL;
}

static gdbg_status *output_shape(struct kernel_call *call, int slot, const struct shape *shape) {
    return output_sizes(call, slot, SHAPE(shape->rank), shape->dims);
}

static gdbg_status *shape_compute(struct kernel_call *call) {
    for (int i = 0; i < call->out_count; i++) TRY(output_shape(call, i, &call->in[i]->shape));
    return NULL;
}

static gdbg_status *size_compute(struct kernel_call *call) {
    return output_sizes(call, 0, SCALAR_SHAPE, &(int64_t){(int64_t)call->in[0]->count});
}

static gdbg_status *rank_compute(struct kernel_call *call) {
    return output_sizes(call, 0, SCALAR_SHAPE, &(int64_t){call->in[0]->shape.rank});
}

static gdbg_status *reshape_compute(struct kernel_call *call) {
    struct shape shape;
    TRY(kernel_shape(call, 1, &shape));
    TRY(reshape_infer(&call->in[0]->shape, &shape));
    return kernel_output_reshaped(call, 0, call->in[0], &shape);
}

static gdbg_status *expand_dims_compute(struct kernel_call *call) {
    const struct shape *in = &call->in[0]->shape;
    int64_t given = 0;
    int axis = 0;
    TRY(kernel_int(call, 1, &given));
    TRY(shape_axis(given, in->rank + 1, &axis));
    struct shape shape = *in;
    shape.rank = axis;
    TRY(shape_append(&shape, 1));
    TRY(shape_append_span(&shape, in, axis, in->rank));
    return kernel_output_reshaped(call, 0, call->in[0], &shape);
}

static gdbg_status *squeeze_prepare(struct kernel_setup *setup) {
    struct attr *axes = NULL;
    TRY(KERNEL_PARAMS(setup, axes));
    *axes = *attr_list(setup->node, "squeeze_dims", ATTR_INT);
    return NULL;
}

static gdbg_status *squeeze_compute(struct kernel_call *call) {
    const struct attr *axes = call->params;
    const struct shape *in = &call->in[0]->shape;
    bool named[MAX_RANK] = {0};
    for (int i = 0; i < axes->count; i++) {
        int axis = 0;
        TRY(shape_axis(axes->ints[i], in->rank, &axis));
        if (in->dims[axis] != 1) return INVALID("cannot squeeze axis %d of %s: it is not 1", axis, SHAPE_TEXT(in));
        named[axis] = true;
    }
    struct shape shape = {0};
    for (int i = 0; i < in->rank; i++) {
        if (axes->count ? !named[i] : in->dims[i] != 1) shape.dims[shape.rank++] = in->dims[i];
    }
    return kernel_output_reshaped(call, 0, call->in[0], &shape);
}

static gdbg_status *read_broadcast(const struct kernel_call *call, struct shape operands[2], struct shape *result) {
    for (int i = 0; i < 2; i++) {
        TRY(kernel_expect_rank(call, i, 1));
        TRY(kernel_shape(call, i, &operands[i]));
    }
    return shape_broadcast(&operands[0], &operands[1], result);
}

static gdbg_status *broadcast_args_compute(struct kernel_call *call) {
    struct shape operands[2], result;
    TRY(read_broadcast(call, operands, &result));
    return output_shape(call, 0, &result);
}

static gdbg_status *broadcast_gradient_args_compute(struct kernel_call *call) {
    struct shape operands[2], result;
    TRY(read_broadcast(call, operands, &result));
    bool differ = !shape_equal(&operands[0], &operands[1]);
    for (int i = 0; i < 2; i++) {
        int64_t axes[MAX_RANK];
        int count = 0, added = result.rank - operands[i].rank;
        for (int axis = 0; differ && axis < result.rank; axis++) {
            if (axis < added || operands[i].dims[axis - added] == 1) axes[count++] = axis;
        }
        TRY(output_sizes(call, i, SHAPE(count), axes));
    }
    return NULL;
}

static gdbg_status *concat_offset_compute(struct kernel_call *call) {
    int64_t given = 0;
    int axis = 0;
    struct shape first;
    TRY(kernel_expect_rank(call, 0, 0));
    TRY(kernel_int(call, 0, &given));
    TRY(kernel_shape(call, 1, &first));
    TRY(shape_axis(given, first.rank, &axis));
    struct shape offset = {.rank = first.rank};
    for (int i = 0; i < call->out_count; i++) {
        struct shape shape;
        TRY(kernel_expect_rank(call, i + 1, 1));
        TRY(kernel_shape(call, i + 1, &shape));
        struct shape expected = first;
        if (shape.rank == first.rank) expected.dims[axis] = shape.dims[axis];
        if (!shape_equal(&shape, &expected)) {
            return INVALID("shapes %s and %s may differ only along axis %d", SHAPE_TEXT(&first), SHAPE_TEXT(&shape),
                           axis);
        }
        TRY(output_shape(call, i, &offset));
        offset.dims[axis] += shape.dims[axis];
    }
    return NULL;
}

static gdbg_status *invert_permutation_compute(struct kernel_call *call) {
    const int64_t *values = NULL;
    int64_t *inverse = NULL, count = (int64_t)call->in[0]->count;
    TRY(kernel_expect_rank(call, 0, 1));
    TRY(kernel_ints(call, 0, &values));
    TRY(SCRATCH(call, inverse, count));
    for (int64_t i = 0; i < count; i++) inverse[i] = -1;
    for (int64_t i = 0; i < count; i++) {
        if (values[i] < 0 || values[i] >= count) {
            return INVALID("x[%" PRId64 "] is %" PRId64 ", which is not in [0, %" PRId64 ")", i, values[i], count);
        }
        if (inverse[values[i]] >= 0) return INVALID("%" PRId64 " is in the permutation twice", values[i]);
        inverse[values[i]] = i;
    }
    return output_sizes(call, 0, SHAPE(count), inverse);
}

static gdbg_status *unravel_index_compute(struct kernel_call *call) {
    const gdbg_tensor *indices = call->in[0];
    struct shape dims;
    size_t total = 0;
    if (indices->shape.rank > 1) TRY(kernel_expect_rank(call, 0, 1));
    if (indices->count == 0) return INVALID("indices must not be empty");
    TRY(kernel_expect_rank(call, 1, 1));
    TRY(kernel_shape(call, 1, &dims));
    TRY(shape_count(&dims, &total));
    const int64_t *positions = NULL;
    int64_t *coordinates = NULL;
    TRY(move_positions(call, indices, indices->count, &(int64_t){(int64_t)total}, 1, false, &positions));
    TRY(SCRATCH(call, coordinates, indices->count * (size_t)dims.rank));
    for (size_t i = 0; i < indices->count; i++) {
        struct shape at = shape_coordinates(&dims, (size_t)positions[i]);
        for (int axis = 0; axis < dims.rank; axis++) coordinates[(size_t)axis * indices->count + i] = at.dims[axis];
    }
    struct shape shape = {indices->shape.rank + 1, {dims.rank, (int64_t)indices->count}};
    return output_sizes(call, 0, &shape, coordinates);
}

const struct kernel_def array_shape_kernels[] = {
    // Tensors are immutable, so even the ops that promise a copy need not make one.
    {"IdentityN", DT_ANY, forward_compute, DEVICE_PASSES_ON},
    {"StopGradient", DT_ANY, forward_compute, DEVICE_PASSES_ON},
    {"PreventGradient", DT_ANY, forward_compute, DEVICE_PASSES_ON},
    {"DebugGradientIdentity", DT_ANY, forward_compute},
    {"GuaranteeConst", DT_ANY, forward_compute},
    {"Snapshot", DT_ANY, forward_compute, DEVICE_PASSES_ON},
    {"DeepCopy", DT_ANY, forward_compute},
    {"PlaceholderWithDefault", DT_ANY, forward_compute, DEVICE_PASSES_ON},
    {"EnsureShape", DT_ANY, ensure_shape_compute, ensure_shape_prepare, DEVICE_PASSES_ON},
    {"Shape", DT_ANY, shape_compute, DEVICE_PASSES_ON},
    {"ShapeN", DT_ANY, shape_compute, DEVICE_PASSES_ON},
    {"Size", DT_ANY, size_compute, DEVICE_PASSES_ON},
    {"Rank", DT_ANY, rank_compute, DEVICE_PASSES_ON},
    {"Reshape", DT_ANY, reshape_compute, DEVICE_PASSES_ON},
    {"ExpandDims", DT_ANY, expand_dims_compute, DEVICE_PASSES_ON},
    {"Squeeze", DT_ANY, squeeze_compute, squeeze_prepare, DEVICE_PASSES_ON},
    {"BroadcastArgs", DT_ANY, broadcast_args_compute},
    {"BroadcastGradientArgs", DT_ANY, broadcast_gradient_args_compute},
    {"ConcatOffset", DT_ANY, concat_offset_compute},
    {"InvertPermutation", DT_ANY, invert_permutation_compute},
    {"UnravelIndex", DT_ANY, unravel_index_compute},
    {0},
};
