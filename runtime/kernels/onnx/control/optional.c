#include "runtime/kernels/onnx/control/optional.h"

#include "runtime/kernels/onnx/onnx.h"

gdbg_tensor *optional_content(gdbg_tensor *value) {
    if (!value || !is_optional(value)) return value;
    const struct tensor_vector *elements = &((const struct variant *)variant_objects(value)[0])->elements;
    return elements->count ? elements->items[0] : NULL;
}

// `value` is NULL for an empty one.
static gdbg_status *optional_new(gdbg_tensor *value, gdbg_tensor **out) {
    AUTO(variant) optional = variant_new(&optional_type);
    TRY(ALLOCATED(optional));
    TRY(tensor_vector_extend(&optional->elements, &value, value != NULL));
    return tensor_from(DT_VARIANT, SCALAR_SHAPE, &optional, out);
}

gdbg_status *optional_fit(gdbg_tensor *value, struct port port, gdbg_tensor **out) {
    bool wants_optional = port.containers & CONTAINER_OPTIONAL;
    if (wants_optional && !is_optional(value)) return optional_new(value, out);
    gdbg_tensor *fitting = wants_optional ? value : optional_content(value);
    if (!fitting) return INVALID("the optional is empty, but %s is needed", PORT_TEXT(port));
    if (fitting->dtype != port.dtype)
        return INVALID("the optional holds %s, but %s is needed", dtype_name(fitting->dtype), PORT_TEXT(port));
    *out = tensor_retain(fitting);
    return NULL;
}

static gdbg_status *optional_compute(struct kernel_call *call) {
    return optional_new(onnx_input(call, 0), &call->out[0]);
}

static gdbg_status *has_element_compute(struct kernel_call *call) {
    return kernel_output_from(call, 0, SCALAR_SHAPE, &(bool){optional_content(onnx_input(call, 0)) != NULL});
}

static gdbg_status *get_element_compute(struct kernel_call *call) {
    return optional_fit(call->in[0], call->out_ports[0], &call->out[0]);
}

const struct kernel_def onnx_optional_kernels[] = {
    {"Optional", DT_ANY, optional_compute, ALL_OPSETS},
    {"OptionalGetElement", DT_ANY, get_element_compute, ALL_OPSETS},
    {"OptionalHasElement", DT_ANY, has_element_compute, ALL_OPSETS},
    {0},
};
