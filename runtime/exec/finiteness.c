// Knows that a step's outputs are finite without reading them. IEEE arithmetic on finite numbers makes a NaN or an
// infinity only with a fault that the processor notes, and moving elements makes none.
#include "runtime/exec/machine.h"

#include "runtime/graph/node_traits.h"
#include "runtime/tensor/stats.h"
#include "runtime/threads/float_faults.h"

#include <float.h>
#include <math.h>

enum { LEAST_ELEMENTS = 8192 }; // fewer are read sooner

// An emulator, such as Valgrind, may note nothing.
static bool processor_notes_faults(void) {
    static atomic_bool has_noted;
    if (has_noted) return true;
    float_faults_take();
    volatile float largest = FLT_MAX;
    largest = largest * 2;
    has_noted = float_faults_take();
    return has_noted;
}

// Other functions come from libraries, or have cases in which they give an infinity or a NaN that they did not compute.
static bool is_plain_arithmetic(const struct node *node) {
    switch (node_math(node)) {
    case MATH_ADD:
    case MATH_SUBTRACT:
    case MATH_MULTIPLY:
    case MATH_DIVIDE:
    case MATH_NEGATE:
    case MATH_ABS:
    case MATH_MAXIMUM:
    case MATH_MINIMUM:
    case MATH_CLIP:
    case MATH_RELU:
    case MATH_SQUARE:
    case MATH_SQUARED_DIFFERENCE:
    case MATH_MATMUL:
    case MATH_CONVOLUTION:
    case MATH_DEPTHWISE_CONVOLUTION:
    case MATH_TRANSPOSE:
    case MATH_SLICE:
    case MATH_GATHER:
    case MATH_CONCAT: return true;
    default: return false;
    }
}

static bool has_finite_attributes(const struct node *node) {
    for (const struct attr *attr = node->attrs; attr < node->attrs + node->attr_count; attr++) {
        for (int i = 0; attr->kind == ATTR_FLOAT && i < attr->count; i++) {
            if (!isfinite(attr->floats[i])) return false;
        }
    }
    return true;
}

bool step_notes_faults(const struct step *step) {
    if (step->kind != STEP_KERNEL || step->output_count != 1) return false;
    enum dtype dtype = step->kernel.outputs[0].dtype; // narrower floats are rounded by our own code
    return (dtype == DT_FLOAT32 || dtype == DT_FLOAT64) && is_plain_arithmetic(step->node) && !step_effects(step) &&
           has_finite_attributes(step->node) && processor_notes_faults();
}

bool run_finds_finite(const struct run *run, gdbg_tensor *value) {
    return dtype_is_numeric(value->dtype) && value->data && tensor_is_finite(run->plan->env->pool, value);
}

static bool has_large_input(const struct step *step, gdbg_tensor *const *slots) {
    for (int i = 0; i < step->input_count; i++) {
        if (slots[step->inputs[i].slot]->count >= LEAST_ELEMENTS) return true;
    }
    return false;
}

static bool has_finite_inputs(const struct run *run, const struct step *step, gdbg_tensor *const *slots) {
    for (int i = 0; i < step->input_count; i++) {
        gdbg_tensor *value = run_dereference_in_place(run, slots[step->inputs[i].slot]);
        if (!value || !run_finds_finite(run, value)) return false;
    }
    return true;
}

gdbg_status *step_execute_noting_finiteness(struct run *run, struct frame *frame, const struct step *step) {
    gdbg_tensor **slots = frame_slots(run, frame);
    if (step->kind != STEP_KERNEL || !has_large_input(step, slots) || run->plan->env->device ||
        !step_notes_faults(step) || !has_finite_inputs(run, step, slots))
        return step_execute(run, frame, step);
    float_faults_take();
    TRY(step_execute(run, frame, step));
    if (!float_faults_take()) tensor_note_finite(slots[step->first_output]);
    return NULL;
}
