// Has a kernel take the elementwise steps that follow it as its epilogue, where nobody is watching what lies between.
// A replay that watches those steps takes them one by one, and gets the same bits.
#include "runtime/exec/machine.h"

#include "runtime/kernels/cores/epilogue.h"
#include "runtime/tensor/stats.h"
#include "runtime/threads/float_faults.h"

#include <math.h>

struct fused_steps {
    const struct run *run;
    const struct frame *frame;
    const struct step *last; // of the steps so far
    struct epilogue epilogue;
    bool is_bounded;
    bool proves_finite; // for an observer that is to hear of anything that is not
};

static bool may_go_unseen(const struct fused_steps *fusion, const struct step *step) {
    uint8_t allowed = fusion->proves_finite ? WATCH_NOT_FINITE : 0;
    return step->kind < STEP_LOOP_BEGIN && !step->may_be_dead && !step->feeds && !step->widened &&
           !(watches_of(fusion->run, step) & ~allowed);
}

static bool may_be_used(const struct fused_steps *fusion, gdbg_tensor *value) {
    return !fusion->proves_finite || run_finds_finite(fusion->run, value);
}

// An input that is a float32 at hand or a constant to come; otherwise NULL.
static const gdbg_tensor *operand(const struct fused_steps *fusion, const struct step *step, int input) {
    const struct program *program = fusion->frame->program;
    int slot = step->inputs[input].slot;
    const struct step *owner = &program->steps[program->slot_owners[slot]];
    gdbg_tensor *value = owner->kind == STEP_CONST ? owner->constant : frame_slots(fusion->run, fusion->frame)[slot];
    return value && value->dtype == DT_FLOAT32 && may_be_used(fusion, value) ? value : NULL;
}

static bool takes_result_last(const struct fused_steps *fusion, const struct step *step, int input) {
    return input < step->input_count && step->inputs[input].slot == fusion->last->first_output &&
           (step->expiring >> input & 1);
}

static bool join_addition(struct fused_steps *fusion, const struct step *step) {
    int result = takes_result_last(fusion, step, 1);
    if (fusion->epilogue.addend || !takes_result_last(fusion, step, result)) return false;
    return (fusion->epilogue.addend = operand(fusion, step, 1 - result)) != NULL;
}

static bool join_bounds(struct fused_steps *fusion, const struct step *step) {
    if (step->input_count != 3 || !takes_result_last(fusion, step, 0)) return false;
    const gdbg_tensor *low = operand(fusion, step, 1), *high = operand(fusion, step, 2);
    if (!low || !high || low->count != 1 || high->count != 1) return false;
    fusion->epilogue.low = *(const float *)low->data;
    fusion->epilogue.high = *(const float *)high->data;
    return fusion->is_bounded = true;
}

static bool join_rectifier(struct fused_steps *fusion, const struct step *step) {
    if (!takes_result_last(fusion, step, 0)) return false;
    fusion->epilogue.low = 0;
    return fusion->is_bounded = true;
}

static bool join(struct fused_steps *fusion, const struct step *step) {
    switch (step->kind == STEP_KERNEL ? step->kernel.def->fuses : FUSES_NOT) {
    case FUSES_AS_ADDITION: return join_addition(fusion, step);
    case FUSES_AS_BOUNDS: return join_bounds(fusion, step);
    case FUSES_AS_RECTIFIER: return join_rectifier(fusion, step);
    default: return false;
    }
}

// Returns whether there is anything for the first step to take on.
static bool find_epilogue(struct fused_steps *fusion) {
    const struct step *first = fusion->last;
    if (!may_go_unseen(fusion, first) || (fusion->proves_finite && !step_notes_faults(first))) return false;
    for (const struct step *step = first + 1; !fusion->is_bounded && may_go_unseen(fusion, step); step++) {
        if (step->kind == STEP_CONST && may_be_used(fusion, step->constant)) continue;
        if (!join(fusion, step)) break;
        fusion->last = step;
    }
    for (int i = 0; fusion->last != first && i < first->input_count; i++) {
        if (!operand(fusion, first, i)) return false;
    }
    return fusion->last != first;
}

const struct step *fusion_execute(struct run *run, struct frame *frame, const struct step *step) {
    struct fused_steps fusion = {
        run, frame, step, {NULL, -INFINITY, INFINITY}, .proves_finite = watches_of(run, step) != 0};
    if (run->plan->env->device || frame->program->may_unblock_itself || !find_epilogue(&fusion)) return NULL;
    float_faults_take();
    run->call.epilogue = &fusion.epilogue;
    bool is_done = status_ok(step_execute(run, frame, step));
    run->call.epilogue = NULL;
    gdbg_tensor **slots = frame_slots(run, frame);
    AUTO(gdbg_tensor) result = STEAL(slots[step->first_output]);
    // After a fault an observer must hear of each step, and which NaN a sum of two keeps is up to the separate kernel.
    if (!is_done || float_faults_take()) return NULL;
    if (fusion.proves_finite) tensor_note_finite(result);
    slots[fusion.last->first_output] = STEAL(result);
    for (; step != fusion.last; step++) {
        if (step->kind == STEP_CONST) slots[step->first_output] = tensor_retain(step->constant);
    }
    return fusion.last;
}
