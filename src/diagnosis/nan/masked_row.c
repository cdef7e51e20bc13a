// A mask's -inf is there on purpose. What the user needs to know is the row that it leaves nothing of, and why.
#include "src/diagnosis/nan/cause.h"

#include "runtime/graph/names.h"
#include "src/diagnosis/nan/remedies.h"
#include "src/diagnosis/trace/operands.h"

static const struct remedy leave_one_position = {
    "Let every row attend to something, its own position at least, or mask with a large finite number such as -1e9. "
    "Padding on the left under a causal mask is the usual cause.",
    "Let every row attend to something, its own position at least, or mask with torch.finfo(dtype).min. Padding on the "
    "left under a causal mask is the usual cause."};

static size_t first_blamed(const struct trace_value *value, size_t from) {
    for (size_t i = from; value->elements && i < value->tensor->count; i++) {
        if (value->elements[i] & BLAMED) return i;
    }
    return NO_INDEX;
}

// The first softmax on the path whose blamed row was nothing but -inf.
static struct element find_masked_row(const value_list *path, struct groups *groups) {
    for (size_t i = 1; i < path->count; i++) {
        struct trace_value *value = path->items[i], *logits = path->items[i - 1];
        if (!value->step || !NODE_COMPUTES(value->step->node, MATH_SOFTMAX, MATH_LOG_SOFTMAX) || !logits->elements)
            continue;
        size_t index = first_blamed(value, 0);
        if (index == NO_INDEX || !groups_of(value->step, groups) || logits->tensor->count != value->tensor->count)
            break;
        bool is_masked = true;
        for (size_t at = 0; at < logits->tensor->count && is_masked; at++)
            is_masked =
                (logits->elements[at] & BAD_NEG_INF) || group_of_input(groups, at) != group_of_input(groups, index);
        if (is_masked) return (struct element){value, index};
        break;
    }
    return (struct element){NULL, NO_INDEX};
}

static void write_row(struct element row, const struct groups *groups, struct text *out) {
    struct shape at = shape_coordinates(&groups->whole, row.index);
    text_add_edge_name(out, row.value->name);
    for (int axis = 0; axis < at.rank; axis++) {
        text_add(out, axis ? "," : "[");
        if (groups->kept.dims[axis] == groups->whole.dims[axis])
            text_printf(out, "%lld", (long long)at.dims[axis]);
        else
            text_add(out, ":");
    }
    text_add(out, "]");
}

// Most of a row is masked by design. The trail that tells is one that leads to the data.
static gdbg_status *follow_condition(struct trail *trail, struct trace_value *chosen) {
    enum { MOST_TRIED = 32 };
    const struct trace_step *step = chosen->step;
    size_t index = first_blamed(chosen, 0);
    for (int tried = 0; index != NO_INDEX && tried < MOST_TRIED; tried++, index = first_blamed(chosen, index + 1)) {
        struct element condition = {step->inputs[0], operand_index(step, 0, &chosen->tensor->shape, index)};
        TRY(trail_follow(trail, condition, number_at(condition) == 0 ? TRAIT_ZERO : TRAIT_LARGE));
        const struct trace_value *end = trail_end(trail).value;
        if (end && end->step && end->step->fed) return NULL;
        trail_free(trail);
    }
    return NULL;
}

gdbg_status *cause_add_masked_row(struct cause *cause, const value_list *path) {
    struct groups groups;
    struct element row = cause->element.value->bad & BAD_NEG_INF ? find_masked_row(path, &groups) : (struct element){0};
    if (!row.value) return NULL;
    text_add(&cause->words, ", which masks the whole row ");
    write_row(row, &groups, &cause->words);
    if (!cause->trait) cause->remedy = remedy_for(&leave_one_position, row.value->name.node);
    for (size_t i = 1; !cause->trait && path->items[i] != row.value; i++) {
        struct trace_value *value = path->items[i];
        if (value->step && node_math(value->step->node) == MATH_SELECT) TRY(follow_condition(&cause->trail, value));
        if (cause->trail.clues.count) cause->trait = TRAIT_VALUE;
    }
    return text_status(&cause->words);
}
