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
