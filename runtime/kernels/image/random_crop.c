// SampleDistortedBoundingBox: tries random crops until one covers enough of some object. The arithmetic is float32, and
// each rounding decides which numbers are drawn next.
#include "runtime/kernels/random/stream.h"

#include <inttypes.h>
#include <math.h>

enum { MOST_ATTEMPTS = 1000000 };

struct random_crop_params {
    struct node_stream stream;
    float least_covered;
    const float *ratios, *areas; // the least and the most
    int64_t attempts;
    bool image_is_object; // if there are no boxes
};

struct rectangle {
    int64_t top, left, bottom, right;
};

static gdbg_status *read_range(const struct node *node, const char *name, float most, const float **out) {
    const struct attr *range = attr_list(node, name, ATTR_FLOAT);
    if (range->count != 2) return INVALID("%s must have 2 values, but has %d", name, range->count);
    for (int i = 0; i < 2; i++) {
        if (!(range->floats[i] > 0 && range->floats[i] <= most))
            return INVALID("%s has %g, but must be above 0 and at most %g", name, range->floats[i], most);
    }
    *out = range->floats;
    return NULL;
}

static gdbg_status *crop_prepare(struct kernel_setup *setup) {
    const struct node *node = setup->node;
    struct random_crop_params *params = NULL;
    TRY(KERNEL_PARAMS(setup, params));
    params->least_covered = attr_float(node, "min_object_covered");
    params->attempts = attr_int(node, "max_attempts");
    params->image_is_object = attr_bool(node, "use_image_if_no_bounding_boxes");
    TRY(read_range(node, "aspect_ratio_range", INFINITY, &params->ratios));
    TRY(read_range(node, "area_range", 1, &params->areas));
    if (params->attempts <= 0 || params->attempts > MOST_ATTEMPTS)
        return INVALID("max_attempts must be from 1 to %d, but is %" PRId64, MOST_ATTEMPTS, params->attempts);
    return setup->def->variant == STREAM_OF_NODE ? stream_init(setup, &params->stream) : NULL;
}

static float area_of(struct rectangle r) { return (float)((r.bottom - r.top) * (r.right - r.left)); }

static int64_t nearest(float x) { return lrintf(fminf(x, 0x1p31F)); }

static int64_t draw_below(struct philox_reader *reader, int64_t limit) {
    return limit > 0 ? philox_read(reader) % limit : 0;
}

static bool draw_crop(const struct random_crop_params *params, struct rectangle image, struct philox_reader *reader,
                      struct rectangle *crop) {
    float ratio = philox_float(philox_read(reader)) * (params->ratios[1] - params->ratios[0]) + params->ratios[0];
    if (area_of(image) == 0 || params->areas[0] > params->areas[1] || !(ratio > 0)) return false;
    float least = params->areas[0] * (float)image.right * (float)image.bottom;
    float most = params->areas[1] * (float)image.right * (float)image.bottom;
    int64_t tallest = nearest(sqrtf(most / ratio));
    if (nearest((float)tallest * ratio) > image.right) {
        tallest = (int64_t)(((double)image.right + 0.5 - 1e-7F) / ratio);
        tallest -= nearest((float)tallest * ratio) > image.right;
    }
    tallest = MIN(tallest, image.bottom);
    int64_t height = MIN(nearest(sqrtf(least / ratio)), tallest);
    if (height < tallest) height += draw_below(reader, tallest - height + 1);
    // Rounding may have taken the area just out of range.
    height += (float)(nearest((float)height * ratio) * height) < least;
    height -= (float)(nearest((float)height * ratio) * height) > most;
    int64_t width = nearest((float)height * ratio);
    float area = (float)(width * height);
    if (area < least || area > most || width > image.right || height > image.bottom || MIN(width, height) <= 0)
        return false;
    int64_t top = draw_below(reader, image.bottom - height), left = draw_below(reader, image.right - width);
    *crop = (struct rectangle){top, left, top + height, left + width};
    return true;
}

static bool covers(struct rectangle crop, struct rectangle object, float least) {
    struct rectangle shared = {MAX(crop.top, object.top), MAX(crop.left, object.left), MIN(crop.bottom, object.bottom),
                               MIN(crop.right, object.right)};
    float area = shared.top > shared.bottom || shared.left > shared.right ? 0 : area_of(shared);
    return area_of(object) >= 1 && area / area_of(object) >= least;
}

static gdbg_status *read_objects(struct kernel_call *call, struct rectangle image, struct rectangle **out,
                                 size_t *count) {
    const struct random_crop_params *params = call->params;
    const gdbg_tensor *boxes = call->in[1];
    const float *corners = boxes->data, height = (float)image.bottom, width = (float)image.right;
    TRY(kernel_expect_rank(call, 1, 3));
    TRY(kernel_expect_shape(call, 1, SHAPE(boxes->shape.dims[0], boxes->shape.dims[1], 4)));
    if (!boxes->count && !params->image_is_object)
        return INVALID("there are no bounding boxes, and use_image_if_no_bounding_boxes is false");
    for (size_t i = 0; i < boxes->count; i++) {
        if (!(corners[i] >= 0 && corners[i] <= 1)) return INVALID("a box has %g, which is not from 0 to 1", corners[i]);
    }
    *count = MAX(boxes->count / 4, 1);
    TRY(SCRATCH(call, *out, *count));
    **out = image;
    for (size_t i = 0; i < boxes->count / 4; i++, corners += 4) {
        (*out)[i] = (struct rectangle){(int64_t)(corners[0] * height), (int64_t)(corners[1] * width),
                                       (int64_t)(corners[2] * height), (int64_t)(corners[3] * width)};
    }
    return NULL;
}

static gdbg_status *output_crop(struct kernel_call *call, struct rectangle image, struct rectangle crop) {
    float height = (float)image.bottom, width = (float)image.right;
    TRY(kernel_output_ints(call, 0, SHAPE(3), (int64_t[]){crop.top, crop.left, 0}));
    TRY(kernel_output_ints(call, 1, SHAPE(3), (int64_t[]){crop.bottom - crop.top, crop.right - crop.left, -1}));
    return kernel_output_from(call, 2, SHAPE(1, 1, 4),
                              (float[]){(float)crop.top / height, (float)crop.left / width, (float)crop.bottom / height,
                                        (float)crop.right / width});
}

// If every attempt fails, the crop is the whole image.
static gdbg_status *crop_compute(struct kernel_call *call) {
    const struct random_crop_params *params = call->params;
    const int64_t *size = NULL;
    double least_covered = params->least_covered;
    TRY(kernel_expect_shape(call, 0, SHAPE(3)));
    TRY(kernel_ints(call, 0, &size));
    if (MIN(size[0], size[1]) < 0 || MAX(size[0], size[1]) >= INT32_MAX)
        return INVALID("an image cannot be %" PRId64 " by %" PRId64, size[0], size[1]);
    if (call->in_count > 2) TRY(kernel_expect_rank(call, 2, 0));
    if (call->in_count > 2) TRY(kernel_double(call, 2, &least_covered));
    if (!(least_covered >= 0)) return INVALID("min_object_covered must not be negative, but is %g", least_covered);
    struct rectangle image = {0, 0, size[0], size[1]}, crop = image, *objects = NULL;
    size_t count = 0;
    TRY(read_objects(call, image, &objects, &count));
    struct philox_reader reader = {0};
    TRY(stream_take(call, 3, 0, &reader.stream));
    bool found = false;
    for (int64_t attempt = 0; attempt < params->attempts && !found; attempt++) {
        if (!draw_crop(params, image, &reader, &crop)) continue;
        for (size_t i = 0; i < count; i++) found |= covers(crop, objects[i], (float)least_covered);
    }
    TRY(output_crop(call, image, found ? crop : image));
    return stream_take(call, 3, (uint64_t)params->attempts, &reader.stream);
}

const struct kernel_def image_random_crop_kernels[] = {
    {"SampleDistortedBoundingBox", DT_ANY, crop_compute, crop_prepare},
    {"SampleDistortedBoundingBoxV2", DT_ANY, crop_compute, crop_prepare},
    {"StatelessSampleDistortedBoundingBox", DT_ANY, crop_compute, crop_prepare, .variant = STREAM_OF_SEED},
    {0},
};
