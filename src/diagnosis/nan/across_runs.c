// Blame that reaches what a variable held at the start of a run goes on in a trace of an earlier one. Blame that comes
// out of a queue needs a longer trace, with the run in which it went in.
#include "src/diagnosis/nan/why_context.h"

#include "runtime/kernels/data/lineage.h"
#include "runtime/state/variable.h"
#include "runtime/tensor/convert.h"
#include "src/diagnosis/blame/follow.h"
#include "src/diagnosis/trace/dump_trace.h"
#include "src/diagnosis/trace/run_trace.h"

#include <math.h>

// The blamed values that a trace's variables began with.
static gdbg_status *find_inherited(const struct trace *trace, value_list *out) {
    out->count = 0;
    for (size_t i = 0; i < trace->values.count; i++) {
        struct trace_value *value = trace->values.items[i];
        if (value->made && value_is_inherited(value) && value->variable >= 0) TRY(VEC_PUSH(out, value));
    }
    return NULL;
}

// Each dump has a model of its own.
static bool is_same_variable(const struct trace_value *a, const struct trace_value *b) {
    return a->trace->dump ? strcmp(a->name.node->name, b->name.node->name) == 0 : a->variable == b->variable;
}

// Passes the blame on to the values that an earlier trace ends with.
static gdbg_status *blame_ancestors(const value_list *inherited, const struct trace *earlier, bool *any) {
    for (size_t i = 0; i < inherited->count; i++) {
        for (size_t j = 0; j < earlier->variables.count; j++) {
            struct trace_value *version = earlier->variables.items[j];
            if (!is_same_variable(version, inherited->items[i])) continue;
            TRY(blame_alike(version, inherited->items[i]));
            *any |= version->blame != 0;
        }
    }
    return NULL;
}

// Takes over the trace, which has been followed. What the later one inherited is no origin after all.
static gdbg_status *add_trace(struct why_context *why, struct trace *trace, const value_list *inherited) {
    AUTO(trace) owned = trace;
    struct verdict *verdict = why->verdict;
    TRY(VEC_RESERVE(&verdict->traces, 1));
    if (verdict->traces.count) trace_shed(verdict->traces.items[verdict->traces.count - 1]);
    verdict->traces.items[verdict->traces.count++] = STEAL(owned);
    for (size_t i = 0; i < inherited->count; i++) inherited->items[i]->made = 0;
    return NULL;
}

static gdbg_status *blame_and_follow(struct why_context *why, struct trace *trace, const value_list *inherited,
                                     bool *any) {
    *any = inherited->count == 0;
    TRY(inherited->count ? blame_ancestors(inherited, trace, any) : blame_subject(why, trace));
    return follow_trace(why->registry, trace);
}

// By replay

// A trace that ends with run `last`, and is as long as its queues need.
static gdbg_status *follow_run(struct why_context *why, uint64_t last, const value_list *inherited, bool *any) {
    uint64_t most = last - replay_earliest_run(why->debugger);
    for (uint64_t extra = MIN(why->least_earlier_runs, most);; extra = MIN(4 * extra + 1, most)) {
        AUTO(trace) trace = NULL;
        TRY(replay_trace(why->debugger, why->origin, last - extra, last, &trace));
        TRY(blame_and_follow(why, trace, inherited, any));
        if (!trace->too_short || extra == most) return *any ? add_trace(why, STEAL(trace), inherited) : NULL;
    }
}

static bool has_blamed_element(const gdbg_tensor *tensor, const struct trace_value *later) {
    if (!tensor || tensor->count != later->tensor->count) return false;
    for (size_t i = 0; i < tensor->count; i++) {
        uint8_t marks = later->elements[i];
        if ((marks & BLAMED) && (badness_at(tensor, i) & (marks & BAD_NAN ? BAD_NAN : BAD_INF))) return true;
    }
    return false;
}

static gdbg_status *was_bad_before(struct why_context *why, const value_list *inherited, uint64_t run, bool *out) {
    *out = false;
    for (size_t i = 0; i < inherited->count && !*out; i++) {
        gdbg_tensor *tensor = NULL;
        TRY(replay_variable(why->debugger, run, inherited->items[i]->variable, &tensor));
        *out = has_blamed_element(tensor, inherited->items[i]);
    }
    return NULL;
}

// The run in which the first of the blamed elements went bad, given that they are so before run `bad`. The strides
// double on the way back, as the gaps between snapshots do, and are then halved.
static gdbg_status *find_poisoning(struct why_context *why, const value_list *inherited, uint64_t bad, uint64_t *out) {
    uint64_t good = 0;
    for (uint64_t stride = 1; bad - good > 1; stride *= 2) {
        uint64_t run = good ? good + (bad - good) / 2 : bad - MIN(stride, bad - 1);
        bool was_bad = false;
        TRY(was_bad_before(why, inherited, run, &was_bad));
        *(was_bad ? &bad : &good) = run;
    }
    *out = good;
    return NULL;
}

// Whether a variable was bad at the end of the trace because it was so at the start. Then it may have been for long.
static bool sustains_itself(const struct trace *trace, const value_list *inherited) {
    for (size_t i = 0; i < trace->variables.count; i++) {
        const struct trace_value *last = trace->variables.items[i];
        for (size_t j = 0; last->blame && j < inherited->count; j++) {
            if (is_same_variable(last, inherited->items[j])) return true;
        }
    }
    return false;
}

// From the last of the verdict's traces, through its variables.
static gdbg_status *follow_variables(struct why_context *why) {
    struct verdict *verdict = why->verdict;
    uint64_t earliest = replay_earliest_run(why->debugger);
    AUTO_FREE value_list inherited = {0};
    for (bool goes_on = true; goes_on;) {
        const struct trace *trace = verdict->traces.items[verdict->traces.count - 1];
        TRY(find_inherited(trace, &inherited));
        if (!inherited.count || trace->first_run == earliest) break;
        uint64_t run = trace->first_run - 1;
        if (sustains_itself(trace, &inherited)) TRY(find_poisoning(why, &inherited, trace->first_run, &run));
        TRY(follow_run(why, MAX(run, earliest), &inherited, &goes_on));
    }
    return NULL;
}

// The values whose blamed elements a pipeline made before their traces began, and the earliest run in which it did.
static gdbg_status *find_leads(const struct verdict *verdict, value_list *out, uint64_t *run) {
    out->count = 0;
    *run = UINT64_MAX;
    for (size_t t = 0; t < verdict->traces.count; t++) {
        const value_list *values = &verdict->traces.items[t]->values;
        for (size_t i = 0; i < values->count; i++) {
            if (!values->items[i]->lead) continue;
            TRY(VEC_PUSH(out, values->items[i]));
            *run = MIN(*run, values->items[i]->lead->run);
        }
    }
    return NULL;
}

// An element may have waited in a shuffle buffer or a cache for any number of runs, so only its own is traced.
static gdbg_status *follow_pipelines(struct why_context *why) {
    enum { MOST_RUNS_TRACED = 8 };
    AUTO_FREE value_list leads = {0};
    uint64_t run = 0;
    TRY(find_leads(why->verdict, &leads, &run));
    for (int traced = 0; leads.count; traced++) {
        AUTO(trace) trace = NULL;
        if (traced < MOST_RUNS_TRACED && run >= replay_earliest_run(why->debugger))
            TRY(replay_trace(why->debugger, why->origin, run, run, &trace));
        for (size_t i = 0; i < leads.count; i++) {
            if (leads.items[i]->lead->run == run) TRY(follow_lead(leads.items[i], trace));
        }
        if (trace) {
            TRY(follow_trace(why->registry, trace));
            TRY(add_trace(why, STEAL(trace), &(value_list){0}));
            TRY(follow_variables(why));
        }
        TRY(find_leads(why->verdict, &leads, &run));
    }
    return NULL;
}

// Origins are sought from the last trace to the first, so the earliest run must be last.
static void sort_traces(struct verdict *verdict) {
    struct trace **traces = verdict->traces.items;
    for (size_t i = 2; i < verdict->traces.count; i++) {
        struct trace *moved = traces[i];
        size_t place = i;
        for (; place > 1 && traces[place - 1]->first_run < moved->first_run; place--) traces[place] = traces[place - 1];
        traces[place] = moved;
    }
}

gdbg_status *follow_runs(struct why_context *why) {
    TRY(follow_run(why, why->verdict->run, &(value_list){0}, &(bool){false}));
    TRY(follow_variables(why));
    TRY(follow_pipelines(why));
    sort_traces(why->verdict);
    return NULL;
}

static gdbg_status *magnitude_before(struct why_context *why, uint64_t run, resource_id variable, double *out) {
    gdbg_tensor *tensor = NULL;
    TRY(replay_variable(why->debugger, run, variable, &tensor));
    struct tensor_stats stats = {.min = NAN, .max = NAN};
    if (tensor) tensor_measure(debugger_pool(why->debugger), tensor, &stats);
    *out = fmax(fabs(stats.min), fabs(stats.max));
    return NULL;
}

gdbg_status *measure_growth(struct why_context *why, const struct trace_value *value, struct growth *out) {
    uint64_t last = value->step ? value->step->run : value->trace->first_run;
    if (last < 2 || value->variable < 0) return NULL;
    double sizes[GROWTH_SAMPLES];
    size_t count = MIN(last, GROWTH_SAMPLES);
    for (size_t i = 0; i < count; i++) TRY(magnitude_before(why, last + 1 - count + i, value->variable, &sizes[i]));
    *out = growth_of(sizes, count);
    return NULL;
}

static void note_size(struct why_context *why, const struct node *node, gdbg_tensor *tensor) {
    struct tensor_stats stats = {.min = NAN, .max = NAN};
    if (tensor && node && dtype_is_numeric(tensor->dtype)) tensor_measure(debugger_pool(why->debugger), tensor, &stats);
    if (node) why->usual_sizes[node->id] = fmax(why->usual_sizes[node->id], fmax(-stats.min, stats.max));
}

static gdbg_status *note_sizes(void *why, const struct event *event) {
    for (int slot = 0; slot < event->node->output_count; slot++) note_size(why, event->node, event->outputs[slot]);
    return NULL;
}

gdbg_status *measure_usual_sizes(void *context, const double **out) {
    struct why_context *why = context;
    struct driver *driver = &why->debugger->driver;
    if (!why->usual_sizes) {
        size_t count = why->debugger->model->nodes.count;
        uint64_t first = driver->timeline.checkpoints.items[0].run;
        TRY(NEW(why->usual_sizes, count));
        for (size_t id = 0; id < count; id++) why->usual_sizes[id] = NAN;
        TRY(driver_rewind(driver, first));
        const struct store *store = session_env(driver->session)->store;
        for (size_t i = 0; i < store_slot_count(store); i++)
            note_size(why, store_owner(store, store_id_at(store, i)), variable_peek(store, store_id_at(store, i)));
        TRY(earlier_run_replay(driver, why->origin, first,
                               (struct listener){WATCH_AFTER, .after = note_sizes, .context = why}));
    }
    *out = why->usual_sizes;
    return NULL;
}

// From dumps

// The latest of the root's runs before `run`, or 0.
static uint64_t stored_run_before(const struct debugger *debugger, uint64_t run) {
    uint64_t latest = 0;
    for (size_t i = 0; i < debugger->stored_runs.list.count; i++) {
        uint64_t stored = debugger->stored_runs.list.items[i].run;
        if (stored < run) latest = MAX(latest, stored);
    }
    return latest;
}

static gdbg_status *trace_stored_run(const struct debugger *debugger, uint64_t run, struct trace **out) {
    AUTO(dump) dump = NULL;
    TRY(earlier_run_open_dump(debugger, run, &dump));
    TRY(dump_trace(dump, out));
    (*out)->own_dump = STEAL(dump);
    return NULL;
}

// Whether the trace shows one of the variables at all. A run that evaluates, between two that train, may not.
static bool shows_any(const struct trace *trace, const value_list *inherited) {
    for (size_t i = 0; i < trace->variables.count; i++) {
        for (size_t j = 0; j < inherited->count; j++) {
            if (is_same_variable(trace->variables.items[i], inherited->items[j])) return true;
        }
    }
    return false;
}

gdbg_status *follow_dumps(struct why_context *why) {
    struct debugger *debugger = why->debugger;
    const struct dump *dump = NULL;
    TRY(debugger_dump(debugger, &dump));
    AUTO_FREE value_list inherited = {0};
    for (uint64_t run = dump->run; run; run = stored_run_before(debugger, run)) {
        AUTO(trace) trace = NULL;
        AUTO(gdbg_status) error = inherited.count ? trace_stored_run(debugger, run, &trace) : dump_trace(dump, &trace);
        if (error && !inherited.count) return STEAL(error);
        if (error) notify(debugger->notifier, "An earlier run is left out: %s", error->message);
        if (error || (inherited.count && !shows_any(trace, &inherited))) continue;
        bool any = false;
        TRY(blame_and_follow(why, trace, &inherited, &any));
        if (!any) break;
        const struct trace *added = trace;
        TRY(add_trace(why, STEAL(trace), &inherited));
        TRY(find_inherited(added, &inherited));
        if (!inherited.count) break;
    }
    return NULL;
}
