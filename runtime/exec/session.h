// A model together with its state, and the threads that run on it.
#pragma once

#include "runtime/exec/run.h"

struct session_options {
    int threads; // 0: one for each CPU
    uint64_t seed;
    bool allow_writes;
    const atomic_bool *interrupt; // stops a run at its next node while it is set; may be NULL
    void (*print)(void *context, const struct node *node, struct bytes text); // what Print ops say; may be NULL
    void *print_context;
};

struct session;

// The model must outlive the session, and the session its plans and runs.
MUST_USE gdbg_status *session_new(const struct model *model, const struct session_options *options,
                                  struct session **out);
void session_free(struct session *session);
DEFINE_AUTO(session, session_free)

// Puts the model's stored variables in place and does its startup runs.
MUST_USE gdbg_status *session_start_up(struct session *session);

const struct model *session_model(const struct session *session);
struct kernel_env *session_env(struct session *session);

MUST_USE gdbg_status *session_plan(struct session *session, const struct run_request *request, struct plan **out);

// Advances a run of the main thread. It never comes back RUN_BLOCKED: a run that nothing can unblock is a Deadlock
// error.
MUST_USE gdbg_status *session_resume(struct session *session, struct run *run, const struct observer *observer,
                                     enum run_state *state);

// Plans and runs once, unwatched. `results` gets a reference for each fetch. An interrupt is a Cancelled error.
MUST_USE gdbg_status *session_run(struct session *session, const struct run_request *request, gdbg_tensor *const *feeds,
                                  gdbg_tensor **results);
