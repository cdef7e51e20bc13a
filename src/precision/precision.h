// `gdbg precision`: how a model fares in another float type, and which nodes need the wider of the two.
//
// One run in the wide type is the reference. During it each node is also tried alone in the narrow type (alone.h). Then
// mixed models (twin.h) are run (trials.h), in search of the fewest wide nodes that give the same results (search.h).
#pragma once

#include "src/precision/alone.h"
#include "src/precision/results.h"

struct debugger;
struct twin;

// What is known of a node that has run, and whose type can be chosen.
struct precision_node {
    const struct node *node;  // the debugger's
    struct lone_result alone; // its first execution that fails, or else its worst
    uint64_t run;             // of that
    int64_t iteration;        // likewise; -1 outside loops
    double largest;           // magnitude in its float outputs, over all executions
    uint64_t executions;
    bool fails, is_kept;
};

// Set the first three, and zero the rest.
struct precision {
    const struct debugger *debugger; // before its first run, where it stays
    enum dtype dtype;
    double tolerance; // negative for the one that suits the narrow type

    bool is_shadow;          // `dtype` is the wide type, and the model as it is the narrow one
    enum dtype wide, narrow; // of most nodes
    uint64_t runs;
    uint64_t rows, all_rows; // of the arrays that are dealt out in minibatches: the first ones, which those runs get
    bool has_made_up_inputs;
    double lone_limit;                // the error past which a node fails on its own
    VEC(struct precision_node) nodes; // in the order in which they first ran
    size_t idle_count;                // of the others whose type can be chosen
    node_list lacking;                // those that ran, and have no form in the wide type
    struct job_results reference;
    struct judgement plain, mixed;   // with no node wide, and with those that are kept
    const struct node *first_broken; // the first with a new NaN or infinity when no node is wide, or NULL
    size_t kept_count, trial_count;
    bool widens_variables; // in the mixed model, which only a shadow run's may
    bool is_minimal;       // each kept node has been tried narrow, with the others wide
    bool run_has_failed;   // set along with an error that is the reference run's

    // Private.
    struct arena arena;
    struct kernel_registry registry;
    gdbg_tensor **constants; // as in struct retyping
};

MUST_USE gdbg_status *precision_analyse(struct precision *precision);
void precision_free(struct precision *precision);

// The mixed model: the nodes that are kept are wide.
MUST_USE gdbg_status *precision_mix(const struct precision *precision, struct twin **out);
