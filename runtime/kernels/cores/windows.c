#include "runtime/kernels/cores/windows.h"

#include <inttypes.h>

struct window_plan window_plan_of(int rank, bool channels_first) {
    const struct window_request pixel = {1, 1, 1};
    return (struct window_plan){rank, channels_first, FIT_INSIDE, {pixel, pixel, pixel}};
}

static gdbg_status *place_axis(const struct window_plan *plan, int index, int64_t in, struct windows *windows) {
    static const char *const names[SPATIAL_AXES] = {"depth", "height", "width"};
    const struct window_request *request = &plan->axes[index];
    struct window_axis *axis = &windows->axes[index];
    *axis = (struct window_axis){in, request->out, request->size, request->stride, request->dilation, request->before};
    windows->after[index] = request->after;
    int64_t reach = (axis->size - 1) * axis->dilation + 1, padded = in + request->before + request->after;
    if (plan->fit == FIT_GIVEN) return NULL;
    if (plan->fit == FIT_SAME || plan->fit == FIT_SAME_LOWER) {
        axis->out = CEIL_DIV(in, axis->stride);
        int64_t padding = MAX((axis->out - 1) * axis->stride + reach - in, 0);
        axis->before = (padding + (plan->fit == FIT_SAME_LOWER)) / 2;
        windows->after[index] = padding - axis->before;
        return NULL;
    }
    // As in TensorFlow the division truncates, so a window that is only a little too large gives an empty result.
    axis->out = (padded - reach + axis->stride) / axis->stride;
    if (plan->fit == FIT_OVERHANG && padded - reach > -axis->stride) {
        axis->out = CEIL_DIV(padded - reach, axis->stride) + 1;
        axis->out -= window_position(axis, axis->out - 1, 0) >= in;
    }
    if (axis->out >= 0) return NULL;
    return INVALID("a window of %s %" PRId64 " does not fit in an image of %s %" PRId64, names[index], reach,
                   names[index], padded);
}

gdbg_status *windows_place(const struct window_plan *plan, const struct shape *images, int64_t out_channels,
                           struct windows *out) {
    int rank = plan->rank, first = plan->channels_first ? 2 : 1, missing = SPATIAL_AXES - (rank - 2);
    if (images->rank != rank)
        return INVALID("the images must have rank %d, but have shape %s", rank, SHAPE_TEXT(images));
    size_t count = 0;
    TRY(shape_count(images, &count));
    out->channels_first = plan->channels_first;
    out->in_shape = out->out_shape = *images;
    out->out_shape.dims[window_plan_channel_axis(plan)] = out_channels;
    for (int axis = 0; axis < missing; axis++) {
        out->axes[axis] = (struct window_axis){1, 1, 1, 1, 1};
        out->after[axis] = 0;
    }
    for (int axis = missing, dim = first; axis < SPATIAL_AXES; axis++, dim++) {
        TRY(place_axis(plan, axis, images->dims[dim], out));
        out->out_shape.dims[dim] = out->axes[axis].out;
    }
    TRY(shape_count(&out->out_shape, &count));
    out->batch = (size_t)images->dims[0];
    out->channels = (size_t)images->dims[window_plan_channel_axis(plan)];
    out->out_channels = (size_t)out_channels;
    out->in_pixels = shape_span(images, first, first + rank - 2);
    out->out_pixels = shape_span(&out->out_shape, first, first + rank - 2);
    return NULL;
}
