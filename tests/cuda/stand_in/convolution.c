#include "tests/cuda/stand_in/convolution.h"

#include <math.h>
#include <stdlib.h>

int64_t array_span(const struct array *array) {
    int64_t last = 0;
    for (int axis = 0; axis < 5; axis++) last += (array->sizes[axis] - 1) * array->strides[axis];
    return last + 1;
}

static int64_t pixel_count(const struct array *array) { return array->sizes[2] * array->sizes[3] * array->sizes[4]; }

// Each term of the definition has an element of each array. It adds the product of two to the sum for the third.
static void add_terms(const struct convolution *conv, double *sums, const int64_t start[3], bool in_padding) {
    const struct array *arrays = conv->arrays;
    int written = conv->written, first = written == X ? W : X, second = written == Y ? W : Y;
    int64_t depth = arrays[W].sizes[1], width = arrays[W].sizes[0] / (arrays[X].sizes[1] / depth);
    const int64_t steps[3] = {arrays[X].strides[1], arrays[W].strides[1], 0};
    for (int64_t k = 0; k < arrays[W].sizes[0]; k++) {
        const int64_t at[3] = {start[X] + k / width * depth * steps[X], start[W] + k * arrays[W].strides[0],
                               start[Y] + k * arrays[Y].strides[1]};
        for (int64_t c = 0; c < depth; c++) {
            double factor = in_padding ? 0 : real_at(arrays[first].elements, conv->dtype, at[first] + c * steps[first]);
            double other = real_at(arrays[second].elements, conv->dtype, at[second] + c * steps[second]);
            if (!isnan(factor) && !isnan(other)) sums[at[written] + c * steps[written]] += factor * other;
        }
    }
}

static void add_tap(const struct convolution *conv, double *sums, int64_t window, int64_t tap) {
    const struct array *arrays = conv->arrays;
    int64_t image = window / pixel_count(&arrays[Y]);
    int64_t start[3] = {image * arrays[X].strides[0], 0, image * arrays[Y].strides[0]};
    bool in_padding = false;
    for (int axis = 4; axis >= 2; window /= arrays[Y].sizes[axis], tap /= arrays[W].sizes[axis], axis--) {
        int64_t y = window % arrays[Y].sizes[axis], w = tap % arrays[W].sizes[axis];
        int64_t x = y * conv->strides[axis - 2] + w * conv->dilations[axis - 2] - conv->paddings[axis - 2];
        in_padding |= x < 0 || x >= arrays[X].sizes[axis];
        start[X] += x * arrays[X].strides[axis];
        start[W] += w * arrays[W].strides[axis];
        start[Y] += y * arrays[Y].strides[axis];
    }
    if (!in_padding || conv->written != X) add_terms(conv, sums, start, in_padding);
}

void convolve(const void *context) {
    const struct convolution *conv = context;
    const struct array *arrays = conv->arrays, *out = &arrays[conv->written];
    int64_t count = array_span(out); // it has no gaps
    double *sums = calloc((size_t)count, sizeof *sums);
    REQUIRE(sums);
    for (int64_t window = 0; window < arrays[Y].sizes[0] * pixel_count(&arrays[Y]); window++) {
        for (int64_t tap = 0; tap < pixel_count(&arrays[W]); tap++) add_tap(conv, sums, window, tap);
    }
    for (int64_t i = 0; i < count; i++) set_real(out->elements, conv->dtype, i, sums[i]);
    for (int64_t i = count - 1; i > 0; i--) {
        if (!isfinite(real_at(out->elements, conv->dtype, i - 1))) set_real(out->elements, conv->dtype, i, NAN);
    }
    free(sums);
}
