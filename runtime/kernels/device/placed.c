#include "runtime/kernels/device/placed.h"

#include "runtime/device/cache.h"
#include "runtime/kernels/device/support.h"

struct placed_kernel {
    struct kernel_def wrapper, def;
    void *params;
    struct kernel_choice choice;
    const struct device_kernel *on_device; // NULL on the CPU
};

static gdbg_status *compute(struct kernel_call *call, const struct placed_kernel *placed) {
    call->def = &placed->def;
    call->params = placed->params;
    call->device = placed->on_device ? call->env->device : NULL;
    call->device_kernel = placed->on_device;
    return placed->choice.widened ? kernel_compute_widened(call, placed->choice.dtype) : placed->def.compute(call);
}

static gdbg_status *placed_compute(struct kernel_call *call) {
    const struct placed_kernel *placed = call->params;
    if (placed->on_device) {
        SCOPED(cache_visit) visit = cache_enter();
        return compute(call, placed);
    }
    for (int i = 0; i < call->in_count; i++) TRY(tensor_fetch(call->in[i]));
    return compute(call, placed);
}

static void placed_release(void *params) {
    const struct placed_kernel *placed = params;
    if (placed->params && placed->def.release) placed->def.release(placed->params);
}

gdbg_status *placed_kernel_wrap(const struct kernel_setup *setup, struct kernel_choice choice,
                                const struct kernel_def **def, void **params) {
    struct placed_kernel *placed = NULL;
    TRY(ARENA_NEW(setup->arena, placed, 1));
    *placed = (struct placed_kernel){
        {choice.def->op, choice.def->dtype, placed_compute, .release = placed_release},
        *choice.def,
        *params,
        choice,
        setup->env->on_device[setup->node->id] ? device_kernel_for(setup->node, choice) : NULL,
    };
    if (placed->on_device && placed->on_device->compute) placed->def.compute = placed->on_device->compute;
    if (placed->on_device && placed->on_device->takes_narrow) placed->choice.widened = false;
    *def = &placed->wrapper;
    *params = placed;
    return NULL;
}
