#include "runtime/graph/node_traits.h"

#include "runtime/tensor/convert.h"

bool node_math_is_among(const struct node *node, const enum op_math *list) {
    while (*list && *list != node_math(node)) list++;
    return *list != MATH_NONE;
}

bool node_is_model_input(const struct node *node) {
    return node_is_placeholder(node) || node_purpose(node) == PURPOSE_DEFAULT_INPUT;
}

bool node_reads_whole_variable(const struct node *node) {
    return node_purpose(node) == PURPOSE_READ_VARIABLE && node_family(node) == FAMILY_COPY;
}

bool node_updates_variable(const struct node *node) {
    return (node_effects(node) & EFFECT_WRITES_VARIABLE) && !node_has(node, OP_RANDOM) && node->input_count > 1;
}

// Axes

static const struct op_axes *axes_of(const struct node *node) {
    static const struct op_axes none = {0};
    return node_traits(node)->axes ? node_traits(node)->axes : &none;
}

// -1 if there is no such axis.
static int from_start(int64_t axis, int rank) {
    return axis < -rank || axis >= rank ? -1 : (int)(axis < 0 ? axis + rank : axis);
}

static bool add_axis(struct axis_list *list, int64_t written, int rank) {
    int axis = from_start(written, rank), at = 0;
    while (at < list->count && list->axes[at] != axis) at++;
    if (axis >= 0 && at == list->count) list->axes[list->count++] = axis;
    return axis >= 0;
}

static bool add_usual_axes(const struct node *node, int rank, struct axis_list *out) {
    const struct op_axes *axes = axes_of(node);
    if (axes->usual == AXES_NONE) return false;
    if (axes->usual == AXES_LAST) return add_axis(out, -1, rank);
    int kept = axes->usual == AXES_ALL ? -1 : node_channel_axis(node, rank);
    for (int axis = 0; axis < rank; axis++) {
        if (axis != kept) add_axis(out, axis, rank);
    }
    return axes->usual == AXES_ALL || kept >= 0;
}

int node_axes_input(const struct node *node) {
    int input = axes_of(node)->input;
    return input ? node_input_at(node, input) : -1;
}

// Of an op that reduces all axes unless it lists some.
static bool lists_no_axes(const struct node *node, const gdbg_tensor *given) {
    const struct op_axes *axes = axes_of(node);
    if (axes->usual != AXES_ALL || !axes->attr) return false;
    return node_axes_input(node) >= 0 ? given && given->count == 0 : attr_list(node, axes->attr, ATTR_INT)->count == 0;
}

bool node_axes(const struct node *node, int rank, const gdbg_tensor *given, struct axis_list *out) {
    out->count = 0;
    if (lists_no_axes(node, given)) return attr_int(node, "noop_with_empty_axes") || add_usual_axes(node, rank, out);
    bool valid = true;
    if (node_axes_input(node) >= 0) {
        if (!given || !dtype_is_integer(given->dtype)) return false;
        for (size_t i = 0; valid && i < given->count; i++) valid = add_axis(out, tensor_int_at(given, i), rank);
        return valid;
    }
    const struct attr *attr = axes_of(node)->attr ? node_attr(node, axes_of(node)->attr) : NULL;
    if (!attr || attr->kind != ATTR_INT) return add_usual_axes(node, rank, out);
    for (int i = 0; valid && i < attr->count; i++) valid = add_axis(out, attr->ints[i], rank);
    return valid;
}

bool node_transposes(const struct node *node, int input) {
    const char *attr = axes_of(node)->transposes[input];
    return attr && (attr_bool(node, attr) || attr_int(node, attr));
}

int node_channel_axis(const struct node *node, int rank) {
    const struct op_axes *axes = axes_of(node);
    if (axes->channels == CHANNELS_NONE) return -1;
    bool first = axes->layout ? bytes_start_with(attr_string(node, axes->layout), bytes_of("NC"))
                              : axes->channels == CHANNELS_FIRST;
    return from_start(first ? 1 : -1, rank);
}

static int filter_axis(const struct node *node, int axis, int rank) {
    return axes_of(node)->filter_in == axes_of(node)->filter_out ? -1 : from_start(axis, rank);
}

int node_filter_input_axis(const struct node *node, int rank) {
    return filter_axis(node, axes_of(node)->filter_in, rank);
}

int node_filter_output_axis(const struct node *node, int rank) {
    return filter_axis(node, axes_of(node)->filter_out, rank);
}
