#include "src/diagnosis/harm/bystanders.h"

#include "src/diagnosis/trace/pipelines.h"

#define IS_AN_ORIGIN SIZE_MAX

void bystanders_free(struct bystanders *bystanders) {
    free(bystanders->list.items);
    free(bystanders->places);
}

static bool makes_bad(struct trace_value *value) {
    const struct trace_step *step = value->step;
    if (!value->bad || value->copy_of || value->guessed) return false;
    if (value->delivery.lineage && (value->blame || pipeline_bad_source(value))) return false;
    if (!step) return value_is_version(value) && !value->blame;
    return step->run == value->trace->last_run && !first_bad_input(step) && node_family(step->node) != FAMILY_TAKE;
}

static void doubt_inputs(const struct trace_step *step) {
    for (int i = 0; i < step->input_count; i++) {
        if (step->inputs[i] && step->inputs[i]->bad) step->inputs[i]->doubted = true;
    }
}

// Back along the bad values. What came out of a container may be anything that went into one.
static void spread_doubt(const struct trace *trace) {
    bool doubts_containers = false;
    for (size_t i = trace->steps.count; i-- > 0;) {
        const struct trace_step *step = trace->steps.items[i];
        bool doubted = doubts_containers && node_family(step->node) == FAMILY_PUT;
        for (int slot = 0; slot < step->output_count; slot++) {
            struct trace_value *output = step->outputs[slot];
            if (!output || !output->doubted) continue;
            if (output->copy_of) output->copy_of->doubted = true;
            struct trace_value *source = pipeline_bad_source(output);
            if (source) source->doubted = true;
            doubted |= !output->copy_of;
        }
        doubts_containers |= doubted && node_family(step->node) == FAMILY_TAKE;
        if (doubted) doubt_inputs(step);
    }
}

static gdbg_status *add_bystander(struct bystanders *bystanders, const struct trace_value *value) {
    const struct node *node = value_maker(value);
    struct bystander added = {node, value->step ? value->step->iteration : -1, value->trace->last_run, value->bad,
                              !value->doubted};
    size_t *place = &bystanders->places[node->id];
    if (*place == IS_AN_ORIGIN) return NULL;
    if (*place && bystanders->list.items[*place - 1].cleared && !added.cleared)
        bystanders->list.items[*place - 1] = added;
    if (*place) return NULL;
    TRY(VEC_PUSH(&bystanders->list, added));
    *place = bystanders->list.count;
    return NULL;
}

gdbg_status *bystanders_add(struct bystanders *bystanders, struct trace *trace, const struct hiding *const *doubts,
                            size_t doubt_count) {
    if (!bystanders->places) TRY(NEW(bystanders->places, trace->model->nodes.count));
    for (size_t i = 0; i < doubt_count; i++) doubt_inputs(doubts[i]->step);
    if (doubt_count) spread_doubt(trace);
    for (size_t i = 0; i < trace->values.count; i++) {
        if (makes_bad(trace->values.items[i])) TRY(add_bystander(bystanders, trace->values.items[i]));
    }
    return NULL;
}

// Whether the origin got its bad value, or an operand, by a way that the trace does not show.
static bool trail_is_lost_at(const struct trace_value *origin) {
    const struct trace_step *step = origin->step;
    if (origin->injected || origin->delivery.lineage || (step && step->fed)) return false;
    if (!step) return origin->trace->dump != NULL;
    for (int i = 0; origin->trace->dump && i < step->input_count; i++) {
        if (!step->inputs[i] || step->inputs[i]->guessed) return true;
    }
    enum op_purpose purpose = node_purpose(step->node);
    return purpose == PURPOSE_READ_TABLE || purpose == PURPOSE_PYTHON || purpose == PURPOSE_RECEIVE ||
           node_family(step->node) == FAMILY_TAKE || (step->input_count == 0 && node_flow(step->node) != FLOW_CONSTANT);
}

// After a fault in an earlier run, other variables hold what it spread. They made nothing, and are no news.
static void drop_spoilt_variables(struct bystanders *bystanders) {
    size_t kept = 0;
    for (size_t i = 0; i < bystanders->list.count; i++) {
        struct bystander bystander = bystanders->list.items[i];
        bool stays = !bystander.cleared || node_purpose(bystander.node) != PURPOSE_VARIABLE;
        if (stays) bystanders->list.items[kept++] = bystander;
        bystanders->places[bystander.node->id] = stays ? kept : 0;
    }
    bystanders->list.count = kept;
}

// A bad value that became an ordinary number before an origin ran may have made that origin's operands what they were.
// Where the answer is itself a hidden harm, any other that is hidden may add to it.
gdbg_status *bystanders_find(struct bystanders *bystanders, const struct kernel_registry *registry, struct trace *trace,
                             const value_list *origins, bool is_hidden) {
    bystanders->list.count = 0;
    free(STEAL(bystanders->places));
    TRY(NEW(bystanders->places, trace->model->nodes.count));
    size_t steps_before = is_hidden ? trace->steps.count : 0;
    bool is_lost = false, any_before = false, began_earlier = false;
    for (size_t i = 0; i < origins->count; i++) {
        const struct trace_value *origin = origins->items[i];
        if (origin->trace == trace && origin->step) steps_before = MAX(steps_before, origin->step->order);
        const struct node *maker = value_maker(origin);
        if (origin->trace->model == trace->model) {
            bystanders->places[maker->id] = IS_AN_ORIGIN;
        } else {
            const struct node *namesake = graph_node(&trace->model->main, bytes_of(maker->name));
            if (namesake) bystanders->places[namesake->id] = IS_AN_ORIGIN;
        }
        began_earlier |= origin->step && origin->step->run < trace->last_run;
        is_lost |= origin->trace == trace && trail_is_lost_at(origin);
    }
    for (size_t i = 0; i < trace->values.count; i++)
        is_lost |= trace->values.items[i]->blame && comes_from_pipeline(trace->values.items[i]);
    for (size_t i = 0; i < trace->values.count; i++) {
        struct trace_value *value = trace->values.items[i];
        value->doubted = is_lost;
        any_before |= makes_bad(value) && !value->made && (!value->step || value->step->order < steps_before);
    }
    SCOPED(hidings) hidings = {0};
    if (any_before && !is_lost) TRY(find_hidings(registry, trace, steps_before, &hidings));
    AUTO_VEC(const struct hiding *) doubts = {0};
    for (size_t i = 0; i < hidings.list.count; i++) TRY(VEC_PUSH(&doubts, &hidings.list.items[i]));
    TRY(bystanders_add(bystanders, trace, doubts.items, doubts.count));
    if (began_earlier) drop_spoilt_variables(bystanders);
    return NULL;
}
