// One axis along which windows slide over images.
#pragma once

#include "base/compiler.h"

enum { AXIS_DEPTH, AXIS_HEIGHT, AXIS_WIDTH, SPATIAL_AXES };

struct window_axis {
    int64_t in, out; // the sizes of the image and of the result
    int64_t size, stride, dilation, before;
};

// Where in the image a tap of the window at `out` lies. It is in the padding unless window_is_inside.
FORMULA int64_t window_position(const struct window_axis *axis, int64_t out, int64_t tap) {
    return out * axis->stride - axis->before + tap * axis->dilation;
}
FORMULA bool window_is_inside(const struct window_axis *axis, int64_t position) {
    return position >= 0 && position < axis->in;
}

struct interval {
    int64_t begin, end;
};

// The i below `count` for which first + i * step is from 0 to limit - 1.
FORMULA struct interval steps_within(int64_t first, int64_t step, int64_t count, int64_t limit) {
    int64_t begin = MAX(-first, 0), end = MAX(limit - first, 0);
    if (step != 1) {
        begin = CEIL_DIV(begin, step);
        end = CEIL_DIV(end, step);
    }
    return (struct interval){MIN(begin, count), MIN(end, count)};
}

// The taps of the window at `out` that are inside the image.
FORMULA struct interval window_taps(const struct window_axis *axis, int64_t out) {
    return steps_within(window_position(axis, out, 0), axis->dilation, axis->size, axis->in);
}

// How many of its taps are in the image or its padding, of which there is `after` at the end.
FORMULA int64_t window_padded_taps(const struct window_axis *axis, int64_t after, int64_t out) {
    return steps_within(out * axis->stride, axis->dilation, axis->size, axis->before + axis->in + after).end;
}
