#include "runtime/kernels/onnx/elementwise/operands.h"

#include <inttypes.h>

gdbg_status *compute_on_operands(struct kernel_call *call, const struct kernel_def *def,
                                 gdbg_status *(*compute)(struct kernel_call *), gdbg_tensor *const *operands,
                                 int count) {
    struct kernel_call inner = *call;
    inner.def = def;
    inner.in = operands;
    inner.in_count = count;
    inner.expiring = call->in_count && operands[0] == call->in[0] ? call->expiring & 1 : 0;
    return compute(&inner);
}

struct old_broadcast {
    struct elementwise_params elementwise;
    bool broadcasts, has_axis;
    int64_t axis;
};

gdbg_status *old_broadcast_prepare(struct kernel_setup *setup) {
    struct old_broadcast *params = NULL;
    TRY(KERNEL_PARAMS(setup, params));
    params->broadcasts = attr_int(setup->node, "broadcast");
    params->has_axis = node_attr(setup->node, "axis");
    params->axis = attr_int(setup->node, "axis");
    return NULL;
}

gdbg_status *old_broadcast_operand(const struct kernel_call *call, gdbg_tensor **out) {
    const struct old_broadcast *params = call->params;
    const struct shape *whole = &call->in[0]->shape;
    gdbg_tensor *operand = call->in[1];
    if (!params->broadcasts) TRY(kernel_expect_same_shape(call, 0, 1));
    struct shape shape = operand->count == 1 ? *SCALAR_SHAPE : operand->shape;
    int64_t room = whole->rank - shape.rank;
    int64_t axis = !params->has_axis || !params->broadcasts || !shape.rank ? room
                   : params->axis < 0                                      ? params->axis + whole->rank
                                                                           : params->axis;
    bool fits = axis >= 0 && axis <= room;
    for (int i = 0; fits && i < shape.rank; i++) fits = shape.dims[i] == 1 || shape.dims[i] == whole->dims[axis + i];
    if (!fits) {
        return INVALID("%s has shape %s, which does not lie along %s from axis %" PRId64, kernel_input_name(call, 1),
                       SHAPE_TEXT(&operand->shape), SHAPE_TEXT(whole), params->has_axis ? params->axis : MAX(axis, 0));
    }
    for (int64_t i = axis; i < room; i++) shape.dims[shape.rank++] = 1;
    return tensor_view(operand, operand->dtype, &shape, 0, out);
}

static double number_attr(const struct node *node, const char *name) {
    return name ? attr_float(node, name) + (double)attr_int(node, name) : 0;
}

gdbg_status *parameters_prepare(struct kernel_setup *setup) {
    const char *const *names = setup->def->data;
    struct elementwise_params *params = NULL;
    TRY(KERNEL_PARAMS(setup, params));
    params->parameter = number_attr(setup->node, names[0]);
    params->second_parameter = number_attr(setup->node, names[1]);
    return NULL;
}
