// CropAndResize: samples boxes of images on a grid. A box is y1, x1, y2, x2, where 0 and 1 are the outermost pixels.
#include "runtime/kernels/cores/resize_taps.h"
#include "runtime/kernels/kernel.h"
#include "runtime/tensor/convert.h"

#include <inttypes.h>
#include <math.h>

struct crop_params {
    bool nearest;
    float outside; // the value of points off the image
};

static gdbg_status *crop_prepare(struct kernel_setup *setup) {
    struct crop_params *params = NULL;
    TRY(KERNEL_PARAMS(setup, params));
    params->nearest = bytes_is(attr_string(setup->node, "method"), "nearest");
    params->outside = attr_float(setup->node, "extrapolation_value");
    return NULL;
}

static gdbg_status *crops_shape(const struct kernel_call *call, struct shape *shape) {
    const struct shape *images = &call->in[0]->shape;
    int64_t count = (int64_t)call->in[2]->count;
    TRY(kernel_expect_rank(call, 0, 4));
    if (images->dims[1] == 0 || images->dims[2] == 0)
        return INVALID("images of shape %s have no pixels", SHAPE_TEXT(images));
    TRY(kernel_expect_rank(call, 2, 1));
    TRY(kernel_expect_shape(call, 1, SHAPE(count, 4)));
    TRY(kernel_expect_shape(call, 3, SHAPE(2)));
    const int32_t *size = call->in[3]->data;
    if (size[0] <= 0 || size[1] <= 0) return INVALID("crop_size must be positive, but is [%d,%d]", size[0], size[1]);
    *shape = *SHAPE(count, size[0], size[1], images->dims[3]);
    return NULL;
}

static gdbg_status *check_box_images(const gdbg_tensor *box_images, int64_t batch) {
    const int32_t *images = box_images->data;
    for (size_t i = 0; i < box_images->count; i++) {
        if (images[i] >= 0 && images[i] < batch) continue;
        return status_new(GDBG_OUT_OF_RANGE, "box_ind[%zu] is %d, which is not in [0, %" PRId64 ")", i, images[i],
                          batch);
    }
    return NULL;
}

static gdbg_status *check_boxes(const struct kernel_call *call) {
    const float *corners = call->in[1]->data;
    TRY(check_box_images(call->in[2], call->in[0]->shape.dims[0]));
    for (size_t i = 0; i < call->in[1]->count; i++) {
        if (!isfinite(corners[i]))
            return INVALID("boxes[%zu,%zu] is %g, which is not finite", i / 4, i % 4, corners[i]);
    }
    return NULL;
}

struct crop {
    struct crop_params params;
    const float *images, *boxes;
    const int32_t *box_images;
    float *out;
    size_t height, width, channels, crop_height, crop_width;
};

// Finds point `i` of `count` between two sides of a box, along an axis of `size` pixels. False if it is off the image.
static bool locate(const struct crop *job, float from, float to, size_t i, size_t count, size_t size,
                   struct between *out) {
    float last = (float)(size - 1);
    float position = count > 1 ? from * last + (float)i * ((to - from) * last / (float)(count - 1))
                               : (float)(0.5 * (from + to) * last);
    if (!(position >= 0 && position <= last)) return false;
    *out = resize_between(job->params.nearest ? roundf(position) : position, size);
    return true;
}

static ALWAYS_INLINE void sample(const struct crop *job, const float *image, struct between y, struct between x,
                                 float *restrict to) {
    size_t channels = job->channels, left = x.lower * channels, right = x.upper * channels;
    const float *top = image + y.lower * job->width * channels, *bottom = image + y.upper * job->width * channels;
    if (job->params.nearest) {
        memcpy(to, top + left, channels * sizeof *to);
        return;
    }
    for (size_t c = 0; c < channels; c++) {
        to[c] = interpolate(interpolate(top[left + c], top[right + c], x.fraction),
                            interpolate(bottom[left + c], bottom[right + c], x.fraction), y.fraction);
    }
}

// Rows are numbered through all crops.
CPU_CLONES static void crop_rows(void *context, struct tile tile) {
    const struct crop *job = context;
    float *to = job->out + tile.begin * job->crop_width * job->channels;
    for (size_t row = tile.begin; row < tile.end; row++) {
        size_t crop = row / job->crop_height;
        const float *box = job->boxes + 4 * crop;
        const float *image = job->images + (size_t)job->box_images[crop] * job->height * job->width * job->channels;
        struct between y = {0}, x = {0};
        bool row_inside = locate(job, box[0], box[2], row % job->crop_height, job->crop_height, job->height, &y);
        for (size_t i = 0; i < job->crop_width; i++, to += job->channels) {
            if (row_inside && locate(job, box[1], box[3], i, job->crop_width, job->width, &x)) {
                sample(job, image, y, x, to);
            } else {
                for (size_t c = 0; c < job->channels; c++) to[c] = job->params.outside;
            }
        }
    }
}

static gdbg_status *crop_compute(struct kernel_call *call) {
    struct shape shape;
    AUTO(gdbg_tensor) images = NULL;
    TRY(crops_shape(call, &shape));
    TRY(check_boxes(call));
    TRY(kernel_output(call, 0, &shape));
    if (call->out[0]->count == 0) return NULL;
    TRY(tensor_convert(call->in[0], DT_FLOAT32, &images));
    struct crop job = {
        .params = *(const struct crop_params *)call->params,
        .images = images->data,
        .boxes = call->in[1]->data,
        .box_images = call->in[2]->data,
        .out = call->out[0]->data,
        .height = (size_t)images->shape.dims[1],
        .width = (size_t)images->shape.dims[2],
        .channels = (size_t)shape.dims[3],
        .crop_height = (size_t)shape.dims[1],
        .crop_width = (size_t)shape.dims[2],
    };
    parallel_for(call->pool, shape_span(&shape, 0, 2), parallel_grain(shape_span(&shape, 2, 4)), crop_rows, &job);
    return NULL;
}

// The gradients. Input 0 has one for each sample.

static gdbg_status *read_gradient(const struct kernel_call *call, const struct shape *images, int boxes,
                                  struct crop *out) {
    const struct shape *crops = &call->in[0]->shape;
    TRY(kernel_expect_rank(call, 0, 4));
    if (images->rank != 4 || images->dims[1] <= 0 || images->dims[2] <= 0 || images->dims[3] != crops->dims[3])
        return INVALID("crops of shape %s cannot be from images of shape %s", SHAPE_TEXT(crops), SHAPE_TEXT(images));
    TRY(kernel_expect_shape(call, boxes, SHAPE(crops->dims[0], 4)));
    TRY(kernel_expect_shape(call, boxes + 1, SHAPE(crops->dims[0])));
    TRY(check_box_images(call->in[boxes + 1], images->dims[0]));
    *out = (struct crop){
        .params = *(const struct crop_params *)call->params,
        .boxes = call->in[boxes]->data,
        .box_images = call->in[boxes + 1]->data,
        .height = (size_t)images->dims[1],
        .width = (size_t)images->dims[2],
        .channels = (size_t)crops->dims[3],
        .crop_height = (size_t)crops->dims[1],
        .crop_width = (size_t)crops->dims[2],
    };
    return NULL;
}

// A sample that is on its image.
struct crop_point {
    size_t crop, row, column;
    float down, across;
    size_t corners[2][2]; // where the pixels around it start among the images, by y and x
};

static void for_each_point(const struct crop *job, const gdbg_tensor *gradients,
                           void (*visit)(const struct crop *, const struct crop_point *, const float *gradient)) {
    for (size_t at = 0; at < gradients->count; at += job->channels) {
        size_t pixel = at / job->channels, row = pixel / job->crop_width;
        struct crop_point point = {row / job->crop_height, row % job->crop_height, pixel % job->crop_width};
        const float *box = job->boxes + 4 * point.crop;
        struct between y = {0}, x = {0};
        if (!locate(job, box[0], box[2], point.row, job->crop_height, job->height, &y) ||
            !locate(job, box[1], box[3], point.column, job->crop_width, job->width, &x))
            continue;
        point.down = y.fraction;
        point.across = x.fraction;
        for (int i = 0; i < 4; i++) {
            size_t line = (size_t)job->box_images[point.crop] * job->height + (i / 2 ? y.upper : y.lower);
            point.corners[i / 2][i % 2] = (line * job->width + (i % 2 ? x.upper : x.lower)) * job->channels;
        }
        visit(job, &point, (const float *)gradients->data + at);
    }
}

static void add_to_pixels(const struct crop *job, const struct crop_point *point, const float *gradient) {
    for (int i = 0; i < (job->params.nearest ? 1 : 4); i++) {
        float weight = (i / 2 ? point->down : 1 - point->down) * (i % 2 ? point->across : 1 - point->across);
        for (size_t c = 0; c < job->channels; c++) job->out[point->corners[i / 2][i % 2] + c] += weight * gradient[c];
    }
}

// Shares the gradient of point `i` of `count` between the two sides of its box, which are sides[0] and sides[2].
static void add_to_sides(float *sides, float gradient, size_t i, size_t count, size_t size) {
    float far = count > 1 ? (float)i / (float)(count - 1) : 0.5F;
    sides[0] += gradient * (float)(size - 1) * (1 - far);
    sides[2] += gradient * (float)(size - 1) * far;
}

static void add_to_box(const struct crop *job, const struct crop_point *point, const float *gradient) {
    float down = 0, across = 0;
    for (size_t c = 0; c < job->channels; c++) {
        float top_left = job->images[point->corners[0][0] + c], top_right = job->images[point->corners[0][1] + c];
        float low_left = job->images[point->corners[1][0] + c], low_right = job->images[point->corners[1][1] + c];
        down += gradient[c] * interpolate(low_left - top_left, low_right - top_right, point->across);
        across += gradient[c] * interpolate(top_right - top_left, low_right - low_left, point->down);
    }
    add_to_sides(job->out + 4 * point->crop, down, point->row, job->crop_height, job->height);
    add_to_sides(job->out + 4 * point->crop + 1, across, point->column, job->crop_width, job->width);
}

static gdbg_status *image_gradient_compute(struct kernel_call *call) {
    struct shape shape;
    struct crop job;
    AUTO(gdbg_tensor) sums = NULL;
    TRY(kernel_shape(call, 3, &shape));
    TRY(read_gradient(call, &shape, 1, &job));
    TRY(tensor_zeros(DT_FLOAT32, &shape, &sums));
    job.out = sums->data;
    for_each_point(&job, call->in[0], add_to_pixels);
    return tensor_convert(sums, call->out_ports[0].dtype, &call->out[0]);
}

static gdbg_status *box_gradient_compute(struct kernel_call *call) {
    struct crop job;
    AUTO(gdbg_tensor) images = NULL;
    TRY(read_gradient(call, &call->in[1]->shape, 2, &job));
    TRY(tensor_convert(call->in[1], DT_FLOAT32, &images));
    TRY(kernel_output_zeros(call, 0, &call->in[2]->shape));
    job.images = images->data;
    job.out = call->out[0]->data;
    for_each_point(&job, call->in[0], add_to_box);
    return NULL;
}

const struct kernel_def image_crop_kernels[] = {
    {"CropAndResize", DT_ANY, crop_compute, crop_prepare},
    {"CropAndResizeGradImage", DT_ANY, image_gradient_compute, crop_prepare},
    {"CropAndResizeGradBoxes", DT_ANY, box_gradient_compute, crop_prepare},
    {0},
};
