// Follows blame through the ops whose operands are known exactly: elementwise ones, reductions, rows and moves.
#include "src/diagnosis/blame/follow.h"

#include "src/diagnosis/trace/moves.h"
#include "src/diagnosis/trace/operands.h"

static bool is_bad(const struct trace_value *value) { return value && value->bad; }

// `at` has room for an index into each input.
static void follow_element(const struct trace_step *step, struct trace_value *output, size_t index, bool selects,
                           size_t *at) {
    uint8_t own = output->elements[index], present = 0;
    for (int i = 0; i < step->input_count; i++) {
        if (!is_bad(step->inputs[i])) continue;
        at[i] = operand_index(step, i, &output->tensor->shape, index);
        present |= step->inputs[i]->elements[at[i]];
    }
    uint8_t kinds = kinds_to_blame(own, present, selects);
    if (!kinds) blame_maker(output, index, own);
    int infinities = 0;
    for (int i = 0; i < step->input_count; i++)
        infinities += is_bad(step->inputs[i]) && (step->inputs[i]->elements[at[i]] & kinds & BAD_INF);
    for (int i = 0; i < step->input_count; i++) {
        if (is_bad(step->inputs[i]) && (step->inputs[i]->elements[at[i]] & kinds))
            blame_element(step->inputs[i], at[i], infinities > 1 ? BLAMED : own, output);
    }
}

static bool inputs_fit(const struct trace_step *step, const struct trace_value *output) {
    for (int i = 0; i < step->input_count; i++) {
        if (is_bad(step->inputs[i]) && operand_index(step, i, &output->tensor->shape, 0) == NO_INDEX) return false;
    }
    return true;
}

gdbg_status *follow_elementwise(const struct trace_step *step, bool *done) {
    AUTO_FREE size_t *at = NULL;
    TRY(NEW(at, step->input_count));
    for (int slot = 0; slot < step->output_count; slot++) {
        struct trace_value *output = step->outputs[slot];
        if (!is_to_follow(output)) continue;
        if (!inputs_fit(step, output)) return NULL;
        for (size_t i = 0; i < output->tensor->count; i++) {
            if (output->elements[i] & BLAMED) follow_element(step, output, i, node_has(step->node, OP_SELECTS), at);
        }
    }
    *done = true;
    return NULL;
}

struct group {
    uint8_t present; // BAD_* bits among its inputs
    uint8_t wanted;  // those that are to be blamed, and the blame
    struct trace_value *toward;
};

// A softmax turns -inf into 0, so -inf is to blame only when nothing else is, and then only for filling a row.
static void want_operands(const struct trace_step *step, struct trace_value *output, size_t index,
                          struct group *group) {
    uint8_t own = output->elements[index], present = group->present;
    bool is_softmax = node_family(step->node) == FAMILY_ROWS && !node_has(step->node, OP_SELECTS);
    if (is_softmax && (present & (BAD_NAN | BAD_POS_INF))) present &= (uint8_t)~BAD_NEG_INF;
    struct trace_value *logits = step->inputs[0];
    if (is_softmax && present == BAD_NEG_INF && (own & BAD_NEG_INF) && output->tensor->count == logits->tensor->count) {
        if (logits->elements && logits->elements[index])
            blame_element(logits, index, own, output);
        else
            blame_maker(output, index, own);
        return;
    }
    uint8_t kinds = kinds_to_blame(own, present, node_has(step->node, OP_SELECTS));
    if (!kinds) blame_maker(output, index, own);
    bool meeting = is_softmax && kinds == BAD_NEG_INF;
    group->wanted |= kinds | (own & (meeting ? BLAMED : BLAME_ANY));
    group->toward = output;
}

// Returns false if a bad input is not of the groups' shape.
static bool note_present(const struct trace_step *step, const struct groups *groups, struct group *all) {
    for (int i = 0; i < step->input_count; i++) {
        const struct trace_value *input = step->inputs[i];
        if (!is_bad(input)) continue;
        if (!shape_equal(&input->tensor->shape, &groups->whole)) return false;
        for (size_t at = 0; at < input->tensor->count; at++) {
            if (input->elements[at]) all[group_of_input(groups, at)].present |= input->elements[at] & BAD_ANY;
        }
    }
    return true;
}

static void blame_wanted(struct trace_value *input, const struct groups *groups, const struct group *all) {
    for (size_t at = 0; at < input->tensor->count; at++) {
        if (!input->elements[at]) continue;
        const struct group *group = &all[group_of_input(groups, at)];
        if (input->elements[at] & group->wanted & BAD_ANY) blame_element(input, at, group->wanted, group->toward);
    }
}

gdbg_status *follow_groups(const struct trace_step *step, bool *done) {
    struct groups groups;
    if (!groups_of(step, &groups)) return NULL;
    AUTO_FREE struct group *all = NULL;
    TRY(NEW(all, groups.count));
    if (!note_present(step, &groups, all)) return NULL;
    for (int slot = 0; slot < step->output_count; slot++) {
        struct trace_value *output = step->outputs[slot];
        for (size_t at = 0; is_to_follow(output) && at < output->tensor->count; at++) {
            if (output->elements[at] & BLAMED)
                want_operands(step, output, at, &all[group_of_output(&groups, output->tensor, at)]);
        }
    }
    for (int i = 0; i < step->input_count; i++) {
        if (is_bad(step->inputs[i])) blame_wanted(step->inputs[i], &groups, all);
    }
    *done = true;
    return NULL;
}

gdbg_status *follow_move(const struct kernel_registry *registry, const struct trace_step *step, bool *done) {
    AUTO(moves) moves = NULL;
    TRY(moves_new(registry, step, &moves));
    for (int slot = 0; moves && slot < step->output_count; slot++) {
        struct trace_value *output = step->outputs[slot];
        for (size_t i = 0; is_to_follow(output) && i < output->tensor->count; i++) {
            if (!(output->elements[i] & BLAMED)) continue;
            struct element source = moves_source(moves, slot, i);
            if (!is_bad(source.value) || !source.value->elements[source.index]) return NULL;
            blame_element(source.value, source.index, output->elements[i], output);
        }
    }
    *done = moves != NULL;
    return NULL;
}
