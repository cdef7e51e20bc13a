// Executes one step.
#include "runtime/exec/machine.h"

#include "runtime/graph/names.h"
#include "runtime/graph/node_traits.h"
#include "runtime/state/variable.h"
#include "runtime/tensor/convert.h"

static gdbg_status *follow(const struct run *run, const gdbg_tensor *reference, gdbg_tensor **out) {
    resource_id id = *(const resource_id *)reference->data;
    return variable_read(run_store_of(run, id), id, out);
}

static gdbg_status *check_dtype(const struct step *step, int input, const gdbg_tensor *value) {
    enum dtype declared = step->node->input_ports[input].dtype;
    if (value->dtype == declared) return NULL;
    struct edge source = step->node->inputs[input];
    gdbg_status *status = INVALID("%s (input %d) must be %s, but '%s%s' is %s", node_input_name(step->node, input),
                                  input, dtype_name(declared), EDGE_ARGS(source), dtype_name(value->dtype));
    return status_certain(status_detail(status, STATUS_ORIGIN, source.node->name));
}

gdbg_status *step_input(const struct run *run, const struct step *step, gdbg_tensor **slots, int input,
                        gdbg_tensor **out) {
    gdbg_tensor *value = slots[step->inputs[input].slot];
    if (value->dtype != step->inputs[input].dtype) {
        if (value->dtype == DT_REF) TRY(follow(run, value, &value));
        TRY(check_dtype(step, input, value));
    }
    *out = value;
    return NULL;
}

static gdbg_status *seal_outputs(const struct step *step, gdbg_tensor **outputs) {
    for (int i = 0; i < step->output_count; i++) {
        if (UNLIKELY(!outputs[i])) return status_new(GDBG_INTERNAL, "the kernel left output %d unset", i);
        if (UNLIKELY(!outputs[i]->sealed)) TRY(tensor_seal(outputs[i]));
    }
    return NULL;
}

static ALWAYS_INLINE gdbg_status *call_kernel(struct run *run, const struct step *step, gdbg_tensor **slots,
                                              uint32_t expiring) {
    struct kernel_call *call = &run->call;
    call->node = step->node;
    call->def = step->kernel.def;
    call->params = step->kernel.params;
    call->out = slots + step->first_output;
    call->out_ports = step->kernel.outputs;
    call->in_count = step->input_count;
    call->out_count = step->output_count;
    call->expiring = expiring;
    if (UNLIKELY(step->output_count == 0) && call->env->replaying && (node_effects(step->node) & EFFECT_WRITES_FILES))
        return NULL;

    gdbg_status *status = step->widened ? kernel_compute_widened(call, step->kernel.dtype) : call->def->compute(call);
    if (!status && !call->blocked) status = seal_outputs(step, call->out);
    if (UNLIKELY(status || call->blocked)) {
        for (int i = 0; i < step->output_count; i++) tensor_release(STEAL(call->out[i]));
    }
    if (run->scratch.used) arena_reset(&run->scratch);
    return status;
}

// A variable's value is held for the length of the call, in case the kernel replaces it.
static gdbg_status *call_kernel_on_variables(struct run *run, const struct step *step, gdbg_tensor **slots,
                                             uint32_t expiring) {
    for (int i = 0; i < step->input_count; i++) TRY(step_input(run, step, slots, i, &run->inputs[i]));
    for (int i = 0; i < step->input_count; i++) {
        if (run->inputs[i] != slots[step->inputs[i].slot]) tensor_retain(run->inputs[i]);
    }
    gdbg_status *status = call_kernel(run, step, slots, expiring);
    for (int i = 0; i < step->input_count; i++) {
        if (run->inputs[i] != slots[step->inputs[i].slot]) tensor_release(run->inputs[i]);
    }
    return status;
}

static gdbg_status *execute_kernel(struct run *run, const struct frame *frame, const struct step *step,
                                   gdbg_tensor **slots) {
    uint32_t expiring = frame->cursor == frame->turn ? step->expiring : 0;
    for (int i = 0; i < step->input_count; i++) {
        run->inputs[i] = slots[step->inputs[i].slot];
        if (UNLIKELY(run->inputs[i]->dtype != step->inputs[i].dtype))
            return call_kernel_on_variables(run, step, slots, expiring);
    }
    return call_kernel(run, step, slots, expiring);
}

// A reference is checked but passed on unread, as TensorFlow passes on a variable's own buffer: a consumer that runs
// after an update sees the new value.
static gdbg_status *forward(const struct run *run, const struct step *step, gdbg_tensor **slots, int input,
                            int output) {
    gdbg_tensor *checked = NULL;
    TRY(step_input(run, step, slots, input, &checked));
    tensor_replace(&slots[step->first_output + output], tensor_retain(slots[step->inputs[input].slot]));
    return NULL;
}

static gdbg_status *execute_switch(const struct run *run, const struct step *step, gdbg_tensor **slots) {
    gdbg_tensor *choice = NULL;
    TRY(step_input(run, step, slots, 1, &choice));
    TRY(tensor_fetch(choice));
    if (choice->shape.rank != 0)
        return INVALID("the predicate must be a scalar, but has shape %s", SHAPE_TEXT(&choice->shape));
    int64_t index = choice->dtype == DT_BOOL ? *(const uint8_t *)choice->data : tensor_int_at(choice, 0);
    return forward(run, step, slots, 0, index >= 0 && index < step->output_count ? (int)index : step->output_count - 1);
}

static gdbg_status *execute_merge(const struct run *run, const struct step *step, gdbg_tensor **slots) {
    int32_t live = 0;
    while (!slots[step->inputs[live].slot]) live++;
    AUTO(gdbg_tensor) index = NULL;
    TRY(tensor_from(DT_INT32, SCALAR_SHAPE, &live, &index));
    TRY(forward(run, step, slots, live, 0));
    slots[step->first_output + 1] = STEAL(index);
    return NULL;
}

gdbg_status *step_execute(struct run *run, struct frame *frame, const struct step *step) {
    gdbg_tensor **slots = frame_slots(run, frame);
    if (step->kind == STEP_KERNEL) return execute_kernel(run, frame, step, slots);
    switch (step->kind) {
    case STEP_CONST: slots[step->first_output] = tensor_retain(step->constant); return NULL;
    case STEP_NEXT_ITERATION: frame->goes_again = true; return forward(run, step, slots, 0, 0);
    case STEP_FORWARD: return forward(run, step, slots, 0, 0);
    case STEP_SWITCH: return execute_switch(run, step, slots);
    case STEP_MERGE: return execute_merge(run, step, slots);
    case STEP_UNRUNNABLE: return status_new(step->problem.code, "%s", step->problem.message);
    default: return NULL;
    }
}

gdbg_status *frame_result(const struct run *run, int index, gdbg_tensor **out) {
    const struct frame *frame = top_frame(run);
    const struct program *program = frame->program;
    int slot = program->steps[program->step_count - 1].inputs[index].slot;
    const struct node *node = program->steps[program->slot_owners[slot]].node;
    gdbg_tensor *value = frame_slots(run, frame)[slot];
    if (!value)
        return status_at(INVALID("it has no value to return, since it is on a branch that was not taken"), node);
    if (value->dtype == DT_REF) TRY(status_at(follow(run, value, &value), node));
    *out = value;
    return NULL;
}
