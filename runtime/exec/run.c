// The executor's loop: takes the steps in turn, and tells the observer.
#include "base/interrupt.h"
#include "runtime/exec/machine.h"

#include "runtime/device/device.h"
#include "runtime/graph/weights.h"
#include "runtime/threads/float_mode.h"

static bool is_dead(const struct step *step, gdbg_tensor *const *slots, const uint8_t *marks) {
    int live = 0;
    for (int i = 0; i < step->input_count; i++) live += slots[step->inputs[i].slot] != NULL;
    if (step->kind == STEP_MERGE) return live == 0;
    for (int i = 0; i < step->control_count; i++) {
        if (marks[step->controls[i]] & MARK_DEAD) return true;
    }
    return live < step->input_count;
}

// Running out of turn. A run that both fills and drains a queue would block for ever in its fixed order, where
// TensorFlow would not. So while one step is blocked, the later ones of its frame that do not wait for it may run.

static bool must_wait(const struct program *program, const struct step *step, const uint8_t *marks) {
    if (step_calls(step) || step->requests_calls || step->kind == STEP_NEXT_ITERATION) return true;
    if (step_effects(step) & EFFECT_WRITES_VARIABLE) return true;
    for (int i = 0; i < step->input_count; i++) {
        if (marks[program->slot_owners[step->inputs[i].slot]] & MARK_STUCK) return true;
    }
    for (int i = 0; i < step->control_count; i++) {
        if (marks[step->controls[i]] & MARK_STUCK) return true;
    }
    return false;
}

// Moves the cursor to the next step that can run out of turn, or else back to the blocked one and returns false.
static bool look_ahead(struct run *run, struct frame *frame) {
    const struct step *steps = frame->program->steps;
    uint8_t *marks = frame_marks(run, frame);
    int at = frame->cursor + 1;
    for (; steps[at].kind != STEP_RETURN && steps[at].kind != STEP_LOOP_END; at++) {
        if (steps[at].kind == STEP_LOOP_BEGIN) {
            for (int end = steps[at].partner; at < end; at++) marks[at] |= MARK_STUCK;
        } else if (must_wait(frame->program, &steps[at], marks)) {
            marks[at] |= MARK_STUCK;
        } else if (!(marks[at] & MARK_DONE)) {
            frame->cursor = at;
            return true;
        }
    }
    for (int i = frame->turn; i < at; i++) marks[i] &= (uint8_t)~MARK_STUCK;
    frame->cursor = frame->turn;
    return false;
}

// Returns whether the run can go on.
static bool handle_block(struct run *run, struct frame *frame) {
    run->call.blocked = false;
    if (frame->cursor == frame->turn) {
        run->waits.count = 0;
        run->version_when_blocked = store_version(run->plan->env->store);
    }
    run->waits.items[run->waits.count++] = (struct run_wait){run->call.node, run->call.blocked_on};
    frame_marks(run, frame)[frame->cursor] |= MARK_TRIED;
    if (!frame->program->may_unblock_itself) return false;
    frame_marks(run, frame)[frame->cursor] |= MARK_STUCK;
    run->announced = false;
    return look_ahead(run, frame) || store_version(run->plan->env->store) != run->version_when_blocked;
}

// The loop

static ALWAYS_INLINE void leave_step(struct run *run, struct frame *frame, const struct step *step, uint8_t mark) {
    run->announced = false;
    if (UNLIKELY(frame->cursor != frame->turn)) {
        frame_marks(run, frame)[frame->cursor] = mark | MARK_DONE; // its inputs are released when its turn comes
        look_ahead(run, frame);
        return;
    }
    frame_marks(run, frame)[frame->cursor] = mark;
    release_slots(frame_slots(run, frame), step);
    frame->cursor = ++frame->turn;
}

static void drop_fed_outputs(const struct program *program, const struct step *step, gdbg_tensor **slots) {
    for (size_t i = 0; i < program->given_count; i++) {
        int output = program->given_slots[i] - step->feeds->first_output;
        if (program->given_slots[i] >= 0 && output >= 0 && output < step->output_count)
            tensor_release(STEAL(slots[step->first_output + output]));
    }
}

static ALWAYS_INLINE gdbg_status *complete(struct run *run, struct frame *frame, const struct step *step) {
    const struct observer *observer = run->observer;
    gdbg_status *status = NULL;
    if (UNLIKELY(step->feeds)) drop_fed_outputs(frame->program, step, frame_slots(run, frame));
    if (watches_of(run, step) & WATCH_ANY_AFTER) {
        struct execution execution = {run, step->node, frame_slots(run, frame) + step->first_output,
                                      step->fed && frame_is_fed_at(frame, step)};
        if (!observer->in_place) status = execution_fetch_outputs(&execution);
        if (!status) status = observer->after(observer->context, &execution, &run->pausing);
    }
    leave_step(run, frame, step, 0);
    return status;
}

static gdbg_status *finish(struct run *run) {
    const struct program *program = top_frame(run)->program;
    run->finished = program->graph->name != NULL; // it is a function, run apart
    if (run->finished) return NULL;
    for (size_t i = 0, outer = 0; i < run->plan->request.fetch_count; i++) {
        const struct node *node = run->plan->request.fetches[i].node;
        gdbg_tensor *value = run->results[i];
        if (!node->graph->name) TRY(frame_result(run, (int)outer++, &value));
        if (!value)
            return status_at(INVALID("it has no value to return, since this run has not called its function"), node);
        TRY(status_at(tensor_fetch(value), node));
        tensor_replace(&run->results[i], tensor_retain(value));
    }
    if (run->plan->env->device) TRY(device_wait(run->plan->env->device)); // so that a fault is this run's
    release_slots(run->slots.items, &program->steps[program->step_count - 1]);
    run->finished = true;
    return NULL;
}

// NOLINTBEGIN(misc-no-recursion): an error is handed up the frames, once for each kernel that catches it
static gdbg_status *go_on_requesting(struct run *run, const struct call_reply *reply, const atomic_bool *interrupt);

// A kernel that has given up for Ctrl-C has changed nothing, and starts afresh when the run goes on.
static gdbg_status *handle_failure(struct run *run, const struct step *step, gdbg_status *status,
                                   const atomic_bool *interrupt) {
    AUTO(gdbg_status) error = status;
    if (interrupt_caused(error) && interrupt == interrupt_heeded()) return NULL;
    object_release(STEAL(top_frame(run)->progress));
    error = status_at(error, step->node);
    if (request_catch(run, error)) return go_on_requesting(run, &(struct call_reply){.error = error}, interrupt);
    return request_explain(run, STEAL(error));
}

static gdbg_status *go_on_requesting(struct run *run, const struct call_reply *reply, const atomic_bool *interrupt) {
    const struct step *step = &top_frame(run)->program->steps[top_frame(run)->cursor];
    bool done = false;
    gdbg_status *status = request_compute(run, reply, interrupt, &done);
    if (status) return handle_failure(run, step, status, interrupt);
    return done ? complete(run, top_frame(run), step) : NULL;
}
// NOLINTEND(misc-no-recursion)

static gdbg_status *reply_to_request(struct run *run, const atomic_bool *interrupt) {
    SCOPED(tensor_vector) results = {0};
    TRY(request_return(run, &results));
    return go_on_requesting(run, &(struct call_reply){results.items, results.count}, interrupt);
}

static gdbg_status *cross_boundary(struct run *run, const struct step *step, const atomic_bool *interrupt) {
    if (step->kind == STEP_LOOP_BEGIN) return frame_begin_loop(run, step);
    if (step->kind == STEP_LOOP_END) {
        frame_end_pass(run, step);
        return NULL;
    }
    if (!top_frame(run)->opener) return finish(run);
    if (top_frame(run)->opener->requests_calls) return reply_to_request(run, interrupt);
    const struct step *call = NULL;
    TRY(frame_return(run, &call));
    return call ? complete(run, top_frame(run), call) : NULL;
}

// Tells the observer of a node that is about to run, once. Sets `*stop` if the run is to wait there.
static gdbg_status *announce(struct run *run, const struct frame *frame, const struct step *step, bool *stop) {
    const struct observer *observer = run->observer;
    bool is_new = !run->announced && !(frame_marks(run, frame)[frame->cursor] & MARK_TRIED);
    if (is_new && (watches_of(run, step) & WATCH_BEFORE)) {
        struct execution execution = {run, step->node, NULL, step->fed && frame_is_fed_at(frame, step)};
        TRY(observer->before(observer->context, &execution, &run->pausing));
    }
    run->announced = true;
    *stop = run->pausing;
    run->pausing = false;
    return NULL;
}

// Skips a step that is dead or has run already.
static ALWAYS_INLINE bool skip(struct run *run, struct frame *frame, const struct step *step) {
    const uint8_t *marks = frame_marks(run, frame);
    if (UNLIKELY(marks[frame->cursor] & MARK_DONE)) {
        leave_step(run, frame, step, marks[frame->cursor] & MARK_DEAD);
        return true;
    }
    if (!step->may_be_dead || !is_dead(step, frame_slots(run, frame), marks)) return false;
    leave_step(run, frame, step, MARK_DEAD);
    return true;
}

static bool take_fused_steps(struct run *run, struct frame *frame, const struct step *step) {
    const struct step *last = fusion_execute(run, frame, step);
    for (; last && step <= last; step++, run->position++) leave_step(run, frame, step, 0);
    return last != NULL;
}

// Sets `*stop` if the run is blocked.
static ALWAYS_INLINE gdbg_status *take_step(struct run *run, struct frame *frame, const struct step *step,
                                            const atomic_bool *interrupt, bool *stop) {
    if (UNLIKELY(step_calls(step))) {
        gdbg_status *status = frame_call(run, step);
        if (status) return handle_failure(run, step, status, interrupt);
        run->position++;
        run->announced = false;
        return NULL;
    }
    if (UNLIKELY(step->requests_calls)) {
        run->position += !frame->progress;
        return go_on_requesting(run, NULL, interrupt);
    }
    if (UNLIKELY(step->fuses_others) && take_fused_steps(run, frame, step)) return NULL;
    bool notes_finiteness = watches_of(run, step) & WATCH_NOT_FINITE;
    gdbg_status *status = (notes_finiteness ? step_execute_noting_finiteness : step_execute)(run, frame, step);
    if (UNLIKELY(status)) return handle_failure(run, step, status, interrupt);
    if (UNLIKELY(run->call.blocked)) {
        TRY(VEC_RESERVE(&run->waits, 1));
        *stop = !handle_block(run, frame);
        return NULL;
    }
    run->position++;
    return complete(run, frame, step);
}

// The nodes of a large graph fit in no cache, and each is wanted for a moment only.
static ALWAYS_INLINE void fetch_ahead(const struct run *run, const struct frame *frame, const struct step *step) {
    enum { CACHED_STEPS = 4096, NEAR = 16, FAR = 2 * NEAR };
    if (frame->program->step_count < CACHED_STEPS || frame->program->step_count - frame->cursor <= FAR) return;
    __builtin_prefetch(&step[FAR]);
    __builtin_prefetch(&step[FAR].kernel);
    if (step[NEAR].kind == STEP_KERNEL) __builtin_prefetch(step[NEAR].kernel.outputs);
    if (!run->observer) return;
    __builtin_prefetch(&step[NEAR].node->id);
    __builtin_prefetch(&step[NEAR].node->output_count);
}

static gdbg_status *advance(struct run *run, const atomic_bool *interrupt, enum run_state *state) {
    bool stop = false;
    while (!stop && !run->finished) {
        struct frame *frame = top_frame(run);
        const struct step *step = &frame->program->steps[frame->cursor];
        if (UNLIKELY(step->kind >= STEP_LOOP_BEGIN)) {
            TRY(cross_boundary(run, step, interrupt));
            if (run->milestone.reached && run->position >= run->milestone.position && !run->finished)
                run->milestone.reached(run->milestone.context, run);
            continue;
        }
        fetch_ahead(run, frame, step);
        if (skip(run, frame, step)) continue;
        if (UNLIKELY(run->pausing || (watches_of(run, step) & WATCH_BEFORE))) {
            *state = RUN_PAUSED;
            TRY(announce(run, frame, step, &stop));
            if (stop) break;
        }
        if (UNLIKELY(atomic_load_explicit(interrupt, memory_order_relaxed))) {
            *state = RUN_INTERRUPTED;
            break;
        }
        *state = RUN_BLOCKED;
        TRY(take_step(run, frame, step, interrupt, &stop));
    }
    if (run->finished) *state = RUN_FINISHED;
    return NULL;
}

gdbg_status *run_resume(struct run *run, const struct observer *observer, const atomic_bool *interrupt,
                        enum run_state *state) {
    static const atomic_bool never = false;
    run->observer = observer;
    const struct model *model = run->plan->model;
    uint64_t float_mode = float_mode_enter(model_flushes_denormals(model));
    gdbg_status *status = advance(run, interrupt ? interrupt : &never, state);
    float_mode_set(float_mode);
    run->call.blocked = false;
    return model_check_weights(model, status);
}
