#include "ui/library/shared_debugger.h"

#include "src/debugger/running.h"
#include "src/debugger/stepping.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

// What the debugger asks of its host

// With a front end, time passes for a timeout only while the program's own run moves.
static void note_moving(void *context, bool moving) {
    struct seat *seat = context;
    if (seat->front) gate_stop_clock(&seat->engine->gate, !moving);
    if (moving || seat->engine->gate.closed) return;
    // The timer may have gone off just as the run stopped, and that is no Ctrl-C.
    if (!status_ok(gate_check(&seat->engine->gate))) *seat->notifier.interrupt = false;
}

static gdbg_status *check_caller(void *context) { return gate_check(&((struct seat *)context)->engine->gate); }

static gdbg_status *wait_on_queue(void *context, const gdbg_status *deadlock) {
    struct seat *seat = context;
    struct engine *engine = seat->engine;
    uint64_t state = engine_state(engine);
    const struct notifier *notifier = STEAL(engine->notifier);
    gdbg_status *status = engine_wait(engine, &seat->call->caller, deadlock, &seat->wanted);
    engine->notifier = notifier;
    if (status || !seat->wanted) return status;
    seat->host.withdraws = true;
    seat->may_go_on = engine_state(engine) != state;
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

gdbg_status *seat_new(struct engine *engine, const gdbg_debug_options *options, struct seat **out) {
    AUTO(seat) seat = NULL;
    TRY(NEW(seat, 1));
    seat->engine = engine;
    seat->vacant = true;
    seat->host = (struct host){wait_on_queue, check_caller, note_moving, seat};
    seat->notifier = (struct notifier){tell_program, NULL, ignore_progress, engine, &seat->interrupt};
    if (options->ui_type != GDBG_UI_NONE) {
        TRY(NEW(seat->front, 1));
        front_end_init(seat->front, options->ui_type);
        seat->notifier = console_notifier(&seat->front->console);
    }
    struct debugger_options *own = &seat->options;
    *own = (struct debugger_options){
        .path = engine->graph.model->path,
        .dump_limit = options->dump_limit ? options->dump_limit : DEFAULT_DUMP_LIMIT,
        .history_limit = options->history_limit ? options->history_limit : DEFAULT_HISTORY_LIMIT,
        .thread_filter =
            arena_string(&seat->strings, bytes_of(options->thread_name_filter ? options->thread_name_filter : "")),
        .keep_dumps = options->keep_dumps,
        .plain = !seat->front};
    TRY(ALLOCATED(own->thread_filter));
    TRY(keep_path(&seat->strings, options->dump_root, &own->dump_root));
    TRY(keep_path(&seat->strings, options->log_usage, &own->usage_log));
    TRY(debugger_open_hosted(own, &seat->notifier, engine->session, &seat->host, &seat->debugger));
    if (seat->front) TRY(front_end_attach(seat->front, seat->debugger));
    *out = STEAL(seat);
    return NULL;
}

static gdbg_status *free_debugger(struct seat *seat) {
    if (!seat->debugger) return NULL;
    if (seat->front) front_end_detach(seat->front);
    gdbg_status *status = debugger_close(seat->debugger);
    debugger_free(STEAL(seat->debugger));
    host_free(&seat->host);
    return status;
}

static gdbg_status *tidy_if_over(struct seat *seat) {
    return seat->over && seat->vacant && !seat->borrowers ? free_debugger(seat) : NULL;
}

gdbg_status *seat_close(struct seat *seat) {
    seat->over = true;
    return tidy_if_over(seat);
}

void seat_free(struct seat *seat) {
    if (!seat) return;
    status_free(free_debugger(seat));
    arena_free(&seat->strings);
    free(seat->front);
    free(seat);
}

// Turns

static gdbg_status *wait_until_vacant(struct seat *seat, struct caller *caller) {
    struct engine *engine = seat->engine;
    while (!seat->vacant) {
        seat->wanted++;
        gate_wake(&engine->gate);
        gate_await(&engine->gate, engine_state(engine), &seat->vacant);
        seat->wanted--;
        TRY(gate_check(&engine->gate));
    }
    session_hand_over(engine->session, caller_interrupt(caller));
    return gate_check(&engine->gate);
}

gdbg_status *seat_take(struct seat *seat, struct caller *caller) {
    TRY(wait_until_vacant(seat, caller));
    if (seat->over) return status_new(GDBG_FAILED_PRECONDITION, "debugging has ended");
    seat->vacant = false;
    return NULL;
}

void seat_leave(struct seat *seat) {
    seat->vacant = true;
    if (seat->wanted) gate_wake(&seat->engine->gate);
    status_free(tidy_if_over(seat));
}

void seat_forget_dump(struct seat *seat, gdbg_call *call) {
    if (!call->recorder) return;
    recorder_release(STEAL(call->recorder));
    seat->borrowers--;
    status_free(tidy_if_over(seat));
}

// One call

static gdbg_status *make_job(const gdbg_call *call, struct job **out) {
    AUTO(job) job = NULL;
    TRY(NEW(job, 1));
    *job = (struct job){.is_call = true, .plan = call->plan};
    memcpy(job->thread, call->thread, sizeof job->thread);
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

static gdbg_status *check_cancelled(struct seat *seat) {
    if (seat->engine->gate.closed) return gate_check(&seat->engine->gate);
    return seat->front && front_end_is_cancelled(seat->front) ? status_new(GDBG_CANCELLED, "ended by a signal") : NULL;
}

// The error of a move is the debugger's own only if the program's run has not come to an end.
static gdbg_status *unless_run_ended(const struct seat *seat, gdbg_status *error) {
    const struct driver *driver = &seat->debugger->driver;
    if (driver->phase != PHASE_FAILED || driver->at.run != seat->host.runs) return error;
    status_free(error);
    return NULL;
}

static gdbg_status *undo_stepping(struct debugger *debugger) {
    if (!debugger->stepper.open || !debugger->stepper.restores) return NULL;
    AUTO_FREE node_list restored = {0};
    return debugger_close_stepper(debugger, true, &restored);
}

// Ctrl-C on the way to the end of the run leads back to the prompt.
static gdbg_status *run_at_prompt(struct seat *seat, const gdbg_call *call) {
    struct debugger *debugger = seat->debugger;
    for (gdbg_action action = call->action;; action = GDBG_ACTION_DEBUG) {
        front_end_converse(seat->front, action, call->restores);
        TRY(check_cancelled(seat));
        if (seat->host.withdraws) return NULL;
        AUTO(gdbg_status) error = call->action == GDBG_ACTION_STEP ? undo_stepping(debugger) : NULL;
        if (!error) error = host_finish_run(debugger);
        if (!debugger->driver.interrupted) return unless_run_ended(seat, STEAL(error));
        TRY(check_cancelled(seat));
        if (seat->front->left) {
            seat->call->signal = SIGINT;
            return status_new(GDBG_CANCELLED, "interrupted");
        }
        debugger->driver.interrupted = seat->host.needs_call = false;
        shell_forget_postponed(seat->front->shell);
        notify(&seat->notifier, "Interrupted on the way back to the program.");
    }
}

static gdbg_status *conclude(struct seat *seat, gdbg_call *call) {
    struct debugger *debugger = seat->debugger;
    if (debugger->driver.phase == PHASE_FAILED)
        call->failure = status_copy(seat->host.failure);
    else if (debugger->driver.phase == PHASE_FINISHED)
        TRY(call_collect(call, debugger->driver.run));
    else
        call->failure = status_new(GDBG_CANCELLED, "the run was left unfinished");
    if (!debugger->recorder) return NULL;
    call->recorder = recorder_retain(debugger->recorder);
    seat->borrowers++;
    return recorder_close(call->recorder, call->failure ? call->failure->message : NULL);
}

static gdbg_status *conduct(struct seat *seat, gdbg_call *call) {
    struct debugger *debugger = seat->debugger;
    TRY(check_cancelled(seat));
    TRY(call_start_timing(call));
    seat->host.listener = call->timed ? call->timers.items[0] : (struct listener){0};
    struct job *job = NULL;
    TRY(make_job(call, &job));
    TRY(host_offer_run(debugger, job));

    struct run_order order = {.selection = call->selection, .unwatched = call->action == GDBG_ACTION_PROFILE};
    AUTO(gdbg_status) error = NULL;
    error = seat->front ? run_at_prompt(seat, call) : unless_run_ended(seat, debugger_run(debugger, &order));
    if (!error && seat->host.withdraws) return host_withdraw_run(debugger, &call->parked);
    seat->host.withdraws = false;
    if (!error) error = conclude(seat, call);
    AUTO(gdbg_status) late = host_return(debugger);
    return error ? STEAL(error) : STEAL(late);
}

// While another wrapper has the terminal, and at the prompt, the session stands still and so do its timeouts.
static gdbg_status *run_seated(struct seat *seat, gdbg_call *call) {
    struct engine *engine = seat->engine;
    seat->call = call;
    seat->host.withdraws = false;
    gdbg_status *status = NULL;
    if (seat->front) {
        gate_stop_clock(&engine->gate, true);
        status = front_end_open(seat->front);
    }
    if (!status) {
        engine->notifier = seat->front ? &seat->notifier : NULL;
        gate_keep_turn(&engine->gate, seat->notifier.interrupt);
        session_hand_over(engine->session, seat->notifier.interrupt);
        status = conduct(seat, call);
        gate_keep_turn(&engine->gate, NULL);
        engine->notifier = NULL;
        seat->interrupt = false;
        int signal = seat->front ? front_end_close(seat->front) : 0;
        if (signal) call->signal = signal;
    }
    gate_stop_clock(&engine->gate, false);
    seat->over |= call->signal != 0;
    return status;
}

static bool is_debugging(const struct seat *seat, const gdbg_call *call) {
    return !seat->over && (!seat->front || !seat->front->left || call->insists);
}

gdbg_status *seat_run(struct seat *seat, gdbg_call *call) {
    for (;;) {
        TRY(wait_until_vacant(seat, &call->caller));
        if (!is_debugging(seat, call)) return call_run_plainly(call);
        seat->vacant = false;
        gdbg_status *status = run_seated(seat, call);
        bool withdrawn = !status && seat->host.withdraws;
        AUTO(gdbg_status) deadlock = withdrawn && !seat->may_go_on ? STEAL(seat->host.failure) : NULL;
        seat_leave(seat);
        if (!withdrawn) return status;
        if (deadlock) TRY(engine_wait(seat->engine, &call->caller, deadlock, NULL));
    }
}
