// What `check` has found, and how far it has looked.
#pragma once

#include "base/number.h"
#include "runtime/graph/capture.h"

// From the likeliest root cause to the likeliest consequence. Several share a name.
enum finding_kind {
    FINDING_HIDDEN_NON_FINITE,
    FINDING_UNSCALED_INPUT,
    FINDING_INTEGER_OVERFLOW,
    FINDING_ACCIDENTAL_BROADCAST,
    FINDING_DOUBLE_SOFTMAX,
    FINDING_NOT_LOG_PROBABILITIES,
    FINDING_CONSTANT_AT_ROOT, // from the start, and with no other cause
    FINDING_BLOCKED_GRADIENT,
    FINDING_STALE_GRADIENT,
    FINDING_EXPLODING,
    FINDING_HIDDEN_OVERFLOW,
    FINDING_DEAD_UNITS,
    FINDING_SATURATED,
    FINDING_NON_FINITE,
    FINDING_VANISHING_GRADIENT,
    FINDING_CONSTANT_OUTPUT,
    FINDING_NO_GRADIENT,
    FINDING_NO_UPDATE,
    FINDING_FROZEN,
    FINDING_SKIPPED_STEPS,
    FINDING_FLAT_LOSS,
    FINDING_KIND_COUNT,
};
const char *finding_name(enum finding_kind kind); // "dead_units"

struct finding {
    enum finding_kind kind;
    const struct node *node;
    uint64_t run; // in which it first shows
    bool is_note; // it may well be meant, or the evidence is thin
    const char *remedy;
    const struct node *in_source; // whose line of the user's program to show, if not `node`'s
    const char *evidence;
};

// NaN stands for a figure that was not measured.
struct variable_figures {
    const char *name;
    const struct node *node;
    struct shape shape;
    size_t place;                       // in the forward pass
    double gradient_norm, update_ratio; // the latest; the second is the norm of one update over that of the variable
};

// A zeroed one is empty.
struct check_report {
    struct arena arena;
    const struct model *model;
    VEC(struct finding) findings;           // in the order of their kinds
    VEC(struct variable_figures) variables; // from the input on
    struct edge loss;                       // its node is NULL if none was found
    VEC(double) losses;                     // one for each run; NaN in a run that did not compute it
    VEC(uint64_t) skipped_runs;

    uint64_t first_run, run_count; // that were completed
    size_t examined_count;         // those of them in which every tensor was measured
    uint64_t runs_with_non_finite; // that were not skipped, in which one came to an op that could hide it
    uint64_t runs_cleared;         // those of them in which it was shown to do no harm
    bool trains, is_of_dump, has_made_up_data;

    bool has_gradients;  // in a dump, whether or not it tells whose they are
    size_t unread_count; // of a dump's tensors, whose values it lacks
};
void check_report_free(struct check_report *report);

// The format gives the evidence.
MUST_USE PRINTF_LIKE(3) gdbg_status *report_add(struct check_report *report, struct finding finding, const char *format,
                                                ...);
// Notes are not counted.
size_t report_count(const struct check_report *report, enum finding_kind kind);
bool report_mentions(const struct check_report *report, enum finding_kind kind); // in a note too
size_t report_fault_count(const struct check_report *report);
// Whether a NaN or Inf has done harm, hidden or not.
bool report_has_harm(const struct check_report *report);
