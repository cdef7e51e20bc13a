// Puts excerpts to the test, and keeps the latest and the smallest that have the fault.
#pragma once

#include "src/reduce/candidate.h"
#include "src/reduce/graph_cut.h"

// Set the first four fields, and zero the rest.
struct model_reducer {
    struct debugger *original;
    const struct program_fault *fault; // that a first candidate must resemble
    const char *check;                 // the user's command, or NULL
    const char *workplace;             // a private folder

    struct candidate *current, *best; // may be one and the same; NULL until one has been found
    struct graph_survey survey;       // of the current one, once it is needed
    int check_status;                 // with which the command has failed
    uint64_t trial_count, check_count;
    struct text refusal; // why the latest trial failed
    double progress_due;
};
void model_reducer_free(struct model_reducer *reducer);

// Takes over `cutting`, the outcome of making the excerpt. Sets `*holds` if the excerpt has the fault: it is then the
// current candidate, and what pointed into the one before is void. An excerpt that is unfit is no error.
MUST_USE gdbg_status *reducer_try(struct model_reducer *reducer, gdbg_status *cutting, const struct excerpt *excerpt,
                                  bool *holds);

MUST_USE gdbg_status *reducer_survey(struct model_reducer *reducer, const struct graph_survey **out);
// The whole of the current candidate.
MUST_USE gdbg_status *reducer_excerpt(struct model_reducer *reducer, struct excerpt *out);
void reducer_return_to_best(struct model_reducer *reducer);

// These make the current candidate smaller, for as long as it keeps the fault.

// shrink_graph.c
MUST_USE gdbg_status *shrink_runs(struct model_reducer *reducer);
MUST_USE gdbg_status *shrink_graph(struct model_reducer *reducer);
// shrink_data.c
MUST_USE gdbg_status *shrink_data(struct model_reducer *reducer);
