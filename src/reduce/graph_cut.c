#include "src/reduce/graph_cut.h"

#include "runtime/graph/node_traits.h"
#include "runtime/graph/pipeline.h"
#include "runtime/import/capture.h"
#include "runtime/state/variable.h"
#include "src/diagnosis/history/earlier_runs.h"
#include "src/job/find.h"

uint64_t step_of_run(const struct model *model, uint64_t run) {
    return capture_run(model->capture, run) ? capture_run(model->capture, run)->step : MAX(run, 1);
}

// The survey

void graph_survey_free(struct graph_survey *survey) {
    free(survey->computers.items);
    free(survey->runs_once);
    *survey = (struct graph_survey){0};
}

static bool draws_on_other_state(const struct node *node) {
    enum op_purpose purpose = node_purpose(node);
    return purpose == PURPOSE_DEQUEUE || purpose == PURPOSE_READ_ITERATOR || purpose == PURPOSE_READ_RECORDS ||
           purpose == PURPOSE_READ_TABLE || node_has(node, OP_RANDOM);
}

static gdbg_status *note_computer(struct graph_survey *survey, const struct node *node) {
    bool computes =
        (node->input_count || node->control_count || node_callee(node, 0)) && node_flow(node) != FLOW_CONSTANT;
    if (survey->runs_once[node->id]) return NULL;
    survey->runs_once[node->id] = true;
    return computes ? VEC_PUSH(&survey->computers, node) : NULL;
}

static gdbg_status *note_execution(void *survey, const struct event *event) {
    bool is_outermost = event->thread == MAIN_THREAD && !event->node->graph->name && run_iteration(event->run) < 0;
    return is_outermost && !event->fed ? note_computer(survey, event->node) : NULL;
}

gdbg_status *graph_survey_take(struct graph_survey *survey) {
    struct driver *driver = &survey->debugger->driver;
    TRY(NEW(survey->runs_once, survey->debugger->model->nodes.count));
    for (uint64_t run = 1; run <= survey->run_count; run++) {
        TRY(earlier_run_replay(driver, (struct mark){0}, run,
                               (struct listener){WATCH_AFTER, .after = note_execution, .context = survey}));
    }
    if (driver->phase != PHASE_FAILED || driver->at.thread != MAIN_THREAD || !driver->at.node) return NULL;
    const struct node *failed = driver->at.node;
    for (size_t depth = run_depth(driver->run); failed->graph->name && depth-- > 0;)
        failed = run_frame_at(driver->run, depth).node;
    TRY(note_computer(survey, failed));
    survey->runs_once[failed->id] = false;
    return NULL;
}

// Which nodes stay

#define NO_PIECE SIZE_MAX

struct graph_cutter {
    const struct graph_survey *survey;
    struct graph_cut cut;
    struct excerpt *excerpt;
    struct cut_node {
        bool is_dropped, is_kept;
        size_t piece;
        size_t *inputs; // for each output, the piece that is fed in its place; NULL if there are none
    } * nodes;          // by id
    node_list pending, inits;
    uint8_t *watches;
    struct arena arena;
};

static void graph_cutter_free(struct graph_cutter *cutter) {
    free(cutter->pending.items);
    free(cutter->inits.items);
    arena_free(&cutter->arena);
}

static const struct job *job_at(const struct graph_cutter *cutter, uint64_t run) {
    return timeline_job(&cutter->survey->debugger->driver.timeline, run);
}

static bool is_fed(const struct graph_cutter *cutter, struct edge tensor) {
    const struct job *job = timeline_whole_job(&cutter->survey->debugger->driver.timeline, cutter->cut.first_run);
    while (job && !job_find_feed(job, tensor)) job = job->next_kind;
    return job != NULL;
}

// `port` is the one that takes the tensor.
static bool is_cut(const struct graph_cutter *cutter, struct edge tensor, struct port port) {
    const struct node *node = tensor.node;
    if (is_fed(cutter, tensor)) return true;
    if (port.is_ref || dtype_kind(edge_dtype(tensor)) == KIND_OPAQUE || !cutter->survey->runs_once[node->id])
        return false;
    return cutter->nodes[node->id].is_dropped || draws_on_other_state(node);
}

static gdbg_status *keep(struct graph_cutter *cutter, const struct node *node) {
    if (cutter->nodes[node->id].is_kept) return NULL;
    cutter->nodes[node->id].is_kept = true;
    return VEC_PUSH(&cutter->pending, node);
}

static bool is_spared(const struct graph_cutter *cutter, const struct node *node) {
    return !cutter->nodes[node->id].is_dropped && !draws_on_other_state(node) &&
           !(node->output_count && is_fed(cutter, (struct edge){node, 0}));
}

static gdbg_status *keep_sources(struct graph_cutter *cutter, bool *has_table) {
    while (cutter->pending.count) {
        const struct node *node = cutter->pending.items[--cutter->pending.count];
        *has_table |= node->output_count && !node->input_count && !node_is_variable(node) &&
                      (node->outputs[0].is_ref || node->outputs[0].dtype == DT_RESOURCE);
        for (int i = 0; i < node->input_count; i++) {
            if (!is_cut(cutter, node->inputs[i], node->input_ports[i])) TRY(keep(cutter, node->inputs[i].node));
        }
        for (int i = 0; i < node->control_count; i++) {
            if (is_spared(cutter, node->controls[i])) TRY(keep(cutter, node->controls[i]));
        }
    }
    return NULL;
}

// Those that need feeds restore checkpoints, or read files that the capture would not have.
static gdbg_status *keep_initialisers(struct graph_cutter *cutter) {
    const struct debugger *debugger = cutter->survey->debugger;
    for (size_t i = 0; i < debugger->model->startup_runs.count; i++) {
        const struct startup_run *run = &debugger->model->startup_runs.items[i];
        for (size_t k = 0; !run->feed_count && k < run->target_count; k++)
            TRY(VEC_PUSH(&cutter->inits, run->targets[k]));
    }
    for (size_t i = 0; i < debugger->init_log.initialisers.count; i++)
        TRY(VEC_PUSH(&cutter->inits, debugger->init_log.initialisers.items[i]));
    for (size_t i = 0; i < cutter->inits.count; i++) TRY(keep(cutter, cutter->inits.items[i]));
    return keep_sources(cutter, &(bool){false});
}

// After a failure there is nothing to feed, so what never ran goes as soon as anything does.
static bool is_still_wanted(const struct graph_cutter *cutter, const struct node *node) {
    if (node->graph->name) return false; // the call that it is in is a target
    if (!cutter->cut.dropped_count) return true;
    bool has_failed = cutter->survey->debugger->stop == STOP_FAILED;
    return !cutter->nodes[node->id].is_dropped && (!has_failed || cutter->survey->runs_once[node->id]);
}

static gdbg_status *choose_nodes(struct graph_cutter *cutter) {
    const node_list *computers = &cutter->survey->computers;
    struct graph_cut cut = cutter->cut;
    for (size_t i = 0; i < cut.dropped_count; i++)
        cutter->nodes[computers->items[cut.first_dropped + i]->id].is_dropped = true;
    for (size_t i = 0; cut.dropped_count && i < computers->count; i++) {
        if (is_spared(cutter, computers->items[i])) TRY(keep(cutter, computers->items[i]));
    }
    for (uint64_t run = cut.first_run; run <= cut.last_run; run++) {
        const struct job *job = job_at(cutter, run);
        for (size_t i = 0; i < job->fetches.count; i++) {
            struct edge fetch = job->fetches.items[i];
            if (is_still_wanted(cutter, fetch.node) && !is_cut(cutter, fetch, (struct port){0}))
                TRY(keep(cutter, fetch.node));
        }
        for (size_t i = 0; i < job->targets.count; i++) {
            if (is_still_wanted(cutter, job->targets.items[i])) TRY(keep(cutter, job->targets.items[i]));
        }
    }
    bool has_table = false, is_smaller = !cut.dropped_count;
    TRY(keep_sources(cutter, &has_table));
    if (has_table) TRY(keep_initialisers(cutter));
    for (size_t i = 0; i < cut.dropped_count; i++)
        is_smaller |= !cutter->nodes[computers->items[cut.first_dropped + i]->id].is_kept;
    return is_smaller ? NULL : INVALID("those nodes cannot be done without");
}

// Pieces

static gdbg_status *link_to(struct graph_cutter *cutter, struct edge tensor, struct port port, struct piece_link *out) {
    struct cut_node *source = &cutter->nodes[tensor.node->id];
    *out = (struct piece_link){source->piece, tensor.slot};
    // One that has to stay gives its own outputs, so that it is not left dangling.
    if (!is_cut(cutter, tensor, port) || (source->is_kept && source->is_dropped && !is_fed(cutter, tensor)))
        return NULL;
    if (!source->inputs) {
        TRY(ARENA_NEW(&cutter->arena, source->inputs, tensor.node->output_count));
        for (int slot = 0; slot < tensor.node->output_count; slot++) source->inputs[slot] = NO_PIECE;
    }
    if (source->inputs[tensor.slot] == NO_PIECE)
        TRY(excerpt_add(cutter->excerpt, PIECE_INPUT, tensor, &source->inputs[tensor.slot]));
    cutter->watches[tensor.node->id] = WATCH_AFTER;
    *out = (struct piece_link){source->inputs[tensor.slot]};
    return NULL;
}

static gdbg_status *add_pieces(struct graph_cutter *cutter) {
    struct excerpt *excerpt = cutter->excerpt;
    const node_list *nodes = &excerpt->model->main.nodes;
    for (size_t i = 0; i < nodes->count; i++) {
        struct cut_node *entry = &cutter->nodes[nodes->items[i]->id];
        if (entry->is_kept) TRY(excerpt_add(excerpt, PIECE_NODE, (struct edge){nodes->items[i]}, &entry->piece));
    }
    for (size_t index = 0, count = excerpt->pieces.count; index < count; index++) {
        const struct node *node = excerpt->pieces.items[index].source.node;
        for (int i = 0; i < node->input_count; i++)
            TRY(link_to(cutter, node->inputs[i], node->input_ports[i], &excerpt->pieces.items[index].inputs[i]));
        struct excerpt_piece *piece = &excerpt->pieces.items[index];
        for (int i = 0; i < node->control_count; i++) {
            const struct cut_node *control = &cutter->nodes[node->controls[i]->id];
            if (control->is_kept) piece->controls[piece->control_count++] = control->piece;
        }
    }
    for (size_t i = 0; i < cutter->inits.count; i++)
        TRY(VEC_PUSH(&excerpt->inits, cutter->nodes[cutter->inits.items[i]->id].piece));
    return NULL;
}

// `used` says which of the nodes' pieces others read.
static gdbg_status *add_ends(struct graph_cutter *cutter, const struct job *job, const bool *used,
                             struct excerpt_run *run) {
    AUTO_FREE node_list asked = {0};
    for (size_t i = 0; i < job->fetches.count; i++) {
        struct piece_link link = {0};
        if (!is_still_wanted(cutter, job->fetches.items[i].node)) continue;
        TRY(link_to(cutter, job->fetches.items[i], (struct port){0}, &link));
        TRY(VEC_PUSH(&run->fetches, link));
        TRY(VEC_PUSH(&asked, job->fetches.items[i].node));
    }
    for (size_t i = 0; i < job->targets.count; i++) {
        if (!is_still_wanted(cutter, job->targets.items[i])) continue;
        TRY(VEC_PUSH(&run->targets, cutter->nodes[job->targets.items[i]->id].piece));
        TRY(VEC_PUSH(&asked, job->targets.items[i]));
    }
    for (size_t i = 0; cutter->cut.dropped_count && i < cutter->survey->computers.count; i++) {
        const struct node *node = cutter->survey->computers.items[i];
        const struct cut_node *entry = &cutter->nodes[node->id];
        if (entry->is_kept && !used[entry->piece] && !node_list_has(&asked, node) && plan_includes(job->plan, node))
            TRY(excerpt_end_at(cutter->excerpt, run, entry->piece));
    }
    return NULL;
}

// Values

static gdbg_status *take_outputs(void *context, const struct event *event) {
    struct graph_cutter *cutter = context;
    struct excerpt_run *run = &cutter->excerpt->runs.items[event->driver->at.run - cutter->cut.first_run];
    const size_t *inputs = cutter->nodes[event->node->id].inputs;
    for (int slot = 0; slot < event->node->output_count; slot++) {
        gdbg_tensor *value = event->outputs[slot] ? run_dereference(event->run, event->outputs[slot]) : NULL;
        if (value && inputs[slot] != NO_PIECE &&
            !job_find_feed(driver_job(event->driver), (struct edge){event->node, slot}))
            TRY(excerpt_give(cutter->excerpt, &run->feeds, inputs[slot], value));
    }
    return NULL;
}

static gdbg_status *take_feed(struct graph_cutter *cutter, struct edge tensor, gdbg_tensor *value,
                              struct excerpt_run *run) {
    const size_t *inputs = cutter->nodes[tensor.node->id].inputs;
    if (tensor.node->graph->name) return INVALID("nothing feeds '%s', which is inside a function", tensor.node->name);
    return inputs && inputs[tensor.slot] != NO_PIECE
               ? excerpt_give(cutter->excerpt, &run->feeds, inputs[tensor.slot], value)
               : NULL;
}

static gdbg_status *take_feeds(struct graph_cutter *cutter, uint64_t number, struct excerpt_run *run) {
    const struct job *job = job_at(cutter, number);
    AUTO_FREE gdbg_tensor **values = NULL;
    TRY(NEW(values, job->feeds.count));
    gdbg_status *status = job_feed_values(job, number, values);
    for (size_t i = 0; i < job->feeds.count; i++) {
        if (!status) status = take_feed(cutter, job->feeds.items[i].tensor, values[i], run);
        tensor_release(values[i]);
    }
    return status;
}

static gdbg_status *take_state(struct graph_cutter *cutter, uint64_t number, struct excerpt_run *run) {
    const struct capture_run *captured = capture_run(cutter->excerpt->model->capture, number);
    SCOPED(named_tensors) arrays = {0};
    if (captured) TRY(capture_file_read(&captured->state, &arrays));
    for (size_t i = 0; i < arrays.list.count; i++) {
        struct stored_variable stored = {0};
        TRY(capture_variable(cutter->excerpt->model, &arrays.list.items[i], &stored));
        AUTO(gdbg_tensor) value = stored.value;
        const struct cut_node *entry = &cutter->nodes[stored.node->id];
        if (entry->is_kept) TRY(excerpt_give(cutter->excerpt, &run->state, entry->piece, value));
    }
    return NULL;
}

static gdbg_status *take_values(struct graph_cutter *cutter) {
    struct debugger *debugger = cutter->survey->debugger;
    struct excerpt *excerpt = cutter->excerpt;
    bool needs_replay = false;
    TRY(driver_rewind(&debugger->driver, cutter->cut.first_run));
    for (size_t i = 0; i < excerpt->pieces.count; i++) {
        struct excerpt_piece *piece = &excerpt->pieces.items[i];
        needs_replay |= piece->kind == PIECE_INPUT && !node_is_placeholder(piece->source.node);
        if (piece->kind != PIECE_NODE || !node_is_variable(piece->source.node)) continue;
        TRY(variable_value(debugger->session, piece->source.node, &piece->value));
        TRY(excerpt_hold(excerpt, piece->value));
    }
    struct listener listener = {.watches = cutter->watches, .after = take_outputs, .context = cutter};
    for (uint64_t number = cutter->cut.first_run; number <= cutter->cut.last_run; number++) {
        struct excerpt_run *run = &excerpt->runs.items[number - cutter->cut.first_run];
        TRY(take_feeds(cutter, number, run));
        TRY(take_state(cutter, number, run));
        if (needs_replay) TRY(earlier_run_replay(&debugger->driver, (struct mark){0}, number, listener));
    }
    return NULL;
}

gdbg_status *cut_graph(const struct graph_survey *survey, struct graph_cut cut, struct excerpt *out) {
    const struct model *model = out->model = survey->debugger->model;
    SCOPED(graph_cutter) cutter = {survey, cut, out};
    TRY(ARENA_NEW(&cutter.arena, cutter.nodes, model->nodes.count));
    TRY(ARENA_NEW(&cutter.arena, cutter.watches, model->nodes.count));
    TRY(choose_nodes(&cutter));
    TRY(add_pieces(&cutter));
    bool *used = NULL;
    TRY(ARENA_NEW(&cutter.arena, used, out->pieces.count));
    excerpt_mark_used(out, used);
    for (uint64_t run = cut.first_run; run <= cut.last_run; run++) {
        TRY(VEC_PUSH(&out->runs, (struct excerpt_run){step_of_run(model, run)}));
        TRY(add_ends(&cutter, job_at(&cutter, run), used, &out->runs.items[out->runs.count - 1]));
    }
    return take_values(&cutter);
}
