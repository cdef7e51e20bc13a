#include "runtime/kernels/lone.h"

#include "runtime/graph/model.h"
#include "runtime/state/store.h"
#include "runtime/threads/float_mode.h"

void lone_kernel_free(struct lone_kernel *kernel) {
    if (kernel->params && kernel->choice.def->release) kernel->choice.def->release(kernel->params);
    store_free(kernel->env.store);
    arena_free(&kernel->arena);
    arena_free(&kernel->scratch);
}

#define UNSHARE(arena, items, count) ALLOCATED((items) = arena_copy(arena, items, (size_t)(count), sizeof *(items)))

gdbg_status *lone_kernel_unshare(struct lone_kernel *kernel) {
    struct node *node = &kernel->node;
    TRY(UNSHARE(&kernel->arena, node->input_ports, node->input_count));
    TRY(UNSHARE(&kernel->arena, node->outputs, node->output_count));
    return UNSHARE(&kernel->arena, node->attrs, node->attr_count);
}

gdbg_status *lone_kernel_set_type(struct lone_kernel *kernel, struct attr *attr, enum dtype dtype) {
    return ALLOCATED(attr->values = arena_copy(&kernel->arena, &(int64_t){dtype}, 1, sizeof(int64_t)));
}

gdbg_status *lone_kernel_prepare(struct lone_kernel *kernel, struct kernel_choice choice, bool *is_ready) {
    kernel->choice = choice;
    TRY(store_new(STORE_SESSION, &kernel->env.store));
    struct kernel_setup setup = {
        .node = &kernel->node, .def = choice.def, .env = &kernel->env, .arena = &kernel->arena};
    *is_ready = !choice.def->prepare || status_ok(choice.def->prepare(&setup));
    if (*is_ready) kernel->params = setup.params;
    return NULL;
}

gdbg_status *lone_kernel_run(struct lone_kernel *kernel, gdbg_tensor **inputs, gdbg_tensor **outputs) {
    const struct node *node = &kernel->node;
    struct kernel_call call = {.node = node,
                               .def = kernel->choice.def,
                               .params = kernel->params,
                               .env = &kernel->env,
                               .pool = kernel->env.pool,
                               .locals = kernel->env.store,
                               .scratch = &kernel->scratch,
                               .in = inputs,
                               .out = outputs,
                               .out_ports = node->outputs,
                               .in_count = node->input_count,
                               .out_count = node->output_count};
    uint64_t float_mode = float_mode_enter(model_flushes_denormals(node->graph->model));
    gdbg_status *status =
        kernel->choice.widened ? kernel_compute_widened(&call, kernel->choice.dtype) : call.def->compute(&call);
    float_mode_set(float_mode);
    arena_reset(&kernel->scratch);
    return status;
}
