// Reports, before a run starts and all at once, the nodes that it could not execute, and the way round them.
#include "runtime/exec/program.h"
#include "runtime/graph/names.h"
#include "runtime/graph/pipeline.h"

enum { MOST_LISTED = 8 };

typedef VEC(const struct step *) step_list;

struct findings {
    const struct plan *plan;
    step_list certain;
    uint8_t *reached; // by node id: the steps that every run reaches
    uint8_t *doomed;  // by node id: of those, the ones that fail for an op that gdbg lacks, there or in a callee
};

static bool is_unfed(const struct step *step) { return node_is_placeholder(step->node) && !step->node->defect; }

static bool is_unsupported(const struct step *step) {
    return step->kind == STEP_UNRUNNABLE && step->problem.code == GDBG_UNIMPLEMENTED;
}

static gdbg_status *visit(struct findings *findings, const struct program *program, bool *doomed);

// A pipeline's functions count as certain to run, if they are known to be the node's own.
static gdbg_status *visit_pipeline(struct findings *findings, const struct node *reader, bool *doomed) {
    SCOPED(pipeline) pipeline = {0};
    TRY(pipeline_find(reader, &pipeline));
    for (size_t i = 0; !pipeline.guessed && pipeline.initialisers.count < 2 && i < pipeline.functions.count; i++)
        TRY(visit(findings, plan_requested_program(findings->plan, pipeline.functions.items[i]), doomed));
    return NULL;
}

// Visits the steps that every run of `program` reaches. `*doomed` is set if one of them is unsupported.
static gdbg_status *visit(struct findings *findings, const struct program *program, bool *doomed) {
    for (const struct step *step = program->steps; step->kind != STEP_RETURN; step++) {
        if (step->may_be_dead || step->fed || step->kind >= STEP_LOOP_BEGIN) continue;
        int id = step->node->id;
        if (!findings->reached[id]) {
            findings->reached[id] = true;
            bool fails = is_unsupported(step);
            if (step->kind == STEP_UNRUNNABLE) TRY(VEC_PUSH(&findings->certain, step));
            if (step->kind == STEP_CALL || step->kind == STEP_WHILE)
                TRY(visit(findings, step->callees.programs[0], &fails));
            if (step->requests_calls) TRY(visit_pipeline(findings, step->node, &fails));
            findings->doomed[id] = fails;
        }
        *doomed |= findings->doomed[id];
    }
    return NULL;
}

// "SqlDataset (at 'input/rows'), PyFunc (at 'a' and 2 more)".
static gdbg_status *list_unsupported(const step_list *steps, struct text *out) {
    AUTO_FREE bool *listed = memory_zeroed(steps->count, sizeof *listed);
    TRY(ALLOCATED(listed));
    size_t kinds = 0;
    for (size_t i = 0; i < steps->count; i++) {
        const struct step *step = steps->items[i];
        if (listed[i] || !is_unsupported(step)) continue;
        size_t more = 0;
        for (size_t j = i + 1; j < steps->count; j++) {
            bool alike = strcmp(steps->items[j]->problem.message, step->problem.message) == 0;
            listed[j] |= alike;
            more += alike;
        }
        text_printf(out, "%s\n  %s (node '%s'", kinds++ ? "" : ":", step->problem.message, step->node->name);
        if (step->node->graph->name) text_printf(out, " of function '%s'", step->node->graph->name);
        if (more) text_printf(out, " and %zu more", more);
        text_add(out, ")");
    }
    return NULL;
}

// Walks back from the fetches and targets, and stops at the tensors of doomed nodes: feeding those cuts them all off.
static gdbg_status *list_way_round(const struct findings *findings, struct text *out) {
    const struct program *program = findings->plan->programs.items[0];
    const struct run_request *request = &findings->plan->request;
    AUTO_FREE bool *needed = memory_zeroed((size_t)program->step_count + (size_t)program->slot_count, sizeof *needed);
    AUTO_FREE bool *targeted = memory_zeroed(findings->plan->node_count, sizeof *targeted);
    TRY(ALLOCATED(needed && targeted));
    bool *slot_needed = needed + program->step_count;
    for (size_t i = 0; i < request->target_count; i++) targeted[request->targets[i]->id] = true;
    for (int i = program->step_count - 1; i >= 0; i--) {
        const struct step *step = &program->steps[i];
        bool wanted = needed[i] || step->kind == STEP_RETURN || step->may_be_dead || targeted[step->node->id];
        if (!wanted || (step->node && findings->doomed[step->node->id])) continue;
        for (int s = 0; s < step->input_count; s++)
            slot_needed[step->inputs[s].slot] = needed[program->slot_owners[step->inputs[s].slot]] = true;
        for (int s = 0; s < step->control_count; s++) needed[step->controls[s]] = true;
    }
    size_t count = 0;
    for (int slot = 0; slot < program->slot_count; slot++) {
        const struct step *step = &program->steps[program->slot_owners[slot]];
        if (!slot_needed[slot] || step->fed || !findings->doomed[step->node->id]) continue;
        struct edge tensor = {step->node, slot - step->first_output};
        text_printf(out, "%s--feed ", count++ ? "" : "\nTo get round that, give what those nodes would have made: `");
        text_add_shell_word(out, edge_name(tensor).stem);
        text_printf(out, "%s=VALUE ", edge_name(tensor).suffix);
    }
    if (count) text_add(out, "--make-up`");
    return NULL;
}

static gdbg_status *report_unsupported(const struct findings *findings, const struct step *first) {
    SCOPED(text) message = {0};
    text_add(&message, "the run needs ops that gdbg lacks");
    TRY(list_unsupported(&findings->certain, &message));
    TRY(list_way_round(findings, &message));
    TRY(text_status(&message));
    return status_at(status_new(GDBG_UNIMPLEMENTED, "%s", message.data), first->node);
}

static gdbg_status *report_unfed(const step_list *steps, const struct step *first) {
    SCOPED(text) list = {0};
    size_t count = 0;
    for (size_t i = 0; i < steps->count; i++) {
        const struct node *node = steps->items[i]->node;
        if (!is_unfed(steps->items[i])) continue;
        text_printf(&list, "%s'%s' (%s %s)", count++ ? ", " : "", node->name, dtype_name(node->outputs[0].dtype),
                    SHAPE_TEXT(attr_shape(node, "shape")));
    }
    TRY(text_status(&list));
    return status_at(INVALID("the run needs a value for the %s%s %s",
                             first->node->output_names ? "input" : "placeholder", count > 1 ? "s" : "",
                             text_string(&list)),
                     first->node);
}

static gdbg_status *report_certain(const struct findings *findings) {
    const step_list *steps = &findings->certain;
    for (size_t i = 0; i < steps->count; i++) {
        if (is_unsupported(steps->items[i])) return report_unsupported(findings, steps->items[i]);
    }
    const struct step *first = steps->items[0];
    if (is_unfed(first)) return report_unfed(steps, first);
    return status_at(status_new(first->problem.code, "%s", first->problem.message), first->node);
}

static gdbg_status *warn_of_the_rest(struct plan *plan) {
    SCOPED(text) warning = {0};
    size_t count = 0;
    for (size_t i = 0; i < plan->programs.count; i++) {
        for (const struct step *step = plan->programs.items[i]->steps; step->kind != STEP_RETURN; step++) {
            if (step->kind != STEP_UNRUNNABLE || count++ >= MOST_LISTED) continue;
            if (count == 1)
                text_add(&warning, "a branch, loop or pipeline holds nodes that will fail if they are reached:");
            text_printf(&warning, "\n  '%s': %s", step->node->name, step->problem.message);
        }
    }
    if (count > MOST_LISTED) text_printf(&warning, "\n  and %zu more", count - MOST_LISTED);
    TRY(text_status(&warning));
    return count ? ALLOCATED(plan->warning = arena_string(&plan->arena, text_bytes(&warning))) : NULL;
}

static void findings_free(struct findings *findings) {
    free(findings->certain.items);
    free(findings->reached);
    free(findings->doomed);
}

gdbg_status *plan_check(struct plan *plan) {
    SCOPED(findings) findings = {plan};
    TRY(NEW(findings.reached, plan->node_count));
    TRY(NEW(findings.doomed, plan->node_count));
    TRY(visit(&findings, plan->programs.items[0], &(bool){false}));
    return findings.certain.count ? report_certain(&findings) : warn_of_the_rest(plan);
}
