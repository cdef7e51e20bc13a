// What a session does before its first run, in a form that can be done again.
#pragma once

#include "src/job/job.h"

// A zeroed one is empty, and cannot be repeated.
struct init_log {
    struct session *session;
    struct session_snapshot *before; // it holds nothing, so it costs nothing
    struct job *job;                 // whose feeds are offered, since some initialisers take one
    node_list initialisers;          // in the order in which they ran
    node_list restored;              // the own initialisers of the variables that came from a checkpoint
    const struct notifier *notifier;
};

// Does the start-up of a new session.
MUST_USE gdbg_status *init_log_begin(struct init_log *init_log, struct session *session, const struct job *job,
                                     const struct notifier *notifier);
// Runs a node once. A variable that came from a checkpoint which the user named is spared its own initialiser.
MUST_USE gdbg_status *init_log_run(struct init_log *init_log, const struct node *initialiser);
// Empties the session and does it all again. `observer` watches the initialisers, and may be NULL.
MUST_USE gdbg_status *init_log_repeat(const struct init_log *init_log, const struct observer *observer);
void init_log_free(struct init_log *init_log);
