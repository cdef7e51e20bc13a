// GridSample and AffineGrid. A grid's coordinates run from -1 to 1, and are listed from the last axis to the first.
#include "runtime/kernels/device/launch.h"
#include "runtime/kernels/onnx/signal_image/blend.h"
#include "runtime/kernels/onnx/signal_image/choices.h"
#include "runtime/kernels/onnx/signal_image/taps.h"
#include "runtime/tensor/convert.h"

#include <math.h>

enum { STRIP = 16 };

static gdbg_status *grid_sample_prepare(struct kernel_setup *setup) {
    const struct node *node = setup->node;
    struct grid_attrs *attrs = NULL;
    TRY(KERNEL_PARAMS(setup, attrs));
    attrs->aligns_corners = attr_int(node, "align_corners");
    TRY(onnx_opset(node) < 20 ? READ_CHOICE(node, "mode", &attrs->mode, "nearest", "bilinear", "bicubic")
                              : READ_CHOICE(node, "mode", &attrs->mode, "nearest", "linear", "cubic"));
    return READ_CHOICE(node, "padding_mode", &attrs->padding, "zeros", "border", "reflection");
}

struct grid_sampling {
    const struct grid_attrs *attrs;
    const gdbg_tensor *x, *grid, *out; // for a blend, `x` and `out` are float32 or widened
    size_t channels, in_pixels, out_pixels;
};

static void find_taps(const struct grid_sampling *task, size_t sample, struct grid_taps *taps) {
    const struct shape *shape = &task->x->shape;
    grid_find_taps(task->attrs, task->grid->data, task->grid->dtype, sample, shape->rank - 2, shape->dims + 2, taps);
}

// Writes element `to` of the output, from the plane that starts at element `plane`.
static inline void take_sample(const struct grid_sampling *task, const struct grid_taps *taps, size_t plane,
                               size_t to) {
    const gdbg_tensor *x = task->x;
    if (task->attrs->mode == GRID_NEAREST) {
        if (taps->count)
            memcpy(tensor_element(task->out, to), tensor_element(x, plane + taps->pixels[0]), dtype_size(x->dtype));
        return;
    }
    size_t parts = x->dtype == DT_COMPLEX128 ? 2 : 1;
    for (size_t part = 0; part < parts; part++) {
        double sum = 0;
        for (int i = 0; i < taps->count; i++) {
            size_t from = (plane + taps->pixels[i]) * parts + part;
            sum += taps->weights[i] *
                   (x->dtype == DT_FLOAT32 ? ((const float *)x->data)[from] : ((const double *)x->data)[from]);
        }
        if (x->dtype == DT_FLOAT32)
            ((float *)task->out->data)[to] = (float)sum;
        else
            ((double *)task->out->data)[to * parts + part] = sum;
    }
}

// Samples are numbered through the whole batch.
static void sample_tile(void *context, struct tile tile) {
    const struct grid_sampling *task = context;
    struct grid_taps strip[STRIP];
    for (size_t at = tile.begin, count = 0; at < tile.end; at += count) {
        size_t first = at / task->out_pixels * task->channels, pixel = at % task->out_pixels;
        count = MIN(MIN(tile.end - at, task->out_pixels - pixel), STRIP);
        for (size_t i = 0; i < count; i++) find_taps(task, at + i, &strip[i]);
        for (size_t plane = first; plane < first + task->channels; plane++) {
            for (size_t i = 0; i < count; i++)
                take_sample(task, &strip[i], plane * task->in_pixels, plane * task->out_pixels + pixel + i);
        }
    }
}

static gdbg_status *sampled_shape(const struct shape *x, const struct shape *grid, struct shape *out) {
    if (x->rank < 3 || x->rank > 2 + GRID_MOST_AXES)
        return INVALID("X has shape %s, but needs a batch, channels and 1 to 3 more axes", SHAPE_TEXT(x));
    if (grid->rank != x->rank || grid->dims[0] != x->dims[0] || grid->dims[grid->rank - 1] != x->rank - 2)
        return INVALID("grid has shape %s, but X, of shape %s, needs one of its own rank and batch that ends in %d",
                       SHAPE_TEXT(grid), SHAPE_TEXT(x), x->rank - 2);
    *out = (struct shape){2, {x->dims[0], x->dims[1]}};
    return shape_append_span(out, grid, 1, grid->rank - 1);
}

static gdbg_status *launch_sampling(struct kernel_call *call, const struct shape *shape) {
    const struct shape *images = &call->in[0]->shape;
    enum dtype dtype = call->in[0]->dtype == DT_FLOAT64 ? DT_FLOAT64 : DT_FLOAT32;
    AUTO(gdbg_tensor) x = NULL;
    AUTO(gdbg_tensor) grid = NULL;
    AUTO(gdbg_tensor) out = NULL;
    TRY(transfer_convert(call->device, call->in[0], dtype, &x));
    TRY(transfer_convert(call->device, call->in[1], dtype, &grid));
    TRY(tensor_new_on(call->device, dtype, shape, &out));
    struct device_job job = {JOB_GRID, dtype, out->count,
                             .grid = {*(const struct grid_attrs *)call->params, shape->rank - 2,
                                      .channels = (size_t)shape->dims[1], shape_span(images, 2, shape->rank),
                                      shape_span(shape, 2, shape->rank)}};
    for (int axis = 2; axis < shape->rank; axis++) job.grid.sizes[axis - 2] = images->dims[axis];
    TRY(ADDRESS(call, x, job.grid.images));
    TRY(ADDRESS(call, grid, job.grid.grid));
    TRY(ADDRESS(call, out, job.grid.out));
    TRY(device_launch(call->device, &job));
    return transfer_convert(call->device, out, call->in[0]->dtype, &call->out[0]);
}

// The grid's dtype decides how positions are rounded, and a job has one dtype.
static bool device_samples(const struct node *node, struct kernel_choice choice) {
    return device_updates(node, choice) && (choice.dtype == DT_FLOAT64) == (node->input_ports[1].dtype == DT_FLOAT64);
}

static gdbg_status *grid_sample_compute(struct kernel_call *call) {
    struct grid_sampling task = {call->params, call->in[0]};
    struct shape shape;
    AUTO(gdbg_tensor) grid = NULL;
    AUTO(gdbg_tensor) wide_x = NULL;
    AUTO(gdbg_tensor) wide_out = NULL;
    TRY(sampled_shape(&task.x->shape, &call->in[1]->shape, &shape));
    if (call->device) return launch_sampling(call, &shape);
    TRY(tensor_convert(call->in[1], call->in[1]->dtype == DT_FLOAT64 ? DT_FLOAT64 : DT_FLOAT32, &grid));
    TRY(kernel_output_zeros(call, 0, &shape));
    task.grid = grid, task.out = call->out[0];
    if (task.out->count == 0) return NULL;
    if (task.attrs->mode != GRID_NEAREST && task.x->dtype != DT_FLOAT32) {
        TRY(blend_widen(call->in[0], &wide_x));
        TRY(tensor_new(wide_x->dtype, &shape, &wide_out));
        task.x = wide_x, task.out = wide_out;
    }
    task.channels = (size_t)shape.dims[1];
    task.in_pixels = shape_span(&task.x->shape, 2, shape.rank);
    task.out_pixels = shape_span(&shape, 2, shape.rank);
    parallel_for(call->pool, task.out->count / task.channels, MAX(parallel_grain(8 * task.channels + 64), STRIP),
                 sample_tile, &task);
    if (wide_out) blend_narrow(wide_out, call->out[0]);
    return NULL;
}

static double coordinate_of(int64_t pixel, int64_t size, bool aligns_corners) {
    if (aligns_corners) return size > 1 ? 2 * (double)pixel / (double)(size - 1) - 1 : -1;
    return (2 * (double)pixel + 1) / (double)size - 1;
}

static gdbg_status *affine_grid_compute(struct kernel_call *call) {
    struct shape size;
    TRY(kernel_shape(call, 1, &size));
    if (size.rank != 4 && size.rank != 5)
        return INVALID("size is %s, but must have 4 or 5 elements", SHAPE_TEXT(&size));
    int axes = size.rank - 2;
    TRY(kernel_expect_shape(call, 0, SHAPE(size.dims[0], axes, axes + 1)));
    struct shape points = {1, {size.dims[0]}};
    TRY(shape_append_span(&points, &size, 2, size.rank));
    struct shape shape = points;
    TRY(shape_append(&shape, axes));
    TRY(kernel_output(call, 0, &shape));

    AUTO(gdbg_tensor) theta = NULL;
    TRY(tensor_convert(call->in[0], DT_FLOAT64, &theta));
    const gdbg_tensor *out = call->out[0];
    bool aligns_corners = attr_int(call->node, "align_corners");
    for (size_t point = 0; point * (size_t)axes < out->count; point++) {
        struct shape at = shape_coordinates(&points, point);
        const double *row = (const double *)theta->data + at.dims[0] * axes * (axes + 1);
        double moved[GRID_MOST_AXES];
        for (int i = 0; i < axes; i++, row += axes + 1) {
            moved[i] = row[axes];
            for (int j = 0; j < axes; j++)
                moved[i] += row[j] * coordinate_of(at.dims[axes - j], points.dims[axes - j], aligns_corners);
        }
        convert_elements(tensor_element(out, point * (size_t)axes), out->dtype, moved, DT_FLOAT64, (size_t)axes);
    }
    return NULL;
}

const struct kernel_def onnx_grid_kernels[] = {
    {"AffineGrid", DT_ANY, affine_grid_compute, ALL_OPSETS},
    {"GridSample", DT_ANY, grid_sample_compute, grid_sample_prepare, ALL_OPSETS, ON_DEVICE(device_samples)},
    {0},
};
