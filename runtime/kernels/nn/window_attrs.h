// Reads TensorFlow's attributes for convolutions, pooling and patches.
#pragma once

#include "runtime/kernels/cores/windows.h"
#include "runtime/kernels/kernel.h"

// Whether the node's `data_format` has the channels before the spatial axes.
bool layout_is_channels_first(const struct node *node);

// A list that has an entry for each axis of an image, such as `strides`. Each is from 1 to INT32_MAX.
struct window_axis_list {
    int64_t batch, spatial[SPATIAL_AXES], channel;
};

// Reads the layout and the padding.
MUST_USE gdbg_status *window_plan_read(struct window_plan *plan, const struct node *node, int rank);

// Both check a list that is in the node's layout.
MUST_USE gdbg_status *axis_list_from(const struct window_plan *plan, const char *name, const int64_t *values,
                                     size_t count, struct window_axis_list *out);
MUST_USE gdbg_status *axis_list_attr(const struct window_plan *plan, const struct node *node, const char *name,
                                     struct window_axis_list *out);

// Takes the spatial entries of those lists that are not NULL.
void window_plan_set(struct window_plan *plan, const struct window_axis_list *sizes,
                     const struct window_axis_list *strides, const struct window_axis_list *dilations);

// Makes the params a plan, from `strides` and the attributes that are named, which may be NULL. Each must be 1 for the
// batch and the channels.
MUST_USE gdbg_status *window_plan_prepare(struct kernel_setup *setup, int rank, const char *sizes,
                                          const char *dilations);

// Takes the sizes from the first axes of a filter.
MUST_USE gdbg_status *window_plan_take_filter(struct window_plan *plan, const struct shape *filter);
