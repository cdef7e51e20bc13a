// Ops that make a tensor out of a few values.
#include "runtime/kernels/array/fill.h"
#include "runtime/kernels/device/support.h"
#include "runtime/kernels/move.h"
#include "runtime/kernels/onnx/onnx.h"
#include "runtime/kernels/reduce/range.h"
#include "runtime/tensor/convert.h"

#include <math.h>

static gdbg_status *constant_of_shape_compute(struct kernel_call *call) {
    const struct attr *value = node_attr(call->node, "value");
    const gdbg_tensor *stored = value ? value->tensors[0].stored : NULL;
    size_t count = 1;
    if (value) TRY(shape_count(&value->tensors[0].shape, &count));
    if (count != 1)
        return INVALID("value must have one element, but has shape %s", SHAPE_TEXT(&value->tensors[0].shape));
    if (stored && stored->dtype != call->out_ports[0].dtype)
        return INVALID("value is %s, but the output is %s", dtype_name(stored->dtype),
                       dtype_name(call->out_ports[0].dtype));
    struct shape shape;
    TRY(kernel_shape(call, 0, &shape));
    return move_output_filled(call, 0, &shape, stored && stored->count ? stored->data : NULL);
}

static gdbg_status *eye_like_compute(struct kernel_call *call) {
    TRY(kernel_expect_rank(call, 0, 2));
    TRY(kernel_output_zeros(call, 0, &call->in[0]->shape));
    const gdbg_tensor *out = call->out[0];
    int64_t rows = out->shape.dims[0], columns = out->shape.dims[1], diagonal = attr_int(call->node, "k");
    diagonal = MIN(MAX(diagonal, -rows), columns);
    for (int64_t row = MAX(-diagonal, 0); row < MIN(rows, columns - diagonal); row++)
        convert_elements(tensor_element(out, (size_t)(row * columns + row + diagonal)), out->dtype, &(int32_t){1},
                         DT_INT32, 1);
    return NULL;
}

// The indices and the depth may be floats.
static gdbg_status *one_hot_compute(struct kernel_call *call) {
    const gdbg_tensor *in = call->in[0], *values = call->in[2];
    if (call->in[1]->count != 1) TRY(kernel_expect_rank(call, 1, 0));
    TRY(kernel_expect_shape(call, 2, SHAPE(2)));
    for (int i = 0; i < call->in_count; i++) TRY(tensor_fetch(call->in[i]));
    struct one_hot one_hot = {
        .depth = tensor_int_at(call->in[1], 0), .on = tensor_element(values, 1), .off = values->data};
    TRY(shape_axis(attr_int(call->node, "axis"), in->shape.rank + 1, &one_hot.axis));
    int64_t *indices = NULL;
    TRY(SCRATCH(call, indices, in->count));
    convert_elements(indices, DT_INT64, in->data, in->dtype, in->count);
    for (size_t i = 0; one_hot.depth > 0 && in->dtype != DT_UINT64 && i < in->count; i++)
        indices[i] += indices[i] < 0 ? one_hot.depth : 0;
    one_hot.indices = indices;
    return one_hot_output(call, &one_hot);
}

// Steps that lead away from the limit give nothing.
static gdbg_status *integer_range_compute(struct kernel_call *call) {
    int64_t start = 0, limit = 0, delta = 0;
    TRY(kernel_int(call, 0, &start));
    TRY(kernel_int(call, 1, &limit));
    TRY(kernel_int(call, 2, &delta));
    if (delta == 0) return INVALID("delta must not be 0");
    return (delta > 0) == (limit > start) ? range_output_integers(call, start, limit, delta)
                                          : kernel_output(call, 0, SHAPE(0));
}

static gdbg_status *float_range_compute(struct kernel_call *call) {
    double start = 0, limit = 0, delta = 0;
    TRY(kernel_double(call, 0, &start));
    TRY(kernel_double(call, 1, &limit));
    TRY(kernel_double(call, 2, &delta));
    if (delta == 0) return INVALID("delta must not be 0");
    double distance = call->def->dtype == DT_FLOAT32 ? (float)(limit - start) : limit - start;
    double count = ceil(distance / delta);
    if (!(count < 0x1p63)) return INVALID("cannot count the steps of %g from %g to %g", delta, start, limit);
    return range_output_floats(call, count > 0 ? (int64_t)count : 0, start, delta);
}

const struct kernel_def onnx_fill_kernels[] = {
    {"ConstantOfShape", DT_ANY, constant_of_shape_compute, ALL_OPSETS, DEVICE_MOVES},
    {"EyeLike", DT_ANY, eye_like_compute, ALL_OPSETS},
    {"OneHot", DT_ANY, one_hot_compute, ALL_OPSETS, DEVICE_MOVES},
    {"Range", DT_FLOAT32, float_range_compute, ALL_OPSETS},
    {"Range", DT_FLOAT64, float_range_compute, ALL_OPSETS},
    {"Range", DT_INT32, integer_range_compute, ALL_OPSETS},
    {"Range", DT_INT64, integer_range_compute, ALL_OPSETS},
    {0},
};
