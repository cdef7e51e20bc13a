// Joining tensors, and taking parts of them.
#include "runtime/kernels/array/strided_slice.h"
#include "runtime/kernels/device/support.h"
#include "runtime/kernels/onnx/elementwise/operands.h"
#include "runtime/kernels/onnx/shapes/arguments.h"

#include <inttypes.h>

// TensorFlow's takes the axis as its last input.
static gdbg_status *concat_compute(struct kernel_call *call) {
    const struct attr *given = node_attr(call->node, "axis"); // optional before opset 4
    AUTO(gdbg_tensor) axis = NULL;
    gdbg_tensor **operands = NULL;
    TRY(tensor_from(DT_INT64, SCALAR_SHAPE, given ? given->ints : &(int64_t){1}, &axis));
    TRY(SCRATCH(call, operands, call->in_count + 1));
    for (int i = 0; i < call->in_count; i++) operands[i] = call->in[i];
    operands[call->in_count] = axis;
    return compute_on_operands(call, call->def, call->def->lender->compute, operands, call->in_count + 1);
}

static gdbg_status *check_split_sizes(const struct kernel_call *call, const struct int_argument *sizes, int axis) {
    const struct shape *shape = &call->in[0]->shape;
    if (sizes->count != (size_t)call->out_count)
        return INVALID("split has %zu sizes, but the node has %d outputs", sizes->count, call->out_count);
    int64_t sum = 0;
    for (size_t i = 0; i < sizes->count; i++) {
        if (sizes->values[i] < 0) return INVALID("split[%zu] is %" PRId64 ", which is negative", i, sizes->values[i]);
        if (__builtin_add_overflow(sum, sizes->values[i], &sum)) return INVALID("the sum of split overflows");
    }
    if (sum == shape->dims[axis]) return NULL;
    return INVALID("the sizes in split add up to %" PRId64 ", but axis %d of %s has size %" PRId64, sum, axis,
                   SHAPE_TEXT(shape), shape->dims[axis]);
}

// With `num_outputs`, the last part may be smaller than the others.
static gdbg_status *even_part_size(const struct kernel_call *call, int axis, int64_t *size) {
    const struct shape *shape = &call->in[0]->shape;
    const struct attr *asked = node_attr(call->node, "num_outputs");
    int count = call->out_count;
    if (asked && asked->ints[0] != count)
        return INVALID("num_outputs is %" PRId64 ", but the node has %d outputs", asked->ints[0], count);
    *size = CEIL_DIV(shape->dims[axis], count);
    if (*size * (asked ? count - 1 : count) <= shape->dims[axis]) return NULL;
    return INVALID("cannot split axis %d of %s into %d equal parts", axis, SHAPE_TEXT(shape), count);
}

static gdbg_status *split_compute(struct kernel_call *call) {
    struct int_argument sizes;
    int axis = 0;
    int64_t even = 0, start = 0;
    if (call->out_count == 0) return NULL;
    TRY(onnx_axis(call, &axis));
    TRY(onnx_ints(call, 1, "split", &sizes));
    TRY(sizes.count ? check_split_sizes(call, &sizes, axis) : even_part_size(call, axis, &even));
    struct slice_box part;
    slice_box_whole(&call->in[0]->shape, &part);
    for (int i = 0; i < call->out_count; i++) {
        part.shape.dims[axis] = sizes.count ? sizes.values[i] : MIN(even, call->in[0]->shape.dims[axis] - start);
        part.offset = start * part.steps[axis];
        TRY(slice_box_output(call, i, call->in[0], &part));
        start += part.shape.dims[axis];
    }
    return NULL;
}

static int64_t clamp_bound(int64_t bound, int64_t size, int64_t lowest, int64_t highest) {
    int64_t from_start = bound < 0 ? bound + size : bound;
    return MIN(MAX(from_start, lowest), highest);
}

static void narrow_axis(struct slice_box *box, int axis, int64_t start, int64_t end, int64_t step) {
    int64_t size = box->shape.dims[axis], last = step > 0 ? size : size - 1;
    if (size == 0) return;
    start = clamp_bound(start, size, 0, last);
    // Going backwards such an end would always give nothing, and ONNX Runtime takes it for the far end.
    if (step < 0 && (end == INT64_MAX || end == INT32_MAX)) end = INT64_MIN;
    end = clamp_bound(end, size, step > 0 ? 0 : -1, last);
    step = MIN(MAX(step, -size), size); // any longer one takes the same element
    int64_t distance = step > 0 ? end - start : start - end;
    box->shape.dims[axis] = distance > 0 ? CEIL_DIV(distance, step > 0 ? step : -step) : 0;
    box->offset += start * box->steps[axis];
    box->steps[axis] *= step;
}

static gdbg_status *slice_compute(struct kernel_call *call) {
    struct int_argument starts, ends, listed, steps;
    struct axes_argument axes;
    struct slice_box box;
    slice_box_whole(&call->in[0]->shape, &box);
    TRY(onnx_ints(call, 1, "starts", &starts));
    TRY(onnx_ints(call, 2, "ends", &ends));
    TRY(onnx_ints(call, 3, "axes", &listed));
    TRY(onnx_ints(call, 4, "steps", &steps));
    TRY(onnx_expect_count(&ends, starts.count));
    if (listed.given) TRY(onnx_expect_count(&listed, starts.count));
    if (steps.given) TRY(onnx_expect_count(&steps, starts.count));
    TRY(onnx_axes(&listed, box.shape.rank, &axes));
    if (starts.count > (size_t)axes.count)
        return INVALID("starts has %zu elements, but data has shape %s", starts.count, SHAPE_TEXT(&box.shape));
    for (size_t i = 0; i < starts.count; i++) {
        int64_t step = steps.given ? steps.values[i] : 1;
        if (step == 0) return INVALID("steps[%zu] must not be 0", i);
        narrow_axis(&box, axes.axes[i], starts.values[i], ends.values[i], step);
    }
    return slice_box_output(call, 0, call->in[0], &box);
}

static gdbg_status *trilu_compute(struct kernel_call *call) {
    const gdbg_tensor *in = call->in[0];
    int64_t diagonal = 0;
    TRY(kernel_expect_min_rank(call, 0, 2));
    if (call->in_count > 1) TRY(kernel_int(call, 1, &diagonal));
    TRY(kernel_output_zeros(call, 0, &in->shape));
    int64_t rows = in->shape.dims[in->shape.rank - 2], columns = in->shape.dims[in->shape.rank - 1];
    bool upper = attr_int(call->node, "upper");
    diagonal = MIN(MAX(diagonal, -rows), columns);
    for (size_t first = 0, row = 0; first < in->count; first += (size_t)columns, row = (row + 1) % (size_t)rows) {
        int64_t edge = (int64_t)row + diagonal + !upper;
        size_t cut = (size_t)MIN(MAX(edge, 0), columns), begin = first + (upper ? cut : 0);
        memcpy(tensor_element(call->out[0], begin), tensor_element(in, begin),
               (upper ? (size_t)columns - cut : cut) * dtype_size(in->dtype));
    }
    return NULL;
}

const struct kernel_def onnx_part_kernels[] = {
    {"Concat", DT_ANY, concat_compute, ALL_OPSETS, .like = "ConcatV2", DEVICE_MOVES},
    {"Slice", DT_ANY, slice_compute, ALL_OPSETS, DEVICE_MOVES},
    {"Split", DT_ANY, split_compute, ALL_OPSETS, DEVICE_MOVES},
    {"Trilu", DT_ANY, trilu_compute, ALL_OPSETS},
    {0},
};
