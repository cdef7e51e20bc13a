// Lays an ordered subgraph out as steps and slots.
#include "runtime/exec/subgraph.h"

#include "base/text.h"
#include "runtime/exec/forecast.h"
#include "runtime/graph/node_traits.h"
#include "runtime/kernels/queues/usage.h"

enum { DEEPEST_FUNCTION_NESTING = 200 };

struct program_layout {
    struct plan *plan;
    struct subgraph *subgraph;
    struct program *program;
    int *step_of;   // by item
    int *loop_ends; // the step, by loop
    int *last_use;  // the step after which each slot is released
};

static int slot_of(const struct program_layout *layout, int item, int output) {
    return layout->program->steps[layout->step_of[item]].first_output + output;
}

static gdbg_status *place_steps(struct program_layout *layout, const position_list *order) {
    struct program *program = layout->program;
    struct subgraph *subgraph = layout->subgraph;
    TRY(ARENA_NEW(&layout->plan->arena, program->steps, order->count + 1));
    TRY(ARENA_NEW(&subgraph->arena, layout->step_of, subgraph->items.count));
    TRY(ARENA_NEW(&subgraph->arena, layout->loop_ends, subgraph->loops.count));
    for (size_t i = 0; i < order->count; i++) {
        struct position position = order->items[i];
        int index = program->step_count++;
        struct step *step = &program->steps[index];
        if (position.kind == AT_ITEM) {
            *step = subgraph->items.items[position.index].step;
            subgraph->items.items[position.index].step.kind = STEP_NO_OP; // what it holds is now the program's
            layout->step_of[position.index] = index;
            step->first_output = program->slot_count;
            step->output_count = step->node->output_count;
            if (__builtin_add_overflow(program->slot_count, step->output_count, &program->slot_count))
                return INVALID("the graph has too many tensors");
            program->effects |= step_effects(step);
            layout->plan->included[step->node->id] = true;
            continue;
        }
        *step = (struct step){.kind = STEP_LOOP_BEGIN, .node = subgraph->loops.items[position.index].enter};
        if (position.kind == AT_LOOP_END) {
            step->kind = STEP_LOOP_END;
            step->partner = layout->loop_ends[position.index];
            program->steps[step->partner].partner = index;
        }
        layout->loop_ends[position.index] = index; // the beginning, until the end is met
    }
    program->steps[program->step_count++] = (struct step){.kind = STEP_RETURN};
    return NULL;
}

static gdbg_status *connect_item(struct program_layout *layout, int index) {
    const struct item *item = &layout->subgraph->items.items[index];
    struct step *step = &layout->program->steps[layout->step_of[index]];
    if (step->fed) return NULL;
    const struct node *node = step->node;
    struct step_operand *inputs = NULL;
    int *controls = NULL;
    TRY(ARENA_NEW(&layout->plan->arena, inputs, node->input_count));
    if (node->control_count) TRY(ARENA_NEW(&layout->plan->arena, controls, node->control_count));
    for (int i = 0; i < node->input_count; i++) {
        struct port port = node->input_ports[i];
        inputs[i] = (struct step_operand){slot_of(layout, item->sources[i], node->inputs[i].slot),
                                          port.is_ref ? DT_REF : port.dtype};
    }
    for (int i = 0; i < node->control_count; i++) controls[i] = layout->step_of[item->sources[node->input_count + i]];
    step->inputs = inputs;
    step->input_count = node->input_count;
    step->controls = controls;
    step->control_count = node->control_count;
    layout->plan->most_inputs = MAX(layout->plan->most_inputs, node->input_count);
    return NULL;
}

static gdbg_status *connect_ends(struct program_layout *layout) {
    struct program *program = layout->program;
    const struct subgraph *subgraph = layout->subgraph;
    const struct run_request *request = subgraph->request;
    struct step_operand *results = NULL;
    TRY(ARENA_NEW(&layout->plan->arena, results, request->fetch_count));
    for (size_t i = 0; i < request->fetch_count; i++)
        results[i].slot = slot_of(layout, subgraph->fetch_items[i], request->fetches[i].slot);
    program->steps[program->step_count - 1].inputs = results;
    program->steps[program->step_count - 1].input_count = (int)request->fetch_count;

    TRY(ARENA_NEW(&layout->plan->arena, program->given_slots, request->feed_count));
    program->given_count = request->feed_count;
    for (size_t i = 0; i < request->feed_count; i++) {
        int item = subgraph->feed_items[i];
        program->given_slots[i] = item < 0 ? -1 : slot_of(layout, item, request->feeds[i].slot);
    }
    return NULL;
}

// A node that runs although one of its outputs is fed must not show a second value for that output.
static void connect_feeds(struct program *program, const uint8_t *runs_by_id) {
    for (const struct step *feed = program->steps; feed->kind != STEP_RETURN; feed++) {
        if (!feed->fed || !runs_by_id[feed->node->id]) continue;
        for (struct step *step = program->steps; step->kind != STEP_RETURN; step++) {
            if (step->node == feed->node && !step->fed && step->kind < STEP_LOOP_BEGIN) step->feeds = feed;
        }
    }
}

static gdbg_status *connect(struct program_layout *layout) {
    struct program *program = layout->program;
    for (int i = 0; i < (int)layout->subgraph->items.count; i++) TRY(connect_item(layout, i));
    TRY(connect_ends(layout));
    TRY(ARENA_NEW(&layout->plan->arena, program->slot_owners, program->slot_count));
    for (int i = 0; i < program->step_count; i++) {
        for (int s = 0; s < program->steps[i].output_count; s++)
            program->slot_owners[program->steps[i].first_output + s] = i;
    }
    if (program->given_count == program->graph->args.count) return NULL;
    uint8_t *runs_by_id = NULL;
    TRY(ARENA_NEW(&layout->subgraph->arena, runs_by_id, layout->plan->node_count));
    for (const struct step *step = program->steps; step->kind != STEP_RETURN; step++)
        runs_by_id[step->node->id] |= !step->fed;
    connect_feeds(program, runs_by_id);
    return NULL;
}

// Death starts at a Switch. In a loop anything may be dead, since an Enter's value is there for the first pass only.
static void find_mortal_steps(struct program *program) {
    int loop_depth = 0;
    for (struct step *step = program->steps; step->kind != STEP_RETURN; step++) {
        loop_depth += (step->kind == STEP_LOOP_BEGIN) - (step->kind == STEP_LOOP_END);
        step->may_be_dead = loop_depth > 0;
        for (int i = 0; i < step->input_count; i++) {
            const struct step *source = &program->steps[program->slot_owners[step->inputs[i].slot]];
            step->may_be_dead |= source->may_be_dead || source->kind == STEP_SWITCH;
        }
        for (int i = 0; i < step->control_count; i++)
            step->may_be_dead |= program->steps[step->controls[i]].may_be_dead;
        if (step->kind == STEP_CONTROL_TRIGGER) step->may_be_dead = false;
    }
}

static gdbg_status *find_last_uses(struct program_layout *layout) {
    const struct program *program = layout->program;
    int *last_use = layout->last_use =
        arena_copy(&layout->subgraph->arena, program->slot_owners, (size_t)program->slot_count, sizeof(int));
    TRY(ALLOCATED(last_use));
    for (int i = 0; i < program->step_count; i++) {
        for (int s = 0; s < program->steps[i].input_count; s++) last_use[program->steps[i].inputs[s].slot] = i;
    }
    for (size_t i = 0; i < layout->subgraph->items.count; i++) {
        const struct item *item = &layout->subgraph->items.items[i];
        if (item->role == ROLE_ENTER && attr_bool(item->step.node, "is_constant")) {
            last_use[slot_of(layout, (int)i, 0)] = layout->loop_ends[item->inner_loop];
        }
    }
    return NULL;
}

static gdbg_status *plan_releases(struct program_layout *layout) {
    struct program *program = layout->program;
    TRY(find_last_uses(layout));
    int *releases = NULL;
    TRY(ARENA_NEW(&layout->plan->arena, releases, program->slot_count));
    for (int slot = 0; slot < program->slot_count; slot++) program->steps[layout->last_use[slot]].release_count++;
    for (int i = 0, taken = 0; i < program->step_count; i++) {
        struct step *step = &program->steps[i];
        step->releases = releases + taken;
        taken += step->release_count;
        step->release_count = 0;
        for (int s = 0; s < MIN(step->input_count, 32); s++)
            step->expiring |= (uint32_t)(layout->last_use[step->inputs[s].slot] == i) << s;
    }
    for (int slot = 0; slot < program->slot_count; slot++) {
        struct step *step = &program->steps[layout->last_use[slot]];
        releases[step->releases - releases + step->release_count++] = slot;
    }
    return NULL;
}

// One op on a queue may unblock another even if their queues differ, by way of a queue runner.
static bool has_several_queue_ops(const struct program *program) {
    int count = 0;
    for (const struct step *step = program->steps; step->kind != STEP_RETURN; step++) {
        count += (step_effects(step) & EFFECT_CHANGES_STATE) && queue_role_of(step->node);
    }
    return count > 1;
}

static gdbg_status *compile(struct plan *plan, const struct run_request *request, struct program *program) {
    SCOPED(subgraph) subgraph = {.graph = program->graph, .request = request};
    TRY(subgraph_prune(&subgraph));
    TRY(subgraph_find_loops(&subgraph));
    for (struct item *item = subgraph.items.items; item && item < subgraph.items.items + subgraph.items.count; item++) {
        TRY(step_bind(plan, item->step.node, &item->step));
    }
    TRY(subgraph_drop_unused_outputs(&subgraph, plan));
    AUTO_FREE position_list order = {0};
    TRY(subgraph_order(&subgraph, &order));
    struct program_layout layout = {plan, &subgraph, program};
    TRY(place_steps(&layout, &order));
    TRY(connect(&layout));
    find_mortal_steps(program);
    program->may_unblock_itself = has_several_queue_ops(program);
    return plan_releases(&layout);
}

// Appends those of `edges` that lie in the program's function to `own`, unless they are there. For now, their slots are
// their places in that.
static gdbg_status *take_inner_edges(struct plan *plan, const struct program *program, const struct edge *edges,
                                     size_t count, edge_list *own, struct inner_edges *out) {
    for (size_t i = 0; i < count; i++) {
        if (edges[i].node->graph != program->graph) continue;
        if (!out->items) TRY(ARENA_NEW(&plan->arena, out->items, count - i));
        size_t place = 0;
        while (place < own->count && !edge_equal(own->items[place], edges[i])) place++;
        if (place == own->count) TRY(VEC_PUSH(own, edges[i]));
        out->items[out->count++] = (struct inner_edge){i, (int)place};
    }
    return NULL;
}

// Inner fetches were compiled as results, so that they last until the function returns, but its caller gets none.
static void place_inner_edges(struct program *program, size_t result_count) {
    struct step *end = &program->steps[program->step_count - 1];
    struct inner_edges *feeds = &program->inner_feeds, *fetches = &program->inner_fetches;
    for (size_t i = 0; i < feeds->count; i++) feeds->items[i].slot = program->given_slots[feeds->items[i].slot];
    for (size_t i = 0; i < fetches->count; i++) fetches->items[i].slot = end->inputs[fetches->items[i].slot].slot;
    end->input_count = (int)result_count;
}

// A function's arguments are its feeds and its results its fetches.
static gdbg_status *compile_function(struct plan *plan, struct program *program) {
    const struct graph *function = program->graph;
    AUTO_FREE edge_list args = {0};
    AUTO_FREE edge_list results = {0};
    AUTO_FREE node_list targets = {0};
    for (size_t i = 0; i < function->args.count; i++) TRY(VEC_PUSH(&args, (struct edge){function->args.items[i], 0}));
    for (size_t i = 0; i < function->results.count; i++) {
        if (!program->needs.results || program->needs.results[i]) TRY(VEC_PUSH(&results, function->results.items[i]));
    }
    for (size_t i = 0; i < function->control_results.count; i++)
        TRY(VEC_PUSH(&targets, function->control_results.items[i]));
    for (size_t i = 0; program->needs.stateful_nodes && i < function->nodes.count; i++) {
        const struct node *node = function->nodes.items[i];
        if (node->op->stateful && node_flow(node) != FLOW_ARGUMENT) TRY(VEC_PUSH(&targets, node));
    }
    const struct run_request *whole = &plan->request;
    size_t result_count = results.count;
    TRY(take_inner_edges(plan, program, whole->feeds, whole->feed_count, &args, &program->inner_feeds));
    TRY(take_inner_edges(plan, program, whole->fetches, whole->fetch_count, &results, &program->inner_fetches));
    struct run_request request = {args.items, results.items, targets.items, args.count, results.count, targets.count};
    if (plan->nesting == DEEPEST_FUNCTION_NESTING) {
        return status_new(GDBG_RESOURCE_EXHAUSTED, "functions are nested more than %d deep", DEEPEST_FUNCTION_NESTING);
    }
    plan->nesting++;
    gdbg_status *status = compile(plan, &request, program);
    plan->nesting--;
    if (!status) place_inner_edges(program, result_count);
    return status;
}

static gdbg_status *compile_main(struct plan *plan, struct program *program) {
    struct run_request request = plan->request;
    AUTO_FREE edge_list outer = {0};
    for (size_t i = 0; i < request.fetch_count; i++) {
        if (!request.fetches[i].node->graph->name) TRY(VEC_PUSH(&outer, request.fetches[i]));
    }
    request.fetches = outer.items;
    request.fetch_count = outer.count;
    return compile(plan, &request, program);
}

gdbg_status *program_compile(struct plan *plan, const struct graph *graph, struct function_needs needs,
                             const struct program **out) {
    SCOPED(text) key = {0};
    text_append(&key, &graph, sizeof graph);
    text_append(&key, &needs.stateful_nodes, sizeof needs.stateful_nodes);
    size_t results_at = key.size;
    if (needs.results) text_append(&key, needs.results, graph->results.count);
    TRY(text_status(&key));
    struct program *program = strmap_get(&plan->programs_by_key, text_bytes(&key));
    if (!program) {
        struct bytes kept = {arena_string(&plan->arena, text_bytes(&key)), key.size};
        TRY(ALLOCATED(kept.data));
        if (needs.results) needs.results = (const bool *)(kept.data + results_at);
        TRY(ARENA_NEW(&plan->arena, program, 1));
        *program = (struct program){graph, plan->programs.count, .needs = needs};
        TRY(ARENA_NEW(&plan->arena, program->forecast, 1));
        TRY(VEC_PUSH(&plan->programs, program));
        TRY(strmap_put(&plan->programs_by_key, kept, program));
        TRY(graph->name ? compile_function(plan, program) : compile_main(plan, program));
    }
    *out = program;
    return NULL;
}

void program_release(struct program *program) {
    forecast_free(*program->forecast);
    for (int i = 0; i < program->step_count; i++) step_release(&program->steps[i]);
}
