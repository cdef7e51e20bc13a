#include "src/diagnosis/harm/harm.h"

#include "runtime/state/variable.h"
#include "runtime/tensor/convert.h"
#include "src/debugger/debugger.h"
#include "src/diagnosis/trace/run_trace.h"
#include "src/watch/device_filter.h"
#include "src/watch/progress.h"

#include <math.h>

enum {
    RUNS_WATCHED_AT_ONCE = 32, // before going back to trace the first that made a bad value

    // Skipped updates in a row.
    TOO_MANY_SKIPS = 8,          // if no loss scale would cure their cause
    TOO_MANY_OVERFLOWS = 32,     // in which a loss scale would have come down by a factor of 2^32
    SKIPS_BEYOND_ALL_HOPE = 200, // it would have crossed the range of float32
};

typedef VEC(const struct hiding *) hiding_list;

void harm_free(struct harm *harm) {
    tensor_release(harm->result);
    tensor_release(harm->alternative);
    run_effects_free(&harm->actual);
    run_effects_free(&harm->other);
    *harm = (struct harm){0};
}

static struct harm harm_of(const struct hiding *hiding, size_t alternative, size_t index) {
    return (struct harm){hiding->kind == HIDING_TESTED     ? HARM_SKIPS
                         : hiding->kind == HIDING_OVERFLOW ? HARM_OVERFLOW
                                                           : HARM_DECIDES,
                         hiding->step->run,
                         hiding->step->node,
                         hiding->occurrence,
                         hiding->slot,
                         hiding->kinds,
                         .index = index,
                         .result = tensor_retain(hiding->result),
                         .alternative = tensor_retain(hiding->alternatives[alternative])};
}

// Sorting hidings

struct sorted_hidings {
    struct hidings all;
    hiding_list plain; // any change that they make in the end is harm
    hiding_list
        slight;     // they differ from the limit by less than a rounding of 1, which only some later step could show
    double epsilon; // that rounding
    hiding_list tests, unknown;
};

static void sorted_hidings_free(struct sorted_hidings *sorted) {
    hidings_free(&sorted->all);
    free(sorted->plain.items);
    free(sorted->slight.items);
    free(sorted->tests.items);
    free(sorted->unknown.items);
}

static bool is_slight(const struct hiding *hiding) {
    const gdbg_tensor *result = hiding->result, *other = hiding->alternatives[0];
    if (hiding->kind != HIDING_OVERFLOW || !dtype_is_float(result->dtype) ||
        !shape_equal(&result->shape, &other->shape))
        return false;
    for (size_t i = hiding_next_change(hiding, 0, 0); i != NO_INDEX; i = hiding_next_change(hiding, 0, i + 1)) {
        if (fabs(tensor_double_at(result, i) - tensor_double_at(other, i)) > dtype_epsilon(result->dtype)) return false;
    }
    return true;
}

static gdbg_status *sort_hidings(const struct harm_query *query, struct trace *trace, struct sorted_hidings *out) {
    TRY(find_hidings(query->registry, trace, trace->steps.count, &out->all));
    for (size_t i = 0; i < out->all.list.count; i++) {
        const struct hiding *hiding = &out->all.list.items[i];
        hiding_list *list = hiding->kind == HIDING_UNKNOWN  ? &out->unknown
                            : hiding->kind == HIDING_TESTED ? &out->tests
                            : is_slight(hiding)             ? &out->slight
                                                            : &out->plain;
        if (list == &out->slight) out->epsilon = fmax(out->epsilon, dtype_epsilon(hiding->result->dtype));
        TRY(VEC_PUSH(list, hiding));
    }
    return NULL;
}

// One run

struct harm_trials {
    struct driver *driver;
    const struct waypoint *start;
    double epsilon;
    struct run_effects actual;
    struct run_effects other; // of the latest trial that differed from that
};

static void harm_trials_free(struct harm_trials *trials) {
    run_effects_free(&trials->actual);
    run_effects_free(&trials->other);
}

static gdbg_status *differs(struct harm_trials *trials, struct replacements replacements, bool *out) {
    SCOPED(run_effects) other = {0};
    TRY(what_if(trials->driver, trials->start, replacements, &trials->actual, &other));
    *out = find_effect_difference(&trials->actual, &other, trials->epsilon).found;
    if (!*out) return NULL;
    run_effects_free(&trials->other);
    trials->other = other;
    other = (struct run_effects){0};
    return NULL;
}

// Lowers `*limit`, a field of `replacements`, to the least with which the run differs. It does not with `too_low`. The
// first is most often the one, so the strides double from there.
static gdbg_status *narrow_down(struct harm_trials *trials, struct replacements *replacements, size_t *limit,
                                size_t too_low) {
    size_t enough = *limit;
    for (size_t stride = 1; enough - too_low > 1; stride *= 2) {
        *limit = too_low + MIN(stride, (enough - too_low) / 2);
        bool differed = false;
        TRY(differs(trials, *replacements, &differed));
        *(differed ? &enough : &too_low) = *limit;
    }
    *limit = enough;
    return NULL;
}

static gdbg_status *pin_harm(struct harm_trials *trials, struct replacements replacements, struct harm *out) {
    TRY(narrow_down(trials, &replacements, &replacements.count, 0));
    const struct hiding *hiding = replacements.hidings[replacements.count - 1];
    size_t first = hiding_next_change(hiding, replacements.alternative, 0);
    bool by_elements = shape_equal(&hiding->result->shape, &hiding->alternatives[replacements.alternative]->shape) &&
                       hiding->result->dtype != DT_STRING;
    replacements.end = by_elements ? hiding->result->count : first + 1;
    TRY(narrow_down(trials, &replacements, &replacements.end, first));
    *out = harm_of(hiding, replacements.alternative, replacements.end - 1);
    out->was_tried = true;
    out->actual = trials->actual;
    out->other = trials->other;
    trials->actual = trials->other = (struct run_effects){0};
    out->difference = find_effect_difference(&out->actual, &out->other, trials->epsilon);
    return NULL;
}

static gdbg_status *try_hidings(struct harm_trials *trials, const hiding_list *hidings, struct harm *out, bool *found) {
    size_t most = 0;
    for (size_t i = 0; i < hidings->count; i++) most = MAX(most, hidings->items[i]->alternative_count);
    for (size_t alternative = 0; alternative < most && !*found; alternative++) {
        struct replacements all = {hidings->items, hidings->count, alternative, NO_INDEX};
        TRY(differs(trials, all, found));
        if (*found) TRY(pin_harm(trials, all, out));
    }
    return NULL;
}

// Many runs

struct harm_search {
    const struct harm_query *query;
    struct harm_report *report;
    struct driver *driver;
    bool found;
    bool was_bad; // the run before made or held a bad value

    // Of the skipped runs.
    bool streak_is_incurable, any_is_incurable; // something else than an overflow was found
    struct harm skip;                           // the one of the streak that shows its cause best
    bool skip_is_clear;                         // no overflow was found in that
};

static void harm_search_free(struct harm_search *search) { harm_free(&search->skip); }

static void end_streak(struct harm_search *search) {
    search->report->skipped.streak = 0;
    search->streak_is_incurable = search->skip_is_clear = false;
}

// While the loss scale is still too high its overflows would be taken for the cause.
static void note_skip(struct harm_search *search, const hiding_list *tests) {
    struct skipped_runs *skipped = &search->report->skipped;
    const struct hiding *telling = NULL;
    uint8_t born = 0;
    for (size_t i = 0; i < tests->count; i++) {
        born |= tests->items[i]->born;
        if (!telling && (born & ~(BORN_OVERFLOW | BORN_MEANT))) telling = tests->items[i];
    }
    skipped->count++;
    skipped->streak++;
    search->streak_is_incurable |= telling != NULL;
    search->any_is_incurable |= telling != NULL;
    if (search->skip_is_clear || skipped->streak > TOO_MANY_OVERFLOWS) return;
    if (!telling) telling = tests->items[0];
    harm_free(&search->skip);
    search->skip = harm_of(telling, 0, hiding_next_change(telling, 0, 0));
    search->skip_is_clear = !(born & BORN_OVERFLOW);
}

static gdbg_status *try_run(struct harm_search *search, const struct waypoint *start,
                            const struct sorted_hidings *hidings, bool *skipped) {
    struct harm_report *report = search->report;
    bool may_skip = hidings->tests.count && job_has_effects(timeline_job(&search->driver->timeline, start->run));
    if (!hidings->plain.count && !hidings->slight.count && !may_skip) return NULL;
    SCOPED(waypoint) end = {0};
    TRY(waypoint_take(search->driver, start->run + 1, &end));
    SCOPED(harm_trials) trials = {search->driver, start};
    TRY(what_if(search->driver, start, (struct replacements){0}, NULL, &trials.actual));
    TRY(try_hidings(&trials, &hidings->plain, &report->harm, &search->found));
    trials.epsilon = hidings->epsilon;
    TRY(try_hidings(&trials, &hidings->slight, &report->harm, &search->found));
    if (search->found) report->is_hidden = true;
    if (may_skip && !search->found) {
        struct replacements passed = {hidings->tests.items, hidings->tests.count, 0, NO_INDEX};
        TRY(what_if(search->driver, start, passed, &trials.actual, &trials.other));
        *skipped = update_was_skipped(&trials.actual, &trials.other);
    }
    return waypoint_return(search->driver, &end);
}

static bool ends_badly(const struct trace *trace) {
    bool bad = false;
    for (size_t i = 0; i < trace->fetches.count; i++) bad |= trace->fetches.items[i]->bad != 0;
    for (size_t i = 0; i < trace->variables.count; i++) bad |= goes_bad_in_trace(trace->variables.items[i]);
    return bad;
}

static bool has_bad_value(const struct trace *trace) {
    for (size_t i = 0; i < trace->values.count; i++) {
        if (trace->values.items[i]->bad) return true;
    }
    return false;
}

static gdbg_status *judge_run(struct harm_search *search, uint64_t run) {
    const struct harm_query *query = search->query;
    SCOPED(waypoint) start = {0};
    TRY(waypoint_take(search->driver, run, &start));
    AUTO(trace) trace = NULL;
    TRY(replay_trace(query->debugger, query->origin, run, run, &trace));
    search->was_bad = has_bad_value(trace);
    search->found = ends_badly(trace);
    SCOPED(sorted_hidings) hidings = {0};
    if (search->was_bad && !search->found) TRY(sort_hidings(query, trace, &hidings));
    bool skipped = false;
    if (search->driver->phase == PHASE_FINISHED) TRY(try_run(search, &start, &hidings, &skipped));
    if (search->found) search->report->run = run;
    if (skipped && hidings.tests.count)
        note_skip(search, &hidings.tests);
    else
        end_streak(search);
    return bystanders_add(query->bystanders, trace, hidings.unknown.items, hidings.unknown.count);
}

struct bad_value_watch {
    struct device_filter tests;
    struct thread_pool *pool;
    bool has_seen;
};

static void bad_value_watch_free(struct bad_value_watch *watch) { device_filter_free(&watch->tests); }

static gdbg_status *look_at_value(struct bad_value_watch *watch, struct edge name, gdbg_tensor *value) {
    if (!value || watch->has_seen || !dtype_can_be_bad(value->dtype)) return NULL;
    struct filter_subject subject = {name, .value = value, .others.pool = watch->pool};
    return device_filter_add(&watch->tests, &subject, &watch->has_seen);
}

static gdbg_status *look_at_outputs(void *watch, const struct event *event) {
    for (int slot = 0; slot < event->node->output_count; slot++)
        TRY(look_at_value(watch, (struct edge){event->node, slot}, event->outputs[slot]));
    return NULL;
}

// Does the run at little more than its plain cost. Sets `*is_bad` if any of its tensors or of the variables is.
static gdbg_status *watch_run(const struct harm_search *search, uint64_t run, bool *is_bad) {
    struct debugger *debugger = search->query->debugger;
    const struct kernel_env *env = session_env(debugger->session);
    SCOPED(bad_value_watch) watch = {.tests.survey.device = env->device, .pool = debugger_pool(debugger)};
    TRY(filters_find(&(struct filters){0}, "has_inf_or_nan", &watch.tests.filter));
    struct listener listener = {WATCH_NOT_FINITE, .after = look_at_outputs, .context = &watch,
                                .hears_all_threads = true, .in_place = true};
    TRY(earlier_run_replay(search->driver, search->query->origin, run, listener));
    for (size_t i = 0; i < store_slot_count(env->store); i++) {
        resource_id id = store_id_at(env->store, i);
        TRY(look_at_value(&watch, (struct edge){store_owner(env->store, id)}, variable_peek_in_place(env->store, id)));
    }
    TRY(device_filter_finish(&watch.tests, &watch.has_seen));
    *is_bad = watch.has_seen;
    return NULL;
}

// Moves `*run` on to the first that is bad, with the driver on the way to that; or to one past `last`.
static gdbg_status *pass_clean_runs(struct harm_search *search, uint64_t *run, uint64_t last,
                                    struct progress *progress) {
    while (*run <= last) {
        SCOPED(waypoint) start = {0};
        TRY(waypoint_take(search->driver, *run, &start));
        for (; *run <= last && *run < start.run + RUNS_WATCHED_AT_ONCE; ++*run) {
            bool is_bad = false;
            TRY(watch_run(search, *run, &is_bad));
            if (is_bad) return waypoint_return(search->driver, &start);
            progress_update(progress, *run + 1 - search->report->first_run, search->driver);
        }
    }
    return NULL;
}

static gdbg_status *judge_runs(struct harm_search *search, uint64_t last) {
    struct harm_report *report = search->report;
    SCOPED(progress) progress = progress_start(search->query->debugger->notifier, last + 1 - report->first_run);
    progress.purpose = "looking for hidden NaN and Inf";
    for (uint64_t run = report->first_run; run <= last && !search->found; run++) {
        if (!search->was_bad) TRY(pass_clean_runs(search, &run, last, &progress));
        if (run > last) break;
        TRY(judge_run(search, run));
        progress_update(&progress, run + 1 - report->first_run, search->driver);
        if (report->skipped.streak < SKIPS_BEYOND_ALL_HOPE) continue;
        report->last_run = run;
        break;
    }
    return NULL;
}

static bool training_has_stopped(const struct harm_search *search) {
    const struct harm_report *report = search->report;
    uint64_t runs = report->last_run + 1 - report->first_run, streak = report->skipped.streak;
    if (search->streak_is_incurable && (streak >= TOO_MANY_SKIPS || streak == report->last_run)) return true;
    if (search->any_is_incurable && runs >= TOO_MANY_OVERFLOWS && report->skipped.count > runs / 2) return true;
    return streak >= TOO_MANY_OVERFLOWS;
}

// A job that changes nothing only repeats itself after one pass over its data.
static uint64_t last_new_run(const struct driver *driver, const struct harm_report *report) {
    const struct job *job = timeline_job(&driver->timeline, report->last_run);
    return job_has_effects(job) ? report->last_run : MIN(report->last_run, report->first_run + job_period(job) - 1);
}

gdbg_status *harm_search_runs(const struct harm_query *query, struct harm_report *report) {
    struct driver *driver = &query->debugger->driver;
    uint64_t earliest = driver->timeline.checkpoints.items[0].run;
    if (query->of_all_runs) report->first_run = earliest;
    SCOPED(harm_search) search = {query, report, driver, .was_bad = report->first_run == report->last_run};
    if (search.was_bad && !has_bad_value(query->trace)) return NULL;
    trace_shed(query->trace);
    TRY(judge_runs(&search, last_new_run(driver, report)));
    if (report->skipped.streak && report->first_run > earliest) { // one skipped run says little by itself
        report->first_run -= MIN(report->first_run - earliest, 2 * TOO_MANY_OVERFLOWS - 1);
        report->skipped.count = 0;
        end_streak(&search);
        TRY(judge_runs(&search, report->last_run));
    }
    report->found = search.found || training_has_stopped(&search);
    if (search.found || !report->found) return NULL;
    report->is_hidden = true;
    report->run = search.skip.run;
    report->harm = search.skip;
    search.skip = (struct harm){0};
    return NULL;
}

gdbg_status *harm_search_trace(const struct harm_query *query, struct harm_report *report) {
    struct trace *trace = query->trace;
    SCOPED(sorted_hidings) hidings = {0};
    TRY(sort_hidings(query, trace, &hidings));
    report->found = hidings.plain.count != 0;
    if (report->found) {
        report->is_hidden = true;
        report->harm = harm_of(hidings.plain.items[0], 0, hiding_next_change(hidings.plain.items[0], 0, 0));
        report->harm.run = trace->last_run;
        return NULL;
    }
    AUTO_FREE hiding_list doubts = {0};
    for (size_t i = 0; i < hidings.all.list.count; i++) TRY(VEC_PUSH(&doubts, &hidings.all.list.items[i]));
    // The rest of an unfinished run, or the past of a dump, may yet tell against any of them.
    for (size_t i = 0; i < trace->values.count; i++) {
        struct trace_value *value = trace->values.items[i];
        value->doubted = !trace->dump || trace->dump->error || !value->step;
    }
    return bystanders_add(query->bystanders, trace, doubts.items, doubts.count);
}
