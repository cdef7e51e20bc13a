#include "src/diagnosis/nan/why_context.h"

#include "base/interrupt.h"
#include "src/debugger/moving.h"
#include "src/diagnosis/history/earlier_runs.h"
#include "src/diagnosis/nan/remedies.h"
#include "src/diagnosis/nan/rules.h"

static void drop_traces(struct verdict *verdict) {
    for (size_t i = 0; i < verdict->traces.count; i++) trace_free(verdict->traces.items[i]);
    verdict->traces.count = 0;
}

void verdict_free(struct verdict *verdict) {
    cause_free(&verdict->cause);
    harm_free(&verdict->search.harm);
    drop_traces(verdict);
    free(verdict->traces.items);
    free(verdict->origins.items);
    free(verdict->path.items);
    bystanders_free(&verdict->bystanders);
    *verdict = (struct verdict){0};
}

static void why_context_free(struct why_context *why) { free(why->usual_sizes); }

static gdbg_status *follow(struct why_context *why) {
    why->verdict->origins.count = why->verdict->path.count = 0;
    drop_traces(why->verdict);
    TRY(why->debugger->session ? follow_runs(why) : follow_dumps(why));
    return find_origins(why->verdict);
}

static gdbg_status *find_cause(struct why_context *why) {
    struct verdict *verdict = why->verdict;
    struct trace_value *origin = verdict->origins.items[0];
    cause_free(&verdict->cause);
    verdict->cause.trail = (struct trail){why->registry};
    if (why->debugger->session && origin->step && origin->step->run > 1)
        verdict->cause.trail.usual = (struct usual_sizes){measure_usual_sizes, why};
    TRY(cause_find(origin, &verdict->cause));
    return cause_add_masked_row(&verdict->cause, &verdict->path);
}

// A finite element that waited in a queue is known only to a trace that began before it went in.
static gdbg_status *find_cause_behind_queues(struct why_context *why) {
    enum { MOST_EARLIER_RUNS = 1000 };
    struct verdict *verdict = why->verdict;
    TRY(find_cause(why));
    while (why->debugger->session && verdict->cause.trail.ends_at_queue &&
           why->least_earlier_runs < MIN(verdict->run, MOST_EARLIER_RUNS)) {
        why->least_earlier_runs = 4 * why->least_earlier_runs + 4;
        cause_free(&verdict->cause);
        TRY(follow(why));
        TRY(find_cause(why));
    }
    return NULL;
}

static void find_source(const struct why_context *why) {
    struct verdict *verdict = why->verdict;
    const struct driver *driver = why->debugger->session ? &why->debugger->driver : NULL;
    data_source_add_rows(driver, (struct element){verdict->origins.items[0], NO_INDEX}, &verdict->source);
    const struct trace_step *origin = verdict->origins.items[0]->step;
    if (driver && origin && origin->run)
        verdict->batch = job_rows(timeline_job(&driver->timeline, origin->run), origin->run);
    if (verdict->cause.trail.spans_rows) return;
    data_source_find(driver, verdict->cause.element, &verdict->source);
    data_source_find(driver, trail_end(&verdict->cause.trail), &verdict->source);
    verdict->source.element = find_source_record(verdict);
    const struct trace_value *first = verdict->origins.items[0];
    bool is_cut_into_rows = first->toward && first->toward->delivery.lineage && !first->toward->copy_of;
    if (is_cut_into_rows && node_flow(value_maker(first)) == FLOW_CONSTANT) // it holds data, and is no mask
        verdict->cause.remedy = remedy_for(find_delivery_rule()->remedy, value_maker(first));
}

// A row that was only guessed at is the source once leaving it out has helped.
static gdbg_status *test_advice(struct why_context *why) {
    struct verdict *verdict = why->verdict;
    bool is_loud = verdict->concern == CONCERN_FETCH || verdict->concern == CONCERN_VARIABLE;
    if (!why->debugger->session || !is_loud || why->origin.node || why->question->trial_seconds == 0) return NULL;
    struct cure_query query = {&why->debugger->driver, &verdict->cause, &verdict->source, verdict->traces.items[0],
                               (double)why->question->trial_seconds};
    TRY(try_cures(&query, &verdict->cures));
    if (verdict->cures.count && verdict->cures.items[0].kind == CURE_ROW && !verdict->source.row_count)
        verdict->source.rows[verdict->source.row_count++] = verdict->cures.items[0].row;
    return NULL;
}

static gdbg_status *explain(struct why_context *why) {
    struct verdict *verdict = why->verdict;
    struct trail *trail = &verdict->cause.trail;
    TRY(find_cause_behind_queues(why));
    TRY(bystanders_find(&verdict->bystanders, why->registry, verdict->traces.items[0], &verdict->origins,
                        verdict->concern == CONCERN_HIDDEN));
    if (trail_large_variable(trail) && why->debugger->session)
        TRY(measure_growth(why, trail_large_variable(trail), &trail->clues.items[trail->clues.count - 1].growth));
    choose_remedy(&verdict->cause, &verdict->path);
    find_source(why);
    return test_advice(why);
}

// Harm that leaves no NaN to see is sought only when there is none.
static gdbg_status *find_answer(struct why_context *why) {
    struct verdict *verdict = why->verdict;
    bool has_ended = why->debugger->session && why->debugger->driver.phase != PHASE_PAUSED &&
                     why->debugger->driver.phase != PHASE_FAILED;
    bool has_failed = why->debugger->session && why->debugger->driver.phase == PHASE_FAILED;
    TRY(follow(why));
    if (verdict->origins.count) return explain(why);
    if (why->question->tensor || has_failed) return NULL;
    struct harm_query query = {
        why->debugger,       why->registry, why->origin, why->question->of_all_runs, verdict->traces.items[0],
        &verdict->bystanders};
    TRY(has_ended ? harm_search_runs(&query, &verdict->search) : harm_search_trace(&query, &verdict->search));
    if (!verdict->search.found) return NULL;
    verdict->run = verdict->search.run;
    if (verdict->search.is_hidden) verdict->concern = CONCERN_HIDDEN;
    TRY(follow(why));
    if (verdict->origins.count) return explain(why);
    return status_new(GDBG_INTERNAL, "a NaN or Inf does harm, and its trail is lost");
}

static gdbg_status *find_answer_by_replay(struct driver *driver, void *context) {
    struct why_context *why = context;
    why->origin = side_trip_origin(driver);
    return find_answer(why);
}

gdbg_status *debugger_why(struct debugger *debugger, const struct question *question, struct verdict *out) {
    SCOPED(why_context) why = {debugger, question, out};
    out->run = out->current_run = debugger_run_number(debugger);
    out->search = (struct harm_report){.first_run = out->run, .last_run = out->run, .run = out->run};
    if (debugger->session && out->run == 0) {
        return status_new(GDBG_FAILED_PRECONDITION,
                          "nothing has run yet: `run -f bad_fetch` runs until a fetch holds NaN or Inf");
    }
    TRY(debugger_registry(debugger, &why.registry));
    TRY(debugger->session ? debugger_side_trip(debugger, find_answer_by_replay, &why) : find_answer(&why));
    return interrupt_check(); // a kernel that was cut short has not told what it would have
}
