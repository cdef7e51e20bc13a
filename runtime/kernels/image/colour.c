// Colour spaces, and adjusting hue, saturation and contrast. A hue is a fraction of the way round from red.
#include "runtime/kernels/move.h"
#include "runtime/tensor/convert.h"

#include <math.h>

static double brightest(const double rgb[3]) { return MAX(MAX(rgb[0], rgb[1]), rgb[2]); }
static double darkest(const double rgb[3]) { return MIN(MIN(rgb[0], rgb[1]), rgb[2]); }
static double within_unit(double x) { return x < 0 ? 0 : MIN(1, x); }

static double hue_of(const double rgb[3]) {
    double high = brightest(rgb), range = high - darkest(rgb);
    if (!(range > 0)) return 0;
    int top = 0;
    while (top < 2 && rgb[top] != high) top++;
    double hue = (2 * top + (rgb[(top + 1) % 3] - rgb[(top + 2) % 3]) / range) / 6;
    return hue < 0 ? hue + 1 : hue;
}

// The colour of a hue whose channels reach from `low` to `high`.
static void paint(double hue, double low, double high, double rgb[3]) {
    rgb[0] = low + (high - low) * within_unit(fabs(6 * hue - 3) - 1);
    rgb[1] = low + (high - low) * within_unit(2 - fabs(6 * hue - 2));
    rgb[2] = low + (high - low) * within_unit(2 - fabs(6 * hue - 4));
}

static void to_hsv(double pixel[3]) {
    double hue = hue_of(pixel), high = brightest(pixel), low = darkest(pixel);
    pixel[0] = hue;
    pixel[1] = high > 0 ? (high - low) / high : 0;
    pixel[2] = high;
}

static void to_rgb(double pixel[3]) { paint(pixel[0], (1 - pixel[1]) * pixel[2], pixel[2], pixel); }

enum colour_change { TO_HSV, TO_RGB, TURN_HUE, SCALE_SATURATION };

static void change_pixel(enum colour_change change, double amount, double pixel[3]) {
    switch (change) {
    case TO_HSV: to_hsv(pixel); break;
    case TO_RGB: to_rgb(pixel); break;
    case TURN_HUE: {
        double hue = hue_of(pixel) + amount;
        paint(hue - floor(hue), darkest(pixel), brightest(pixel), pixel);
        break;
    }
    case SCALE_SATURATION:
        to_hsv(pixel);
        pixel[1] = within_unit(pixel[1] * amount);
        to_rgb(pixel);
    }
}

struct recolour {
    const struct kernel_call *call;
    double amount;
};

static void recolour_tile(void *context, struct tile tile) {
    enum { BLOCK = 128 };
    const struct recolour *job = context;
    const gdbg_tensor *out = job->call->out[0];
    double pixels[3 * BLOCK];
    for (size_t first = tile.begin; first < tile.end; first += BLOCK) {
        size_t count = 3 * MIN(tile.end - first, BLOCK);
        tensor_read_doubles(job->call->in[0], 3 * first, count, pixels);
        for (size_t i = 0; i < count; i += 3)
            change_pixel((enum colour_change)job->call->def->variant, job->amount, pixels + i);
        convert_elements(tensor_element(out, 3 * first), out->dtype, pixels, DT_FLOAT64, count);
    }
}

// Input 1 of an adjustment says how much.
static gdbg_status *read_amount(const struct kernel_call *call, double *out) {
    TRY(kernel_expect_min_rank(call, 0, 3));
    TRY(kernel_expect_rank(call, 1, 0));
    return kernel_double(call, 1, out);
}

static gdbg_status *recolour_compute(struct kernel_call *call) {
    const struct shape *shape = &call->in[0]->shape;
    struct recolour job = {call, 0};
    if (call->in_count > 1) TRY(read_amount(call, &job.amount));
    if (shape->rank == 0 || shape->dims[shape->rank - 1] != 3)
        return status_new(call->in_count > 1 ? GDBG_INVALID_ARGUMENT : GDBG_FAILED_PRECONDITION,
                          "images must have 3 channels, but have shape %s", SHAPE_TEXT(shape));
    TRY(kernel_output(call, 0, shape));
    parallel_for(call->pool, call->out[0]->count / 3, parallel_grain(32), recolour_tile, &job);
    return NULL;
}

// Each channel of each image is stretched about its own mean.
static gdbg_status *contrast_compute(struct kernel_call *call) {
    const struct shape *shape = &call->in[0]->shape;
    double factor = 0;
    TRY(read_amount(call, &factor));
    TRY(kernel_output(call, 0, shape));
    size_t channels = (size_t)shape->dims[shape->rank - 1],
           pixels = shape_span(shape, shape->rank - 3, shape->rank - 1);
    for (size_t first = 0; first < call->out[0]->count; first += pixels * channels) {
        for (size_t c = 0; c < channels; c++) {
            const float *from = (const float *)call->in[0]->data + first + c;
            float *to = (float *)call->out[0]->data + first + c;
            double mean = 0;
            for (size_t i = 0; i < pixels; i++) mean += from[i * channels];
            mean /= (double)pixels;
            for (size_t i = 0; i < pixels; i++) to[i * channels] = (float)((from[i * channels] - mean) * factor + mean);
        }
    }
    return NULL;
}

const struct kernel_def image_colour_kernels[] = {
    {"RGBToHSV", DT_FLOAT32, recolour_compute, .variant = TO_HSV},
    {"RGBToHSV", DT_FLOAT64, recolour_compute, .variant = TO_HSV},
    {"HSVToRGB", DT_FLOAT32, recolour_compute, .variant = TO_RGB},
    {"HSVToRGB", DT_FLOAT64, recolour_compute, .variant = TO_RGB},
    {"AdjustHue", DT_FLOAT32, recolour_compute, .variant = TURN_HUE},
    {"AdjustSaturation", DT_FLOAT32, recolour_compute, .variant = SCALE_SATURATION},
    {"AdjustContrastv2", DT_FLOAT32, contrast_compute},
    {0},
};
