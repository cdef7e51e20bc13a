#include "src/reduce/trace_cut.h"

#include "runtime/state/variable.h"
#include "src/diagnosis/trace/handover.h"
#include "src/diagnosis/trace/run_trace.h"
#include "src/reduce/graph_cut.h"

void trace_cut_free(struct trace_cut *cut) { free(cut->chosen); }

// Choosing steps

static size_t place_of(const struct trace *trace, const struct trace_step *step) {
    return step == trace->next ? trace->steps.count : step->order;
}

static const struct trace_step *step_at(const struct trace *trace, size_t place) {
    return place < trace->steps.count ? trace->steps.items[place] : trace->next;
}

// The step that computed an input, through any copies; NULL if none did.
static const struct trace_step *maker_of_input(const struct trace_step *step, int input) {
    return step->inputs[input] ? value_source(step->inputs[input])->step : NULL;
}

// Whether a copy of its node would do the same again, given the same inputs.
static bool is_repeatable(const struct trace_step *step) {
    const struct node *node = step->node;
    if (step->fed || node_is_proxy(node) || node_flow(node) != FLOW_KERNEL || node_callee(node, 0) ||
        !node->input_count || node_has(node, OP_RANDOM) || (node_effects(node) & ~(unsigned)EFFECT_WRITES_VARIABLE))
        return false;
    return node->output_count == 0 || !step->outputs[0] || !step->outputs[0]->copy_of;
}

// Lists, tables and the like, but not variables.
static bool is_container(const struct trace_step *step, int input) {
    struct port port = step->node->input_ports[input];
    return (port.is_ref || dtype_kind(port.dtype) == KIND_OPAQUE) &&
           !(step->inputs[input] && step->inputs[input]->version);
}

static bool has_only_tensors(const struct trace_step *step) {
    for (int i = 0; i < step->input_count; i++) {
        if (is_container(step, i)) return false;
    }
    for (int slot = 0; slot < step->node->output_count; slot++) {
        if (dtype_kind(step->node->outputs[slot].dtype) == KIND_OPAQUE) return false;
    }
    return true;
}

static gdbg_status *begin_choosing(struct trace_cut *cut, uint64_t run) {
    cut->run = MAX(run, 1);
    return cut->chosen ? NULL : NEW(cut->chosen, cut->trace->steps.count + 1);
}

gdbg_status *trace_cut_choose_maker(struct trace_cut *cut, struct trace_value *value) {
    TRY(begin_choosing(cut, value->step ? value->step->run : cut->trace->first_run));
    if (value->step && !value->injected && is_repeatable(value->step) && has_only_tensors(value->step))
        cut->chosen[value->step->order] = true;
    else
        cut->given = value;
    return NULL;
}

static void mark_ancestors(const struct trace *trace, const struct trace_step *last, bool *marks) {
    marks[place_of(trace, last)] = true;
    for (size_t place = place_of(trace, last) + 1; place-- > 0;) {
        const struct trace_step *step = step_at(trace, place), *maker = NULL;
        for (int i = 0; marks[place] && i < step->input_count; i++) {
            if ((maker = maker_of_input(step, i))) marks[maker->order] = true;
        }
    }
}

gdbg_status *find_ancestor(const struct trace *trace, const struct trace_step *last, const char *name,
                           struct trace_value **out) {
    AUTO_FREE bool *is_ancestor = NULL;
    TRY(NEW(is_ancestor, trace->steps.count + 1));
    mark_ancestors(trace, last, is_ancestor);
    for (size_t place = place_of(trace, last); place-- > 0 && !*out;) {
        const struct trace_step *step = trace->steps.items[place];
        if (is_ancestor[place] && step->output_count && strcmp(step->node->name, name) == 0) *out = step->outputs[0];
    }
    return NULL;
}

gdbg_status *trace_cut_choose_between(struct trace_cut *cut, struct trace_value *first, const struct trace_step *last) {
    const struct trace *trace = cut->trace;
    TRY(begin_choosing(cut, last == trace->next ? trace->last_run : last->run));
    AUTO_FREE bool *is_ancestor = NULL;
    AUTO_FREE bool *is_descendant = NULL;
    TRY(NEW(is_ancestor, trace->steps.count + 1));
    TRY(NEW(is_descendant, trace->steps.count + 1));
    if (first) mark_ancestors(trace, last, is_ancestor);
    if (first) first = value_source(first);
    for (size_t place = 0; first && place < place_of(trace, last); place++) {
        const struct trace_step *step = trace->steps.items[place];
        is_descendant[place] = step == first->step;
        for (int i = 0; is_ancestor[place] && i < step->input_count; i++) {
            const struct trace_value *source = step->inputs[i] ? value_source(step->inputs[i]) : NULL;
            is_descendant[place] |= source == first || (source && source->step && is_descendant[source->step->order]);
        }
        cut->chosen[place] = is_descendant[place] && is_repeatable(step);
    }
    cut->chosen[place_of(trace, last)] = true;
    // A list cannot be fed, so it has to be made again.
    for (size_t place = place_of(trace, last) + 1; place-- > 0;) {
        const struct trace_step *step = step_at(trace, place), *maker = NULL;
        for (int i = 0; cut->chosen[place] && i < step->input_count; i++) {
            if (is_container(step, i) && (maker = maker_of_input(step, i))) cut->chosen[maker->order] = true;
        }
    }
    return NULL;
}

gdbg_status *trace_cut_choose_all(struct trace_cut *cut) {
    const struct trace *trace = cut->trace;
    TRY(begin_choosing(cut, trace->last_run));
    for (size_t i = 0; i < trace->steps.count; i++)
        cut->chosen[i] = is_repeatable(trace->steps.items[i]) && has_only_tensors(trace->steps.items[i]);
    return trace->next ? trace_cut_choose_between(cut, NULL, trace->next) : NULL;
}

// Pieces

struct trace_cutter {
    struct trace_cut *cut;
    struct excerpt *excerpt;
    size_t *pieces;       // of the chosen steps
    struct strmap leaves; // by the address of a value, or of a constant's or a variable's node
    struct arena arena;
};

static void trace_cutter_free(struct trace_cutter *cutter) {
    strmap_free(&cutter->leaves);
    arena_free(&cutter->arena);
}

// A piece that stands for something that no chosen step makes.
struct leaf {
    const void *key;
    size_t piece;
    size_t last_user; // of a variable, plus one
};

// `*is_new` says whether it has been added.
static gdbg_status *find_leaf(struct trace_cutter *cutter, const void *key, enum piece_kind kind, struct edge source,
                              struct leaf **out, bool *is_new) {
    *is_new = !(*out = strmap_get(&cutter->leaves, (struct bytes){(const char *)&key, sizeof key}));
    if (!*is_new) return NULL;
    TRY(ALLOCATED(*out = arena_copy(&cutter->arena, &(struct leaf){key}, 1, sizeof **out)));
    TRY(excerpt_add(cutter->excerpt, kind, source, &(*out)->piece));
    return strmap_put(&cutter->leaves, (struct bytes){(const char *)&(*out)->key, sizeof key}, *out);
}

// A long trace lets go of its oldest tensors, but feeds and variables can be had again. The excerpt holds the result.
static gdbg_status *recover_tensor(struct trace_cutter *cutter, struct trace_value *value, gdbg_tensor **out) {
    struct debugger *debugger = cutter->cut->debugger;
    while (!value_tensor(value) && value->copy_of) value = value->copy_of;
    *out = value_tensor(value);
    if (!*out && value_is_inherited(value) && value->variable >= 0 && value->trace->first_run)
        TRY(replay_variable(debugger, value->trace->first_run, value->variable, out));
    if (*out || !value->step || !value->step->fed) return excerpt_hold(cutter->excerpt, *out);
    const struct job *job = timeline_job(&debugger->driver.timeline, value->step->run);
    const struct feed *feed = job_find_feed(job, value->name);
    AUTO(gdbg_tensor) fed = NULL;
    if (feed) TRY(job_feed_value(job, feed, value->step->run, &fed));
    *out = fed;
    return excerpt_hold(cutter->excerpt, fed);
}

static gdbg_status *find_variable_leaf(struct trace_cutter *cutter, struct trace_value *value, struct leaf **out) {
    const struct node *variable = value->version->name.node;
    if (!node_is_variable(variable))
        return INVALID("'%s' holds a variable that has no node of its own", variable->name);
    bool is_new = false;
    TRY(find_leaf(cutter, variable, PIECE_NODE, (struct edge){variable}, out, &is_new));
    struct excerpt_piece *latest = &cutter->excerpt->pieces.items[cutter->excerpt->pieces.count - 1];
    return is_new ? recover_tensor(cutter, value, &latest->value) : NULL;
}

static gdbg_status *link_to_value(struct trace_cutter *cutter, struct trace_value *value, struct piece_link *out) {
    struct trace_value *source = value_source(value);
    const struct trace_step *step = source->injected ? NULL : source->step;
    if (step && cutter->cut->chosen[step->order] && !value_is_version(source)) {
        *out = (struct piece_link){cutter->pieces[step->order], source->name.slot};
        return NULL;
    }
    const struct node *maker = source->name.node;
    bool is_constant = step && !step->fed && node_flow(maker) == FLOW_CONSTANT;
    struct leaf *leaf = NULL;
    bool is_new = false;
    TRY(is_constant ? find_leaf(cutter, maker, PIECE_NODE, source->name, &leaf, &is_new)
                    : find_leaf(cutter, source, PIECE_INPUT, source->name, &leaf, &is_new));
    *out = (struct piece_link){leaf->piece};
    if (is_constant || !is_new) return NULL;
    gdbg_tensor *tensor = NULL;
    TRY(recover_tensor(cutter, value, &tensor));
    if (!tensor) return INVALID("the value of '%s' has not been kept", maker->name);
    return excerpt_give(cutter->excerpt, &cutter->excerpt->runs.items[0].feeds, leaf->piece, tensor);
}

// Those that use one variable keep their order.
static gdbg_status *link_to_variable(struct trace_cutter *cutter, struct trace_value *value, size_t user, int input) {
    struct leaf *leaf = NULL;
    TRY(find_variable_leaf(cutter, value, &leaf));
    struct excerpt_piece *piece = &cutter->excerpt->pieces.items[user];
    piece->inputs[input] = (struct piece_link){leaf->piece};
    if (leaf->last_user && leaf->last_user != user + 1) piece->controls[piece->control_count++] = leaf->last_user - 1;
    leaf->last_user = user + 1;
    return NULL;
}

static gdbg_status *add_step(struct trace_cutter *cutter, const struct trace_step *step, size_t *out) {
    if (step->input_count != step->node->input_count || node_is_proxy(step->node))
        return INVALID("'%s' cannot be taken out of its loop", step->node->name);
    TRY(excerpt_add(cutter->excerpt, PIECE_NODE, (struct edge){step->node}, out));
    for (int i = 0; i < step->input_count; i++) {
        struct trace_value *value = step->inputs[i];
        struct port port = step->node->input_ports[i];
        if (!value) return INVALID("an input of '%s' is not known", step->node->name);
        bool is_unset = value->version && !value->shape;
        if (value->version && (port.is_ref || port.dtype == DT_RESOURCE || is_unset))
            TRY(link_to_variable(cutter, value, *out, i));
        else
            TRY(link_to_value(cutter, value, &cutter->excerpt->pieces.items[*out].inputs[i]));
    }
    return NULL;
}

static gdbg_status *add_given(struct trace_cutter *cutter, struct trace_value *value) {
    if (!value_is_version(value)) return link_to_value(cutter, value, &(struct piece_link){0});
    struct leaf *leaf = NULL;
    TRY(find_variable_leaf(cutter, value, &leaf));
    if (!node_is_resource_variable(value->name.node)) return NULL;
    size_t read = 0;
    TRY(excerpt_add(cutter->excerpt, PIECE_READ, value->name, &read));
    cutter->excerpt->pieces.items[read].inputs[0] = (struct piece_link){leaf->piece};
    return NULL;
}

gdbg_status *cut_trace(struct trace_cut *cut, struct excerpt *out) {
    const struct trace *trace = cut->trace;
    SCOPED(trace_cutter) cutter = {cut, out};
    out->model = trace->model;
    TRY(ARENA_NEW(&cutter.arena, cutter.pieces, trace->steps.count + 1));
    TRY(VEC_PUSH(&out->runs, (struct excerpt_run){step_of_run(trace->model, cut->run)}));
    for (size_t place = 0; place <= trace->steps.count; place++) {
        if (cut->chosen[place]) TRY(add_step(&cutter, step_at(trace, place), &cutter.pieces[place]));
    }
    if (cut->given) TRY(add_given(&cutter, cut->given));
    bool *used = NULL;
    TRY(ARENA_NEW(&cutter.arena, used, out->pieces.count));
    excerpt_mark_used(out, used);
    for (size_t i = 0; i < out->pieces.count; i++) {
        if (!used[i]) TRY(excerpt_end_at(out, &out->runs.items[0], i));
    }
    return NULL;
}
