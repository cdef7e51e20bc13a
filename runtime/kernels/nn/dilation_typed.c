// Dilation2D, which takes the largest sum of pixel and filter in each window, and its two gradients.
#include "base/interrupt.h"
#include "runtime/elements/elem.h"
#include "runtime/kernels/nn/window_attrs.h"

// A row's `variant`: the input that it gives the gradient of, or neither.
enum { IMAGES, FILTER, GRADIENT, FORWARD = GRADIENT };

static gdbg_status *dilation_prepare(struct kernel_setup *setup) {
    return window_plan_prepare(setup, 4, NULL, "rates");
}

// That of the node's own dtype, which may be narrower.
static elem lowest_of(const struct node *node) {
#if ELEM_IS_FLOAT
    if (node->outputs[0].dtype == DT_FLOAT16) return (elem)-0x1.ffcp15;
    if (node->outputs[0].dtype == DT_BFLOAT16) return (elem)-0x1.fep127;
#endif
    (void)node;
    return ELEM_LOWEST;
}

// The first of the largest sums, and the elements of the images and of the filter that make it.
struct dilation_peak {
    elem sum;
    size_t at[2];
};

static struct dilation_peak find_peak(const struct kernel_call *call, const struct windows *windows,
                                      struct window_cursor cursor, size_t channel) {
    const struct window_axis *down = &windows->axes[AXIS_HEIGHT], *across = &windows->axes[AXIS_WIDTH];
    const elem *images = call->in[IMAGES]->data, *filter = call->in[FILTER]->data;
    struct interval rows = window_taps(down, cursor.at[AXIS_HEIGHT]),
                    columns = window_taps(across, cursor.at[AXIS_WIDTH]);
    int64_t top = window_position(down, cursor.at[AXIS_HEIGHT], 0),
            left = window_position(across, cursor.at[AXIS_WIDTH], 0);
    size_t channels = windows->channels, origin = cursor.image * windows->in_pixels * channels + channel;
    struct dilation_peak peak = {lowest_of(call->node),
                                 {origin + (size_t)(MAX(top, 0) * across->in + MAX(left, 0)) * channels, channel}};
    for (int64_t row = rows.begin; row < rows.end; row++) {
        for (int64_t column = columns.begin; column < columns.end; column++) {
            int64_t pixel = (top + row * down->dilation) * across->in + left + column * across->dilation;
            size_t in_images = origin + (size_t)pixel * channels;
            size_t in_filter = (size_t)(row * across->size + column) * channels + channel;
            elem sum = (elem)(images[in_images] + filter[in_filter]);
            if (sum > peak.sum) peak = (struct dilation_peak){sum, {in_images, in_filter}};
        }
    }
    return peak;
}

static gdbg_status *dilation_compute(struct kernel_call *call) {
    struct window_plan plan = *(const struct window_plan *)call->params;
    const struct shape *images = &call->in[IMAGES]->shape, *filter = &call->in[FILTER]->shape;
    int goal = call->def->variant;
    struct windows windows;
    TRY(kernel_expect_rank(call, IMAGES, 4));
    TRY(kernel_expect_rank(call, FILTER, 3));
    TRY(kernel_expect_shape(call, FILTER, SHAPE(filter->dims[0], filter->dims[1], images->dims[3])));
    TRY(window_plan_take_filter(&plan, filter));
    TRY(windows_place(&plan, images, images->dims[3], &windows));
    if (goal != FORWARD) TRY(kernel_expect_shape(call, GRADIENT, &windows.out_shape));
    TRY(kernel_output_zeros(call, 0, goal == FORWARD ? &windows.out_shape : &call->in[goal]->shape));
    elem *out = call->out[0]->data;
    for (size_t at = 0, count = shape_span(&windows.out_shape, 0, 4); at < count;) {
        struct window_cursor cursor = window_cursor_at(&windows, at / windows.channels);
        TRY(interrupt_check());
        for (size_t channel = 0; channel < windows.channels; channel++, at++) {
            struct dilation_peak peak = find_peak(call, &windows, cursor, channel);
            if (goal == FORWARD)
                out[at] = peak.sum;
            else if (peak.at[goal] < call->out[0]->count)
                out[peak.at[goal]] = (elem)(out[peak.at[goal]] + ((const elem *)call->in[GRADIENT]->data)[at]);
        }
    }
    return NULL;
}

const struct kernel_def TYPED(dilation_kernels)[] = {
    {"Dilation2D", ELEM_DTYPE, dilation_compute, dilation_prepare, .variant = FORWARD},
    {"Dilation2DBackpropInput", ELEM_DTYPE, dilation_compute, dilation_prepare, .variant = IMAGES},
    {"Dilation2DBackpropFilter", ELEM_DTYPE, dilation_compute, dilation_prepare, .variant = FILTER},
    {0},
};
