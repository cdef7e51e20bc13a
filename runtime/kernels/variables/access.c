#include "runtime/kernels/variables/access.h"

#include "runtime/state/variable.h"
#include "runtime/tensor/transfer.h"

gdbg_status *variable_input_find(const struct kernel_call *call, int input, enum dtype dtype,
                                 struct variable_input *out) {
    struct resource slot;
    TRY(kernel_resource(call, input, &slot));
    if (call->in[input]->dtype == DT_RESOURCE) {
        const struct variable *variable = NULL;
        TRY(store_read(slot.store, slot.id, &variable_type, &variable));
    }
    gdbg_tensor *value = NULL;
    TRY(variable_read(slot.store, slot.id, &value));
    if (dtype != DT_ANY) TRY(variable_expect_dtype(slot.store, slot.id, dtype));
    struct device *device = dtype_suits_device(value->dtype) ? call->device : NULL;
    if (!device) TRY(tensor_fetch(value));
    *out = (struct variable_input){slot, value, device};
    return NULL;
}

gdbg_status *variable_input_unshare(struct variable_input *variable) {
    struct variable *stored = NULL;
    TRY(store_edit(variable->slot.store, variable->slot.id, &variable_type, &stored));
    TRY(variable->device ? transfer_unshare(variable->device, &stored->value) : tensor_unshare(&stored->value));
    variable->value = stored->value;
    return NULL;
}
