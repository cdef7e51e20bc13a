#include "src/reduce/reduce.h"

#include "base/interrupt.h"
#include "dumps/write/root.h"
#include "src/diagnosis/trace/run_trace.h"
#include "src/reduce/check_command.h"
#include "src/reduce/reduce_view.h"
#include "src/reduce/trace_cut.h"
#include "src/views/op_census.h"

// A first candidate

static gdbg_status *try_trace_cut(struct model_reducer *reducer, struct trace_cut *cut, bool *holds) {
    SCOPED(excerpt) excerpt = {0};
    return reducer_try(reducer, cut_trace(cut, &excerpt), &excerpt, holds);
}

static gdbg_status *try_between(struct model_reducer *reducer, const struct trace *trace, struct trace_value *first,
                                const struct trace_step *last, bool *holds) {
    if (*holds || !last || (first && first->trace != trace)) return NULL;
    SCOPED(trace_cut) cut = {reducer->original, trace};
    TRY(trace_cut_choose_between(&cut, first, last));
    return try_trace_cut(reducer, &cut, holds);
}

// From where the mistake lies to the node that fails, or else that node alone.
static gdbg_status *try_failing_steps(struct model_reducer *reducer, const struct verdict *verdict, bool *holds) {
    const struct trace *trace = verdict->traces.items[0];
    const char *origin = reducer->fault->failure->details[STATUS_ORIGIN];
    struct trace_value *first = reducer->fault->origin ? verdict->origins.items[0] : NULL;
    if (origin && trace->next) TRY(find_ancestor(trace, trace->next, origin, &first));
    if (first) TRY(try_between(reducer, trace, first, trace->next, holds));
    return try_between(reducer, trace, NULL, trace->next, holds);
}

static gdbg_status *try_origin(struct model_reducer *reducer, struct trace_value *origin, bool *holds) {
    SCOPED(trace_cut) cut = {reducer->original, origin->trace};
    TRY(trace_cut_choose_maker(&cut, origin));
    return try_trace_cut(reducer, &cut, holds);
}

// `why` has said which executions matter, so as a rule the search starts at its end.
static gdbg_status *try_verdict(struct model_reducer *reducer, const struct verdict *verdict, bool *holds) {
    const struct program_fault *fault = reducer->fault;
    if (fault->kind == FAULT_NONE) return NULL;
    if (fault->kind == FAULT_FAILURE) return try_failing_steps(reducer, verdict, holds);
    struct trace_value *origin = verdict->origins.items[0];
    if (fault->kind != FAULT_HIDDEN && !fault->needs_nan) return try_origin(reducer, origin, holds);
    const struct trace_value *end =
        fault->kind == FAULT_HIDDEN ? verdict->search.harm.hider : first_nan_on_path(verdict);
    return try_between(reducer, end->trace, origin, end->step, holds);
}

static gdbg_status *try_whole(struct model_reducer *reducer, uint64_t run_count, bool *holds) {
    SCOPED(graph_survey) survey = {reducer->original, run_count};
    TRY(graph_survey_take(&survey));
    SCOPED(excerpt) excerpt = {0};
    return reducer_try(reducer, cut_graph(&survey, (struct graph_cut){1, run_count}, &excerpt), &excerpt, holds);
}

// Harm such as skipped steps takes a whole training loop to show. Its origin does not.
static gdbg_status *try_without_harm(struct model_reducer *reducer, const struct verdict *verdict, bool *holds) {
    const struct program_fault *fault = reducer->fault;
    const struct program_fault in_plain_sight = {FAULT_BAD_VALUE, .node = fault->node, .is_given = fault->is_given};
    reducer->fault = &in_plain_sight;
    gdbg_status *status = try_origin(reducer, verdict->origins.items[0], holds);
    reducer->fault = fault;
    return status;
}

static gdbg_status *cannot_capture(const char *reason) {
    return status_new(GDBG_FAILED_PRECONDITION,
                      "the program depends on something that a capture cannot hold, such as a file or what is in a "
                      "queue. Once it is captured, %s",
                      reason);
}

static gdbg_status *start_by_why(struct model_reducer *reducer, const struct verdict *verdict, uint64_t run_count) {
    bool holds = false, is_hidden = reducer->fault->kind == FAULT_HIDDEN;
    bool skips = is_hidden && verdict->search.harm.kind == HARM_SKIPS;
    if (!skips) TRY(try_verdict(reducer, verdict, &holds));
    if (!holds && !skips) TRY(try_whole(reducer, run_count, &holds));
    if (!holds && is_hidden) TRY(try_without_harm(reducer, verdict, &holds));
    return holds ? NULL : cannot_capture(text_string(&reducer->refusal));
}

static gdbg_status *start_by_command(struct model_reducer *reducer, const struct verdict *verdict, uint64_t run_count) {
    bool holds = false;
    TRY(try_whole(reducer, run_count, &holds));
    const char *reason = text_string(&reducer->refusal);
    if (!holds && reducer->check_count) return INVALID("--check must fail for the whole program, and there %s", reason);
    AUTO(gdbg_status) refusal = holds ? NULL : cannot_capture(reason);
    TRY(try_verdict(reducer, verdict, &(bool){false}));
    return reducer->current ? NULL : STEAL(refusal);
}

static gdbg_status *expect_reducible(const struct model_reducer *reducer, uint64_t run_count) {
    const struct program_fault *fault = reducer->fault;
    const struct model *model = reducer->original->model;
    if (fault->kind == FAULT_NONE && !reducer->check) {
        return status_new(
            GDBG_FAILED_PRECONDITION,
            "there is nothing to reduce: `gdbg why` finds no fault in %s. For a fault of another kind, give "
            "`--check CMD`",
            RUNS_TEXT(model, 1, run_count));
    }
    if (fault->kind != FAULT_FAILURE || (fault->node && fault->failure->code != GDBG_DEADLOCK)) return NULL;
    return status_new(GDBG_FAILED_PRECONDITION,
                      "this cannot be reduced, since it lies in the queues and their runners, which a capture does not "
                      "hold: %s",
                      fault->failure->message);
}

// Shrinking it

static bool has_inner_graphs(const struct model *model) {
    for (size_t i = 0; i < model->main.nodes.count; i++) {
        if (node_flow(model->main.nodes.items[i]) == FLOW_MERGE) return true;
    }
    return model->functions.count;
}

// What is left of calls and loops is laid out flat, where its nodes can go one by one.
static gdbg_status *shrink_inner_graphs(struct model_reducer *reducer) {
    struct debugger *debugger = reducer->current->debugger;
    if (!has_inner_graphs(debugger->model)) return NULL;
    uint64_t last = debugger->driver.furthest;
    SCOPED(excerpt) excerpt = {0};
    gdbg_status *cutting = NULL;
    {
        AUTO(trace) trace = NULL;
        TRY(replay_trace(debugger, (struct mark){0}, last, last, &trace));
        SCOPED(trace_cut) cut = {debugger, trace};
        TRY(trace_cut_choose_all(&cut));
        cutting = cut_trace(&cut, &excerpt);
    }
    bool holds = false;
    TRY(reducer_try(reducer, cutting, &excerpt, &holds));
    return holds ? shrink_graph(reducer) : NULL;
}

static gdbg_status *shrink(struct model_reducer *reducer) {
    TRY(shrink_runs(reducer));
    TRY(shrink_graph(reducer));
    TRY(shrink_inner_graphs(reducer));
    reducer_return_to_best(reducer);
    return shrink_data(reducer);
}

static gdbg_status *search(struct model_reducer *reducer, struct program_fault *fault, struct program_size *whole) {
    struct debugger *debugger = reducer->original;
    SCOPED(verdict) verdict = {0};
    AUTO(gdbg_status) error = fault_find(debugger, &verdict, fault);
    if (error && debugger->run_has_failed && !debugger->driver.furthest)
        return status_prefix(STEAL(error), "there is nothing to reduce, since no run can start");
    TRY(STEAL(error));
    *whole = (struct program_size){census_node_count(debugger->model), MAX(fault->run, debugger->driver.at.run)};
    TRY(expect_reducible(reducer, whole->runs));
    TRY(reducer->check ? start_by_command(reducer, &verdict, whole->runs)
                       : start_by_why(reducer, &verdict, whole->runs));
    verdict_free(&verdict);
    return shrink(reducer);
}

// Folders

// One that is removed in the end, as far as it was made here and is empty.
struct made_folder {
    struct dump_root root;
};

static void made_folder_free(struct made_folder *folder) {
    dump_root_remove(&folder->root);
    dump_root_free(&folder->root);
}

static gdbg_status *make_folder(const char *title, const char *path, struct made_folder *out) {
    TRY(dump_root_init_as(&out->root, title, path));
    return dump_root_create(&out->root);
}

#define OUTPUT_TITLE "the output folder"

gdbg_status *reduce_options_check(const struct reduce_options *options) {
    if (!options->folder) return INVALID("`gdbg reduce` needs a folder to write to: -o DIR");
    if (options->check && !strstr(options->check, FOLDER_MARK))
        return INVALID("--check: the command needs a " FOLDER_MARK ", which stands for the candidate's folder");
    SCOPED(dump_root) root = {0};
    return dump_root_init_as(&root, OUTPUT_TITLE, options->folder);
}

gdbg_status *debugger_reduce(struct debugger *debugger, const struct reduce_options *options, struct page *page,
                             bool *was_interrupted) {
    SCOPED(made_folder) output = {{.descriptor = -1}};
    SCOPED(made_folder) workplace = {{.descriptor = -1}};
    TRY(make_folder(OUTPUT_TITLE, options->folder, &output));
    TRY(make_folder("a folder for the candidates", NULL, &workplace));
    SCOPED(program_fault) fault = {0};
    SCOPED(model_reducer) reducer = {debugger, &fault, options->check, workplace.root.path};
    struct program_size whole = {0};
    AUTO(gdbg_status) error = search(&reducer, &fault, &whole);
    if (!reducer.best) return STEAL(error);
    *was_interrupted = error && error->code == GDBG_CANCELLED;
    const atomic_bool *heeded = interrupt_heed(NULL);
    gdbg_status *status = candidate_copy_to(reducer.best, output.root.path);
    interrupt_heed(heeded);
    TRY(status);
    return reduce_view(&reducer, whole, error, output.root.path, page);
}
