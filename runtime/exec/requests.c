// The calls that kernels ask for (kernels/calls.h).
#include "runtime/exec/forecast.h"

static gdbg_status *begin_call(struct run *run, const struct step *step, const struct call_request *request) {
    const struct program *program = plan_requested_program(run->plan, request->function);
    if (!program) return status_new(GDBG_INTERNAL, "the function '%s' was not planned", request->function->name);
    if (program->graph->args.count != request->argument_count) {
        return INVALID("the function '%s' has %zu arguments, but is given %zu", request->function->name,
                       program->graph->args.count, request->argument_count);
    }
    TRY(frame_push(run, program, step));
    struct frame *frame = top_frame(run), *caller = frame - 1;
    frame_give_arguments(run, frame, request->arguments);
    set_iteration(run, frame, request->iteration);
    frame->subject = object_retain(request->subject);
    frame->catches = (uint8_t)request->catches;
    frame_marks(run, caller)[caller->cursor] |= MARK_TRIED;
    caller->requests++;
    run->announced = false;
    return NULL;
}

gdbg_status *request_compute(struct run *run, const struct call_reply *reply, const atomic_bool *interrupt,
                             bool *done) {
    struct frame *frame = top_frame(run);
    const struct step *step = &frame->program->steps[frame->cursor];
    struct kernel_calls calls = {&frame->progress, reply};
    run->call.calls = &calls;
    gdbg_status *status = step_execute(run, frame, step);
    run->call.calls = NULL;
    run->call.blocked = false;
    TRY(status);
    *done = !calls.request.function;
    if (*done) {
        object_release(STEAL(frame->progress));
        frame->requests = 0;
        return NULL;
    }
    TRY(begin_call(run, step, &calls.request));
    if (calls.request.foresee) forecast_complete_call(run, &calls.request, interrupt);
    return NULL;
}

gdbg_status *request_return(struct run *run, struct tensor_vector *results) {
    const struct program *program = top_frame(run)->program;
    for (int i = 0; i < program->steps[program->step_count - 1].input_count; i++) {
        gdbg_tensor *value = NULL;
        TRY(frame_result(run, i, &value));
        TRY(tensor_vector_extend(results, &value, 1));
    }
    frame_pop(run);
    run->announced = true;
    return NULL;
}

bool request_catch(struct run *run, const gdbg_status *error) {
    size_t depth = error_can_be_caught(error) ? run->frames.count : 0;
    for (; depth > 0; depth--) {
        uint8_t catches = run->frames.items[depth - 1].catches;
        if (catches == CATCH_ALL || (catches == CATCH_OUT_OF_RANGE && error->code == GDBG_OUT_OF_RANGE)) break;
    }
    if (depth == 0) return false;
    while (run->frames.count >= depth) frame_pop(run);
    run->announced = true;
    return true;
}

gdbg_status *request_explain(const struct run *run, gdbg_status *error) {
    for (size_t depth = run->frames.count; depth-- > 0;) {
        const struct object *subject = run->frames.items[depth].subject;
        SCOPED(text) text = {0};
        if (subject) subject->type->describe(subject, &text);
        if (text.size) error = status_append(error, "\n%s", text.data);
    }
    return error;
}
