// The geometry of windows that slide over images, for convolutions and pooling. An image of rank 4 is treated as one of
// rank 5 and depth 1.
#pragma once

#include "runtime/kernels/nn/layout.h"
#include "runtime/kernels/nn/window_axis.h"

// A list that has an entry for each axis of an image, such as `strides`. Each is from 1 to INT32_MAX.
struct axis_list {
    int64_t batch, spatial[SPATIAL_AXES], channel;
};

enum padding { PADDING_VALID, PADDING_SAME, PADDING_EXPLICIT };

struct window_attrs {
    int rank; // of the images: 4 or 5
    bool channels_first;
    enum padding padding;
    int64_t before[SPATIAL_AXES], after[SPATIAL_AXES]; // the explicit padding
    struct axis_list sizes, strides, dilations;
};

// Reads the layout and the padding, and sets the three lists to ones.
MUST_USE gdbg_status *window_attrs_init(struct window_attrs *attrs, const struct node *node, int rank);

// Both check a list that is in the node's layout.
MUST_USE gdbg_status *axis_list_from(const struct window_attrs *attrs, const char *name, const int64_t *values,
                                     size_t count, struct axis_list *out);
MUST_USE gdbg_status *axis_list_attr(const struct window_attrs *attrs, const struct node *node, const char *name,
                                     struct axis_list *out);

struct windows {
    struct shape in_shape, out_shape; // with the channels last
    size_t batch, channels, out_channels;
    size_t in_pixels, out_pixels; // of one image
    struct window_axis axes[SPATIAL_AXES];
};

// Places windows of attrs->sizes, each from 0 to INT32_MAX, on `image`, a shape in the node's layout.
MUST_USE gdbg_status *windows_place(const struct window_attrs *attrs, const struct shape *image, int64_t out_channels,
                                    struct windows *out);

// Checks that an input has the shape of the result.
MUST_USE gdbg_status *windows_expect_result(const struct kernel_call *call, int input, const struct windows *windows,
                                            bool channels_first);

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
