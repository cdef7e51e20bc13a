#include "src/compare/diff.h"

#include "base/file.h"
#include "base/interrupt.h"
#include "runtime/graph/names.h"
#include "runtime/state/variable.h"
#include "src/compare/pairing/pairing.h"
#include "src/compare/repeat_run.h"
#include "src/compare/same_feeds.h"
#include "src/debugger/moving.h"
#include "src/job/find.h"
#include "src/watch/progress.h"

#include <inttypes.h>

void diff_free(struct diff *diff) {
    comparison_free(&diff->comparison);
    for (struct diff_side *side = diff->sides; side < diff->sides + ARRAY_SIZE(diff->sides); side++) {
        debugger_free(side->debugger);
        dump_free(side->dump);
        dump_runs_free(&side->runs);
        free(side->inits.items);
        free(side->fetches.items);
        free(side->targets.items);
        arena_free(&side->arena);
    }
    notifier_once_free(&diff->once);
}

static bool is_dump(const struct diff_side *side) { return side->runs.list.count > 0; }

// Opening

// What is not a dump root is taken for a model.
static gdbg_status *look_for_runs(struct diff_side *side) {
    if (!path_is_folder(side->options.path)) return NULL;
    AUTO(gdbg_status) error = dump_runs_find(side->options.path, &side->runs);
    return error && error->code == GDBG_NOT_FOUND ? NULL : STEAL(error);
}

static gdbg_status *open_run(const struct diff *diff, struct diff_side *side, const struct dump_run *run) {
    dump_free(STEAL(side->dump));
    TRY(dump_open_run(run, &side->dump));
    side->run = run->run;
    for (size_t i = 0; i < side->dump->notices.count; i++)
        notify(diff->notifier, "%s: %s", side->label, side->dump->notices.items[i]);
    return NULL;
}

// `--signature` is not meant for a model that has none at all.
static gdbg_status *load(const struct diff_side *side, struct model **out) {
    struct load_options options = side->options.load;
    AUTO(gdbg_status) error = model_load(side->options.path, &options, out);
    if (!error || !options.signature) return STEAL(error);
    options.signature = NULL;
    AUTO(model) model = NULL;
    if (!status_ok(model_load(side->options.path, &options, &model)) || model->signatures.count) return STEAL(error);
    *out = STEAL(model);
    return NULL;
}

// A name must be in one model at least. `models[SIDE_A]` is NULL against a dump.
static gdbg_status *expect_node(struct model *const models[2], const char *name) {
    const struct node *node = NULL;
    AUTO(gdbg_status) in_b = model_find_node(models[SIDE_B], name, &node);
    if (!in_b || !models[SIDE_A]) return STEAL(in_b);
    AUTO(gdbg_status) in_a = model_find_node(models[SIDE_A], name, &node);
    return !in_a || in_a->details[STATUS_SUGGESTIONS] ? STEAL(in_a) : STEAL(in_b);
}

static gdbg_status *check_names(const struct debugger_options *options, struct model *const models[2]) {
    for (size_t i = 0; i < options->inits.count; i++)
        TRY(status_prefix(expect_node(models, options->inits.items[i]), "--init"));
    for (size_t i = 0; i < options->feeds.count; i++) {
        const char *feed = options->feeds.items[i];
        AUTO_FREE char *name = memory_string((struct bytes){feed, strcspn(feed, "=")});
        TRY(ALLOCATED(name));
        TRY(status_prefix(expect_node(models, name), "--feed"));
    }
    for (size_t i = 0; i < options->feed_files.count; i++) {
        SCOPED(named_tensors) arrays = {0};
        TRY(npz_read(options->feed_files.items[i], &arrays));
        for (size_t a = 0; a < arrays.list.count; a++)
            TRY(status_prefix(expect_node(models, arrays.list.items[a].name), "%s", options->feed_files.items[i]));
    }
    return NULL;
}

// Takes over the model.
static gdbg_status *start(struct diff *diff, struct diff_side *side, struct model *model) {
    AUTO(model) owned = model;
    struct debugger_options *options = &side->options;
    for (size_t i = 0; i < options->inits.count; i++) {
        if (status_ok(model_find_node(model, options->inits.items[i], &(const struct node *){NULL})))
            TRY(VEC_PUSH(&side->inits, options->inits.items[i]));
    }
    options->inits = side->inits;
    options->skips_unknown_feeds = true;
    options->plain = false;
    return status_prefix(
        debugger_open_model(STEAL(owned), options, &diff->once.notifier, &side->debugger, &diff->run_has_failed), "%s",
        side->label);
}

// Running

// What earlier runs fell short by still counts. `run` is 0 if there is no need to mention it.
static void restart_comparison(struct diff *diff, uint64_t run) {
    struct comparison *comparison = &diff->comparison;
    struct comparison next = {{.rtol = diff->rtol, .state_narrowest = comparison->pairing.state_narrowest},
                              {diff->sides[SIDE_A].label, diff->sides[SIDE_B].label},
                              run,
                              .run_count = comparison->run_count + 1,
                              .shortfall = comparison->shortfall};
    comparison->shortfall = (struct shortfall){0};
    comparison_free(comparison);
    *comparison = next;
}

static gdbg_status *do_run(struct debugger *debugger, struct samples *samples) {
    TRY(debugger_begin_run(debugger, false));
    struct listeners listeners = {0};
    listeners_add(&listeners, samples_listener(samples));
    TRY(debugger_resume(debugger, &listeners, STOP_STEP));
    return debugger->stop == STOP_INTERRUPTED ? status_new(GDBG_CANCELLED, "interrupted") : NULL;
}

static gdbg_status *take_side(struct diff *diff, int which) {
    const struct diff_side *side = &diff->sides[which];
    struct samples *samples = &diff->comparison.pairing.sides[which];
    if (is_dump(side)) return samples_take_dump(samples, side->dump);
    gdbg_status *error = do_run(side->debugger, samples);
    diff->run_has_failed = side->debugger->run_has_failed;
    return status_prefix(error, "%s", side->label);
}

// An update of a resource variable has no output, so a difference in it would show only in the next run.
static gdbg_status *compare_variables(struct diff *diff) {
    struct comparison *comparison = &diff->comparison;
    if (!job_has_effects(driver_job(&diff->sides[SIDE_A].debugger->driver)) &&
        !job_has_effects(driver_job(&diff->sides[SIDE_B].debugger->driver)))
        return NULL;
    comparison->pairing.state_narrowest = comparison_narrowest(comparison);
    for (size_t i = 0, count = comparison->pairs.count; i < count; i++) {
        const struct pair *pair = comparison->pairs.items[i];
        gdbg_tensor *values[2] = {0};
        for (int side = SIDE_A; side <= SIDE_B && node_is_variable(pair_node(pair, side)); side++)
            TRY(variable_value(diff->sides[side].debugger->session, pair_node(pair, side), &values[side]));
        if (values[SIDE_A] && values[SIDE_B]) TRY(comparison_take_variable(comparison, pair, values));
    }
    return NULL;
}

static struct ending ending_of(const struct diff_side *side) {
    return is_dump(side) ? ending_of_dump(side->dump) : (struct ending){&driver_job(&side->debugger->driver)->fetches};
}

static void note_inputs(struct comparison *comparison, const struct job *job) {
    comparison->minibatch = job->minibatch;
    for (size_t i = 0; i < job->feeds.count; i++) comparison->made_up |= job->feeds.items[i].made_up;
}

static gdbg_status *compare_once(struct diff *diff) {
    const struct diff_side *a = &diff->sides[SIDE_A], *b = &diff->sides[SIDE_B];
    struct comparison *comparison = &diff->comparison;
    TRY(take_side(diff, SIDE_A));
    TRY(take_side(diff, SIDE_B));
    if (b->debugger) note_inputs(comparison, driver_job(&b->debugger->driver));
    TRY(comparison_make(comparison, (struct ending[]){ending_of(a), ending_of(b)}));

    struct driver *drivers[] = {a->debugger ? &a->debugger->driver : NULL, b->debugger ? &b->debugger->driver : NULL};
    TRY(comparison_explain(comparison, drivers));
    return !comparison_first(comparison) && a->debugger && b->debugger ? compare_variables(diff) : NULL;
}

// The three forms

static gdbg_status *diff_models(struct diff *diff) {
    struct diff_side *a = &diff->sides[SIDE_A], *b = &diff->sides[SIDE_B];
    AUTO(model) first = NULL;
    AUTO(model) second = NULL;
    TRY(load(a, &first));
    TRY(load(b, &second));
    TRY(check_names(&a->options, (struct model *[]){first, second}));
    TRY(start(diff, a, STEAL(first)));
    TRY(start(diff, b, STEAL(second)));
    TRY(status_prefix(share_feeds(driver_next_job(&a->debugger->driver), b->debugger, b->label, true), "%s", b->label));
    TRY(status_prefix(share_feeds(driver_next_job(&b->debugger->driver), a->debugger, a->label, false), "%s",
                      a->label));
    uint64_t ours = debugger_planned_runs(a->debugger), theirs = debugger_planned_runs(b->debugger);
    uint64_t runs = ours && theirs ? MIN(ours, theirs) : MAX(ours + theirs, 1);
    SCOPED(progress) progress = progress_start(diff->notifier, runs);
    for (uint64_t run = 1; run <= runs && !comparison_first(&diff->comparison); run++) {
        restart_comparison(diff, runs > 1 ? run : 0);
        TRY(compare_once(diff));
        progress_update(&progress, run, &a->debugger->driver);
    }
    return NULL;
}

// A run's first folder is its main thread's.
static const struct dump_run *find_run(const struct diff_side *side, uint64_t run) {
    for (size_t i = 0; i < side->runs.list.count; i++) {
        if (side->runs.list.items[i].run == run) return &side->runs.list.items[i];
    }
    return NULL;
}

static const struct dump_run *latest_run(const struct diff_side *side) {
    return find_run(side, side->runs.list.items[side->runs.list.count - 1].run);
}

static gdbg_status *compare_runs(struct diff *diff, const struct dump_run *a, const struct dump_run *b,
                                 uint64_t mentioned) {
    restart_comparison(diff, mentioned);
    TRY(open_run(diff, &diff->sides[SIDE_A], a));
    TRY(open_run(diff, &diff->sides[SIDE_B], b));
    return compare_once(diff);
}

static void check_lone_runs(struct diff *diff, int side) {
    const struct diff_side *own = &diff->sides[side];
    size_t count = 0;
    uint64_t first = 0;
    for (size_t i = 0; i < own->runs.list.count; i++) {
        const struct dump_run *run = &own->runs.list.items[i];
        if (run == find_run(own, run->run) && !find_run(&diff->sides[!side], run->run) && count++ == 0)
            first = run->run;
    }
    if (!count) return;
    char more[48] = " is";
    if (count > 1) snprintf(more, sizeof more, " and %zu more are", count - 1);
    comparison_fall_short(&diff->comparison,
                          "run %" PRIu64 "%s only in %c. To compare two runs alone, name their folders.", first, more,
                          'A' + side);
}

static gdbg_status *diff_roots(struct diff *diff) {
    const struct diff_side *a = &diff->sides[SIDE_A], *b = &diff->sides[SIDE_B];
    bool several = a->runs.list.count > 1 || b->runs.list.count > 1;
    int64_t done = 0;
    for (size_t i = 0; i < a->runs.list.count && !comparison_first(&diff->comparison); i++) {
        const struct dump_run *run = &a->runs.list.items[i], *other = find_run(b, run->run);
        if (!other || run != find_run(a, run->run)) continue;
        TRY(compare_runs(diff, run, other, several ? run->run : 0));
        if (++done == a->options.runs) return NULL;
    }
    for (int side = SIDE_A; several && side <= SIDE_B; side++) check_lone_runs(diff, side);
    if (done) return NULL;
    if (several)
        notify(diff->notifier,
               "The roots have no run in common, so their latest are compared: runs %" PRIu64 " and %" PRIu64 ".",
               latest_run(a)->run, latest_run(b)->run);
    return compare_runs(diff, latest_run(a), latest_run(b), 0);
}

// Asks of the model what the dump's run was asked, unless the user has said what to ask.
static gdbg_status *follow_request(struct diff_side *side, const struct model *model, const struct dump *dump) {
    struct debugger_options *options = &side->options;
    options->makes_nothing_up = true;
    if (options->fetches.count || options->targets.count) return NULL;
    for (size_t i = 0; i < dump->fetches.count; i++) {
        struct edge tensor = counterpart_by_name(model, dump->fetches.items[i]);
        if (!tensor.node) continue;
        const char *name = arena_printf(&side->arena, "%s%s", EDGE_ARGS(tensor));
        TRY(ALLOCATED(name));
        TRY(VEC_PUSH(&side->fetches, name));
    }
    for (size_t i = 0; i < dump->targets.count; i++) {
        const char *name = dump->targets.items[i]->name;
        if (graph_node(&model->main, bytes_of(name))) TRY(VEC_PUSH(&side->targets, name));
    }
    options->fetches = side->fetches;
    options->targets = side->targets;
    return NULL;
}

static gdbg_status *diff_dump_and_model(struct diff *diff) {
    struct diff_side *a = &diff->sides[SIDE_A], *b = &diff->sides[SIDE_B];
    if (b->options.runs > 1) return INVALID("--runs: a model is set against one run of a dump");
    TRY(open_run(diff, a, latest_run(a)));
    if (latest_run(a) != a->runs.list.items)
        notify(diff->notifier, "Comparing with the latest run, %s. For another, name its folder.", a->dump->folder);
    AUTO(model) model = NULL;
    TRY(load(b, &model));
    TRY(check_names(&b->options, (struct model *[]){NULL, model}));
    TRY(follow_request(b, model, a->dump));
    TRY(start(diff, b, STEAL(model)));
    TRY(status_prefix(repeat_dumped_run(a->dump, b->debugger), "%s", b->label));
    restart_comparison(diff, latest_run(a) != a->runs.list.items ? a->run : 0);
    diff->comparison.repeated = true;
    return compare_once(diff);
}

gdbg_status *diff_sides(struct diff *diff) {
    struct diff_side *a = &diff->sides[SIDE_A], *b = &diff->sides[SIDE_B];
    notifier_once_init(&diff->once, diff->notifier);
    TRY(look_for_runs(a));
    TRY(look_for_runs(b));
    if (diff->compares_devices && (is_dump(a) || is_dump(b)))
        return INVALID("--devices: %s is a dump root, and only a model can be run", (is_dump(a) ? a : b)->options.path);
    if (is_dump(a) == is_dump(b)) return is_dump(a) ? diff_roots(diff) : diff_models(diff);
    if (is_dump(b)) {
        struct diff_side model = *a;
        *a = *b;
        *b = model;
    }
    return diff_dump_and_model(diff);
}

gdbg_status *diff_debugger(struct diff *diff, struct debugger **out) {
    struct diff_side *side = &diff->sides[SIDE_A];
    if (is_dump(side)) {
        if (side->options.remembers_fetches)
            return INVALID("--out: %s is a dump, and has no fetches to write", side->label);
        TRY(debugger_inspect(&side->options, diff->notifier, &side->debugger));
        if (side->run != debugger_run_number(side->debugger)) TRY(debugger_goto(side->debugger, side->run));
    } else if (side->options.keep_dumps) {
        TRY(debugger_dump(side->debugger, &(const struct dump *){NULL}));
    }
    *out = side->debugger;
    return NULL;
}
