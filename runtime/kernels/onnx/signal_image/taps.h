// Which pixels make up a sample, and with what weights, for any back end.
#pragma once

#include "runtime/device/layer_jobs.h"

#include <math.h>

// Keys's cubic convolution kernel.
FORMULA double cubic_weight(double a, double distance) {
    if (distance >= 2) return 0;
    if (distance <= 1) return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
    return a * (distance - 1) * (distance - 2) * (distance - 2);
}

enum { GRID_MOST_TAPS = 4 * 4 * 4 };

// The position among the pixels of an axis, which is rounded as the grid's own dtype would round it.
FORMULA double grid_position(const struct grid_attrs *attrs, const void *grid, enum dtype dtype, size_t index,
                             int64_t size) {
    if (dtype == DT_FLOAT64) {
        double shifted = ((const double *)grid)[index] + 1;
        return attrs->aligns_corners ? shifted / 2 * (double)(size - 1) : (shifted * (double)size - 1) / 2;
    }
    float shifted = ((const float *)grid)[index] + 1;
    return attrs->aligns_corners ? shifted / 2 * (float)(size - 1) : (shifted * (float)size - 1) / 2;
}

// The pixel that stands for one that may be outside the image, or -1 for a zero.
FORMULA int64_t padded_pixel(const struct grid_attrs *attrs, int64_t pixel, int64_t size) {
    if (pixel >= 0 && pixel < size) return pixel;
    if (attrs->padding == GRID_ZEROS || size == 0) return -1;
    if (attrs->padding == GRID_BORDER || size == 1) return pixel < 0 ? 0 : size - 1;
    int64_t period = 2 * (size - attrs->aligns_corners), phase = (pixel % period + period) % period;
    return phase < size ? phase : period - phase - !attrs->aligns_corners;
}

// The pixels of a plane that make up one sample.
struct grid_taps {
    int count;
    size_t pixels[GRID_MOST_TAPS];
    double weights[GRID_MOST_TAPS];
};

// Splits each tap along one more axis. A position that is NaN gives weights that are.
FORMULA void split_taps(const struct grid_attrs *attrs, double position, int64_t size, struct grid_taps *taps) {
    int width = attrs->mode == GRID_NEAREST ? 1 : attrs->mode == GRID_LINEAR ? 2 : 4, count = 0;
    int64_t pixels[4];
    double weights[4], finite = isnan(position) ? 0 : MIN(MAX(position, -0x1p50), 0x1p50);
    int64_t first =
        attrs->mode == GRID_NEAREST ? (int64_t)rint(finite) : (int64_t)floor(finite) - (attrs->mode == GRID_CUBIC);
    for (int64_t pixel = first; pixel < first + width; pixel++) {
        double distance = fabs((double)pixel - finite);
        pixels[count] = padded_pixel(attrs, pixel, size);
        weights[count] = isnan(position)             ? NAN
                         : attrs->mode == GRID_CUBIC ? cubic_weight(-0.75, distance)
                                                     : 1 - distance;
        count += pixels[count] >= 0;
    }
    for (int i = taps->count - 1; i >= 0; i--) {
        for (int j = count - 1; j >= 0; j--) {
            taps->pixels[i * count + j] = taps->pixels[i] * (size_t)size + (size_t)pixels[j];
            taps->weights[i * count + j] = taps->weights[i] * weights[j];
        }
    }
    taps->count *= count;
}

// For one sample of a float32 or float64 grid, in planes that have `rank` axes.
FORMULA void grid_find_taps(const struct grid_attrs *attrs, const void *grid, enum dtype dtype, size_t sample, int rank,
                            const int64_t *sizes, struct grid_taps *taps) {
    size_t index = (sample + 1) * (size_t)rank;
    taps->count = 1, taps->pixels[0] = 0, taps->weights[0] = 1;
    for (int axis = 0; axis < rank; axis++)
        split_taps(attrs, grid_position(attrs, grid, dtype, --index, sizes[axis]), sizes[axis], taps);
}
