// Finds the learning rate, whatever optimizer uses it: the number near the updates that, made a tenth as large, makes
// most of the first run's updates a tenth as large.
#pragma once

#include "src/diagnosis/nan/cures.h"
#include "src/replay/waypoint.h"

// Gives up at `deadline`, by clock_seconds.
MUST_USE gdbg_status *find_learning_rate(struct driver *driver, const struct trace *trace, double deadline,
                                         struct cure *out, bool *found);

// cures.c: runs under a cure, or with NULL under none, from the moment between runs at which the driver stands. The
// cure must outlive the trial. A zeroed trial is empty.
struct cure_trial {
    struct experiment experiment;
    struct listeners listeners;
    uint8_t *watches;
};
MUST_USE gdbg_status *cure_begin(struct cure_trial *trial, struct driver *driver, const struct cure *cure);
void cure_trial_free(struct cure_trial *trial);
