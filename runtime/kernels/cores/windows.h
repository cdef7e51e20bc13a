// The geometry of windows that slide over images, for convolutions and pooling. Images have a batch axis, 1 to 3
// spatial axes, and a channel axis that is either the second or the last. Missing spatial axes are the outer ones, so
// an image of rank 3 has only an AXIS_WIDTH.
//
//   struct window_plan plan = window_plan_of(4, true);
//   *window_plan_axis(&plan, 0) = (struct window_request){.size = 3, .stride = 2, .dilation = 1, .before = 1};
//   TRY(windows_place(&plan, &images->shape, out_channels, &windows));
#pragma once

#include "runtime/device/window_axis.h"
#include "runtime/tensor/shape.h"

// How many windows an axis has.
enum window_fit {
    FIT_INSIDE,     // those that fit in the padded image
    FIT_OVERHANG,   // and one that juts out, unless it would start in the padding at the end
    FIT_SAME,       // one for every `stride` pixels, with the padding that they need; an odd pixel of it goes last
    FIT_SAME_LOWER, // the same, but an odd pixel goes first
    FIT_GIVEN,      // `out`, however far they reach
};

// None is above INT32_MAX. The stride and the dilation are at least 1, and the rest at least 0.
struct window_request {
    int64_t size, stride, dilation;
    int64_t before, after; // the padding, unless the fit chooses it
    int64_t out;           // for FIT_GIVEN
};

struct window_plan {
    int rank; // of the images: 3, 4 or 5
    bool channels_first;
    enum window_fit fit;
    struct window_request axes[SPATIAL_AXES];
};

// Windows of one pixel, at every pixel.
struct window_plan window_plan_of(int rank, bool channels_first);

// The request for the images' first, second or third spatial axis.
static inline struct window_request *window_plan_axis(struct window_plan *plan, int index) {
    return &plan->axes[SPATIAL_AXES - (plan->rank - 2) + index];
}

static inline int window_plan_channel_axis(const struct window_plan *plan) {
    return plan->channels_first ? 1 : plan->rank - 1;
}

struct windows {
    bool channels_first;
    struct shape in_shape, out_shape; // of the images and the results, in that layout
    size_t batch, channels, out_channels;
    size_t in_pixels, out_pixels; // of one image
    struct window_axis axes[SPATIAL_AXES];
    int64_t after[SPATIAL_AXES]; // the padding at the end of each axis
};

// Checks the rank and the size of the images and of the results.
MUST_USE gdbg_status *windows_place(const struct window_plan *plan, const struct shape *images, int64_t out_channels,
                                    struct windows *out);

// The taps of a window along `axis` and those inside it.
static inline size_t windows_taps(const struct windows *windows, int axis) {
    size_t taps = 1;
    for (; axis < SPATIAL_AXES; axis++) taps *= (size_t)windows->axes[axis].size;
    return taps;
}

// Whether each window is one pixel and each pixel one window, which makes the images themselves a matrix of windows.
static inline bool windows_are_pixels(const struct windows *windows) {
    for (const struct window_axis *axis = windows->axes; axis < windows->axes + SPATIAL_AXES; axis++) {
        if (axis->size != 1 || axis->stride != 1 || axis->in != axis->out || axis->before) return false;
    }
    return true;
}

// A pixel of the result.
struct window_cursor {
    size_t image;
    int64_t at[SPATIAL_AXES];
};

static inline struct window_cursor window_cursor_at(const struct windows *windows, size_t pixel) {
    struct window_cursor cursor;
    for (int i = SPATIAL_AXES - 1; i >= 0; i--) {
        cursor.at[i] = (int64_t)(pixel % (size_t)windows->axes[i].out);
        pixel /= (size_t)windows->axes[i].out;
    }
    cursor.image = pixel;
    return cursor;
}

// Moves `count` pixels on, no further than the start of the next line.
static inline void window_cursor_advance(const struct windows *windows, struct window_cursor *cursor, int64_t count) {
    for (int i = SPATIAL_AXES - 1; i >= 0; i--, count = 1) {
        cursor->at[i] += count;
        if (cursor->at[i] < windows->axes[i].out) return;
        cursor->at[i] = 0;
    }
    cursor->image++;
}
