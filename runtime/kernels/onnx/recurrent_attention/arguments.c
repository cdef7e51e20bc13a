#include "runtime/kernels/onnx/recurrent_attention/arguments.h"

#include "runtime/tensor/convert.h"

#include <inttypes.h>

gdbg_status *argument_expect_rank(const struct kernel_call *call, int position, int rank) {
    int index = onnx_input_index(call, position);
    return index < 0 ? NULL : kernel_expect_rank(call, index, rank);
}

gdbg_status *argument_expect_shape(const struct kernel_call *call, int position, const struct shape *shape) {
    int index = onnx_input_index(call, position);
    return index < 0 ? NULL : kernel_expect_shape(call, index, shape);
}

gdbg_status *argument_refuse(const struct kernel_call *call, int position) {
    if (!onnx_input(call, position)) return NULL;
    return status_new(GDBG_UNIMPLEMENTED, "gdbg does not support the input %s", argument_name(call, position));
}

gdbg_status *arguments_expect_pair(const struct kernel_call *call, int first, int second, const char *names) {
    if (!onnx_input(call, first) == !onnx_input(call, second)) return NULL;
    return INVALID("%s must be given together, but it has only %s", names,
                   argument_name(call, onnx_input(call, first) ? first : second));
}

gdbg_status *floats_of(struct arena *arena, const gdbg_tensor *tensor, const float **out) {
    *out = tensor ? tensor->data : NULL;
    if (!tensor || tensor->dtype == DT_FLOAT32) return NULL;
    float *copy = arena_alloc(arena, tensor->count, sizeof *copy);
    TRY(ALLOCATED(copy));
    convert_elements(copy, DT_FLOAT32, tensor->data, tensor->dtype, tensor->count);
    *out = copy;
    return NULL;
}

gdbg_status *attr_refuse_if_set(const struct node *node, const char *name) {
    int64_t value = attr_int(node, name);
    return value ? status_new(GDBG_UNIMPLEMENTED, "gdbg does not support %s=%" PRId64, name, value) : NULL;
}

gdbg_status *attr_expect_within(const struct node *node, const char *name, int64_t least, int64_t most) {
    int64_t value = attr_int(node, name);
    if (value >= least && value <= most) return NULL;
    return INVALID("%s is %" PRId64 ", but must be at %s %" PRId64, name, value, value < least ? "least" : "most",
                   value < least ? least : most);
}

gdbg_status *attr_float_dtype(const struct node *node, const char *name, enum dtype *out) {
    static const enum dtype floats[] = {[1] = DT_FLOAT32, [10] = DT_FLOAT16, [11] = DT_FLOAT64, [16] = DT_BFLOAT16};
    int64_t number = attr_int(node, name);
    *out = (uint64_t)number < ARRAY_SIZE(floats) ? floats[number] : DT_INVALID;
    if (!number || *out) return NULL;
    return INVALID("%s is %" PRId64 ", which is not float16, bfloat16, float32 or float64", name, number);
}
