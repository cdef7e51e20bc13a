// ImageSummary: the first few images of a batch, as PNG files.
#include "proto/event.fields.h"
#include "runtime/codecs/png_writer.h"
#include "runtime/kernels/kernel.h"
#include "runtime/kernels/logging/summary_fields.h"
#include "runtime/kernels/strings/string_tools.h"
#include "runtime/tensor/convert.h"

#include <math.h>

enum { MOST_CHANNELS = 4 };

static bool is_finite_pixel(const double *pixel, size_t channels) {
    for (size_t i = 0; i < channels; i++) {
        if (!isfinite(pixel[i])) return false;
    }
    return true;
}

// TensorFlow computes the levels in the image's own precision.
static double rounded(double value, enum dtype dtype) {
    if (dtype == DT_FLOAT64) return value;
    if (dtype == DT_FLOAT32) return (float)value;
    uint64_t narrow = 0;
    convert_elements(&narrow, dtype, &value, DT_FLOAT64, 1);
    convert_elements(&value, DT_FLOAT64, &narrow, dtype, 1);
    return value;
}

// The largest magnitude becomes 255; or, if any value is negative, 127 either side of 128.
static void find_levels(const double *values, enum dtype dtype, const uint8_t *bad_color,
                        const struct raster *picture) {
    size_t channels = picture->channels, count = picture->height * picture->width * channels;
    float lowest = 0, largest = 0;
    for (size_t pixel = 0; pixel < count; pixel += channels) {
        if (!is_finite_pixel(values + pixel, channels)) continue;
        for (size_t i = pixel; i < pixel + channels; i++) {
            lowest = MIN(lowest, (float)values[i]);
            largest = MAX(largest, fabsf((float)values[i]));
        }
    }
    double scale = rounded(largest < 1e-6F ? 0 : (lowest < 0 ? 127.0F : 255.0F) / largest, dtype),
           offset = lowest < 0 ? 128 : 0;
    for (size_t pixel = 0; pixel < count; pixel += channels) {
        bool finite = is_finite_pixel(values + pixel, channels);
        for (size_t i = pixel; i < pixel + channels; i++) {
            double level = rounded(rounded(values[i] * scale, dtype) + offset, dtype);
            picture->levels[i] = !finite ? bad_color[i - pixel] : level > 0 ? (uint8_t)MIN(level, 255) : 0;
        }
    }
}

// The colour of a pixel that holds a NaN or an infinity: red, unless the node says otherwise.
static gdbg_status *read_bad_color(const struct attr *attr, size_t channels, uint8_t color[MOST_CHANNELS]) {
    memcpy(color, (const uint8_t[]){255, 0, 0, 255}, MOST_CHANNELS);
    if (!attr || attr->kind != ATTR_TENSOR || attr->count == 0) return NULL;
    const struct literal *literal = &attr->tensors[0];
    if (literal->stored->dtype != DT_UINT8 || literal->shape.rank != 1 || literal->shape.dims[0] < (int64_t)channels) {
        return INVALID("bad_color is %s %s, but must be a vector of %zu or more uint8",
                       dtype_name(literal->stored->dtype), SHAPE_TEXT(&literal->shape), channels);
    }
    size_t stored = literal->stored->count;
    for (size_t i = 0; i < channels; i++)
        color[i] = stored ? (uint8_t)tensor_int_at(literal->stored, MIN(i, stored - 1)) : 0;
    return NULL;
}

struct image_summary_params {
    int64_t max_images;
    const struct attr *bad_color;
};

static gdbg_status *image_summary_prepare(struct kernel_setup *setup) {
    struct image_summary_params *params = NULL;
    TRY(KERNEL_PARAMS(setup, params));
    params->max_images = attr_int(setup->node, "max_images");
    params->bad_color = node_attr(setup->node, "bad_color");
    return NULL;
}

static gdbg_status *make_picture(struct kernel_call *call, size_t index, struct raster *picture) {
    const struct image_summary_params *params = call->params;
    const gdbg_tensor *images = call->in[1];
    size_t count = shape_span(&images->shape, 1, 4);
    picture->levels = (uint8_t *)images->data + index * count * dtype_size(images->dtype);
    if (images->dtype == DT_UINT8) return NULL;
    uint8_t bad_color[MOST_CHANNELS];
    TRY(read_bad_color(params->bad_color, picture->channels, bad_color));
    AUTO_FREE double *values = NULL;
    TRY(NEW(values, count));
    convert_elements(values, DT_FLOAT64, picture->levels, images->dtype, count);
    TRY(SCRATCH(call, picture->levels, count));
    find_levels(values, images->dtype, bad_color, picture);
    return NULL;
}

static gdbg_status *check_images(const struct kernel_call *call, struct raster *picture) {
    const gdbg_tensor *images = call->in[1];
    if (images->dtype != DT_UINT8 && !dtype_is_float(images->dtype))
        return INVALID("images must be uint8 or floats, not %s", dtype_name(images->dtype));
    TRY(kernel_expect_rank(call, 1, 4));
    const int64_t *dims = images->shape.dims;
    *picture = (struct raster){(size_t)dims[1], (size_t)dims[2], (size_t)dims[3]};
    size_t pixels = picture->height * picture->width;
    if ((dims[3] == 1 || dims[3] == 3 || dims[3] == 4) && pixels > 0 && pixels < RASTER_MOST_PIXELS) return NULL;
    return INVALID("images have shape %s, but need 1, 3 or 4 channels, and from 1 to 2^29 pixels",
                   SHAPE_TEXT(&images->shape));
}

static gdbg_status *image_summary_compute(struct kernel_call *call) {
    const struct image_summary_params *params = call->params;
    struct bytes tag;
    struct raster picture;
    TRY(scalar_string(call, 0, &tag));
    TRY(check_images(call, &picture));
    int64_t most = params->max_images;
    SCOPED(text) summary = {0};
    for (int64_t i = 0; i < MIN(most, call->in[1]->shape.dims[0]); i++) {
        TRY(make_picture(call, (size_t)i, &picture));
        size_t value = wire_begin(&summary, SUMMARY_VALUE), field = wire_begin(&summary, SUMMARY_VALUE_TAG);
        text_append(&summary, tag.data, tag.size);
        text_add(&summary, "/image");
        if (most > 1) text_printf(&summary, "/%lld", (long long)i);
        wire_end(&summary, field);
        size_t image = wire_begin(&summary, SUMMARY_VALUE_IMAGE);
        wire_add_varint(&summary, SUMMARY_IMAGE_HEIGHT, picture.height);
        wire_add_varint(&summary, SUMMARY_IMAGE_WIDTH, picture.width);
        wire_add_varint(&summary, SUMMARY_IMAGE_COLORSPACE, picture.channels);
        field = wire_begin(&summary, SUMMARY_IMAGE_ENCODED_IMAGE_STRING);
        TRY(raster_add_png(&picture, &summary));
        wire_end(&summary, field);
        wire_end(&summary, image);
        wire_end(&summary, value);
    }
    return output_text(call, &summary);
}

const struct kernel_def image_summary_kernels[] = {
    {"ImageSummary", DT_ANY, image_summary_compute, image_summary_prepare}, {0}};
