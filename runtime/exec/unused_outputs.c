// TensorFlow turns some branches into Switch and Merge before it prunes a graph. What only an unused output needs then
// does not run, which shows if it has an effect. A branch with no effects keeps all its tensors.
#include "runtime/exec/subgraph.h"

static bool is_candidate(const struct step *step) {
    return (step->kind == STEP_IF || step->kind == STEP_CASE) && node_is_lowered(step->node) && step_effects(step);
}

// A request that names the node itself needs all its outputs.
static bool is_needed_whole(const struct subgraph *subgraph, const struct node *node) {
    const struct run_request *request = subgraph->request;
    for (size_t i = 0; i < request->target_count; i++) {
        if (request->targets[i] == node) return true;
    }
    for (size_t i = 0; !subgraph->graph->name && i < request->fetch_count; i++) {
        if (request->fetches[i].node == node) return true;
    }
    return false;
}

// `used` has flags for the outputs of each item that is a candidate, and NULL for the rest.
static void note_uses(const struct subgraph *subgraph, bool **used) {
    for (size_t i = 0; i < subgraph->items.count; i++) {
        const struct item *item = &subgraph->items.items[i];
        const struct node *node = item->step.node;
        for (int s = 0; !item->step.fed && s < node->input_count; s++) {
            bool *outputs = used[item->sources[s]];
            if (outputs) outputs[node->inputs[s].slot] = true;
        }
    }
    for (size_t i = 0; i < subgraph->request->fetch_count; i++) {
        bool *outputs = used[subgraph->fetch_items[i]];
        if (outputs) outputs[subgraph->request->fetches[i].slot] = true;
    }
}

static gdbg_status *narrow_branches(struct plan *plan, const struct step *step, const bool *used) {
    if (!memchr(used, false, (size_t)step->node->output_count)) return NULL;
    const struct program **programs = step->callees.programs;
    for (int i = 0; i < step->callees.count; i++)
        TRY(program_compile(plan, programs[i]->graph, (struct function_needs){.results = used}, &programs[i]));
    return NULL;
}

gdbg_status *subgraph_drop_unused_outputs(struct subgraph *subgraph, struct plan *plan) {
    bool **used = NULL;
    for (size_t i = 0; i < subgraph->items.count; i++) {
        const struct step *step = &subgraph->items.items[i].step;
        if (!is_candidate(step) || is_needed_whole(subgraph, step->node)) continue;
        if (!used) TRY(ARENA_NEW(&subgraph->arena, used, subgraph->items.count));
        TRY(ARENA_NEW(&subgraph->arena, used[i], step->node->output_count));
    }
    if (!used) return NULL;
    note_uses(subgraph, used);
    for (size_t i = 0; i < subgraph->items.count; i++) {
        if (used[i]) TRY(narrow_branches(plan, &subgraph->items.items[i].step, used[i]));
    }
    return NULL;
}
