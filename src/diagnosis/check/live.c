// Measures a session's runs.
#include "src/diagnosis/check/sources.h"

#include "base/interrupt.h"
#include "runtime/state/variable.h"
#include "runtime/tensor/stats.h"
#include "src/debugger/moving.h"
#include "src/diagnosis/check/check.h"
#include "src/diagnosis/check/non_finite.h"
#include "src/job/advice.h"
#include "src/job/find.h"
#include "src/watch/progress.h"

struct live_checkup {
    struct checkup *checkup;
    struct debugger *debugger;
    uint64_t last_run;
    size_t questions;       // put to `why`
    uint64_t skip_streak;   // up to the current run
    bool has_open_question; // `why` has not been asked about some run in which a NaN or Inf was astray
    bool has_ended;         // a NaN or Inf has done harm, so later runs would only show more of that
};

// Setting up

struct wanted_nodes {
    bool *included;
    edge_list feeds, fetches;
    bool has_data, has_filler;
};

static void wanted_nodes_free(struct wanted_nodes *wanted) {
    free(wanted->included);
    free(wanted->feeds.items);
    free(wanted->fetches.items);
}

// A job that cannot be planned fails as its first run would.
static gdbg_status *plan(struct debugger *debugger, struct job *job) {
    gdbg_status *error = job_plan(job, debugger->session, debugger->notifier);
    debugger->run_has_failed |= error != NULL;
    return error && !debugger->driver.host ? advise(debugger->session, job, error) : error;
}

static gdbg_status *take_in_job(struct live_checkup *live, struct job *job, struct wanted_nodes *wanted) {
    const struct model *model = live->debugger->model;
    TRY(plan(live->debugger, job));
    for (size_t id = 0; id < model->nodes.count; id++)
        wanted->included[id] |= plan_includes(job->plan, model->nodes.items[id]);
    for (size_t i = 0; i < job->fetches.count; i++) {
        if (!edge_list_has(&wanted->fetches, job->fetches.items[i]))
            TRY(VEC_PUSH(&wanted->fetches, job->fetches.items[i]));
    }
    for (size_t i = 0; i < job->feeds.count; i++) {
        const struct feed *feed = &job->feeds.items[i];
        if (!is_setting(feed->value->dtype, &feed->value->shape) && !edge_list_has(&wanted->feeds, feed->tensor))
            TRY(VEC_PUSH(&wanted->feeds, feed->tensor));
        if (feed->value->count > 1)
            *(feed->is_filler || feed->made_up ? &wanted->has_filler : &wanted->has_data) = true;
    }
    live->checkup->data_varies |= job_period(job) > 1;
    return NULL;
}

static gdbg_status *set_up(struct live_checkup *live, uint64_t first_run) {
    const struct timeline *timeline = &live->debugger->driver.timeline;
    struct checkup *checkup = live->checkup;
    SCOPED(wanted_nodes) wanted = {0};
    TRY(NEW(wanted.included, live->debugger->model->nodes.count));
    const struct job *taken = NULL;
    for (uint64_t run = first_run; run <= live->last_run; run++) {
        struct job *whole = timeline_whole_job(timeline, run);
        checkup->data_varies |= taken && whole != taken;
        for (struct job *job = whole; job && whole != taken; job = job->next_kind) TRY(take_in_job(live, job, &wanted));
        taken = whole;
        if (whole == timeline_whole_job(timeline, live->last_run)) break;
    }
    checkup->report->has_made_up_data = wanted.has_filler && !wanted.has_data;
    TRY(network_init(&checkup->network, live->debugger->model, wanted.included, &wanted.feeds, &wanted.fetches));
    for (tensor_id id = 0; id < network_flow(&checkup->network)->count; id++) {
        if (!marked(&checkup->network, id, MARK_INPUT)) continue;
        enum op_purpose purpose = node_purpose(network_node(&checkup->network, id));
        checkup->data_varies |= purpose != PURPOSE_NONE && purpose != PURPOSE_DEFAULT_INPUT;
    }
    return checkup_init(checkup);
}

// A job that changes nothing has no more to show after one pass over its data.
static gdbg_status *choose_last_run(struct live_checkup *live, uint64_t runs) {
    struct debugger *debugger = live->debugger;
    struct job *job = driver_next_job(&debugger->driver);
    uint64_t limit = debugger->driver.host ? debugger->driver.furthest : debugger->last_run;
    if (debugger->driver.host && !limit) return status_new(GDBG_FAILED_PRECONDITION, "nothing has run yet: type `run`");
    TRY(plan(debugger, job));
    if (!runs) runs = debugger_planned_runs(debugger);
    if (!runs) runs = MAX(USUAL_CHECKED_RUNS, debugger->driver.at.run);
    const struct timeline *timeline = &debugger->driver.timeline;
    bool is_as_given = !debugger->driver.host && timeline->epochs.count == 1 && !timeline->edits.count;
    if (is_as_given && !job->capture && !job_has_effects(job)) runs = MIN(runs, MAX(job_period(job), 1));
    live->last_run = limit ? MIN(runs, limit) : runs;
    return NULL;
}

// One run

static gdbg_status *hear_before(void *context, const struct event *event) {
    gdbg_tensor *inputs[SEEN_INPUTS] = {0};
    if (event->fed || event->thread != MAIN_THREAD) return NULL;
    for (int i = 0; i < MIN(event->node->input_count, SEEN_INPUTS); i++) {
        gdbg_tensor *input = run_input(event->run, i);
        if (input && input->dtype == DT_RESOURCE && input->count == 1) {
            resource_id variable = *(const resource_id *)input->data;
            input = variable_peek(run_store_of(event->run, variable), variable);
        }
        inputs[i] = input ? tensor_fetched(run_dereference(event->run, input)) : NULL;
    }
    return checkup_inputs(context, event->node, inputs);
}

static gdbg_status *hear_after(void *context, const struct event *event) {
    struct checkup *checkup = context;
    tensor_id first = flow_output(network_flow(&checkup->network), event->node);
    for (int slot = 0; slot < event->node->output_count && event->thread == MAIN_THREAD; slot++) {
        gdbg_tensor *output = event->outputs[slot];
        if (!output || !checkup_wants(checkup, first + (tensor_id)slot)) continue;
        if (output->dtype == DT_REF) output = run_dereference(event->run, output);
        TRY(checkup_output(checkup, first + (tensor_id)slot, output, run_iteration(event->run)));
    }
    return NULL;
}

// Runs 1, 2, 3, 4, 6, 8, 12, 16 and so on, and the last.
static bool is_examined(const struct live_checkup *live, uint64_t run) {
    uint64_t count = live->checkup->report->run_count + 1, odd = count >> __builtin_ctzll(count);
    return odd <= 3 || run == live->last_run;
}

static gdbg_status *look_at_weights(struct live_checkup *live, bool holds, bool *any_changed, bool *any_is_bad) {
    struct checkup *checkup = live->checkup;
    for (size_t i = 0; i < checkup->network.training.variables.count; i++) {
        const struct trained_variable *variable = &checkup->network.training.variables.items[i];
        gdbg_tensor *value = NULL;
        if (!variable->updates.count || variable->value.node->graph->name) continue;
        TRY(variable_value(live->debugger->session, variable->value.node, &value));
        *any_changed |= checkup_weight(checkup, i, value, holds);
        *any_is_bad |= checkup->is_examined && value && !tensor_is_finite(checkup->pool, value);
    }
    return NULL;
}

static bool has_bad_fetch(const struct live_checkup *live) {
    const struct driver *driver = &live->debugger->driver;
    for (size_t i = 0; i < driver_job(driver)->fetches.count; i++) {
        gdbg_tensor *result = run_results(driver->run)[i];
        if (result && dtype_is_float(result->dtype) && !tensor_is_finite(live->checkup->pool, result)) return true;
    }
    return false;
}

static gdbg_status *ask_why(struct live_checkup *live, bool of_all_runs) {
    struct check_report *report = live->checkup->report;
    size_t before = report->findings.count;
    bool is_clear = false;
    live->questions++;
    TRY(find_harm(live->debugger, of_all_runs, report, &is_clear));
    if (is_clear) report->runs_cleared = of_all_runs ? report->runs_with_non_finite : report->runs_cleared + 1;
    live->has_ended = report->findings.count > before;
    return NULL;
}

// Tracing a run costs several, so `why` is asked at once only when a NaN or Inf shows in a new place.
static gdbg_status *heed_bad_values(struct live_checkup *live, bool is_skipped, bool is_loud) {
    enum { MOST_QUESTIONS = 8 };
    const struct checkup *checkup = live->checkup;
    live->skip_streak = is_skipped ? live->skip_streak + 1 : 0;
    if (is_skipped) TRY(VEC_PUSH(&checkup->report->skipped_runs, checkup->run));
    bool is_suspect = is_loud || (checkup->met_bad && !is_skipped);
    checkup->report->runs_with_non_finite += is_suspect;
    if (is_loud || (is_suspect && checkup->met_new_bad && live->questions < MOST_QUESTIONS))
        return ask_why(live, false);
    live->has_open_question |= is_suspect && checkup->met_stray;
    return NULL;
}

static gdbg_status *checkup_run(struct live_checkup *live, uint64_t run, uint64_t *failed_run) {
    struct checkup *checkup = live->checkup;
    struct debugger *debugger = live->debugger;
    struct driver *driver = &debugger->driver;
    const struct capture_run *captured = capture_run(debugger->model->capture, run);
    bool examined = is_examined(live, run), changed = false, is_bad = false;
    TRY(driver_rewind(driver, run));
    if (examined) TRY(look_at_weights(live, true, &(bool){false}, &(bool){false}));
    TRY(checkup_begin_run(checkup, run, examined));
    checkup->follows_step = captured && run > 1 && captured[-1].step + 1 == captured->step;
    struct listeners listeners = {0};
    listeners_add(&listeners, (struct listener){0, checkup->watches[examined], hear_before, hear_after, checkup});
    AUTO(gdbg_status) error = driver_travel(driver, (struct mark){run}, &listeners);
    if (error && (driver->phase != PHASE_FAILED || error->code == GDBG_RESOURCE_EXHAUSTED || interrupt_caused(error)))
        return STEAL(error);
    live->has_ended = driver->phase != PHASE_FINISHED;
    if (error && !debugger_input_has_ended(debugger, error)) *failed_run = run;
    if (live->has_ended) {
        checkup_abandon_run(checkup);
        return NULL;
    }
    TRY(fidelity_compare(&debugger->fidelity, driver));
    bool is_loud = has_bad_fetch(live);
    if (examined || is_loud || checkup->tests_gradients) TRY(look_at_weights(live, false, &changed, &is_bad));
    TRY(checkup_end_run(checkup));
    return heed_bad_values(live, checkup->tests_gradients && checkup->test_failed && !changed, is_loud || is_bad);
}

gdbg_status *checkup_runs(struct checkup *checkup, struct debugger *debugger, uint64_t runs, uint64_t *failed_run) {
    enum { MANY_SKIPS = 8 };
    const struct timeline *timeline = &debugger->driver.timeline;
    const struct check_report *report = checkup->report;
    uint64_t first_run = timeline->checkpoints.count ? timeline->checkpoints.items[0].run : 1;
    struct live_checkup live = {checkup, debugger};
    TRY(choose_last_run(&live, runs));
    live.last_run = MAX(live.last_run, first_run);
    TRY(set_up(&live, first_run));
    SCOPED(progress) progress = progress_start(debugger->notifier, live.last_run + 1 - first_run);
    progress.purpose = "checking";
    for (uint64_t run = first_run; run <= live.last_run && !live.has_ended; run++) {
        TRY(checkup_run(&live, run, failed_run));
        progress_update(&progress, run + 1 - first_run, &debugger->driver);
    }
    bool skips_much = live.skip_streak >= MANY_SKIPS || 2 * report->skipped_runs.count > report->run_count;
    if (report_has_harm(report) || (!skips_much && !live.has_open_question)) return NULL;
    if (live.has_ended) TRY(driver_travel(&debugger->driver, (struct mark){first_run + report->run_count - 1}, NULL));
    return ask_why(&live, true);
}
