// `diff RUN RUN`.
#include "src/commands/comparing.h"

#include "base/number.h"
#include "src/commands/tables.h"
#include "src/debugger/moving.h"
#include "src/diagnosis/history/earlier_runs.h"
#include "src/views/comparison_view.h"

#include <inttypes.h>

int exit_status_of_verdict(enum diff_verdict verdict) {
    static const int statuses[] = {
        [VERDICT_DIFFER] = EXIT_FINDING, [VERDICT_INCOMPLETE] = EXIT_BAD_INPUT, [VERDICT_FAILED] = EXIT_RUN_FAILED};
    return statuses[verdict];
}

struct diff_args {
    int64_t runs[2];
    const char *rtol;
    bool all;
};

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

static gdbg_status *diff_runs(struct shell *shell, const void *parsed, struct page *page) {
    const struct diff_args *args = parsed;
    struct debugger *debugger = shell->debugger;
    char labels[2][32];
    for (int side = SIDE_A; side <= SIDE_B; side++)
        snprintf(labels[side], sizeof *labels, "run %" PRId64, args->runs[side]);
    AUTO(dump) a = NULL;
    AUTO(dump) b = NULL;
    SCOPED(comparison) comparison = {{.rtol = RTOL_BY_DTYPE, .same_model = true}, {labels[SIDE_A], labels[SIDE_B]}};
    if (args->rtol) TRY(status_prefix(number_parse_tolerance(args->rtol, &comparison.pairing.rtol), "--rtol"));
    if (debugger_is_live(debugger)) {
        TRY(earlier_run_check(debugger, (uint64_t)MAX(args->runs[SIDE_A], args->runs[SIDE_B])));
        if (!driver_debugs_thread(&debugger->driver, MAIN_THREAD))
            return status_new(GDBG_FAILED_PRECONDITION,
                              "`diff` compares runs of the main thread, which --thread-filter leaves out");
        TRY(debugger_side_trip(debugger, replay_both, &(struct replays){args, &comparison, page}));
    } else {
        TRY(earlier_run_open_dump(debugger, (uint64_t)args->runs[SIDE_A], &a));
        TRY(earlier_run_open_dump(debugger, (uint64_t)args->runs[SIDE_B], &b));
        TRY(samples_take_dump(&comparison.pairing.sides[SIDE_A], a));
        TRY(samples_take_dump(&comparison.pairing.sides[SIDE_B], b));
        TRY(comparison_make(&comparison, (struct ending[]){ending_of_dump(a), ending_of_dump(b)}));
    }
    TRY(comparison_explain(&comparison, (struct driver *[]){NULL, NULL}));
    TRY(comparison_view(&comparison, &(struct comparison_style){shell->width, args->all, true, "-a"}, page));
    enum diff_verdict verdict = comparison_verdict(&comparison);
    if (verdict != VERDICT_DIFFER) shell_note_status(shell, exit_status_of_verdict(verdict));
    return NULL;
}

#define AT(field) offsetof(struct diff_args, field)

const struct command comparing_commands[] = {
    {"diff", NULL, "Find where two runs part, and which tensors differ.", diff_runs,
     ARGS(diff_args, {"--all", ARG_FLAG, AT(all), "List every tensor that differs or has no partner.", "-a"},
          {"--rtol", ARG_WORD, AT(rtol),
           "Ignore differences up to this part of a float tensor's largest magnitude. Default 0.001, or more after a "
           "16-bit type.",
           "-r", "X"},
          {"RUN", ARG_NUMBER, AT(runs[SIDE_A]), "Side A.", .least = 1},
          {"OTHER", ARG_NUMBER, AT(runs[SIDE_B]), "Side B.", .least = 1}),
     "diff 1 1",
     "Both runs are replayed, or under `gdbg inspect` read from their dumps. A node adds error if it would differ even "
     "on the same inputs; otherwise it amplifies the error of its inputs, or passes it on."},
    {0},
};
