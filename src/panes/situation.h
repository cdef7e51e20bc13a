// Where the debugger stands, for a front end that keeps that on the screen.
#pragma once

#include "src/commands/shell.h"

// A zeroed one has seen nothing yet.
struct situation {
    bool live;     // a model that runs, not dumps
    bool paused;   // in the middle of a run
    bool stepping; // the stepper is open
    bool has_run;
    bool has_tensors; // at hand, without a replay
    bool alarming;    // a filter has passed, or the run has failed
    bool wants_mouse;
    bool has_variables, has_threads, has_queues, has_profile;

    // Private.
    const struct model *model;
    struct recorder *recorder; // held, so that the next one cannot have its address
    struct situation_key {
        uint64_t run, thread, thread_run, position, phase, edits, tensors;
    } place;
};

// Returns whether the debugger has moved since the last time. If it has, every listing and pick is out of date.
bool situation_update(struct situation *situation, const struct shell *shell);
void situation_free(struct situation *situation);

// "model.pb │ run 3 │ MainThread │ breakpoint before loss/Log", or less if that is too wide. Replaces the row.
void situation_describe(const struct shell *shell, size_t width, struct row *out);

// The number of the run before (-1) or after (1) the current one, or 0 if there is none.
uint64_t situation_run_beside(const struct shell *shell, int direction);
