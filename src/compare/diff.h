// `gdbg diff`: two models on the same feeds, two dump roots, or a model against a dump.
#pragma once

#include "base/notifier_once.h"
#include "src/compare/comparison.h"
#include "src/debugger/debugger.h"

// One side. Two that differ only in their options are one model run in two ways.
struct diff_side {
    const char *label;
    struct debugger_options options; // `path` is a model or a dump root

    // One or the other, once it is open.
    struct debugger *debugger;
    struct dump_runs runs;

    // Private.
    struct dump *dump;
    uint64_t run;                        // of that
    string_list inits, fetches, targets; // that `options` borrows
    struct arena arena;
};

// Set the labels, the options, `rtol` and the notifier, and zero the rest. It must not move afterwards.
struct diff {
    struct diff_side sides[2];
    double rtol;
    bool compares_devices; // so neither side may be a dump
    const struct notifier *notifier;

    struct comparison comparison; // of the first run in which they part, or else of the last
    bool run_has_failed;          // set along with an error that is a run's

    // Private.
    struct notifier_once once;
};

// A dump that is set against a model becomes side A.
MUST_USE gdbg_status *diff_sides(struct diff *diff);
// Afterwards: side A at the end of the run that was compared, for browsing. It is the diff's.
MUST_USE gdbg_status *diff_debugger(struct diff *diff, struct debugger **out);
void diff_free(struct diff *diff);
