// Cuts along the main graph as it is written, in which a call or a loop stays whole.
#pragma once

#include "runtime/rewrite/excerpt.h"
#include "src/debugger/debugger.h"

// What a program's runs do with the nodes of its main graph. Zeroed but for the first two fields, it is empty.
struct graph_survey {
    struct debugger *debugger;
    uint64_t run_count;
    node_list computers; // the nodes that may be dropped, in the order in which they first ran
    bool *runs_once;     // by node id: it ran, and outside all loops, so its outputs can be fed in its place
};
MUST_USE gdbg_status *graph_survey_take(struct graph_survey *survey);
void graph_survey_free(struct graph_survey *survey);

struct graph_cut {
    uint64_t first_run, last_run;
    size_t first_dropped, dropped_count; // among the survey's computers
};

// What the rest took from a dropped node is fed, and what it gave to one is fetched. Whatever depends on state that a
// capture cannot hold, such as a queue's or a random stream's, is fed too. Fails with InvalidArgument if all the nodes
// to be dropped have to stay. It moves the driver.
MUST_USE gdbg_status *cut_graph(const struct graph_survey *survey, struct graph_cut cut, struct excerpt *out);

// The step of the user's program that a run is.
uint64_t step_of_run(const struct model *model, uint64_t run);
