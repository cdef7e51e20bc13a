#include "runtime/kernels/onnx/shapes/arguments.h"

#include "runtime/tensor/convert.h"

gdbg_status *onnx_ints(const struct kernel_call *call, int position, const char *name, struct int_argument *out) {
    int index = onnx_input_index(call, position);
    if (index < 0) {
        const struct attr *attr = node_attr(call->node, name);
        *out = (struct int_argument){name, attr ? attr->ints : NULL, attr ? (size_t)attr->count : 0, attr != NULL};
        return NULL;
    }
    const gdbg_tensor *tensor = call->in[index];
    if (tensor->shape.rank > 1) TRY(kernel_expect_rank(call, index, 1));
    int64_t *values = tensor->data;
    if (tensor->dtype != DT_INT64) { // opset 1 even has floats here
        TRY(SCRATCH(call, values, tensor->count));
        convert_elements(values, DT_INT64, tensor->data, tensor->dtype, tensor->count);
    }
    *out = (struct int_argument){name, values, tensor->count, true};
    return NULL;
}

gdbg_status *onnx_expect_count(const struct int_argument *list, size_t count) {
    if (list->count == count) return NULL;
    return INVALID("%s must have %zu element%s, but has %zu", list->name, count, count == 1 ? "" : "s", list->count);
}

gdbg_status *onnx_axes(const struct int_argument *list, int rank, struct axes_argument *out) {
    out->count = 0;
    out->set = 0;
    for (size_t i = 0; i < (list->given ? list->count : (size_t)rank); i++) {
        int axis = (int)i;
        if (list->given) TRY(shape_axis(list->values[i], rank, &axis));
        if (out->set >> axis & 1) return INVALID("%s names axis %d twice", list->name, axis);
        out->set |= 1U << axis;
        out->axes[out->count++] = axis;
    }
    return NULL;
}

gdbg_status *onnx_axis_set(const struct int_argument *list, int rank, uint32_t *out) {
    *out = 0;
    for (size_t i = 0; i < list->count; i++) {
        int axis = 0;
        TRY(shape_axis(list->values[i], rank, &axis));
        *out |= 1U << axis;
    }
    return NULL;
}

gdbg_status *onnx_choice(const struct node *node, const char *name, const char *const *choices, int *out) {
    *out = 0;
    if (!node_attr(node, name)) return NULL;
    struct bytes value = attr_string(node, name);
    SCOPED(text) known = {0};
    for (int i = 0; choices[i]; i++) {
        *out = i;
        if (bytes_is(value, choices[i])) return NULL;
        text_printf(&known, "%s%s", i == 0 ? "" : choices[i + 1] ? ", " : " or ", choices[i]);
    }
    TRY(ALLOCATED(known.data));
    return INVALID("%s must be %s, not '%.*s'", name, known.data, BYTES_ARGS(value));
}

gdbg_status *onnx_choice_prepare(struct kernel_setup *setup) {
    const char *const *words = setup->def->data;
    int *choice = NULL;
    TRY(KERNEL_PARAMS(setup, choice));
    return onnx_choice(setup->node, words[0], words + 1, choice);
}
