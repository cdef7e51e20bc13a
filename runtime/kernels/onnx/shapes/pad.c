// Padding, in which a negative margin crops.
#include "runtime/kernels/array/pad.h"
#include "runtime/kernels/array/strided_slice.h"
#include "runtime/kernels/device/support.h"
#include "runtime/kernels/onnx/shapes/arguments.h"
#include "runtime/tensor/convert.h"

#include <inttypes.h>

// Takes what negative margins crop out of `kept`, and leaves the rest of the margins in `padding`.
static gdbg_status *plan_axis(int axis, struct margin margin, struct slice_box *kept, struct padding *padding) {
    int64_t size = kept->shape.dims[axis];
    bool huge = MIN(margin.before, margin.after) < -INT64_MAX / 4 || MAX(margin.before, margin.after) > INT64_MAX / 4;
    int64_t outer = huge ? -1 : size + margin.before + margin.after;
    if (outer < 0) {
        return INVALID("cannot pad axis %d, of size %" PRId64 ", by %" PRId64 " and %" PRId64, axis, size,
                       margin.before, margin.after);
    }
    int64_t cropped = MIN(MAX(-margin.before, 0), size), inner = MAX(size - cropped + MIN(margin.after, 0), 0);
    int64_t before = MIN(MAX(margin.before, 0), outer);
    kept->offset += cropped * kept->steps[axis];
    kept->shape.dims[axis] = padding->inner.dims[axis] = inner;
    padding->outer.dims[axis] = outer;
    padding->margins[axis] = (struct margin){before, outer - inner - before};
    return NULL;
}

static gdbg_status *output_with_margins(struct kernel_call *call, const struct margin *margins,
                                        struct pad_filler filler) {
    gdbg_tensor *in = call->in[0];
    struct padding padding = {in->shape, in->shape};
    struct slice_box kept;
    size_t count = 0;
    slice_box_whole(&in->shape, &kept);
    for (int axis = 0; axis < in->shape.rank; axis++) TRY(plan_axis(axis, margins[axis], &kept, &padding));
    TRY(shape_count(&padding.outer, &count));
    TRY(slice_box_output(call, 0, in, &kept));
    AUTO(gdbg_tensor) inner = STEAL(call->out[0]);
    if (count && !inner->count && !filler.constant)
        return INVALID("cannot pad the empty shape %s with its own elements", SHAPE_TEXT(&inner->shape));
    TRY(tensor_seal(inner));
    TRY(pad_output(call, inner, &padding, filler));
    return tensor_seal(call->out[0]);
}

// Before opset 11 it is an attribute.
static gdbg_status *read_constant(const struct kernel_call *call, gdbg_tensor **out) {
    gdbg_tensor *given = onnx_input(call, 2);
    if (given && given->count != 1) return kernel_expect_rank(call, onnx_input_index(call, 2), 0);
    if (given) {
        *out = tensor_retain(given);
        return NULL;
    }
    TRY(tensor_zeros(call->in[0]->dtype, SCALAR_SHAPE, out));
    const struct attr *value = node_attr(call->node, "value");
    if (value) convert_elements((*out)->data, (*out)->dtype, value->floats, DT_FLOAT32, 1);
    return NULL;
}

static gdbg_status *pad_compute(struct kernel_call *call) {
    // In the order of the row's choices.
    static const struct pad_filler fillers[] = {{0}, {.skipped = 1}, {.pattern = PAD_EDGE}, {.pattern = PAD_WRAP}};
    struct int_argument pads, listed;
    struct axes_argument axes;
    TRY(onnx_ints(call, 1, onnx_opset(call->node) == 1 ? "paddings" : "pads", &pads));
    TRY(onnx_ints(call, 3, "axes", &listed));
    TRY(onnx_axes(&listed, call->in[0]->shape.rank, &axes));
    TRY(onnx_expect_count(&pads, 2 * (size_t)axes.count));
    struct margin margins[MAX_RANK] = {0};
    for (int i = 0; i < axes.count; i++)
        margins[axes.axes[i]] = (struct margin){pads.values[i], pads.values[axes.count + i]};
    int mode = *(const int *)call->params;
    struct pad_filler filler = fillers[mode];
    AUTO(gdbg_tensor) constant = NULL;
    if (mode == 0) TRY(read_constant(call, &constant));
    filler.constant = constant;
    return output_with_margins(call, margins, filler);
}

static gdbg_status *center_crop_pad_compute(struct kernel_call *call) {
    const gdbg_tensor *in = call->in[0];
    struct int_argument sizes, listed;
    struct axes_argument axes;
    TRY(onnx_ints(call, 1, "shape", &sizes));
    TRY(onnx_ints(call, 2, "axes", &listed));
    TRY(onnx_axes(&listed, in->shape.rank, &axes));
    TRY(onnx_expect_count(&sizes, (size_t)axes.count));
    struct margin margins[MAX_RANK] = {0};
    for (int i = 0; i < axes.count; i++) {
        if (sizes.values[i] < 0) return INVALID("shape[%d] is %" PRId64 ", which is negative", i, sizes.values[i]);
        int64_t added = sizes.values[i] - in->shape.dims[axes.axes[i]];
        margins[axes.axes[i]] = (struct margin){added / 2, added - added / 2};
    }
    AUTO(gdbg_tensor) zero = NULL;
    TRY(tensor_zeros(in->dtype, SCALAR_SHAPE, &zero));
    return output_with_margins(call, margins, (struct pad_filler){zero});
}

const struct kernel_def onnx_pad_kernels[] = {
    {"CenterCropPad", DT_ANY, center_crop_pad_compute, ALL_OPSETS, DEVICE_MOVES},
    {"Pad", DT_ANY, pad_compute, CHOICE("mode", "constant", "reflect", "edge", "wrap"), ALL_OPSETS, DEVICE_MOVES},
    {0},
};
