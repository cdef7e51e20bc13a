#include "src/diagnosis/history/trend.h"

#include "runtime/graph/names.h"
#include "runtime/state/variable.h"
#include "src/debugger/lookup.h"
#include "src/debugger/moving.h"
#include "src/diagnosis/history/earlier_runs.h"
#include "src/job/find.h"
#include "src/watch/progress.h"
#include "src/watch/visible.h"

#include <inttypes.h>

void trend_free(struct trend *trend) { free(STEAL(trend->points.items)); }

struct trend_survey {
    struct debugger *debugger;
    const struct trend_query *query;
    struct tensor_reference reference;
    struct trend *trend;

    // For replays.
    uint8_t *watches;
    bool keeps_each;      // execution as a point; otherwise only `latest` is kept
    gdbg_tensor *latest;  // in the run under way
    int64_t executions;   // in that run
    gdbg_status *mistake; // of ours and not the run's, which goes on
};

static void trend_survey_free(struct trend_survey *survey) {
    tensor_reference_free(&survey->reference);
    free(survey->watches);
    tensor_release(survey->latest);
    status_free(survey->mistake);
}

static bool is_wanted(const struct trend_query *query, int64_t at) {
    return at >= query->from && (query->to < 0 || at <= query->to);
}

static gdbg_status *not_numbers(const struct trend_survey *survey, enum dtype dtype) {
    return INVALID("'%s' is of type %s, and only numbers have a trend", survey->reference.name, dtype_name(dtype));
}

static gdbg_status *add_value(struct trend_survey *survey, int64_t at, gdbg_tensor *value) {
    if (!dtype_is_numeric(value->dtype)) return not_numbers(survey, value->dtype);
    AUTO(gdbg_tensor) part = NULL;
    if (survey->reference.slice) TRY(expr_slice(value, survey->reference.slice, &part));
    if (part) value = part;
    struct trend_point point = {at, .is_single = value->count == 1};
    tensor_measure(debugger_pool(survey->debugger), value, &point.stats);
    return VEC_PUSH(&survey->trend->points, point);
}

// By replay

static gdbg_status *note_execution(void *context, const struct event *event) {
    struct trend_survey *survey = context;
    int slot = survey->trend->tensor.slot;
    gdbg_tensor *output = slot < event->node->output_count ? event->outputs[slot] : NULL, *value = NULL;
    if (!output || event->thread != survey->debugger->thread || survey->mistake) return NULL;
    TRY(visible_value(event->run, output, &value));
    tensor_replace(&survey->latest, value);
    int64_t number = survey->executions++;
    if (value && survey->keeps_each && is_wanted(survey->query, number))
        survey->mistake = add_value(survey, number, value);
    return NULL;
}

static gdbg_status *replay_run(struct trend_survey *survey, struct driver *driver, struct mark origin, uint64_t run) {
    survey->executions = 0;
    tensor_release(STEAL(survey->latest));
    TRY(earlier_run_replay(driver, origin, run,
                           (struct listener){.watches = survey->watches, .after = note_execution, .context = survey}));
    if (survey->mistake || !survey->trend->is_variable) return STEAL(survey->mistake);
    gdbg_tensor *value = NULL;
    TRY(variable_value(driver->session, survey->trend->tensor.node, &value));
    survey->latest = tensor_retain(value);
    return NULL;
}

static gdbg_status *replay_runs(struct driver *driver, void *context) {
    struct trend_survey *survey = context;
    const struct trend_query *query = survey->query;
    struct trend *trend = survey->trend;
    struct mark origin = side_trip_origin(driver);
    if (trend->axis != TREND_RUNS) {
        survey->keeps_each = true;
        TRY(replay_run(survey, driver, origin, MAX(origin.run, 1)));
        if (trend->axis == TREND_EITHER) trend->axis = survey->executions > 1 ? TREND_PASSES : TREND_RUNS;
        if (trend->axis == TREND_PASSES) return NULL;
        survey->keeps_each = false;
        trend->points.count = 0;
    }
    uint64_t first = (uint64_t)MAX(query->from, 1);
    uint64_t last = query->to < 0 ? origin.run : MIN((uint64_t)query->to, driver->furthest);
    SCOPED(progress) progress = progress_start(driver->notifier, last - MIN(first - 1, last));
    for (uint64_t run = first; run <= last; run++) {
        TRY(replay_run(survey, driver, origin, run));
        if (survey->latest) TRY(add_value(survey, (int64_t)run, survey->latest));
        progress_update(&progress, run - first + 1, driver);
    }
    return NULL;
}

static gdbg_status *survey_session(struct trend_survey *survey, const node_list *nodes) {
    struct debugger *debugger = survey->debugger;
    struct trend *trend = survey->trend;
    TRY(earlier_run_check(debugger, 1));
    trend->is_variable = find_variable(debugger->model, trend->tensor.node->name) == trend->tensor.node;
    if (trend->is_variable && trend->axis == TREND_PASSES)
        return INVALID("a variable is charted over runs; over passes, chart the tensor that reads it in the loop");
    if (trend->is_variable) trend->axis = TREND_RUNS;
    if (!trend->is_variable) TRY(NEW(survey->watches, debugger->model->nodes.count));
    for (size_t i = 0; survey->watches && i < nodes->count; i++) survey->watches[nodes->items[i]->id] = WATCH_AFTER;
    return debugger_side_trip(debugger, replay_runs, survey);
}

// From dumps

static gdbg_status *add_entry(struct trend_survey *survey, int64_t at, const struct dump *dump,
                              const struct dump_entry *entry) {
    if (entry->value == DUMP_UNINITIALISED || entry->value == DUMP_DAMAGED) return NULL;
    if (entry->dtype != DT_INVALID && !dtype_is_numeric(entry->dtype)) return not_numbers(survey, entry->dtype);
    if (!survey->reference.slice) {
        struct trend_point point = {at, entry->stats, entry->detail, dump_entry_count(entry) == 1};
        return entry->detail == DETAIL_NONE ? NULL : VEC_PUSH(&survey->trend->points, point);
    }
    AUTO(gdbg_tensor) value = NULL;
    TRY(dump_read_tensor(dump, entry, &value));
    return add_value(survey, at, value);
}

// Each run's dump has a model of its own, so the tensor is known by its name.
static gdbg_status *find_executions(const struct trend_survey *survey, const struct dump *dump, index_list *out) {
    struct edge wanted = survey->trend->tensor;
    for (size_t i = 0; i < dump->entries.count; i++) {
        struct edge tensor = dump->entries.items[i].tensor;
        if (!tensor.node->graph->name != !wanted.node->graph->name) continue;
        if (wanted.node->graph->name ? tensor_answers_to(tensor, survey->reference.name)
                                     : !edge_name_compare(tensor, wanted, strcmp))
            TRY(VEC_PUSH(out, i));
    }
    return NULL;
}

static gdbg_status *add_stored_run(struct trend_survey *survey, uint64_t run) {
    if (*survey->debugger->notifier->interrupt) return status_new(GDBG_CANCELLED, "interrupted");
    AUTO(dump) dump = NULL;
    AUTO(gdbg_status) error = earlier_run_open_dump(survey->debugger, run, &dump);
    if (error) {
        notify(survey->debugger->notifier, "Run %" PRIu64 " is left out: %s", run, error->message);
        return NULL;
    }
    AUTO_FREE index_list executions = {0};
    TRY(find_executions(survey, dump, &executions));
    if (!executions.count) return NULL;
    return add_entry(survey, (int64_t)run, dump, &dump->entries.items[executions.items[executions.count - 1]]);
}

static gdbg_status *survey_dumps(struct trend_survey *survey) {
    struct trend *trend = survey->trend;
    const struct dump *dump = NULL;
    TRY(debugger_dump(survey->debugger, &dump));
    AUTO_FREE index_list executions = {0};
    TRY(find_executions(survey, dump, &executions));
    if (trend->axis == TREND_EITHER) trend->axis = executions.count > 1 ? TREND_PASSES : TREND_RUNS;
    for (size_t i = 0; trend->axis == TREND_PASSES && i < executions.count; i++) {
        if (is_wanted(survey->query, (int64_t)i))
            TRY(add_entry(survey, (int64_t)i, dump, &dump->entries.items[executions.items[i]]));
    }
    const struct dump_runs *runs = &survey->debugger->stored_runs;
    for (size_t i = 0; trend->axis == TREND_RUNS && i < runs->list.count; i++) {
        uint64_t run = runs->list.items[i].run;
        bool is_another_thread = i && runs->list.items[i - 1].run == run;
        if (!is_another_thread && is_wanted(survey->query, (int64_t)run)) TRY(add_stored_run(survey, run));
    }
    return NULL;
}

static gdbg_status *explain_absence(const struct trend_survey *survey, const node_list *nodes) {
    const char *reason = "has no value in any run so far";
    if (!survey->debugger->session)
        reason = "has no value in these dumps";
    else if (!survey->trend->is_variable && !debugger_may_reach(survey->debugger, nodes))
        return not_fetched(survey->reference.name, nodes->items[0]);
    else if (survey->trend->axis == TREND_PASSES)
        reason = "has no value in this run";
    bool is_narrowed = survey->query->from >= 0 || survey->query->to >= 0;
    return status_new(GDBG_NOT_FOUND, "'%s' %s", survey->reference.name,
                      is_narrowed ? "has no value between --from and --to" : reason);
}

gdbg_status *debugger_trend(struct debugger *debugger, const struct trend_query *query, struct trend *out) {
    SCOPED(trend_survey) survey = {debugger, query, .trend = out};
    TRY(tensor_reference_parse(debugger_model(debugger), query->tensor, &survey.reference));
    AUTO_FREE node_list nodes = {0};
    int slot = 0;
    TRY(find_nodes(debugger_model(debugger), survey.reference.name, &nodes, &slot));
    debugger_prefer_current_function(debugger, survey.reference.name, &nodes);
    out->tensor = (struct edge){nodes.items[0], MAX(slot, 0)};
    out->axis = (enum trend_axis)query->axis;
    if (out->tensor.slot >= out->tensor.node->output_count)
        return status_new(GDBG_NOT_FOUND, "'%s' has no output %d", out->tensor.node->name, out->tensor.slot);
    TRY(debugger->session ? survey_session(&survey, &nodes) : survey_dumps(&survey));
    return out->points.count ? NULL : explain_absence(&survey, &nodes);
}
