#include "src/debugger/prologue.h"

#include "runtime/state/variable.h"

gdbg_status *prologue_begin(struct prologue *prologue, struct session *session, const struct job *job) {
    prologue->session = session;
    TRY(job_copy(job, &prologue->job));
    TRY(session_snapshot(session, &prologue->before));
    return session_start_up(session);
}

static gdbg_status *run_once(const struct prologue *prologue, const struct node *target,
                             const struct observer *observer) {
    AUTO_FREE edge_list tensors = {0};
    AUTO_VEC(gdbg_tensor *) values = {0};
    for (size_t i = 0; i < prologue->job->feeds.count; i++) {
        const struct feed *feed = &prologue->job->feeds.items[i];
        if (node_is_variable(feed->tensor.node)) continue;
        TRY(VEC_PUSH(&tensors, feed->tensor));
        TRY(VEC_PUSH(&values, feed->value));
    }
    struct run_request request = {
        .feeds = tensors.items, .feed_count = tensors.count, .targets = &target, .target_count = 1};
    AUTO(plan) plan = NULL;
    TRY(session_plan(prologue->session, &request, &plan));
    AUTO(run) run = NULL;
    TRY(run_new(plan, values.items, &run));
    enum run_state state = RUN_FINISHED;
    TRY(session_resume(prologue->session, run, observer, &state));
    return state == RUN_FINISHED ? NULL : status_new(GDBG_CANCELLED, "interrupted");
}

gdbg_status *prologue_run(struct prologue *prologue, const struct node *initialiser) {
    TRY(VEC_PUSH(&prologue->initialisers, initialiser));
    return status_prefix(run_once(prologue, initialiser, NULL), "while running %s", initialiser->name);
}

gdbg_status *prologue_repeat(const struct prologue *prologue, const struct observer *observer) {
    TRY(session_restore(prologue->session, prologue->before));
    TRY(session_start_up(prologue->session));
    for (size_t i = 0; i < prologue->initialisers.count; i++)
        TRY(run_once(prologue, prologue->initialisers.items[i], observer));
    return NULL;
}

void prologue_free(struct prologue *prologue) {
    session_snapshot_free(prologue->before);
    job_free(prologue->job);
    free(prologue->initialisers.items);
    *prologue = (struct prologue){0};
}
