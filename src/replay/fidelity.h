// Whether the replay of a capture gives what the framework recorded.
#pragma once

#include "src/replay/driver.h"

// A run in which the two part, or the program went wrong. A zeroed one says that there is none.
struct departure {
    uint64_t run;
    enum {
        DEPARTS_IN_VALUE,
        DEPARTS_IN_SHAPE,
        DEPARTS_BY_FAILING,
        DEPARTS_BY_FINISHING, // where the framework raised
    } kind;
    struct edge tensor; // its slot is -1 for a variable
    struct shape shape, replayed_shape;
    size_t index;
    double recorded, replayed; // of a numeric tensor
};

// A zeroed one has compared nothing.
struct fidelity {
    uint64_t first_run, last_run, run_count; // that were compared
    double worst;                            // relative difference, among the tensors that agree
    struct departure departure;              // the earliest
    bool is_altered;                         // by the user, so a departure would mean nothing
};

// Takes in the run that has just finished or failed.
MUST_USE gdbg_status *fidelity_compare(struct fidelity *fidelity, const struct driver *driver);

// The first run in which the framework raised (DEPARTS_BY_FINISHING), or recorded a NaN or Inf (DEPARTS_IN_VALUE).
MUST_USE gdbg_status *find_recorded_fault(const struct model *model, struct departure *out);

// "in step 7, the framework got loss = 0.31 and the replay gets 0.45".
void departure_write(const struct model *model, const struct departure *departure, struct text *out);
// Its first half alone, which is all that a recorded fault has.
void departure_write_recorded(const struct model *model, const struct departure *departure, struct text *out);
