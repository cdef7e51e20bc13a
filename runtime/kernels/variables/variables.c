// Making, reading, assigning and destroying variables.
#include "runtime/kernels/device/support.h"
#include "runtime/kernels/kernel.h"
#include "runtime/kernels/variables/access.h"
#include "runtime/state/variable.h"
#include "runtime/tensor/convert.h"

#include <inttypes.h>

// A variable's handle never changes, so it is the node's params.
static gdbg_status *handle_prepare(struct kernel_setup *setup) {
    resource_id id = 0;
    TRY(variable_slot(setup->env->store, setup->node, &id));
    gdbg_tensor *handle = NULL;
    TRY(tensor_from(setup->node->outputs[0].is_ref ? DT_REF : DT_RESOURCE, SCALAR_SHAPE, &id, &handle));
    setup->params = handle;
    return NULL;
}

static void handle_release(void *params) { tensor_release(params); }

static gdbg_status *handle_compute(struct kernel_call *call) {
    kernel_forward(call, 0, (gdbg_tensor *)call->params);
    return NULL;
}

static struct bytes temporary_name(const struct node *node) {
    struct bytes name = attr_string(node, "var_name");
    return name.size ? name : bytes_of(node->name);
}

struct temporary_params {
    const struct shape *shape;
    struct bytes var_name, name;
};

static gdbg_status *temporary_prepare(struct kernel_setup *setup) {
    struct temporary_params *params = NULL;
    TRY(KERNEL_PARAMS(setup, params));
    params->shape = attr_shape(setup->node, "shape");
    params->var_name = attr_string(setup->node, "var_name");
    params->name = temporary_name(setup->node);
    return NULL;
}

// A name is taken until its variable is destroyed. Each pass of a loop has a variable of its own.
static gdbg_status *temporary_slot(struct kernel_call *call, resource_id *out) {
    const struct temporary_params *params = call->params;
    TRY(store_slot(call->locals, params->name, call->node, out));
    if (!store_peek(call->locals, *out)) return NULL;
    if (store_owner(call->locals, *out) == call->node)
        return store_slot(call->locals, (struct bytes){0}, call->node, out);
    return status_new(GDBG_ALREADY_EXISTS, "there is a temporary variable named '%.*s' already",
                      BYTES_ARGS(params->name));
}

static gdbg_status *temporary_compute(struct kernel_call *call) {
    const struct temporary_params *params = call->params;
    AUTO(gdbg_tensor) zeros = NULL;
    TRY(tensor_zeros(call->out_ports[0].dtype, params->shape, &zeros));
    TRY(tensor_seal(zeros));
    resource_id id = 0;
    TRY(temporary_slot(call, &id));
    TRY(variable_assign(call->locals, id, zeros));
    return kernel_output_handle(call, 0, id);
}

static gdbg_status *destroy_temporary_compute(struct kernel_call *call) {
    const struct temporary_params *params = call->params;
    struct variable_input variable;
    TRY(variable_input_find(call, 0, call->out_ports[0].dtype, &variable));
    const struct node *owner = store_owner(variable.slot.store, variable.slot.id);
    struct bytes wanted = params->var_name;
    if (variable.slot.store != call->locals || !bytes_equal(wanted, temporary_name(owner)))
        return status_new(GDBG_NOT_FOUND, "'%s' is not the temporary variable '%.*s'", owner->name, BYTES_ARGS(wanted));
    kernel_forward(call, 0, variable.value);
    store_put(variable.slot.store, variable.slot.id, NULL);
    return NULL;
}

struct destroy_resource_params {
    bool ignore_lookup_error;
};

static gdbg_status *destroy_resource_prepare(struct kernel_setup *setup) {
    struct destroy_resource_params *params = NULL;
    TRY(KERNEL_PARAMS(setup, params));
    params->ignore_lookup_error = attr_bool(setup->node, "ignore_lookup_error");
    return NULL;
}

static gdbg_status *destroy_resource_compute(struct kernel_call *call) {
    const struct destroy_resource_params *params = call->params;
    struct resource slot;
    TRY(kernel_resource(call, 0, &slot));
    if (store_peek(slot.store, slot.id))
        store_put(slot.store, slot.id, NULL);
    else if (!params->ignore_lookup_error)
        return status_new(GDBG_NOT_FOUND, "the resource has not been created, or is gone");
    return NULL;
}

static gdbg_status *read_compute(struct kernel_call *call) {
    struct resource slot;
    gdbg_tensor *value = NULL;
    TRY(kernel_resource(call, 0, &slot));
    TRY(variable_read(slot.store, slot.id, &value));
    TRY(variable_expect_dtype(slot.store, slot.id, call->out_ports[0].dtype));
    kernel_forward(call, 0, value);
    return NULL;
}

static gdbg_status *is_initialized_compute(struct kernel_call *call) {
    struct resource slot;
    TRY(kernel_resource(call, 0, &slot));
    return kernel_output_from(call, 0, SCALAR_SHAPE, &(bool){variable_peek_in_place(slot.store, slot.id) != NULL});
}

static gdbg_status *shape_compute(struct kernel_call *call) {
    struct variable_input variable;
    TRY(variable_input_find(call, 0, DT_ANY, &variable));
    const struct shape *shape = &variable.value->shape;
    return kernel_output_ints(call, 0, SHAPE(shape->rank), shape->dims);
}

// Reads never copy here, so there is nothing to turn off.
static gdbg_status *disable_copy_compute(struct kernel_call *call) {
    struct resource slot;
    gdbg_tensor *value = NULL;
    TRY(kernel_resource(call, 0, &slot));
    return variable_read(slot.store, slot.id, &value);
}

struct assign_params {
    bool validate_shape;
};

static gdbg_status *assign_prepare(struct kernel_setup *setup) {
    struct assign_params *params = NULL;
    TRY(KERNEL_PARAMS(setup, params));
    params->validate_shape = attr_bool(setup->node, "validate_shape");
    return NULL;
}

// Before its first value a reference variable has the shape that it declares, and a resource variable has none.
static gdbg_status *check_assigned_shape(const struct kernel_call *call, struct resource slot) {
    const gdbg_tensor *old = variable_peek_in_place(slot.store, slot.id);
    if (!old && call->in[0]->dtype == DT_RESOURCE) return NULL;
    const struct node *owner = store_owner(slot.store, slot.id);
    const struct shape *shape = old ? &old->shape : attr_shape(owner, "shape");
    if (shape_compatible(shape, &call->in[1]->shape)) return NULL;
    return INVALID("cannot assign a value of shape %s to the variable '%s', whose shape is %s",
                   SHAPE_TEXT(&call->in[1]->shape), owner->name, SHAPE_TEXT(shape));
}

static gdbg_status *assign_compute(struct kernel_call *call) {
    const struct assign_params *params = call->params;
    struct resource slot;
    TRY(kernel_resource(call, 0, &slot));
    TRY(variable_expect_dtype(slot.store, slot.id, call->in[1]->dtype));
    if (params->validate_shape) TRY(check_assigned_shape(call, slot));
    TRY(variable_assign(slot.store, slot.id, call->in[1]));
    variable_input_forward(call);
    return NULL;
}

struct count_up_params {
    int64_t limit;
};

static gdbg_status *count_up_prepare(struct kernel_setup *setup) {
    struct count_up_params *params = NULL;
    TRY(KERNEL_PARAMS(setup, params));
    params->limit = attr_int(setup->node, "limit");
    return NULL;
}

static gdbg_status *count_up_compute(struct kernel_call *call) {
    const struct count_up_params *params = call->params;
    struct variable_input variable;
    TRY(variable_input_find(call, 0, call->out_ports[0].dtype, &variable));
    if (variable.value->shape.rank != 0)
        return INVALID("the counter must be a scalar, but has shape %s", SHAPE_TEXT(&variable.value->shape));
    int64_t count = tensor_int_at(variable.value, 0), limit = params->limit;
    if (count >= limit) return status_new(GDBG_OUT_OF_RANGE, "the counter has reached its limit of %" PRId64, limit);
    kernel_forward(call, 0, variable.value);
    TRY(variable_input_unshare(&variable));
    convert_elements(variable.value->data, variable.value->dtype, &(int64_t){count + 1}, DT_INT64, 1);
    return NULL;
}

const struct kernel_def variable_kernels[] = {
    {"Variable", DT_ANY, handle_compute, handle_prepare, handle_release, DEVICE_PASSES_ON},
    {"VariableV2", DT_ANY, handle_compute, handle_prepare, handle_release, DEVICE_PASSES_ON},
    {"VarHandleOp", DT_ANY, handle_compute, handle_prepare, handle_release, DEVICE_PASSES_ON},
    {"TemporaryVariable", DT_ANY, temporary_compute, temporary_prepare},
    {"DestroyTemporaryVariable", DT_ANY, destroy_temporary_compute, temporary_prepare},
    {"DestroyResourceOp", DT_ANY, destroy_resource_compute, destroy_resource_prepare},
    {"ReadVariableOp", DT_ANY, read_compute, DEVICE_PASSES_ON},
    {"IsVariableInitialized", DT_ANY, is_initialized_compute, DEVICE_PASSES_ON},
    {"VarIsInitializedOp", DT_ANY, is_initialized_compute, DEVICE_PASSES_ON},
    {"VariableShape", DT_ANY, shape_compute, DEVICE_PASSES_ON},
    {"DisableCopyOnRead", DT_ANY, disable_copy_compute, DEVICE_PASSES_ON},
    {"Assign", DT_ANY, assign_compute, assign_prepare, DEVICE_PASSES_ON},
    {"AssignVariableOp", DT_ANY, assign_compute, assign_prepare, DEVICE_PASSES_ON},
    {"CountUpTo", DT_INT32, count_up_compute, count_up_prepare},
    {"CountUpTo", DT_INT64, count_up_compute, count_up_prepare},
    {"ResourceCountUpTo", DT_INT32, count_up_compute, count_up_prepare},
    {"ResourceCountUpTo", DT_INT64, count_up_compute, count_up_prepare},
    {0},
};
