// The normalisations by a mean and a variance.
#include "runtime/kernels/cores/batch_norm.h"
#include "runtime/kernels/onnx/nn/layer_norm.h"
#include "runtime/kernels/onnx/nn/support.h"
#include "runtime/tensor/strided.h"

#include <inttypes.h>
#include <math.h>

// The input at `position`, if there is one, in the dtype of X and with values for whole rows that start at `axis`.
static gdbg_status *row_values(const struct kernel_call *call, int position, int axis, gdbg_tensor **out) {
    gdbg_tensor *given = onnx_input(call, position);
    if (!given) return NULL;
    const struct shape *x = &call->in[0]->shape;
    size_t width = shape_span(x, axis, x->rank);
    AUTO(gdbg_tensor) values = NULL;
    TRY(tensor_convert_for(call->device, given, call->in[0]->dtype, &values));
    bool broadcasts = broadcasts_to(&given->shape, x);
    if (!broadcasts && (given->shape.rank != 1 || given->count != width))
        return INVALID("%s has shape %s, which does not broadcast to that of X, %s", kernel_input_name(call, position),
                       SHAPE_TEXT(&given->shape), SHAPE_TEXT(x));
    struct shape rows = {0};
    TRY(shape_append_span(&rows, x, MIN(axis, x->rank - given->shape.rank), x->rank));
    if (broadcasts && given->count != shape_span(&rows, 0, rows.rank))
        return tensor_broadcast_on(call->device, call->pool, values, &rows, out);
    *out = STEAL(values);
    return NULL;
}

enum { CENTRED, UNCENTRED };

static gdbg_status *layer_norm_compute(struct kernel_call *call) {
    const gdbg_tensor *x = call->in[0];
    struct layer_norm norm = {x, .epsilon = attr_float(call->node, "epsilon"),
                              .is_rms = call->def->variant == UNCENTRED};
    AUTO(gdbg_tensor) scale = NULL;
    AUTO(gdbg_tensor) bias = NULL;
    int axis = 0;
    TRY(shape_axis(attr_int(call->node, "axis"), x->shape.rank, &axis));
    TRY(row_values(call, 1, axis, &scale));
    TRY(row_values(call, 2, axis, &bias));
    norm.width = shape_span(&x->shape, axis, x->shape.rank);
    norm.scale = scale, norm.bias = bias;

    struct shape rows = x->shape;
    for (int i = axis; i < rows.rank; i++) rows.dims[i] = 1;
    if (!norm.is_rms) TRY(onnx_output(call, 1, &rows, &norm.mean));
    TRY(onnx_output(call, norm.is_rms ? 1 : 2, &rows, &norm.inverse_deviation));
    bool converts = call->out_ports[0].dtype != x->dtype;
    AUTO(gdbg_tensor) unconverted = NULL;
    TRY(converts ? tensor_new_for(call->device, x->dtype, &x->shape, &unconverted)
                 : kernel_output_in_place(call, 0, &x->shape, 1));
    norm.out = converts ? unconverted : call->out[0];
    TRY(layer_norm_run(CORE_ENV(call), &norm));
    return converts ? output_converted(call, 0, unconverted) : NULL;
}

// Normalises each group of channels of each image. The scale and the bias have `values` each.
static gdbg_status *normalise_groups(struct kernel_call *call, int64_t groups, int64_t values) {
    const gdbg_tensor *x = call->in[0];
    for (int i = 1; i <= 2; i++) TRY(kernel_expect_shape(call, i, SHAPE(values)));
    TRY(kernel_output_in_place(call, 0, &x->shape, 1));
    if (x->count == 0) return NULL;
    size_t image = shape_span(&x->shape, 1, x->shape.rank);
    struct layer_norm norm = {x,
                              image / (size_t)groups,
                              attr_float(call->node, "epsilon"),
                              .scale = call->in[1],
                              .bias = call->in[2],
                              .repeats = image / (size_t)values,
                              .out = call->out[0]};
    return layer_norm_run(CORE_ENV(call), &norm);
}

static gdbg_status *instance_norm_compute(struct kernel_call *call) {
    TRY(kernel_expect_min_rank(call, 0, 3));
    return normalise_groups(call, call->in[0]->shape.dims[1], call->in[0]->shape.dims[1]);
}

static gdbg_status *group_norm_compute(struct kernel_call *call) {
    TRY(kernel_expect_min_rank(call, 0, 2));
    int64_t groups = attr_int(call->node, "num_groups"), channels = call->in[0]->shape.dims[1];
    if (groups < 1 || channels % groups)
        return INVALID("X has shape %s, whose channels do not split into %" PRId64 " groups",
                       SHAPE_TEXT(&call->in[0]->shape), groups);
    return normalise_groups(call, groups, onnx_opset(call->node) < 21 ? groups : channels);
}

// The axes that it averages over are moved to the end, where they make rows, and back.
static gdbg_status *mean_variance_compute(struct kernel_call *call) {
    gdbg_tensor *x = call->in[0];
    const struct attr *axes = attr_list(call->node, "axes", ATTR_INT);
    bool averaged[MAX_RANK] = {0};
    for (int i = 0, axis = 0; i < axes->count; i++) {
        TRY(shape_axis(axes->ints[i], x->shape.rank, &axis));
        averaged[axis] = true;
    }
    int order[MAX_RANK], back[MAX_RANK], placed = 0;
    struct layer_norm norm = {.width = 1, .deviation_margin = 1e-9F};
    for (int last = 0; last < 2; last++) {
        for (int axis = 0; axis < x->shape.rank; axis++) {
            if ((averaged[axis] || !axes->count) != last) continue;
            back[axis] = placed, order[placed++] = axis;
            if (last) norm.width *= (size_t)x->shape.dims[axis];
        }
    }
    AUTO(gdbg_tensor) rows = NULL;
    AUTO(gdbg_tensor) normalised = NULL;
    TRY(tensor_transpose_on(call->device, call->pool, x, order, &rows));
    TRY(tensor_new_for(call->device, x->dtype, &rows->shape, &normalised));
    norm.x = rows, norm.out = normalised;
    TRY(layer_norm_run(CORE_ENV(call), &norm));
    return tensor_transpose_on(call->device, call->pool, normalised, back, &call->out[0]);
}

// The tensors of a batch normalisation that have a value for each channel, in the dtype of X.
enum { SCALE, BIAS, MEAN, VARIANCE, BATCH_MEAN, BATCH_VARIANCE, NEW_MEAN, NEW_VARIANCE, CHANNEL_TENSORS };
struct channel_tensors {
    gdbg_tensor *items[CHANNEL_TENSORS];
};

static void channel_tensors_free(struct channel_tensors *tensors) {
    for (int i = 0; i < CHANNEL_TENSORS; i++) tensor_release(tensors->items[i]);
}

// The last output before opset 14, which ONNX calls the saved variance, is the inverse deviation in ONNX Runtime.
static gdbg_status *output_inverse_deviation(struct kernel_call *call, const struct batch_norm *norm) {
    gdbg_tensor *out = NULL;
    TRY(onnx_output(call, 4, &norm->variance->shape, &out));
    for (size_t i = 0; out && i < out->count; i++) {
        double value = 1 / sqrt(tensor_double_at(norm->variance, i) + norm->epsilon);
        convert_elements(tensor_element(out, i), out->dtype, &value, DT_FLOAT64, 1);
    }
    return NULL;
}

// Points `norm` at the batch's own statistics, and makes every output but the first.
static gdbg_status *train(struct kernel_call *call, struct batch_norm *norm, gdbg_tensor **items) {
    for (int i = BATCH_MEAN; i < CHANNEL_TENSORS; i++)
        TRY(tensor_new_for(call->device, norm->x->dtype, &items[MEAN]->shape, &items[i]));
    norm->mean = items[BATCH_MEAN], norm->variance = items[BATCH_VARIANCE];
    struct running_statistics running = {1 - attr_float(call->node, "momentum"),
                                         false,
                                         items[MEAN],
                                         items[VARIANCE],
                                         items[NEW_MEAN],
                                         items[NEW_VARIANCE]};
    TRY(batch_norm_measure(CORE_ENV(call), norm));
    TRY(batch_norm_average(CORE_ENV(call), norm, &running));
    TRY(output_converted(call, 1, running.new_mean));
    TRY(output_converted(call, 2, running.new_variance));
    TRY(output_converted(call, 3, norm->mean));
    return output_inverse_deviation(call, norm);
}

static gdbg_status *batch_norm_compute(struct kernel_call *call) {
    const gdbg_tensor *x = call->in[0];
    const struct attr *spatial = node_attr(call->node, "spatial");
    TRY(kernel_expect_min_rank(call, 0, 1));
    // Before opset 9, each element of an image may count as a channel.
    int end = spatial && !spatial->ints[0] ? x->shape.rank : MIN(x->shape.rank, 2);
    struct shape channels = {0};
    TRY(shape_append_span(&channels, &x->shape, 1, end));
    if (channels.rank == 0) channels = *SHAPE(1);
    SCOPED(channel_tensors) tensors = {0};
    for (int i = SCALE; i <= VARIANCE; i++) {
        TRY(kernel_expect_shape(call, 1 + i, &channels));
        TRY(tensor_convert_for(call->device, call->in[1 + i], x->dtype, &tensors.items[i]));
    }
    struct batch_norm norm = {x,
                              (size_t)x->shape.dims[0],
                              call->in[1]->count,
                              shape_span(&x->shape, end, x->shape.rank),
                              attr_float(call->node, "epsilon"),
                              tensors.items[MEAN],
                              tensors.items[VARIANCE],
                              tensors.items[SCALE],
                              tensors.items[BIAS]};
    bool trains = onnx_opset(call->node) >= 14 ? attr_int(call->node, "training_mode")
                                               : call->out_count > 1 && !attr_int(call->node, "is_test");
    if (!trains && call->out_count > 1)
        return INVALID("it has %d outputs, but only training makes more than Y", call->out_count);
    if (trains) TRY(train(call, &norm, tensors.items));
    TRY(kernel_output_in_place(call, 0, &x->shape, 1));
    return batch_norm_apply(CORE_ENV(call), &norm, call->out[0]);
}

static bool device_normalises_batch(const struct node *node, struct kernel_choice choice) {
    return device_computes(node, choice) && node_output_at(node, 4) < 0;
}

const struct kernel_def onnx_normalise_kernels[] = {
    FLOAT_ROWS("BatchNormalization", batch_norm_compute, ALL_OPSETS, ON_DEVICE(device_normalises_batch)),
    FLOAT_ROWS("GroupNormalization", group_norm_compute, ALL_OPSETS, DEVICE_COMPUTES),
    FLOAT_ROWS("InstanceNormalization", instance_norm_compute, ALL_OPSETS, DEVICE_COMPUTES),
    FLOAT_ROWS("LayerNormalization", layer_norm_compute, ALL_OPSETS, .variant = CENTRED, DEVICE_COMPUTES),
    FLOAT_ROWS("MeanVarianceNormalization", mean_variance_compute, ALL_OPSETS, DEVICE_COMPUTES),
    FLOAT_ROWS("RMSNormalization", layer_norm_compute, ALL_OPSETS, .variant = UNCENTRED, DEVICE_COMPUTES),
    FLOAT_ROWS("SimplifiedLayerNormalization", layer_norm_compute, ALL_OPSETS, .variant = UNCENTRED, DEVICE_COMPUTES),
    {0},
};
