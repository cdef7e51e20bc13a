// Enters and leaves calls and loops. Each function here either succeeds or leaves the run where it was.
#include "runtime/exec/machine.h"

#include "runtime/tensor/convert.h"

enum { DEEPEST_CALL = 10000 };

static gdbg_status *reserve_frame(struct run *run, const struct program *program) {
    if (run->frames.count > DEEPEST_CALL)
        return status_new(GDBG_RESOURCE_EXHAUSTED, "calls are nested more than %d deep", DEEPEST_CALL);
    TRY(VEC_RESERVE(&run->frames, 1));
    TRY(VEC_RESERVE(&run->slots, program->slot_count));
    return VEC_RESERVE(&run->marks, program->step_count);
}

static struct frame *push_reserved(struct run *run, const struct program *program, const struct step *opener) {
    int64_t around = opener ? top_frame(run)->inner_iteration : -1;
    struct frame *frame = &run->frames.items[run->frames.count++];
    *frame = (struct frame){program, opener, run->slots.count, run->marks.count, .inner_iteration = around};
    set_iteration(run, frame, -1);
    memory_clear(frame_slots(run, frame), (size_t)program->slot_count * sizeof(gdbg_tensor *));
    memory_clear(frame_marks(run, frame), (size_t)program->step_count);
    run->slots.count += (size_t)program->slot_count;
    run->marks.count += (size_t)program->step_count;
    return frame;
}

gdbg_status *frame_push(struct run *run, const struct program *program, const struct step *opener) {
    TRY(reserve_frame(run, program));
    push_reserved(run, program, opener);
    return NULL;
}

// A call that has failed gives none.
static void keep_inner_fetches(struct run *run, const struct frame *frame) {
    const struct inner_edges *fetches = &frame->program->inner_fetches;
    for (size_t i = 0; i < fetches->count && frame->cursor == frame->program->step_count - 1; i++) {
        gdbg_tensor *value = frame_slots(run, frame)[fetches->items[i].slot];
        if (value)
            tensor_replace(&run->results[fetches->items[i].index], tensor_retain(run_dereference_in_place(run, value)));
    }
}

void frame_pop(struct run *run) {
    const struct frame *frame = &run->frames.items[--run->frames.count];
    if (frame->subject) object_release(frame->subject);
    if (frame->progress) object_release(frame->progress);
    if (frame->opener->kind == STEP_LOOP_BEGIN) return;
    keep_inner_fetches(run, frame);
    for (size_t i = frame->first_slot; i < run->slots.count; i++) {
        if (run->slots.items[i]) tensor_release(run->slots.items[i]);
    }
    run->slots.count = frame->first_slot;
    run->marks.count = frame->first_mark;
}

void frame_give_arguments(struct run *run, const struct frame *frame, gdbg_tensor *const *values) {
    const struct program *program = frame->program;
    gdbg_tensor **slots = frame_slots(run, frame);
    for (size_t i = 0; i < program->graph->args.count; i++) {
        if (program->given_slots[i] >= 0) slots[program->given_slots[i]] = tensor_retain(values[i]);
    }
    for (size_t i = 0; i < program->inner_feeds.count; i++) {
        struct inner_edge feed = program->inner_feeds.items[i];
        if (feed.slot >= 0) tensor_replace(&slots[feed.slot], tensor_retain(run->inner_feeds[feed.index]));
    }
}

bool frame_is_fed_at(const struct frame *frame, const struct step *step) {
    const struct inner_edges *feeds = &frame->program->inner_feeds;
    for (size_t i = 0; i < feeds->count; i++) {
        if (feeds->items[i].slot >= 0 &&
            &frame->program->steps[frame->program->slot_owners[feeds->items[i].slot]] == step)
            return true;
    }
    return step->fed && !frame->opener;
}

// ONNX takes one element of any rank, where TensorFlow would only ask whether the tensor is empty.
static gdbg_status *read_condition(const struct node *node, const gdbg_tensor *condition, bool *out) {
    if (node->op->opset.dialect == DIALECT_TENSORFLOW) return tensor_truth(condition, out);
    if (condition->count != 1)
        return INVALID("the condition must have one element, but has shape %s", SHAPE_TEXT(&condition->shape));
    *out = tensor_int_at(condition, 0) != 0;
    return NULL;
}

static gdbg_status *choose_callee(const struct step *step, const gdbg_tensor *choice, int *out) {
    TRY(tensor_fetch(choice));
    if (step->kind == STEP_IF) {
        bool holds = false;
        TRY(read_condition(step->node, choice, &holds));
        *out = holds ? 0 : 1;
        return NULL;
    }
    if (choice->shape.rank != 0)
        return INVALID("branch_index must be a scalar, but has shape %s", SHAPE_TEXT(&choice->shape));
    int64_t index = tensor_int_at(choice, 0);
    *out = index >= 0 && index < step->callees.count ? (int)index : step->callees.count - 1;
    return NULL;
}

// Inputs that expire are released now and not on return, so that the callee can work on them in place. A While keeps
// its loop variables in its own output slots.
gdbg_status *frame_call(struct run *run, const struct step *step) {
    size_t caller_slots = top_frame(run)->first_slot;
    for (int i = 0; i < step->input_count; i++)
        TRY(step_input(run, step, run->slots.items + caller_slots, i, &run->inputs[i]));
    bool chooses = step->kind == STEP_IF || step->kind == STEP_CASE;
    int callee = 0;
    if (chooses) TRY(choose_callee(step, run->inputs[0], &callee));
    TRY(frame_push(run, step->callees.programs[callee], step));

    gdbg_tensor **slots = run->slots.items + caller_slots;
    frame_give_arguments(run, top_frame(run), run->inputs + chooses);
    if (step->kind == STEP_WHILE) {
        set_iteration(run, top_frame(run), 0);
        for (int i = 0; i < step->output_count; i++) slots[step->first_output + i] = tensor_retain(run->inputs[i]);
    }
    for (int i = 0; i < step->release_count; i++) {
        int slot = step->releases[i];
        if (slot < step->first_output || slot >= step->first_output + step->output_count)
            tensor_release(STEAL(slots[slot]));
    }
    return NULL;
}

static gdbg_tensor **outputs_of_call(const struct run *run, const struct frame *caller, const struct step *call) {
    return frame_slots(run, caller) + call->first_output;
}

// An output that is not needed stays empty.
static gdbg_status *return_results(struct run *run, const struct step *call) {
    const struct program *program = top_frame(run)->program;
    gdbg_tensor *value = NULL;
    for (int i = 0; i < program->steps[program->step_count - 1].input_count; i++) TRY(frame_result(run, i, &value));
    gdbg_tensor **outputs = outputs_of_call(run, top_frame(run) - 1, call);
    for (int i = 0, returned = 0; i < call->output_count; i++) {
        if (program->needs.results && !program->needs.results[i]) continue;
        TRY(frame_result(run, returned++, &value));
        outputs[i] = tensor_retain(value);
    }
    return NULL;
}

// Goes from a While's condition to its body, or from its body to the next pass's condition.
static gdbg_status *turn_while(struct run *run, const struct step *call) {
    bool to_body = !top_frame(run)->in_body;
    int64_t iteration = top_frame(run)->iteration + !to_body;
    const struct program *next = call->callees.programs[to_body];
    TRY(reserve_frame(run, next));
    if (!to_body) TRY(return_results(run, call));
    frame_pop(run);
    struct frame *frame = push_reserved(run, next, call);
    set_iteration(run, frame, iteration);
    frame->in_body = to_body;
    gdbg_tensor **variables = outputs_of_call(run, frame - 1, call);
    frame_give_arguments(run, frame, variables);
    for (int i = 0; to_body && i < call->output_count; i++) tensor_release(STEAL(variables[i]));
    return NULL;
}

gdbg_status *frame_return(struct run *run, const struct step **completed) {
    const struct step *call = top_frame(run)->opener;
    *completed = NULL;
    if (call->kind == STEP_WHILE) {
        bool goes_on = top_frame(run)->in_body;
        if (!goes_on) {
            gdbg_tensor *condition = NULL;
            TRY(frame_result(run, 0, &condition));
            TRY(status_at(tensor_fetch(condition), call->node));
            TRY(status_at(tensor_truth(condition, &goes_on), call->node));
        }
        if (goes_on) return turn_while(run, call);
    } else {
        TRY(return_results(run, call));
    }
    frame_pop(run);
    *completed = call;
    return NULL;
}

gdbg_status *frame_begin_loop(struct run *run, const struct step *step) {
    const struct frame *around = top_frame(run);
    struct frame loop = {around->program, step, around->first_slot, around->first_mark, around->turn + 1,
                         around->turn + 1};
    set_iteration(run, &loop, 0);
    return VEC_PUSH(&run->frames, loop);
}

void frame_end_pass(struct run *run, const struct step *step) {
    struct frame *loop = top_frame(run);
    if (loop->goes_again) {
        loop->goes_again = false;
        set_iteration(run, loop, loop->iteration + 1);
        loop->turn = loop->cursor = step->partner + 1;
        return;
    }
    release_slots(frame_slots(run, loop), step);
    struct frame *around = loop - 1;
    around->turn = around->cursor = loop->turn + 1;
    run->frames.count--;
}
