#include "runtime/kernels/nn/window_attrs.h"

#include <inttypes.h>

bool layout_is_channels_first(const struct node *node) {
    struct bytes format = attr_string(node, "data_format");
    return bytes_start_with(format, bytes_of("NC")) || bytes_is(format, "CHANNELS_FIRST");
}

// The first of the spatial axes that the images really have.
static int first_axis(const struct window_plan *plan) { return SPATIAL_AXES - (plan->rank - 2); }

// Where an axis is in the node's layout.
static int spatial_index(const struct window_plan *plan, int axis) {
    return axis - first_axis(plan) + (plan->channels_first ? 2 : 1);
}

static gdbg_status *check_list(const char *name, const int64_t *values, size_t count, int length, int least) {
    if (count != (size_t)length) return INVALID("%s must have %d values, but has %zu", name, length, count);
    for (size_t i = 0; i < count; i++) {
        if (values[i] < least || values[i] > INT32_MAX)
            return INVALID("%s[%zu] is %" PRId64 ", but must be from %d to %d", name, i, values[i], least, INT32_MAX);
    }
    return NULL;
}

static gdbg_status *read_explicit_padding(struct window_plan *plan, const struct node *node) {
    const struct attr *list = attr_list(node, "explicit_paddings", ATTR_INT);
    if (!bytes_is(attr_string(node, "padding"), "EXPLICIT"))
        return list->count ? INVALID("explicit_paddings must be empty unless padding is EXPLICIT") : NULL;
    TRY(check_list("explicit_paddings", list->ints, (size_t)list->count, 2 * plan->rank, 0));
    const int64_t(*pairs)[2] = (const int64_t(*)[2])list->ints;
    const int64_t *channels = pairs[window_plan_channel_axis(plan)];
    if (pairs[0][0] || pairs[0][1] || channels[0] || channels[1])
        return INVALID("explicit_paddings must be 0 for the batch and the channels");
    for (int axis = first_axis(plan); axis < SPATIAL_AXES; axis++) {
        plan->axes[axis].before = pairs[spatial_index(plan, axis)][0];
        plan->axes[axis].after = pairs[spatial_index(plan, axis)][1];
    }
    return NULL;
}

gdbg_status *window_plan_read(struct window_plan *plan, const struct node *node, int rank) {
    if (strcmp(attr_string(node, "data_format").data, "NCHW_VECT_C") == 0)
        return INVALID("data_format NCHW_VECT_C is not supported");
    *plan = window_plan_of(rank, layout_is_channels_first(node));
    if (bytes_is(attr_string(node, "padding"), "SAME")) plan->fit = FIT_SAME;
    return read_explicit_padding(plan, node);
}

gdbg_status *axis_list_from(const struct window_plan *plan, const char *name, const int64_t *values, size_t count,
                            struct window_axis_list *out) {
    TRY(check_list(name, values, count, plan->rank, 1));
    *out = (struct window_axis_list){values[0], {1, 1, 1}, values[window_plan_channel_axis(plan)]};
    for (int axis = first_axis(plan); axis < SPATIAL_AXES; axis++)
        out->spatial[axis] = values[spatial_index(plan, axis)];
    return NULL;
}

gdbg_status *axis_list_attr(const struct window_plan *plan, const struct node *node, const char *name,
                            struct window_axis_list *out) {
    const struct attr *list = attr_list(node, name, ATTR_INT);
    return axis_list_from(plan, name, list->ints, (size_t)list->count, out);
}

void window_plan_set(struct window_plan *plan, const struct window_axis_list *sizes,
                     const struct window_axis_list *strides, const struct window_axis_list *dilations) {
    for (int axis = 0; axis < SPATIAL_AXES; axis++) {
        if (sizes) plan->axes[axis].size = sizes->spatial[axis];
        if (strides) plan->axes[axis].stride = strides->spatial[axis];
        if (dilations) plan->axes[axis].dilation = dilations->spatial[axis];
    }
}

gdbg_status *window_plan_prepare(struct kernel_setup *setup, int rank, const char *sizes, const char *dilations) {
    const char *const names[] = {sizes, "strides", dilations};
    struct window_axis_list lists[ARRAY_SIZE(names)];
    struct window_plan *plan = NULL;
    TRY(KERNEL_PARAMS(setup, plan));
    TRY(window_plan_read(plan, setup->node, rank));
    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        if (!names[i]) continue;
        TRY(axis_list_attr(plan, setup->node, names[i], &lists[i]));
        if (lists[i].batch != 1 || lists[i].channel != 1)
            return status_new(GDBG_UNIMPLEMENTED, "%s must be 1 for the batch and the channels", names[i]);
    }
    window_plan_set(plan, sizes ? &lists[0] : NULL, &lists[1], dilations ? &lists[2] : NULL);
    return NULL;
}

gdbg_status *window_plan_take_filter(struct window_plan *plan, const struct shape *filter) {
    for (int i = 0; i < plan->rank - 2; i++) {
        if (filter->dims[i] > INT32_MAX) return INVALID("a filter of shape %s is too large", SHAPE_TEXT(filter));
        window_plan_axis(plan, i)->size = filter->dims[i];
    }
    return NULL;
}
