#include "ui/library/shared_debugger.h"

#include "src/debugger/running.h"
#include "src/debugger/stepping.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

// What the debugger asks of its host

// With a front end, time passes for a timeout only while the program's own run moves.
static void note_moving(void *context, bool moving) {
    struct shared_debugger *shared = context;
    if (shared->front) session_lock_stop_clock(&shared->engine->lock, !moving);
    if (moving || shared->engine->lock.closed) return;
    // The timer may have gone off just as the run stopped, and that is no Ctrl-C.
    if (!status_ok(session_lock_check(&shared->engine->lock))) *shared->notifier.interrupt = false;
}

static gdbg_status *check_caller(void *context) {
    return session_lock_check(&((struct shared_debugger *)context)->engine->lock);
}

static gdbg_status *wait_on_queue(void *context, const gdbg_status *deadlock) {
    struct shared_debugger *shared = context;
    struct engine *engine = shared->engine;
    uint64_t state = engine_state(engine);
    const struct notifier *notifier = STEAL(engine->notifier);
    gdbg_status *status = engine_wait(engine, &shared->call->caller, deadlock, &shared->wanted);
    engine->notifier = notifier;
    if (status || !shared->wanted) return status;
    shared->host.withdraws = true;
    shared->may_go_on = engine_state(engine) != state;
    return status_copy(deadlock);
}

static void tell_program(void *context, const char *prose) { engine_tell(context, NULL, bytes_of(prose)); }

static void ignore_progress(void *context, const char *line) { (void)context, (void)line; }

// Opening and closing

// The program may change its folder later.
static gdbg_status *keep_path(struct arena *arena, const char *path, const char **out) {
    if (!path) return NULL;
    if (!*path || *path == '/') return ALLOCATED(*out = arena_string(arena, bytes_of(path)));
    AUTO_FREE char *here = get_current_dir_name();
    if (!here) return status_errno(errno, "cannot tell where %s is", path);
    return ALLOCATED(*out = arena_printf(arena, "%s/%s", here, path));
}

gdbg_status *shared_debugger_new(struct engine *engine, const gdbg_debug_options *options,
                                 struct shared_debugger **out) {
    AUTO(shared_debugger) shared = NULL;
    TRY(NEW(shared, 1));
    shared->engine = engine;
    shared->is_free = true;
    shared->host = (struct host){wait_on_queue, check_caller, note_moving, shared};
    shared->notifier = (struct notifier){tell_program, NULL, ignore_progress, engine, &shared->interrupt};
    if (options->ui_type != GDBG_UI_NONE && options->ui_type != GDBG_UI_CALLS) {
        TRY(NEW(shared->front, 1));
        front_end_init(shared->front, options->ui_type);
        shared->notifier = console_notifier(&shared->front->console);
    }
    struct debugger_options *own = &shared->options;
    *own = (struct debugger_options){
        .path = engine->graph.model->path,
        .dump_limit = options->dump_limit ? options->dump_limit : DEFAULT_DUMP_LIMIT,
        .history_limit = options->history_limit ? options->history_limit : DEFAULT_HISTORY_LIMIT,
        .thread_filter =
            arena_string(&shared->strings, bytes_of(options->thread_name_filter ? options->thread_name_filter : "")),
        .keep_dumps = options->keep_dumps,
        .plain = options->ui_type == GDBG_UI_NONE};
    TRY(ALLOCATED(own->thread_filter));
    TRY(keep_path(&shared->strings, options->dump_root, &own->dump_root));
    TRY(keep_path(&shared->strings, options->log_usage, &own->usage_log));
    TRY(debugger_open_hosted(own, &shared->notifier, engine->session, &shared->host, &shared->debugger));
    if (shared->front) TRY(front_end_attach(shared->front, shared->debugger));
    *out = STEAL(shared);
    return NULL;
}

static gdbg_status *free_debugger(struct shared_debugger *shared) {
    if (!shared->debugger) return NULL;
    if (shared->front) front_end_detach(shared->front);
    gdbg_status *status = debugger_close(shared->debugger);
    debugger_free(STEAL(shared->debugger));
    host_free(&shared->host);
    return status;
}

static gdbg_status *tidy_if_over(struct shared_debugger *shared) {
    return shared->over && shared->is_free && !shared->dump_holders ? free_debugger(shared) : NULL;
}

gdbg_status *shared_debugger_close(struct shared_debugger *shared) {
    shared->over = true;
    return tidy_if_over(shared);
}

void shared_debugger_free(struct shared_debugger *shared) {
    if (!shared) return;
    status_free(free_debugger(shared));
    arena_free(&shared->strings);
    free(shared->front);
    free(shared);
}

// Turns

static gdbg_status *wait_until_free(struct shared_debugger *shared, struct caller *caller) {
    struct engine *engine = shared->engine;
    while (!shared->is_free) {
        shared->wanted++;
        session_lock_wake(&engine->lock);
        session_lock_await(&engine->lock, engine_state(engine), &shared->is_free);
        shared->wanted--;
        TRY(session_lock_check(&engine->lock));
    }
    session_hand_over(engine->session, caller_interrupt(caller));
    return session_lock_check(&engine->lock);
}

gdbg_status *shared_debugger_take(struct shared_debugger *shared, struct caller *caller) {
    TRY(wait_until_free(shared, caller));
    if (shared->over) return status_new(GDBG_FAILED_PRECONDITION, "debugging has ended");
    shared->is_free = false;
    return NULL;
}

void shared_debugger_leave(struct shared_debugger *shared) {
    shared->is_free = true;
    if (shared->wanted) session_lock_wake(&shared->engine->lock);
    status_free(tidy_if_over(shared));
}

void shared_debugger_forget_dump(struct shared_debugger *shared, gdbg_call *call) {
    if (!call->recorder) return;
    recorder_release(STEAL(call->recorder));
    shared->dump_holders--;
    status_free(tidy_if_over(shared));
}

// One call

static gdbg_status *make_job(const gdbg_call *call, struct job **out) {
    AUTO(job) job = NULL;
    TRY(NEW(job, 1));
    *job = (struct job){.is_call = true, .plan = call->plan};
    memcpy(job->thread, call->thread, sizeof job->thread - 1);
    const struct run_request *request = plan_request(call->plan);
    for (size_t i = 0; i < request->feed_count; i++) {
        TRY(VEC_PUSH(&job->feeds, (struct feed){request->feeds[i], call->feeds.items[i]}));
        tensor_retain(call->feeds.items[i]);
    }
    for (size_t i = 0; i < call->request.fetch_count; i++) TRY(VEC_PUSH(&job->fetches, request->fetches[i]));
    for (size_t i = 0; i < request->target_count; i++) TRY(VEC_PUSH(&job->targets, request->targets[i]));
    if (call->parked) TRY(run_copy(call->parked, &job->start));
    *out = STEAL(job);
    return NULL;
}

static gdbg_status *check_cancelled(struct shared_debugger *shared) {
    if (shared->engine->lock.closed) return session_lock_check(&shared->engine->lock);
    return shared->front && front_end_is_cancelled(shared->front) ? status_new(GDBG_CANCELLED, "ended by a signal")
                                                                  : NULL;
}

// The error of a move is the debugger's own only if the program's run has not come to an end.
static gdbg_status *unless_run_ended(const struct shared_debugger *shared, gdbg_status *error) {
    const struct driver *driver = &shared->debugger->driver;
    if (driver->phase != PHASE_FAILED || driver->at.run != shared->host.runs) return error;
    status_free(error);
    return NULL;
}

static gdbg_status *undo_stepping(struct debugger *debugger) {
    if (!debugger->stepper.open || !debugger->stepper.restores) return NULL;
    AUTO_FREE node_list restored = {0};
    return debugger_close_stepper(debugger, true, &restored);
}

// Ctrl-C on the way to the end of the run leads back to the prompt.
static gdbg_status *run_at_prompt(struct shared_debugger *shared, const gdbg_call *call) {
    struct debugger *debugger = shared->debugger;
    for (gdbg_action action = call->action;; action = GDBG_ACTION_DEBUG) {
        front_end_interact(shared->front, action, call->restores);
        TRY(check_cancelled(shared));
        if (shared->host.withdraws) return NULL;
        AUTO(gdbg_status) error = call->action == GDBG_ACTION_STEP ? undo_stepping(debugger) : NULL;
        if (!error) error = host_finish_run(debugger);
        if (!debugger->driver.interrupted) return unless_run_ended(shared, STEAL(error));
        TRY(check_cancelled(shared));
        if (shared->front->left) {
            shared->call->signal = SIGINT;
            return status_new(GDBG_CANCELLED, "interrupted");
        }
        debugger->driver.interrupted = shared->host.needs_call = false;
        shell_forget_postponed(shared->front->shell);
        notify(&shared->notifier, "Interrupted on the way back to the program.");
    }
}

static gdbg_status *conclude(struct shared_debugger *shared, gdbg_call *call) {
    struct debugger *debugger = shared->debugger;
    if (debugger->driver.phase == PHASE_FAILED)
        call->failure = status_copy(shared->host.failure);
    else if (debugger->driver.phase == PHASE_FINISHED)
        TRY(call_collect(call, debugger->driver.run));
    else
        call->failure = status_new(GDBG_CANCELLED, "the run was left unfinished");
    if (!debugger->recorder) return NULL;
    call->recorder = recorder_retain(debugger->recorder);
    shared->dump_holders++;
    return recorder_close(call->recorder, call->failure ? call->failure->message : NULL);
}

static gdbg_status *debug_call(struct shared_debugger *shared, gdbg_call *call) {
    struct debugger *debugger = shared->debugger;
    TRY(check_cancelled(shared));
    TRY(call_start_timing(call));
    shared->host.listener = call->timed ? call->timers.items[0] : (struct listener){0};
    struct job *job = NULL;
    TRY(make_job(call, &job));
    TRY(host_offer_run(debugger, job));

    // What is remembered can be replayed, so it need not be dumped.
    struct run_order order = {.selection = call->selection,
                              .unwatched = call->action == GDBG_ACTION_PROFILE || !shared->options.plain};
    AUTO(gdbg_status) error = NULL;
    error = shared->front ? run_at_prompt(shared, call) : unless_run_ended(shared, debugger_run(debugger, &order));
    if (!error && shared->host.withdraws) return host_withdraw_run(debugger, &call->parked);
    shared->host.withdraws = false;
    if (!error) error = conclude(shared, call);
    AUTO(gdbg_status) late = host_return(debugger);
    return error ? STEAL(error) : STEAL(late);
}

// While another wrapper has the terminal, and at the prompt, the session stands still and so do its timeouts.
static gdbg_status *run_in_turn(struct shared_debugger *shared, gdbg_call *call) {
    struct engine *engine = shared->engine;
    shared->call = call;
    shared->host.withdraws = false;
    gdbg_status *status = NULL;
    if (shared->front) {
        session_lock_stop_clock(&engine->lock, true);
        status = front_end_open(shared->front);
    }
    if (!status) {
        engine->notifier = shared->front ? &shared->notifier : NULL;
        session_lock_keep_turn(&engine->lock, shared->notifier.interrupt);
        session_hand_over(engine->session, shared->notifier.interrupt);
        status = debug_call(shared, call);
        session_lock_keep_turn(&engine->lock, NULL);
        engine->notifier = NULL;
        shared->interrupt = false;
        int signal = shared->front ? front_end_close(shared->front) : 0;
        if (signal) call->signal = signal;
    }
    session_lock_stop_clock(&engine->lock, false);
    shared->over |= call->signal != 0;
    return status;
}

bool shared_debugger_is_wanted(const struct shared_debugger *shared) {
    return !shared->over && !(shared->front && shared->front->left);
}

static bool is_debugging(const struct shared_debugger *shared, const gdbg_call *call) {
    return call->insists ? !shared->over : shared_debugger_is_wanted(shared);
}

gdbg_status *shared_debugger_run(struct shared_debugger *shared, gdbg_call *call) {
    for (;;) {
        TRY(wait_until_free(shared, &call->caller));
        if (!is_debugging(shared, call)) return call_run_plainly(call);
        shared->is_free = false;
        gdbg_status *status = run_in_turn(shared, call);
        bool withdrawn = !status && shared->host.withdraws;
        AUTO(gdbg_status) deadlock = withdrawn && !shared->may_go_on ? STEAL(shared->host.failure) : NULL;
        shared_debugger_leave(shared);
        if (!withdrawn) return status;
        if (deadlock) TRY(engine_wait(shared->engine, &call->caller, deadlock, NULL));
    }
}
