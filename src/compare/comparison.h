// Two runs, tensor by tensor. Those of side A are held; those of side B are compared with them as they arrive. Tensors
// pair by name, and the executions of one tensor in order.
#pragma once

#include "src/compare/difference.h"
#include "src/replay/driver.h"

#define DEFAULT_RTOL 1e-3

enum { SIDE_A, SIDE_B };

// What a node has to do with a difference in its output.
enum role {
    ROLE_AGREES,
    ROLE_ADDS,      // it would differ even on the same inputs
    ROLE_AMPLIFIES, // it makes a small difference in its inputs much larger
    ROLE_PASSES,
};

// One execution of side A, and what B had in its place.
struct pair {
    struct edge tensors[2]; // B's node is NULL if it had none
    int64_t iteration;
    bool fed;
    bool after_run; // it is a variable as the run left it
    bool repeated;  // an earlier execution of the tensor differs too
    struct difference difference;
    const struct shape *shapes; // A's, and B's too under LIKENESS_SHAPES; NULL unless they differ
    enum role role;
    double inherited; // the largest relative difference among its inputs

    // From STAGE_ISOLATE.
    bool isolated, replaced;
    double own; // the relative difference when B's node is given A's inputs

    gdbg_tensor *value; // A's, or else:
    const struct dump_entry *entry;
};

// What keeps a comparison that finds no difference from being an all-clear.
struct shortfall {
    struct text reasons; // the first few, one a line
    size_t count;
    bool run_failed;
};

// Set `rtol` and the labels, and zero the rest.
struct comparison {
    double rtol;
    const char *labels[2];
    uint64_t run;           // to mention; 0 if there is no need
    bool same_model;        // so that a node adds nothing unless it has state
    VEC(struct pair) pairs; // in A's order
    edge_list only_in_b;    // one for each execution

    // What the verdict covers.
    uint64_t run_count; // how many runs have been compared, this one included; 0 if the labels say which
    int64_t minibatch;  // the rows of the feeds that each run took; 0 for all
    bool made_up;       // some feeds were
    bool repeated;      // side B was fed values from side A
    edge_list fetches;  // of either side
    size_t fetches_with_nan;
    struct shortfall shortfall;

    // Private.
    const struct dump *dump; // A's
    struct strmap tracks;
    struct text key;
    struct arena arena;
};
void comparison_free(struct comparison *comparison);

enum stage {
    STAGE_A,
    STAGE_B,
    // Optional: B's run again, with A's value put in the place of each tensor, so that each node shows what it alone
    // does. The session's state is of no use afterwards.
    STAGE_ISOLATE,
};

// Each stage is taken once, in order: from the main thread of a run, or from a dump. Models and dumps must outlive
// the comparison.
struct listener comparison_listener(struct comparison *comparison, enum stage stage);
MUST_USE gdbg_status *comparison_take_dump(struct comparison *comparison, enum stage stage, const struct dump *dump);

// Compares a variable as the two runs left it. It gets a pair only if it differs.
MUST_USE gdbg_status *comparison_take_variable(struct comparison *comparison, const struct edge variables[2],
                                               gdbg_tensor *const values[2]);

// The executions of the tensors with a name like that one's, which may be of either side. All zero if A has none.
struct paired_executions {
    const struct pair *first;
    size_t counts[2];
};
MUST_USE gdbg_status *comparison_find(struct comparison *comparison, struct edge tensor, struct paired_executions *out);

// Gives each pair its role, after the last stage.
MUST_USE gdbg_status *comparison_find_roles(struct comparison *comparison);

// How one side's run ended.
struct ending {
    const edge_list *fetches;
    const char *error; // or NULL
    bool unfinished;
};
struct ending ending_of_dump(const struct dump *dump);

// Adds to the shortfall whatever was not compared and should have been, after the last stage.
MUST_USE gdbg_status *comparison_judge(struct comparison *comparison, const struct ending endings[2]);
PRINTF_LIKE(2) void comparison_fall_short(struct comparison *comparison, const char *format, ...);

enum diff_verdict {
    VERDICT_AGREE,
    VERDICT_DIFFER,
    VERDICT_INCOMPLETE, // no difference was found, but not all was compared
    VERDICT_FAILED,     // the same, and a run had failed
};
enum diff_verdict comparison_verdict(const struct comparison *comparison);

static inline bool pair_is_compared(const struct pair *pair) { return pair->difference.by != LIKENESS_UNKNOWN; }
static inline bool pair_differs(const struct comparison *comparison, const struct pair *pair) {
    return pair->difference.relative > comparison->rtol;
}
// The first pair that differs, or NULL.
const struct pair *comparison_first(const struct comparison *comparison);
