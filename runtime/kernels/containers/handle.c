#include "runtime/kernels/containers/handle.h"

#include "runtime/kernels/variables/access.h"
#include "runtime/state/variable.h"

#include <inttypes.h>
#include <stdio.h>

gdbg_status *handle_output(struct kernel_call *call, const struct object_type *type, resource_id id) {
    if (call->out_ports[0].dtype == DT_RESOURCE) return kernel_output_handle(call, 0, id);
    char number[24];
    snprintf(number, sizeof number, "%" PRId64, id);
    AUTO(gdbg_tensor) strings = NULL;
    TRY(tensor_from(DT_STRING, SHAPE(2), (struct bytes[]){bytes_of(type->name), bytes_of(number)}, &strings));
    if (!call->out_ports[0].is_ref) {
        kernel_forward(call, 0, strings);
        return NULL;
    }
    resource_id variable = 0;
    TRY(store_slot(call->locals, (struct bytes){0}, call->node, &variable));
    TRY(variable_assign(call->locals, variable, strings));
    return kernel_output_handle(call, 0, variable);
}

gdbg_status *handle_output_new(struct kernel_call *call, struct object *object) {
    resource_id id = 0;
    TRY(store_slot(call->locals, (struct bytes){0}, call->node, &id));
    TRY(handle_output(call, object->type, id));
    store_put(call->locals, id, object_retain(object));
    return NULL;
}

gdbg_status *handle_input(const struct kernel_call *call, resource_id *out) {
    const gdbg_tensor *handle = call->in[0];
    if (handle->dtype == DT_RESOURCE) {
        struct resource slot;
        TRY(kernel_resource(call, 0, &slot));
        *out = slot.id;
        return NULL;
    }
    if (handle->dtype == DT_REF) {
        struct variable_input variable;
        TRY(variable_input_find(call, 0, DT_STRING, &variable));
        handle = variable.value;
    }
    if (handle->dtype != DT_STRING || handle->count != 2)
        return INVALID("a handle must be two strings, not %s %s", dtype_name(handle->dtype),
                       SHAPE_TEXT(&handle->shape));
    struct bytes number = ((const struct bytes *)handle->data)[1];
    char *end = NULL;
    *out = strtoll(number.data, &end, 10);
    if (end == number.data + number.size && store_has_slot(call->locals, *out)) return NULL;
    return status_new(GDBG_NOT_FOUND, "the handle '%.*s' refers to nothing in this run", BYTES_ARGS(number));
}
