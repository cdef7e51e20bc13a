// ExtractGlimpse: a window of each image, with noise where it juts out. TensorFlow's noise has no seed.
#include "runtime/kernels/random/normal.h"
#include "runtime/kernels/random/stream.h"

// A row's `data`. In the second version, an offset that is not both centred and normalised is the window's corner.
static const bool always_middle = true, may_be_corner = false;

struct glimpse_params {
    struct node_stream stream;
    enum { NOISE_UNIFORM, NOISE_GAUSSIAN, NOISE_ZERO } noise;
    bool centred, normalised;
};

static gdbg_status *glimpse_prepare(struct kernel_setup *setup) {
    const struct node *node = setup->node;
    struct glimpse_params *params = NULL;
    TRY(KERNEL_PARAMS(setup, params));
    params->centred = attr_bool(node, "centered");
    params->normalised = attr_bool(node, "normalized");
    struct bytes noise = attr_string(node, "noise");
    bool uniform = attr_bool(node, "uniform_noise");
    if (bytes_is(noise, "zero"))
        params->noise = NOISE_ZERO;
    else if (bytes_is(noise, "gaussian") || (!noise.size && !uniform))
        params->noise = NOISE_GAUSSIAN;
    else if (noise.size && !bytes_is(noise, "uniform"))
        return INVALID("noise must be uniform, gaussian or zero, not '%.*s'", BYTES_ARGS(noise));
    if (uniform && params->noise != NOISE_UNIFORM)
        return INVALID("uniform_noise is true, but noise is '%s'", noise.data);
    return stream_init(setup, &params->stream);
}

// Where the window starts along one axis.
static int64_t start_of(const struct kernel_call *call, float offset, float image, float window) {
    const struct glimpse_params *params = call->params;
    bool is_middle = *(const bool *)call->def->data || (params->centred && params->normalised);
    if (params->normalised) offset *= image;
    if (params->centred) offset = (is_middle ? offset / 2 : offset) + image / 2;
    return (int64_t)fmaxf(fminf(is_middle ? offset - window / 2 : offset, 0x1p62F), -0x1p62F);
}

// Fills every `step`th element with noise like the same elements of the image.
static void make_noise(const struct glimpse_params *params, struct philox_reader *reader, const float *image,
                       size_t image_count, float *out, size_t count, size_t step) {
    float least = INFINITY, most = -INFINITY;
    double sum = 0, squares = 0, pixels = 0;
    for (size_t i = 0; i < image_count; i += step) {
        pixels++;
        least = fminf(least, image[i]);
        most = fmaxf(most, image[i]);
        sum += image[i];
        squares += (double)image[i] * image[i];
    }
    float mean = (float)(sum / pixels),
          deviation = (float)sqrt(fmax(squares / pixels - sum * sum / (pixels * pixels), 0));
    for (size_t i = 0; i < count; i += step) {
        uint32_t words[2] = {philox_read(reader)};
        float normal[2];
        words[1] = philox_read(reader);
        normal_floats(words, normal);
        out[i] = params->noise == NOISE_UNIFORM ? least + philox_float(words[0]) * (most - least)
                                                : fmaxf(fminf(mean + normal[0] * deviation, most), least);
    }
}

static void take_glimpse(const struct kernel_call *call, size_t index, struct philox_reader *reader) {
    const struct glimpse_params *params = call->params;
    const int64_t *from = call->in[0]->shape.dims + 1, *to = call->out[0]->shape.dims + 1, channels = from[2];
    size_t image_count = shape_span(&call->in[0]->shape, 1, 4), count = shape_span(&call->out[0]->shape, 1, 4);
    const float *image = tensor_element(call->in[0], index * image_count),
                *offsets = tensor_element(call->in[2], 2 * index);
    float *out = tensor_element(call->out[0], index * count);
    int64_t top = start_of(call, offsets[0], (float)from[0], (float)to[0]);
    int64_t left = start_of(call, offsets[1], (float)from[1], (float)to[1]);
    bool juts_out = top < 0 || left < 0 || top + to[0] > from[0] || left + to[1] > from[1];
    size_t step = params->noise == NOISE_GAUSSIAN ? (size_t)channels : 1;
    for (size_t i = 0; juts_out && image_count && params->noise != NOISE_ZERO && i < step; i++)
        make_noise(params, reader, image + i, image_count - i, out + i, count - i, step);
    int64_t first = MAX(left, 0), end = MIN(left + to[1], from[1]);
    for (int64_t y = MAX(top, 0); y < MIN(top + to[0], from[0]) && first < end; y++) {
        memcpy(out + ((y - top) * to[1] + first - left) * channels, image + (y * from[1] + first) * channels,
               (size_t)((end - first) * channels) * sizeof *out);
    }
}

static gdbg_status *glimpse_compute(struct kernel_call *call) {
    const int64_t *dims = call->in[0]->shape.dims;
    const int32_t *size = call->in[1]->data;
    struct philox_reader reader = {0};
    TRY(kernel_expect_rank(call, 0, 4));
    TRY(kernel_expect_shape(call, 1, SHAPE(2)));
    TRY(kernel_expect_shape(call, 2, SHAPE(dims[0], 2)));
    TRY(kernel_output_zeros(call, 0, SHAPE(dims[0], size[0], size[1], dims[3])));
    TRY(stream_take(call, 0, call->out[0]->count, &reader.stream));
    for (size_t i = 0; i < (size_t)dims[0] && call->out[0]->count; i++) take_glimpse(call, i, &reader);
    return NULL;
}

const struct kernel_def image_glimpse_kernels[] = {
    {"ExtractGlimpse", DT_ANY, glimpse_compute, glimpse_prepare, .data = &always_middle},
    {"ExtractGlimpseV2", DT_ANY, glimpse_compute, glimpse_prepare, .data = &may_be_corner},
    {0},
};
