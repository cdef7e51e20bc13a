// `diff RUN RUN`.
#include "src/commands/comparing.h"

#include "base/number.h"
#include "src/commands/tables.h"
#include "src/debugger/moving.h"
#include "src/diagnosis/history/earlier_runs.h"
#include "src/views/comparison_view.h"
#include "src/views/pair_view.h"

#include <inttypes.h>

int exit_status_of_verdict(enum diff_verdict verdict) {
    static const int statuses[] = {
        [VERDICT_DIFFER] = EXIT_FINDING, [VERDICT_INCOMPLETE] = EXIT_BAD_INPUT, [VERDICT_FAILED] = EXIT_RUN_FAILED};
    return statuses[verdict];
}

struct diff_args {
    int64_t runs[2];
    const char *rtol;
    bool all, browses;
    const char *tensor;
    int64_t iteration;
};

struct kept_comparison {
    size_t references;
    struct pairs_topic topic; // `own`, unless it is borrowed
    struct comparison own;
    struct dump *dumps[2];
    char labels[2][32];
};

void kept_comparison_release(struct kept_comparison *kept) {
    if (!kept || --kept->references) return;
    comparison_free(&kept->own);
    for (int side = SIDE_A; side <= SIDE_B; side++) dump_free(kept->dumps[side]);
    free(kept);
}
DEFINE_AUTO(kept_comparison, kept_comparison_release)

gdbg_status *shell_take_comparison(struct shell *shell, const struct comparison *comparison) {
    kept_comparison_release(STEAL(shell->comparison));
    TRY(NEW(shell->comparison, 1));
    *shell->comparison = (struct kept_comparison){1, {comparison}};
    return NULL;
}

struct replays {
    const struct diff_args *args;
    struct comparison *comparison;
    struct page *page;
};

static gdbg_status *replay_both(struct driver *driver, void *context) {
    const struct replays *replays = context;
    struct mark origin = side_trip_origin(driver);
    struct ending endings[2] = {0};
    for (int side = SIDE_A; side <= SIDE_B; side++) {
        struct listener listener = samples_listener(&replays->comparison->pairing.sides[side]);
        TRY(earlier_run_replay(driver, origin, (uint64_t)replays->args->runs[side], listener));
        endings[side] = (struct ending){&driver_job(driver)->fetches, .unfinished = driver->phase != PHASE_FINISHED};
        if (driver->phase != PHASE_FAILED) continue;
        const char *node = driver->at.node ? driver->at.node->name : "its end";
        TRY(ALLOCATED(endings[side].error = arena_printf(page_arena(replays->page), "it stopped at %s.", node)));
    }
    return comparison_make(replays->comparison, endings);
}

static gdbg_status *compare_runs(struct shell *shell, const struct diff_args *args, struct page *page) {
    struct debugger *debugger = shell->debugger;
    kept_comparison_release(STEAL(shell->comparison));
    AUTO(kept_comparison) kept = NULL;
    TRY(NEW(kept, 1));
    struct comparison *comparison = &kept->own;
    *kept = (struct kept_comparison){
        1, {comparison}, {{.rtol = RTOL_BY_DTYPE, .same_model = true}, {kept->labels[SIDE_A], kept->labels[SIDE_B]}}};
    for (int side = SIDE_A; side <= SIDE_B; side++)
        snprintf(kept->labels[side], sizeof *kept->labels, "run %" PRId64, args->runs[side]);
    if (args->rtol) TRY(status_prefix(number_parse_tolerance(args->rtol, &comparison->pairing.rtol), "--rtol"));
    if (debugger_is_live(debugger)) {
        TRY(earlier_run_check(debugger, (uint64_t)MAX(args->runs[SIDE_A], args->runs[SIDE_B])));
        if (!driver_debugs_thread(&debugger->driver, MAIN_THREAD))
            return status_new(GDBG_FAILED_PRECONDITION,
                              "`diff` compares runs of the main thread, which --thread-filter leaves out");
        TRY(debugger_side_trip(debugger, replay_both, &(struct replays){args, comparison, page}));
    } else {
        for (int side = SIDE_A; side <= SIDE_B; side++) {
            TRY(earlier_run_open_dump(debugger, (uint64_t)args->runs[side], &kept->dumps[side]));
            TRY(samples_take_dump(&comparison->pairing.sides[side], kept->dumps[side]));
        }
        TRY(comparison_make(
            comparison, (struct ending[]){ending_of_dump(kept->dumps[SIDE_A]), ending_of_dump(kept->dumps[SIDE_B])}));
    }
    TRY(comparison_explain(comparison, (struct driver *[]){NULL, NULL}));
    enum diff_verdict verdict = comparison_verdict(comparison);
    if (verdict != VERDICT_DIFFER) shell_note_status(shell, exit_status_of_verdict(verdict));
    shell->comparison = STEAL(kept);
    return NULL;
}

static void release_held(void *kept) { kept_comparison_release(kept); }

static gdbg_status *diff_runs(struct shell *shell, const void *parsed, struct page *page) {
    const struct diff_args *args = parsed;
    if (!args->runs[SIDE_B] && (args->runs[SIDE_A] || args->rtol || !shell->comparison))
        return INVALID("diff: name two runs, as in `diff 1 2`");
    if (args->runs[SIDE_B]) TRY(compare_runs(shell, args, page));
    const struct comparison *comparison = shell->comparison->topic.comparison;
    if (args->tensor || args->browses) {
        shell->comparison->references++;
        TRY(page_hold(page, shell->comparison, release_held));
    }
    if (args->tensor) {
        const struct pair *pair = NULL;
        TRY(pair_find(comparison, args->tensor, args->iteration, &pair));
        return pair_view(comparison, pair, shell->width, page);
    }
    struct comparison_style style = {shell->width, args->all || args->browses, true, "-a",
                                     shell->sink.navigate != NULL};
    TRY(comparison_view(comparison, &style, page));
    if (args->browses) page_set_topic(page, (struct topic){TOPIC_PAIRS, &shell->comparison->topic});
    return NULL;
}

#define AT(field) offsetof(struct diff_args, field)

const struct command comparing_commands[] = {
    {"diff", NULL, "Find where two runs part, and which tensors differ.", diff_runs,
     ARGS(diff_args, {"--all", ARG_FLAG, AT(all), "List every tensor that differs or has no partner.", "-a"},
          {"--browse", ARG_FLAG, AT(browses), "On the full screen, list the tensors side by side; elsewhere as -a.",
           "-b"},
          {"--tensor", ARG_WORD, AT(tensor), "Show this tensor of side A beside its partner.", "-t", "TENSOR"},
          {"--iteration", ARG_NUMBER, AT(iteration),
           "With -t, in this pass of its loop. Default: the first that differs.", "-i", "I", .fallback = -1},
          {"--rtol", ARG_WORD, AT(rtol),
           "Ignore differences up to this part of a float tensor's largest magnitude. Default 0.001, or more after a "
           "16-bit type.",
           "-r", "X"},
          {"RUN", ARG_NUMBER, AT(runs[SIDE_A]), "Side A. Without runs, it is the latest comparison again.", .least = 1,
           .optional = true},
          {"OTHER", ARG_NUMBER, AT(runs[SIDE_B]), "Side B.", .least = 1, .optional = true}),
     "diff 1 1",
     "Both runs are replayed, or under `gdbg inspect` read from their dumps. A node adds error if it would differ even "
     "on the same inputs; otherwise it amplifies the error of its inputs, or passes it on."},
    {0},
};
