#include "runtime/exec/program.h"

static gdbg_status *copy_request(struct arena *arena, const struct run_request *request, struct run_request *copy) {
    *copy = *request;
    TRY(ALLOCATED(copy->feeds = arena_copy(arena, request->feeds, request->feed_count, sizeof *request->feeds)));
    TRY(ALLOCATED(copy->fetches = arena_copy(arena, request->fetches, request->fetch_count, sizeof *request->fetches)));
    TRY(ALLOCATED(copy->done = arena_copy(arena, request->done, request->done_count, sizeof *request->done)));
    return ALLOCATED(copy->targets =
                         arena_copy(arena, request->targets, request->target_count, sizeof *request->targets));
}

gdbg_status *plan_new(const struct model *model, const struct kernel_registry *registry, const struct kernel_env *env,
                      const struct run_request *request, struct plan **out) {
    AUTO(plan) plan = NULL;
    TRY(NEW(plan, 1));
    plan->model = model;
    plan->registry = registry;
    plan->env = env;
    plan->node_count = model->nodes.count;
    TRY(copy_request(&plan->arena, request, &plan->request));
    TRY(ARENA_NEW(&plan->arena, plan->included, plan->node_count));
    const struct program *main_program = NULL;
    TRY(program_compile(plan, &model->main, (struct function_needs){0}, &main_program));
    TRY(plan_check(plan));
    *out = STEAL(plan);
    return NULL;
}

void plan_free(struct plan *plan) {
    if (!plan) return;
    for (size_t i = 0; i < plan->programs.count; i++) program_release(plan->programs.items[i]);
    free(plan->programs.items);
    free(plan->requested.items);
    strmap_free(&plan->programs_by_key);
    arena_free(&plan->arena);
    free(plan);
}

const struct program *plan_requested_program(const struct plan *plan, const struct graph *function) {
    for (size_t i = 0; i < plan->requested.count; i++) {
        if (plan->requested.items[i]->graph == function) return plan->requested.items[i];
    }
    return NULL;
}

const struct run_request *plan_request(const struct plan *plan) { return &plan->request; }

unsigned plan_effects(const struct plan *plan) { return plan->programs.items[0]->effects; }

const char *plan_warning(const struct plan *plan) { return plan->warning; }

bool plan_includes(const struct plan *plan, const struct node *node) {
    return (size_t)node->id < plan->node_count && plan->included[node->id];
}
