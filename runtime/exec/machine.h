// Inside a run: the state that run.c, steps.c and frames.c work on.
#pragma once

#include "runtime/exec/program.h"
#include "runtime/exec/run.h"
#include "runtime/kernels/calls.h"
#include "runtime/kernels/containers/elements.h"

// Marks on the steps of a frame.
enum {
    MARK_DEAD = 1,  // when it was last reached
    MARK_DONE = 2,  // it ran out of turn, while an earlier step was blocked
    MARK_STUCK = 4, // it cannot run out of turn
    MARK_TRIED = 8, // it has blocked or asked for a call, so running it again is no new execution
};

// The main graph, a call, or a v1 loop, which shares the slots and marks of the frame around it.
struct frame {
    const struct program *program;
    const struct step *opener; // the call or STEP_LOOP_BEGIN; NULL for the main graph
    size_t first_slot, first_mark;
    int turn;   // the first step that has not run
    int cursor; // the step to run next: `turn`, unless that one is blocked
    int64_t iteration;
    int64_t inner_iteration; // its own, or failing that the one of the nearest loop around it
    bool in_body;            // of a While, rather than in its condition
    bool goes_again;         // a NextIteration has been live in this pass

    // Of a call that a kernel has asked for, as in its request.
    uint8_t catches;
    struct object *subject;
    // Of the kernel at the cursor, if it asks for calls: how many so far, and what it has kept.
    uint64_t requests;
    struct object *progress;
};

struct run {
    const struct plan *plan;
    VEC(struct frame) frames;
    VEC(gdbg_tensor *) slots;
    VEC(uint8_t) marks;
    struct store *locals;
    gdbg_tensor **results;
    gdbg_tensor **inner_feeds; // by their place in the request; NULL if it has none
    uint64_t position;
    bool announced; // the observer has been told of the step at the cursor
    bool pausing;   // the observer wants a pause before the next node
    bool finished;
    VEC(struct run_wait) waits;
    uint64_t version_when_blocked;
    int64_t *furthest_iterations; // by program
    struct run_milestone milestone;

    // Only of use within one step.
    const struct observer *observer;
    gdbg_tensor **inputs;
    struct arena scratch;
    struct kernel_call call;
};

static inline uint8_t watches_of(const struct run *run, const struct step *step) {
    return run->observer ? run->observer->watches[step->node->id] : 0;
}

static inline struct frame *top_frame(const struct run *run) { return &run->frames.items[run->frames.count - 1]; }
static inline gdbg_tensor **frame_slots(const struct run *run, const struct frame *frame) {
    return run->slots.items + frame->first_slot;
}
static inline uint8_t *frame_marks(const struct run *run, const struct frame *frame) {
    return run->marks.items + frame->first_mark;
}

static inline void set_iteration(struct run *run, struct frame *frame, int64_t iteration) {
    frame->iteration = iteration;
    if (iteration >= 0) frame->inner_iteration = iteration;
    int64_t *furthest = &run->furthest_iterations[frame->program->index];
    *furthest = MAX(*furthest, frame->inner_iteration);
}

static inline void release_slots(gdbg_tensor **slots, const struct step *step) {
    for (int i = 0; i < step->release_count; i++) tensor_release(STEAL(slots[step->releases[i]]));
}

// run_state.c

// A run of one function alone, whose kernels get `env`. It ends with the results in its slots.
MUST_USE gdbg_status *run_new_apart(const struct plan *plan, const struct program *program,
                                    const struct kernel_env *env, gdbg_tensor *const *arguments, struct run **out);

// steps.c

// The value of an input, borrowed: a reference is followed, and the dtype is checked.
MUST_USE gdbg_status *step_input(const struct run *run, const struct step *step, gdbg_tensor **slots, int input,
                                 gdbg_tensor **out);
// Fills the outputs of a live step that pushes no frame. A kernel may set run->call.blocked instead.
MUST_USE gdbg_status *step_execute(struct run *run, struct frame *frame, const struct step *step);

// finiteness.c

// Whether, on finite inputs, the step's one output is finite unless the processor notes a fault (float_faults.h).
bool step_notes_faults(const struct step *step);
// Whether a value is numbers in the host's memory, and all of them finite.
bool run_finds_finite(const struct run *run, gdbg_tensor *value);
// As step_execute. Where it can, it spares tensor_is_finite the reading of the output.
MUST_USE gdbg_status *step_execute_noting_finiteness(struct run *run, struct frame *frame, const struct step *step);

// fusion.c

// Executes a kernel that FUSES_OTHERS together with some of the next steps, and returns the last of them. If it cannot,
// it changes nothing and returns NULL.
const struct step *fusion_execute(struct run *run, struct frame *frame, const struct step *step);

// frames.c

MUST_USE gdbg_status *frame_push(struct run *run, const struct program *program, const struct step *opener);
void frame_give_arguments(struct run *run, const struct frame *frame, gdbg_tensor *const *values);
// Whether the step gives what the request feeds, and not what a caller passes.
bool frame_is_fed_at(const struct frame *frame, const struct step *step);
// Leaves the top frame wherever it stands.
void frame_pop(struct run *run);
MUST_USE gdbg_status *frame_call(struct run *run, const struct step *step);
// Ends a function. `*completed` is the call if that is now over, and NULL while a While goes on.
MUST_USE gdbg_status *frame_return(struct run *run, const struct step **completed);
MUST_USE gdbg_status *frame_begin_loop(struct run *run, const struct step *step);
void frame_end_pass(struct run *run, const struct step *step);
// Follows a result of the top frame to its value, which is borrowed.
MUST_USE gdbg_status *frame_result(const struct run *run, int index, gdbg_tensor **out);

// requests.c

// Starts or resumes the kernel at the cursor. Unless it is `*done`, the call that it has asked for has begun.
MUST_USE gdbg_status *request_compute(struct run *run, const struct call_reply *reply, const atomic_bool *interrupt,
                                      bool *done);
// Ends such a call, and fills the empty `results`.
MUST_USE gdbg_status *request_return(struct run *run, struct tensor_vector *results);
// If a kernel has asked to be given such an error, ends the calls down to it and returns true.
bool request_catch(struct run *run, const gdbg_status *error);
// Adds what the calls that are under way are working on.
MUST_USE gdbg_status *request_explain(const struct run *run, gdbg_status *error);
