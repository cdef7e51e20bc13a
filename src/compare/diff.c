#include "src/compare/diff.h"

#include "base/file.h"
#include "runtime/graph/names.h"
#include "src/compare/reenact.h"
#include "src/debugger/progress.h"
#include "src/debugger/running.h"

#include <inttypes.h>

void diff_free(struct diff *diff) {
    comparison_free(&diff->comparison);
    for (struct contender *side = diff->sides; side < diff->sides + ARRAY_SIZE(diff->sides); side++) {
        debugger_free(side->debugger);
        dump_free(side->dump);
        dump_runs_free(&side->runs);
        free(side->inits.items);
        free(side->fetches.items);
        free(side->targets.items);
        arena_free(&side->arena);
    }
    once_free(&diff->once);
}

static bool is_dump(const struct contender *side) { return side->runs.list.count > 0; }

// Opening

// What is not a dump root is taken for a model.
static gdbg_status *look_for_runs(struct contender *side) {
    if (!path_is_folder(side->options.path)) return NULL;
    AUTO(gdbg_status) error = dump_runs_find(side->options.path, &side->runs);
    return error && error->code == GDBG_NOT_FOUND ? NULL : STEAL(error);
}

static gdbg_status *open_run(const struct diff *diff, struct contender *side, const struct dump_run *run) {
    dump_free(STEAL(side->dump));
    TRY(dump_open(run->folder, &side->dump));
    side->run = run->run;
    for (size_t i = 0; i < side->dump->notices.count; i++)
        notify(diff->notifier, "%s: %s", side->label, side->dump->notices.items[i]);
    return NULL;
}

// `--signature` is not meant for a model that has none at all.
static gdbg_status *load(const struct contender *side, struct model **out) {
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
static gdbg_status *start(struct diff *diff, struct contender *side, struct model *model) {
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

static struct job *job_of(const struct contender *side) { return driver_next_job(&side->debugger->driver); }

// Covers what the flags do not: feeds that were made up, and those named by a signature that only one model has.
static gdbg_status *share_feeds(const struct contender *from, const struct contender *to, bool made_up_too) {
    const struct job *job = job_of(from);
    for (size_t i = 0; i < job->feeds.count; i++) {
        struct feed feed = job->feeds.items[i];
        feed.tensor = namesake(to->debugger->model, feed.tensor);
        const struct feed *own = feed.tensor.node ? job_find_feed(job_of(to), feed.tensor) : NULL;
        if (feed.tensor.node && (own ? own->made_up && made_up_too : !feed.made_up))
            TRY(status_prefix(job_feed_as(job_of(to), feed), "%s: '%s'", to->label, feed.tensor.node->name));
    }
    return NULL;
}

// Running

static void restart_comparison(struct diff *diff) {
    comparison_free(&diff->comparison);
    diff->comparison = (struct comparison){diff->rtol, {diff->sides[SIDE_A].label, diff->sides[SIDE_B].label}};
}

static gdbg_status *do_run(struct diff *diff, struct debugger *debugger, enum stage stage) {
    TRY(debugger_begin_run(debugger, false));
    struct listeners listeners = {0};
    listeners_add(&listeners, comparison_listener(&diff->comparison, stage));
    TRY(debugger_resume(debugger, &listeners, STOP_STEP));
    return debugger->stop == STOP_INTERRUPTED ? status_new(GDBG_CANCELLED, "interrupted") : NULL;
}

static gdbg_status *take_side(struct diff *diff, int which) {
    const struct contender *side = &diff->sides[which];
    enum stage stage = which == SIDE_A ? STAGE_A : STAGE_B;
    if (is_dump(side)) return comparison_take_dump(&diff->comparison, stage, side->dump, diff->notifier->interrupt);
    gdbg_status *error = do_run(diff, side->debugger, stage);
    diff->run_has_failed = side->debugger->run_has_failed;
    return status_prefix(error, "%s", side->label);
}

// If B cannot digest A's values, the nodes that it did not reach are judged without this stage.
static gdbg_status *isolate(struct diff *diff) {
    struct driver *driver = &diff->sides[SIDE_B].debugger->driver;
    struct listeners listeners = {0};
    listeners_add(&listeners, comparison_listener(&diff->comparison, STAGE_ISOLATE));
    AUTO(gdbg_status) error = driver_travel(driver, (struct mark){driver->at.run}, &listeners);
    return driver->phase == PHASE_FAILED ? NULL : STEAL(error);
}

static gdbg_status *compare_once(struct diff *diff) {
    TRY(take_side(diff, SIDE_A));
    TRY(take_side(diff, SIDE_B));
    if (diff->sides[SIDE_B].debugger && comparison_first(&diff->comparison)) TRY(isolate(diff));
    return comparison_find_roles(&diff->comparison);
}

// The three forms

static gdbg_status *diff_models(struct diff *diff) {
    struct contender *a = &diff->sides[SIDE_A], *b = &diff->sides[SIDE_B];
    AUTO(model) first = NULL;
    AUTO(model) second = NULL;
    TRY(load(a, &first));
    TRY(load(b, &second));
    TRY(check_names(&a->options, (struct model *[]){first, second}));
    TRY(start(diff, a, STEAL(first)));
    TRY(start(diff, b, STEAL(second)));
    TRY(share_feeds(a, b, true));
    TRY(share_feeds(b, a, false));
    uint64_t runs = (uint64_t)MAX(a->options.runs, 1);
    SCOPED(progress) progress = progress_start(diff->notifier, runs);
    for (uint64_t run = 1; run <= runs && !comparison_first(&diff->comparison); run++) {
        restart_comparison(diff);
        diff->comparison.run = runs > 1 ? run : 0;
        TRY(compare_once(diff));
        progress_update(&progress, run, &a->debugger->driver);
    }
    return NULL;
}

// A run's first folder is its main thread's.
static const struct dump_run *find_run(const struct contender *side, uint64_t run) {
    for (size_t i = 0; i < side->runs.list.count; i++) {
        if (side->runs.list.items[i].run == run) return &side->runs.list.items[i];
    }
    return NULL;
}

static const struct dump_run *latest_run(const struct contender *side) {
    return find_run(side, side->runs.list.items[side->runs.list.count - 1].run);
}

static gdbg_status *compare_runs(struct diff *diff, const struct dump_run *a, const struct dump_run *b) {
    restart_comparison(diff);
    TRY(open_run(diff, &diff->sides[SIDE_A], a));
    TRY(open_run(diff, &diff->sides[SIDE_B], b));
    return compare_once(diff);
}

static gdbg_status *diff_roots(struct diff *diff) {
    const struct contender *a = &diff->sides[SIDE_A], *b = &diff->sides[SIDE_B];
    bool several = a->runs.list.count > 1 || b->runs.list.count > 1;
    int64_t done = 0;
    for (size_t i = 0; i < a->runs.list.count && !comparison_first(&diff->comparison); i++) {
        const struct dump_run *run = &a->runs.list.items[i], *other = find_run(b, run->run);
        if (!other || run != find_run(a, run->run)) continue;
        TRY(compare_runs(diff, run, other));
        diff->comparison.run = several ? run->run : 0;
        if (++done == a->options.runs) break;
    }
    if (done) return NULL;
    if (several)
        notify(diff->notifier,
               "The roots have no run in common, so their latest are compared: runs %" PRIu64 " and %" PRIu64 ".",
               latest_run(a)->run, latest_run(b)->run);
    return compare_runs(diff, latest_run(a), latest_run(b));
}

// Asks of the model what the dump's run was asked, unless the user has said what to ask.
static gdbg_status *follow_request(struct contender *side, const struct model *model, const struct dump *dump) {
    struct debugger_options *options = &side->options;
    options->makes_nothing_up = true;
    if (options->fetches.count || options->targets.count) return NULL;
    for (size_t i = 0; i < dump->fetches.count; i++) {
        struct edge tensor = namesake(model, dump->fetches.items[i]);
        if (!tensor.node) continue;
        const char *name = arena_printf(&side->arena, "%s:%d", tensor.node->name, tensor.slot);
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
    struct contender *a = &diff->sides[SIDE_A], *b = &diff->sides[SIDE_B];
    if (b->options.runs > 1) return INVALID("--runs: a model is set against one run of a dump");
    TRY(open_run(diff, a, latest_run(a)));
    if (latest_run(a) != a->runs.list.items)
        notify(diff->notifier, "Comparing with the latest run, %s. For another, name its folder.", a->dump->folder);
    AUTO(model) model = NULL;
    TRY(load(b, &model));
    TRY(check_names(&b->options, (struct model *[]){NULL, model}));
    TRY(follow_request(b, model, a->dump));
    TRY(start(diff, b, STEAL(model)));
    TRY(status_prefix(reenact(a->dump, b->debugger), "%s", b->label));
    restart_comparison(diff);
    return compare_once(diff);
}

gdbg_status *diff_sides(struct diff *diff) {
    struct contender *a = &diff->sides[SIDE_A], *b = &diff->sides[SIDE_B];
    once_init(&diff->once, diff->notifier);
    TRY(look_for_runs(a));
    TRY(look_for_runs(b));
    if (diff->compares_devices && (is_dump(a) || is_dump(b)))
        return INVALID("--devices: %s is a dump root, and only a model can be run", (is_dump(a) ? a : b)->options.path);
    if (is_dump(a) == is_dump(b)) return is_dump(a) ? diff_roots(diff) : diff_models(diff);
    if (is_dump(b)) {
        struct contender model = *a;
        *a = *b;
        *b = model;
    }
    return diff_dump_and_model(diff);
}

gdbg_status *diff_debugger(struct diff *diff, struct debugger **out) {
    struct contender *side = &diff->sides[SIDE_A];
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
