#include "src/diagnosis/blame/follow.h"

#include "base/interrupt.h"

gdbg_status *value_classify(struct trace_value *value) {
    const gdbg_tensor *tensor = value->elements ? NULL : value_tensor(value);
    if (!tensor) return NULL;
    TRY(ARENA_NEW(&value->trace->arena, value->elements, tensor->count));
    for (size_t i = 0; i < tensor->count; i++) value->elements[i] = badness_at(tensor, i);
    return NULL;
}

void blame_element(struct trace_value *value, size_t index, uint8_t blame, struct trace_value *toward) {
    uint8_t *marks = index == NO_INDEX ? &value->blame : &value->elements[index];
    blame &= BLAME_ANY;
    if ((*marks & blame) == blame) return;
    if (!value->blame) value->toward = toward;
    *marks |= blame;
    value->blame |= blame;
    if (value->step) value->step->pending = true;
}

void blame_maker(struct trace_value *value, size_t index, uint8_t blame) {
    value->made |= blame & BLAME_ANY;
    value->first_made = MIN(value->first_made, index);
}

gdbg_status *blame_all(struct trace_value *value, uint8_t kinds, uint8_t blame, struct trace_value *toward) {
    if (!(value->bad & kinds)) return NULL;
    TRY(value_classify(value));
    if (!value->elements) blame_element(value, NO_INDEX, blame, toward);
    for (size_t i = 0; value->elements && i < value->tensor->count; i++) {
        if (value->elements[i] & kinds) blame_element(value, i, blame, toward);
    }
    return NULL;
}

gdbg_status *blame_alike(struct trace_value *value, struct trace_value *toward) {
    TRY(value_classify(value));
    if (!value->elements || !toward->elements || value->tensor->count != toward->tensor->count)
        return blame_all(value, BAD_ANY, toward->blame, toward);
    for (size_t i = 0; i < value->tensor->count; i++) {
        if (value->elements[i] & BAD_ANY) blame_element(value, i, toward->elements[i], toward);
    }
    return NULL;
}

uint8_t kinds_to_blame(uint8_t own, uint8_t among_operands, bool selects) {
    among_operands &= BAD_ANY;
    if ((selects || (own & BAD_NAN)) && (own & among_operands)) return own & among_operands;
    return among_operands & BAD_INF ? among_operands & BAD_INF : among_operands;
}

static void blame_maker_of_all(struct trace_value *value) {
    if (!value->elements) blame_maker(value, NO_INDEX, value->blame);
    for (size_t i = 0; value->elements && i < value->tensor->count; i++) {
        if (value->elements[i] & BLAMED) blame_maker(value, i, value->elements[i]);
    }
}

static uint8_t kinds_among_inputs(const struct trace_step *step) {
    uint8_t kinds = 0;
    for (int i = 0; i < step->input_count; i++) kinds |= step->inputs[i] ? step->inputs[i]->bad : 0;
    return kinds;
}

// For want of values, any element is taken to depend on every element of every input.
static gdbg_status *follow_whole(const struct trace_step *step, struct trace_value *output, bool selects) {
    uint8_t own = output->elements ? 0 : output->bad, present = kinds_among_inputs(step), kinds = 0;
    for (size_t i = 0; output->elements && i < output->tensor->count; i++)
        own |= output->elements[i] & BLAMED ? output->elements[i] & BAD_ANY : 0;
    if (own & BAD_NAN) kinds |= kinds_to_blame(BAD_NAN, present, selects);
    if (own & BAD_INF) kinds |= kinds_to_blame(own & BAD_INF, present & (output->guessed ? BAD_ANY : BAD_INF), selects);
    if (!kinds) blame_maker_of_all(output);
    for (int i = 0; i < step->input_count; i++) {
        if (step->inputs[i]) TRY(blame_all(step->inputs[i], kinds, output->blame, output));
    }
    return NULL;
}

// Sets `*complete` if all that the families need is at hand.
static gdbg_status *classify_step(const struct trace_step *step, bool *complete) {
    *complete = true;
    for (int i = 0; i < step->input_count; i++) {
        if (!step->inputs[i] || !step->inputs[i]->bad) continue;
        TRY(value_classify(step->inputs[i]));
        *complete &= step->inputs[i]->elements != NULL;
    }
    for (int i = 0; i < step->output_count; i++)
        *complete &= !is_to_follow(step->outputs[i]) || step->outputs[i]->elements;
    return NULL;
}

static gdbg_status *follow_family(const struct kernel_registry *registry, const struct trace_step *step, bool *done) {
    bool complete = false;
    TRY(classify_step(step, &complete));
    if (!complete) return NULL;
    if (node_family(step->node) == FAMILY_ELEMENTWISE) TRY(follow_elementwise(step, done));
    if (node_family(step->node) == FAMILY_REDUCTION || node_family(step->node) == FAMILY_ROWS)
        TRY(follow_groups(step, done));
    if (node_has(step->node, OP_KEEPS_ORDER) && step->input_count && step->inputs[0] && step->inputs[0]->bad &&
        step->outputs[0]) {
        *done = true;
        return blame_alike(step->inputs[0], step->outputs[0]);
    }
    if (node_family(step->node) == FAMILY_MOVE) TRY(follow_move(registry, step, done));
    return *done ? NULL : follow_by_trial(registry, step, done);
}

static gdbg_status *follow_step(const struct kernel_registry *registry, struct trace *trace, struct trace_step *step) {
    bool computes = false, done = false;
    for (int i = 0; i < step->output_count; i++) {
        struct trace_value *output = step->outputs[i];
        if (output && output->blame && output->copy_of) TRY(blame_alike(output->copy_of, output));
        if (output && output->blame && output->injected) blame_maker_of_all(output);
        if (is_to_follow(output) && output->delivery.lineage)
            TRY(follow_delivery(output));
        else
            computes |= is_to_follow(output);
    }
    step->pending = false;
    if (!computes) return NULL;
    if (node_family(step->node) == FAMILY_TAKE && !step->fed) return follow_container(trace, step);
    if (kinds_among_inputs(step)) TRY(follow_family(registry, step, &done));
    for (int i = 0; i < step->output_count && !done; i++) {
        if (is_to_follow(step->outputs[i])) TRY(follow_whole(step, step->outputs[i], node_has(step->node, OP_SELECTS)));
    }
    return NULL;
}

// One sweep is enough unless a dump's clock has put a step after one that used it.
gdbg_status *follow_trace(const struct kernel_registry *registry, struct trace *trace) {
    for (bool moved = true; moved;) {
        moved = false;
        for (size_t i = trace->steps.count; i-- > 0;) {
            if (!trace->steps.items[i]->pending) continue;
            TRY(interrupt_check());
            TRY(follow_step(registry, trace, trace->steps.items[i]));
            moved = true;
        }
        if (!moved) TRY(follow_hidden(trace, &moved));
    }
    for (size_t i = 0; i < trace->values.count; i++) {
        struct trace_value *value = trace->values.items[i];
        if (value->step || !value->blame) continue;
        blame_maker_of_all(value);
        trace->too_short |= !value->version && !trace->dump;
    }
    return NULL;
}
