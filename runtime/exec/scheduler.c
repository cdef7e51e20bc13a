// A thread is stalled once it is known that, with the store as it is, it can change nothing: it has just blocked, or
// it has been through a whole run in which the store stood still. Any change to the store ends every stall. When the
// main run and all the runners that it waits for are stalled together, no change can ever come: that is a deadlock.
#include "runtime/exec/scheduler.h"

#define NO_THREAD (MAIN_THREAD - 1)

static uint64_t now(const struct scheduler *scheduler) { return store_version(scheduler->env->store); }

static bool is_stalled(const struct scheduler *scheduler, const struct runner *runner) {
    return runner->progress.stalled_at == now(scheduler);
}

// One runner's turn.

static bool is_closed_code(const struct queue_runner_def *def, gdbg_code code) {
    for (size_t i = 0; i < def->closed_code_count; i++) {
        if (def->closed_codes[i] == code) return true;
    }
    return def->closed_code_count == 0 && code == GDBG_OUT_OF_RANGE;
}

static bool is_last_of_its_queue(const struct scheduler *scheduler, const struct runner *runner) {
    for (const struct runner *other = scheduler->runners; other < scheduler->runners + scheduler->count; other++) {
        if (other != runner && other->def == runner->def && other->progress.state != THREAD_FINISHED) return false;
    }
    return true;
}

static gdbg_status *advance(struct scheduler *scheduler, struct runner *runner, enum run_state *state) {
    struct runner_progress *progress = &runner->progress;
    if (!progress->run) {
        const struct plan *plan = NULL;
        TRY(runner_plan(scheduler, runner, &plan));
        TRY(run_new(plan, NULL, &progress->run));
        progress->began_at = now(scheduler);
    }
    uint64_t position = run_position(progress->run);
    gdbg_status *error = run_resume(progress->run, runner->observer, scheduler->interrupt, state);
    if (run_position(progress->run) != position) progress->ticket = 0;
    if (!error && run_take_final_pause(progress->run)) *state = RUN_PAUSED;
    return error;
}

static void end_run(struct runner_progress *progress) {
    run_free(STEAL(progress->run));
    progress->ticket = 0;
}

// Returns whether the turn goes on, with the close op.
static bool handle_error(struct scheduler *scheduler, struct runner *runner, gdbg_status *error) {
    struct runner_progress *progress = &runner->progress;
    // It is no fault to find the queue closed already.
    if (progress->closing ? error->code != GDBG_CANCELLED : !is_closed_code(runner->def, error->code)) {
        progress->state = THREAD_FAILED;
        progress->error = status_detail(error, STATUS_THREAD, runner->name);
        progress->reported = false;
        return false;
    }
    status_free(error);
    end_run(progress);
    progress->closing = !progress->closing && runner->def->close && is_last_of_its_queue(scheduler, runner);
    if (!progress->closing) progress->state = THREAD_FINISHED;
    return progress->closing;
}

// Lets the runner go on until its run ends or blocks. Returns false if it was stopped before that, as `*state` says.
static bool take_turn(struct scheduler *scheduler, struct runner *runner, enum run_state *state) {
    struct runner_progress *progress = &runner->progress;
    status_free(STEAL(progress->error));
    progress->state = THREAD_READY;
    for (gdbg_status *error; (error = advance(scheduler, runner, state));) {
        if (!handle_error(scheduler, runner, error)) return true;
    }
    if (*state == RUN_BLOCKED) {
        progress->state = THREAD_BLOCKED;
        progress->stalled_at = now(scheduler);
        if (!progress->ticket) progress->ticket = ++scheduler->turns.tickets;
    } else if (*state == RUN_FINISHED) {
        end_run(progress);
        if (progress->closing)
            progress->state = THREAD_FINISHED;
        else
            progress->completed++;
        if (progress->began_at == now(scheduler)) progress->stalled_at = now(scheduler);
    }
    return *state == RUN_BLOCKED || *state == RUN_FINISHED;
}

// Choosing who is next.

// Serving the longest wait first keeps one runner's EnqueueMany from cutting into another's.
static size_t longest_blocked(const struct scheduler *scheduler) {
    size_t best = NO_THREAD;
    for (size_t i = 0; i < scheduler->count; i++) {
        const struct runner *runner = &scheduler->runners[i];
        if (runner->progress.state != THREAD_BLOCKED || is_stalled(scheduler, runner)) continue;
        if (best == NO_THREAD || runner->progress.ticket < scheduler->runners[best].progress.ticket) best = i;
    }
    return best;
}

static size_t next_in_opening_round(struct scheduler *scheduler) {
    while (scheduler->turns.opening < scheduler->count) {
        size_t index = scheduler->turns.opening++;
        const struct runner *runner = &scheduler->runners[index];
        if (runner->progress.state == THREAD_READY && !runner_is_far_ahead(scheduler, runner)) return index;
    }
    return NO_THREAD;
}

// Marks the runners that a blocked run waits for, and those that they wait for in turn.
// NOLINTNEXTLINE(misc-no-recursion): each level marks another runner
static void want_for(struct scheduler *scheduler, const struct run *run) {
    for (struct runner *runner = scheduler->runners; runner < scheduler->runners + scheduler->count; runner++) {
        if (runner->wanted) continue;
        for (size_t i = 0; i < run_wait_count(run); i++) {
            runner->wanted |= runner_can_end_wait(scheduler, runner, run_wait_at(run, i));
        }
        if (runner->wanted && runner->progress.state == THREAD_BLOCKED) want_for(scheduler, runner->progress.run);
    }
}

static size_t next_wanted(struct scheduler *scheduler, const struct run *run) {
    for (size_t i = 0; i < scheduler->count; i++) scheduler->runners[i].wanted = false;
    want_for(scheduler, run);
    // A wanted runner that runs to no effect may be testing anything that another runner changes.
    bool any_will_do = false;
    for (size_t i = 0; i < scheduler->count; i++) {
        const struct runner *runner = &scheduler->runners[i];
        if (runner->wanted && runner->progress.state == THREAD_FAILED) return i;
        any_will_do |= runner->wanted && runner->progress.state == THREAD_READY && is_stalled(scheduler, runner);
    }
    for (size_t i = 0; i < scheduler->count; i++) {
        size_t index = (scheduler->turns.rotation + i) % scheduler->count;
        const struct runner *runner = &scheduler->runners[index];
        if (runner->progress.state != THREAD_READY || is_stalled(scheduler, runner)) continue;
        if (runner->wanted || (any_will_do && !runner_is_far_ahead(scheduler, runner))) {
            scheduler->turns.rotation = index + 1;
            return index;
        }
    }
    return NO_THREAD;
}

static size_t next_thread(struct scheduler *scheduler, const struct run *run) {
    size_t next = longest_blocked(scheduler);
    if (next == NO_THREAD) next = next_in_opening_round(scheduler);
    if (next != NO_THREAD) return next;
    return scheduler->turns.main_stalled_at == now(scheduler) ? next_wanted(scheduler, run) : MAIN_THREAD;
}

// Stalls are forgotten here so that they do not carry over from one main run to the next, which a restore would undo.
static void open_main_run(struct scheduler *scheduler, const struct run *run) {
    struct turns *turns = &scheduler->turns;
    turns->opened = true;
    turns->opening = 0;
    turns->main_stalled_at = NEVER;
    for (size_t i = 0; i < scheduler->count; i++) scheduler->runners[i].progress.stalled_at = NEVER;
    if (turns->current == MAIN_THREAD) turns->current = next_thread(scheduler, run);
}

static gdbg_status *take_turns(struct scheduler *scheduler, struct run *run, const struct observer *observer,
                               enum run_state *state) {
    struct turns *turns = &scheduler->turns;
    for (; turns->current != NO_THREAD; turns->current = next_thread(scheduler, run)) {
        scheduler->stopped = turns->current;
        if (turns->current == MAIN_THREAD) {
            TRY(run_resume(run, observer, scheduler->interrupt, state));
            if (*state != RUN_BLOCKED) return NULL;
            turns->main_stalled_at = now(scheduler);
            continue;
        }
        struct runner *runner = &scheduler->runners[turns->current];
        // Once its error has been told, the failed node is tried again: the debugger may have mended its inputs.
        if (runner->progress.state == THREAD_FAILED && !runner->progress.reported) {
            runner->progress.reported = true;
            turns->current = MAIN_THREAD;
            return status_copy(runner->progress.error);
        }
        if (!take_turn(scheduler, runner, state)) return NULL;
    }
    scheduler->stopped = turns->current = MAIN_THREAD;
    return scheduler_explain_deadlock(scheduler, run);
}

gdbg_status *scheduler_resume(struct scheduler *scheduler, struct run *run, const struct observer *observer,
                              enum run_state *state) {
    struct turns *turns = &scheduler->turns;
    if (turns->started && !turns->opened && run_position(run) == 0) open_main_run(scheduler, run);
    gdbg_status *status = take_turns(scheduler, run, observer, state);
    if (run_position(run) > 0 || status || *state == RUN_FINISHED) turns->opened = false;
    return status;
}
