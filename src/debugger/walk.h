// How far a stepping command is to go, and what it met on the way.
#pragma once

#include "runtime/exec/run.h"

enum stride {
    STRIDE_NONE,     // only pause
    STRIDE_STEP,     // one node, into calls and loops
    STRIDE_NEXT,     // one node, over them
    STRIDE_FINISH,   // out of the call or loop
    STRIDE_CONTINUE, // to the end of the run, or until one of `until` has run
};

struct walk {
    enum stride stride;
    int64_t times;
    node_list until;

    // The last node that the walk took notice of, and its outputs (NULL where there is none).
    const struct node *executed;
    VEC(gdbg_tensor *) outputs;
    struct run_frame passed_loop; // the last v1 loop that STRIDE_NEXT went over, if it has a node
};
void walk_free(struct walk *walk);
