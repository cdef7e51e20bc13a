#include "src/diagnosis/history/trend.h"

#include "runtime/graph/names.h"
#include "runtime/state/variable.h"
#include "src/debugger/lookup.h"
#include "src/debugger/moving.h"
#include "src/diagnosis/history/earlier_runs.h"
#include "src/expr/references.h"
#include "src/job/find.h"
#include "src/watch/progress.h"
#include "src/watch/visible.h"

#include <inttypes.h>

void trend_free(struct trend *trend) { free(STEAL(trend->points.items)); }

// A tensor or variable that the subject names.
struct trend_operand {
    char *text; // as it is written
    struct tensor_reference reference;
    int64_t number; // the execution that counts, if it is not negative; otherwise the latest does
    node_list nodes;
    int slot;
    bool is_variable;

    // In the run under way.
    int64_t executions;
    bool repeats, is_fresh; // it is in a loop or is computed again; it has been since the last point
    gdbg_tensor *value;
    const struct dump_entry *entry; // in place of the value, from a dump
};

struct trend_survey {
    struct debugger *debugger;
    const struct trend_query *query;
    struct trend *trend;
    struct expr *expr; // NULL if the subject is its one operand
    VEC(struct trend_operand) operands;

    bool keeps_each; // pass as a point
    int64_t passes;  // that are over, in the run under way
    const struct dump *dump;
    uint8_t *watches;
    gdbg_status *mistake; // of ours and not the replayed run's, which goes on
};

// NOLINTBEGIN(bugprone-macro-parentheses): it declares its argument
#define FOR_EACH_OPERAND(operand, survey)                          \
    for (struct trend_operand *operand = (survey)->operands.items; \
         operand < (survey)->operands.items + (survey)->operands.count; operand++)
// NOLINTEND(bugprone-macro-parentheses)

static void trend_survey_free(struct trend_survey *survey) {
    for (size_t i = 0; i < survey->operands.count; i++) {
        struct trend_operand *operand = &survey->operands.items[i];
        free(operand->text);
        tensor_reference_free(&operand->reference);
        free(operand->nodes.items);
        tensor_release(operand->value);
    }
    free(survey->operands.items);
    expr_free(survey->expr);
    free(survey->watches);
    status_free(survey->mistake);
}

// The subject

static gdbg_status *add_operand(struct trend_survey *survey, struct bytes text) {
    const struct model *model = debugger_model(survey->debugger);
    TRY(VEC_PUSH(&survey->operands, (struct trend_operand){.number = -1}));
    struct trend_operand *operand = &survey->operands.items[survey->operands.count - 1];
    TRY(ALLOCATED(operand->text = memory_string(text)));
    TRY(tensor_reference_parse(model, operand->text, &operand->reference));
    const char *name = operand->reference.name;
    TRY(find_nodes(model, name, &operand->nodes, &operand->slot));
    debugger_prefer_current_function(survey->debugger, name, &operand->nodes);
    const struct node *node = operand->nodes.items[0];
    operand->slot = MAX(operand->slot, 0);
    if (operand->slot >= node->output_count)
        return status_new(GDBG_NOT_FOUND, "'%s' has no output %d", node->name, operand->slot);
    operand->is_variable = find_variable(model, node->name) == node;
    if (!survey->expr) return NULL;
    TRY(tensor_reference_number(&operand->reference, &operand->number));
    if (operand->number < -1 && operand->number != NO_NUMBER)
        return INVALID("`%s`: in a trend, executions count from 0, and only the last has a negative number, -1",
                       operand->text);
    return NULL;
}

static gdbg_status *is_expression(const struct model *model, const char *subject, bool *out) {
    SCOPED(tensor_reference) whole = {0};
    TRY(tensor_reference_parse(model, subject, &whole));
    *out = strchr(subject, '`') && !model_has_name(model, whole.name);
    return NULL;
}

static gdbg_status *read_subject(struct trend_survey *survey) {
    const char *subject = survey->query->subject;
    struct trend *trend = survey->trend;
    bool computes = false;
    TRY(is_expression(debugger_model(survey->debugger), subject, &computes));
    if (!computes) {
        gdbg_status *error = add_operand(survey, bytes_of(subject));
        if (error && strchr(subject, '(')) return status_append(error, "; in an expression, tensors go in backquotes");
        TRY(error);
        const struct trend_operand *only = &survey->operands.items[0];
        trend->tensor = (struct edge){only->nodes.items[0], only->slot};
        trend->is_variable = only->is_variable;
        if (only->reference.slice) trend->slice = subject + (only->reference.slice - only->text);
        return NULL;
    }
    trend->expression = subject;
    TRY(expr_parse(subject, NULL, &survey->expr));
    struct bytes reference = {0};
    for (const char *rest = subject; expr_next_reference(&rest, &reference);) TRY(add_operand(survey, reference));
    return survey->operands.count ? NULL : INVALID("'%s' names no tensor, so it has no trend", subject);
}

// Points

static bool is_wanted(const struct trend_query *query, int64_t at) {
    return at >= query->from && (query->to < 0 || at <= query->to);
}

static gdbg_status *not_numbers(const struct trend_survey *survey, enum dtype dtype) {
    const char *name = survey->expr ? survey->query->subject : survey->operands.items[0].reference.name;
    return INVALID("'%s' is of type %s, and only numbers have a trend", name, dtype_name(dtype));
}

static gdbg_status *read_operand(const struct trend_survey *survey, const struct trend_operand *operand,
                                 gdbg_tensor **out) {
    if (!operand->value) return dump_read_tensor(survey->dump, operand->entry, out);
    *out = tensor_retain(operand->value);
    return NULL;
}

static gdbg_status *read_reference(void *context, const char *text, gdbg_tensor **out) {
    const struct trend_survey *survey = context;
    FOR_EACH_OPERAND (operand, survey) {
        if (strcmp(operand->text, text) == 0) return read_operand(survey, operand, out);
    }
    return status_new(GDBG_NOT_FOUND, "`%s` has no value here", text);
}

// Adds none unless each operand has a value.
static gdbg_status *add_point(struct trend_survey *survey, int64_t at) {
    FOR_EACH_OPERAND (operand, survey) {
        if (!operand->value && !operand->entry) return NULL;
    }
    const struct trend_operand *first = &survey->operands.items[0];
    const struct dump_entry *entry = survey->expr ? NULL : first->entry;
    const char *slice = survey->trend->slice;
    if (entry && entry->dtype != DT_INVALID && !dtype_is_numeric(entry->dtype))
        return not_numbers(survey, entry->dtype);
    if (entry && !slice) {
        struct trend_point point = {at, entry->stats, entry->detail, dump_entry_count(entry) == 1};
        return entry->detail == DETAIL_NONE ? NULL : VEC_PUSH(&survey->trend->points, point);
    }
    struct expr_scope scope = {read_reference, NULL, survey, debugger_pool(survey->debugger)};
    AUTO(gdbg_tensor) value = NULL;
    TRY(survey->expr ? expr_evaluate(survey->expr, &scope, &value) : read_operand(survey, first, &value));
    if (!dtype_is_numeric(value->dtype)) return not_numbers(survey, value->dtype);
    AUTO(gdbg_tensor) part = NULL;
    if (slice) TRY(expr_slice(value, slice, &part));
    struct trend_point point = {at, .is_single = (part ? part : value)->count == 1};
    tensor_measure(scope.pool, part ? part : value, &point.stats);
    return VEC_PUSH(&survey->trend->points, point);
}

static void begin_run(struct trend_survey *survey) {
    survey->passes = 0;
    FOR_EACH_OPERAND (operand, survey) {
        tensor_release(STEAL(operand->value));
        operand->entry = NULL;
        operand->executions = 0;
        operand->repeats = operand->is_fresh = false;
    }
}

// Values of different passes are never mixed.
static gdbg_status *end_pass(struct trend_survey *survey) {
    bool is_whole = true, has_begun = false;
    FOR_EACH_OPERAND (operand, survey) {
        is_whole &= operand->is_fresh || !operand->repeats;
        has_begun |= operand->is_fresh;
        operand->is_fresh = false;
    }
    int64_t pass = survey->passes;
    survey->passes += has_begun;
    return has_begun && is_whole && survey->keeps_each && is_wanted(survey->query, pass) ? add_point(survey, pass)
                                                                                         : NULL;
}

// Either of `value` and `entry` is the execution; neither, if it has no value.
static gdbg_status *note_execution(struct trend_survey *survey, struct trend_operand *operand, bool in_loop,
                                   gdbg_tensor *value, const struct dump_entry *entry) {
    int64_t number = operand->executions++;
    if (operand->number >= 0 && number != operand->number) return NULL;
    if (operand->is_fresh) TRY(end_pass(survey));
    operand->is_fresh = operand->number < 0;
    operand->repeats = operand->is_fresh && (in_loop || number > 0);
    tensor_replace(&operand->value, tensor_retain(value));
    operand->entry = entry;
    return NULL;
}

// Looks at the current run, and settles the axis by it.
static gdbg_status *survey_passes(struct trend_survey *survey, gdbg_status *(*scan)(struct trend_survey *survey)) {
    struct trend *trend = survey->trend;
    if (trend->axis == TREND_RUNS) return NULL;
    survey->keeps_each = true;
    TRY(scan(survey));
    TRY(end_pass(survey));
    survey->keeps_each = false;
    if (trend->axis == TREND_EITHER) trend->axis = survey->passes > 1 ? TREND_PASSES : TREND_RUNS;
    if (trend->axis == TREND_RUNS) trend->points.count = 0;
    return NULL;
}

// By replay

static gdbg_status *read_variables(struct trend_survey *survey) {
    FOR_EACH_OPERAND (operand, survey) {
        gdbg_tensor *value = NULL;
        if (!operand->is_variable) continue;
        TRY(variable_value(survey->debugger->session, operand->nodes.items[0], &value));
        tensor_replace(&operand->value, tensor_retain(value));
    }
    return NULL;
}

static gdbg_status *hear_operand(struct trend_survey *survey, struct trend_operand *operand,
                                 const struct event *event) {
    gdbg_tensor *output = operand->slot < event->node->output_count ? event->outputs[operand->slot] : NULL;
    if (!output || operand->is_variable || !node_list_has(&operand->nodes, event->node)) return NULL;
    AUTO(gdbg_tensor) value = NULL;
    TRY(visible_value(event->run, output, &value));
    gdbg_tensor *held = value ? variable_behind(event->run, value, &(const struct node *){NULL}) : NULL;
    return note_execution(survey, operand, run_iteration(event->run) >= 0, held ? held : value, NULL);
}

static gdbg_status *hear_execution(void *context, const struct event *event) {
    struct trend_survey *survey = context;
    if (event->thread != survey->debugger->thread) return NULL;
    FOR_EACH_OPERAND (operand, survey) {
        if (!survey->mistake) survey->mistake = hear_operand(survey, operand, event);
    }
    return survey->keeps_each ? read_variables(survey) : NULL;
}

static gdbg_status *replay_run(struct trend_survey *survey, struct mark origin, uint64_t run) {
    begin_run(survey);
    TRY(earlier_run_replay(&survey->debugger->driver, origin, run,
                           (struct listener){.watches = survey->watches, .after = hear_execution, .context = survey}));
    return STEAL(survey->mistake);
}

static gdbg_status *replay_current_run(struct trend_survey *survey) {
    struct mark origin = side_trip_origin(&survey->debugger->driver);
    return replay_run(survey, origin, MAX(origin.run, 1));
}

static gdbg_status *replay_runs(struct driver *driver, void *context) {
    struct trend_survey *survey = context;
    const struct trend_query *query = survey->query;
    struct mark origin = side_trip_origin(driver);
    TRY(survey_passes(survey, replay_current_run));
    if (survey->trend->axis == TREND_PASSES) return NULL;
    uint64_t first = (uint64_t)MAX(query->from, 1);
    uint64_t last = query->to < 0 ? origin.run : MIN((uint64_t)query->to, driver->furthest);
    SCOPED(progress) progress = progress_start(driver->notifier, last - MIN(first - 1, last));
    for (uint64_t run = first; run <= last; run++) {
        TRY(replay_run(survey, origin, run));
        TRY(read_variables(survey));
        TRY(add_point(survey, (int64_t)run));
        progress_update(&progress, run - first + 1, driver);
    }
    return NULL;
}

static gdbg_status *survey_session(struct trend_survey *survey) {
    struct debugger *debugger = survey->debugger;
    TRY(earlier_run_check(debugger, 1));
    FOR_EACH_OPERAND (operand, survey) {
        if (operand->is_variable) continue;
        if (!survey->watches) TRY(NEW(survey->watches, debugger->model->nodes.count));
        for (size_t i = 0; i < operand->nodes.count; i++) survey->watches[operand->nodes.items[i]->id] = WATCH_AFTER;
    }
    if (!survey->watches && survey->trend->axis == TREND_PASSES)
        return INVALID("a variable is charted over runs; over passes, chart the tensor that reads it in the loop");
    if (!survey->watches) survey->trend->axis = TREND_RUNS;
    return debugger_side_trip(debugger, replay_runs, survey);
}

// From dumps

// Each run's dump has a model of its own, so a tensor is known by its name.
static bool is_execution_of(const struct trend_operand *operand, struct edge tensor) {
    struct edge wanted = {operand->nodes.items[0], operand->slot};
    if (!tensor.node->graph->name != !wanted.node->graph->name) return false;
    return wanted.node->graph->name ? tensor_answers_to(tensor, operand->reference.name)
                                    : !edge_name_compare(tensor, wanted, strcmp);
}

// A dump has a resource variable only as the run has read it.
static gdbg_status *follow_handle(const struct dump *dump, const struct dump_entry **entry) {
    const struct node *variable = lookup_variable_behind(*entry);
    AUTO_FREE index_list reads = {0};
    if (variable) TRY(lookup_variable_reads(dump, variable, &reads));
    if (variable) *entry = reads.count ? &dump->entries.items[reads.items[reads.count - 1]] : NULL;
    if (*entry && ((*entry)->value == DUMP_UNINITIALISED || (*entry)->value == DUMP_DAMAGED)) *entry = NULL;
    return NULL;
}

static gdbg_status *scan_dump(struct trend_survey *survey) {
    const struct dump *dump = survey->dump;
    begin_run(survey);
    for (size_t i = 0; i < dump->entries.count; i++) {
        const struct dump_entry *entry = &dump->entries.items[i];
        FOR_EACH_OPERAND (operand, survey) {
            const struct dump_entry *meant = entry;
            if (!is_execution_of(operand, entry->tensor)) continue;
            TRY(follow_handle(dump, &meant));
            TRY(note_execution(survey, operand, dump_entry_iteration(entry) >= 0, NULL, meant));
        }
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
    survey->dump = dump;
    TRY(scan_dump(survey));
    return add_point(survey, (int64_t)run);
}

static gdbg_status *survey_dumps(struct trend_survey *survey) {
    TRY(debugger_dump(survey->debugger, &survey->dump));
    TRY(survey_passes(survey, scan_dump));
    const struct dump_runs *runs = &survey->debugger->stored_runs;
    for (size_t i = 0; survey->trend->axis == TREND_RUNS && i < runs->list.count; i++) {
        uint64_t run = runs->list.items[i].run;
        bool is_another_thread = i && runs->list.items[i - 1].run == run;
        if (!is_another_thread && is_wanted(survey->query, (int64_t)run)) TRY(add_stored_run(survey, run));
    }
    return NULL;
}

static gdbg_status *explain_absence(const struct trend_survey *survey) {
    struct debugger *debugger = survey->debugger;
    const char *name = survey->query->subject, *reason = "has no value in any run so far";
    FOR_EACH_OPERAND (operand, survey) {
        bool is_elsewhere = debugger->session && debugger->thread == MAIN_THREAD && !operand->is_variable &&
                            driver_job(&debugger->driver)->plan;
        for (size_t i = 0; is_elsewhere && i < operand->nodes.count; i++)
            is_elsewhere = !plan_includes(driver_job(&debugger->driver)->plan, operand->nodes.items[i]);
        if (is_elsewhere) return not_fetched(debugger, operand->reference.name, operand->nodes.items[0]);
        if (!operand->value && !operand->entry) name = operand->reference.name;
    }
    if (!debugger->session)
        reason = "has no value in these dumps";
    else if (survey->trend->axis == TREND_PASSES)
        reason = "has no value in this run";
    bool is_narrowed = survey->query->from >= 0 || survey->query->to >= 0;
    return status_new(GDBG_NOT_FOUND, "'%s' %s", name, is_narrowed ? "has no value between --from and --to" : reason);
}

gdbg_status *debugger_trend(struct debugger *debugger, const struct trend_query *query, struct trend *out) {
    SCOPED(trend_survey) survey = {debugger, query, out};
    out->axis = (enum trend_axis)query->axis;
    TRY(read_subject(&survey));
    TRY(debugger->session ? survey_session(&survey) : survey_dumps(&survey));
    return out->points.count ? NULL : explain_absence(&survey);
}
