// Arithmetic on a whole variable, and reading or updating parts of one.
#include "runtime/kernels/array/gather.h"
#include "runtime/kernels/array/scatter.h"
#include "runtime/kernels/array/strided_slice.h"
#include "runtime/kernels/device/launch.h"
#include "runtime/kernels/device/support.h"
#include "runtime/kernels/move.h"
#include "runtime/kernels/variables/access.h"
#include "runtime/state/variable.h"

static gdbg_status *accumulate_compute(struct kernel_call *call) {
    const gdbg_tensor *change = call->in[1];
    enum combine how = (enum combine)call->def->variant;
    struct variable_input variable;
    TRY(variable_input_find(call, 0, change->dtype, &variable));
    TRY(kernel_expect_shape(call, 1, &variable.value->shape));
    TRY(combine_check(how, change->dtype));
    TRY(variable_input_unshare(&variable));
    if (call->device) {
        TRY(launch_map(call->device, call->device_kernel->formula, variable.value,
                       (struct map_operands){{variable.value, change}, .count = 2}));
    } else {
        combine_tensors(call->pool, how, variable.value, change);
    }
    variable_input_forward(call);
    return NULL;
}

static gdbg_status *gather_compute(struct kernel_call *call) {
    struct variable_input variable;
    TRY(variable_input_find(call, 0, call->out_ports[0].dtype, &variable));
    int64_t batch_dims = *(const int64_t *)call->params;
    int64_t axis = batch_dims < 0 ? batch_dims + call->in[1]->shape.rank : batch_dims;
    return gather_along_axis(call, variable.value, call->in[1], axis, batch_dims);
}

static gdbg_status *gather_nd_compute(struct kernel_call *call) {
    struct variable_input variable;
    TRY(variable_input_find(call, 0, call->out_ports[0].dtype, &variable));
    return gather_nd(call, variable.value, call->in[1], false);
}

// A reference to a tensor to write the variable's next value in: its own if it is numeric, and otherwise a copy, since
// sealing that can still fail.
static gdbg_status *begin_update(struct variable_input *variable, gdbg_tensor **target) {
    bool in_place = dtype_is_numeric(variable->value->dtype);
    if (in_place) TRY(variable_input_unshare(variable));
    *target = tensor_retain(variable->value);
    return in_place ? NULL : tensor_unshare(target);
}

static gdbg_status *finish_update(struct kernel_call *call, struct resource slot, gdbg_tensor *target) {
    TRY(tensor_seal(target));
    TRY(variable_assign(slot.store, slot.id, target));
    variable_input_forward(call);
    return NULL;
}

// Only the rows of the Nd ops have params.
static gdbg_status *scatter_compute(struct kernel_call *call) {
    const gdbg_tensor *indices = call->in[1], *updates = call->in[2];
    const bool *skip_bad = call->params;
    enum combine how = (enum combine)call->def->variant;
    struct variable_input variable;
    TRY(variable_input_find(call, 0, updates->dtype, &variable));
    const struct shape *shape = &variable.value->shape;
    struct scatter scatter;
    TRY(skip_bad ? scatter_plan_nd(call, shape, indices, updates, how, *skip_bad, &scatter)
                 : scatter_plan_rows(call, shape, indices, updates, how, &scatter));
    AUTO(gdbg_tensor) target = NULL;
    TRY(begin_update(&variable, &target));
    TRY(scatter_run(call, &scatter, target));
    return finish_update(call, variable.slot, target);
}

static gdbg_status *slice_assign_compute(struct kernel_call *call) {
    const gdbg_tensor *value = call->in[4];
    struct variable_input variable;
    TRY(variable_input_find(call, 0, value->dtype, &variable));
    struct slice_box box;
    TRY(strided_slice_resolve(&variable.value->shape, &call->in[1], call->params, &box));
    TRY(slice_box_check_value(&box, &value->shape));
    AUTO(gdbg_tensor) target = NULL;
    TRY(begin_update(&variable, &target));
    TRY(slice_box_assign(call, target, &box, value));
    return finish_update(call, variable.slot, target);
}

// clang-format off
#define WRITER(op, compute, prepare, ...) \
    {op, DT_ANY, compute, prepare, .variant = __VA_ARGS__}
// clang-format on
#define EITHER_HANDLE(op, ...) WRITER(op, __VA_ARGS__), WRITER("Resource" op, __VA_ARGS__)

const struct kernel_def variable_update_kernels[] = {
    WRITER("AssignAdd", accumulate_compute, NULL, COMBINE_ADD, ON_DEVICE(device_updates, MAP_AddV2)),
    WRITER("AssignSub", accumulate_compute, NULL, COMBINE_SUB, ON_DEVICE(device_updates, MAP_Sub)),
    WRITER("AssignAddVariableOp", accumulate_compute, NULL, COMBINE_ADD, ON_DEVICE(device_updates, MAP_AddV2)),
    WRITER("AssignSubVariableOp", accumulate_compute, NULL, COMBINE_SUB, ON_DEVICE(device_updates, MAP_Sub)),
    {"ResourceGather", DT_ANY, gather_compute, move_prepare_int, .data = "batch_dims", DEVICE_MOVES},
    {"ResourceGatherNd", DT_ANY, gather_nd_compute, DEVICE_MOVES},
    EITHER_HANDLE("ScatterUpdate", scatter_compute, NULL, COMBINE_ASSIGN, ON_DEVICE(device_updates)),
    EITHER_HANDLE("ScatterAdd", scatter_compute, NULL, COMBINE_ADD, ON_DEVICE(device_updates)),
    EITHER_HANDLE("ScatterSub", scatter_compute, NULL, COMBINE_SUB, ON_DEVICE(device_updates)),
    EITHER_HANDLE("ScatterMul", scatter_compute, NULL, COMBINE_MUL, ON_DEVICE(device_updates)),
    EITHER_HANDLE("ScatterDiv", scatter_compute, NULL, COMBINE_DIV, ON_DEVICE(device_updates)),
    EITHER_HANDLE("ScatterMin", scatter_compute, NULL, COMBINE_MIN, ON_DEVICE(device_updates)),
    EITHER_HANDLE("ScatterMax", scatter_compute, NULL, COMBINE_MAX, ON_DEVICE(device_updates)),
    EITHER_HANDLE("ScatterNdUpdate", scatter_compute, move_prepare_policy, COMBINE_ASSIGN, ON_DEVICE(device_updates)),
    EITHER_HANDLE("ScatterNdAdd", scatter_compute, move_prepare_policy, COMBINE_ADD, ON_DEVICE(device_updates)),
    EITHER_HANDLE("ScatterNdSub", scatter_compute, move_prepare_policy, COMBINE_SUB, ON_DEVICE(device_updates)),
    EITHER_HANDLE("ScatterNdMin", scatter_compute, move_prepare_policy, COMBINE_MIN, ON_DEVICE(device_updates)),
    EITHER_HANDLE("ScatterNdMax", scatter_compute, move_prepare_policy, COMBINE_MAX, ON_DEVICE(device_updates)),
    EITHER_HANDLE("StridedSliceAssign", slice_assign_compute, strided_slice_prepare, COMBINE_ASSIGN),
    {0},
};
