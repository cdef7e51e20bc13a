// Follows one finite element back, to say where a zero, a negative or a huge operand came from. At each op it goes to
// the operand that did most to make the result so.
#include "src/diagnosis/nan/clues.h"

#include "src/diagnosis/nan/cause.h"

#include "base/interrupt.h"
#include "base/number.h"
#include "src/diagnosis/blame/follow.h"
#include "src/diagnosis/trace/moves.h"
#include "src/diagnosis/trace/operands.h"

#include <math.h>

enum { MOST_HOPS = 200 };

struct lead {
    struct element element; // without a value, the trail ends
    enum trait trait;
    const char *remark; // on the element before
};

struct growth growth_of(const double *sizes, size_t count) {
    static const double least_factor = 1.01;
    size_t first = count ? count - 1 : 0;
    while (first > 0 && sizes[first - 1] > 0 && sizes[first] >= sizes[first - 1] * least_factor) first--;
    if (first + 1 >= count) return (struct growth){0};
    size_t steps = count - 1 - first;
    double factor = pow(sizes[count - 1] / sizes[first], 1 / (double)steps);
    return factor >= 2 || steps == GROWTH_SAMPLES - 1 ? (struct growth){factor, steps} : (struct growth){0};
}

static struct growth growth_over_passes(struct element element) {
    double sizes[GROWTH_SAMPLES];
    size_t first = GROWTH_SAMPLES;
    for (const struct trace_step *step = element.value->step; step && first; step = step->previous) {
        sizes[--first] = fabs(number_at((struct element){step->outputs[element.value->name.slot], element.index}));
    }
    return growth_of(sizes + first, GROWTH_SAMPLES - first);
}

static bool is_constant(struct element element) {
    const struct trace_step *step = value_source(element.value)->step;
    return step && node_flow(step->node) == FLOW_CONSTANT;
}

// The operand that has most of the trait. A constant is no news, unless there is nothing else.
static struct element strongest(const struct operands *operands, enum trait trait) {
    struct element best = {NULL, NO_INDEX};
    for (size_t i = 0; i < operands->count; i++) {
        struct element operand = operands->items[i].element;
        double own = trait_strength(number_at(operand), trait), most = trait_strength(number_at(best), trait);
        if (!best.value || own > most || (own == most && is_constant(best))) best = operand;
    }
    return best;
}

static struct element varying_operand(const struct operands *operands) {
    for (size_t i = 0; i < operands->count; i++) {
        if (!is_constant(operands->items[i].element)) return operands->items[i].element;
    }
    return (struct element){NULL, NO_INDEX};
}

static struct lead lead_of_softmax(const struct trace_step *step, struct element output, struct arena *arena) {
    struct element logit = {step->inputs[0], output.index};
    const gdbg_tensor *logits = value_tensor(logit.value);
    if (!logits || logit.index >= logits->count || !logits->shape.rank) return (struct lead){.remark = "underflowed"};
    if (isinf(number_at(logit))) return (struct lead){.remark = "its logit is masked with -inf"};
    size_t width = (size_t)logits->shape.dims[logits->shape.rank - 1], start = logit.index / width * width;
    struct element top = logit;
    for (struct element other = {logit.value, start}; other.index < start + width; other.index++) {
        if (number_at(other) > number_at(top)) top = other;
    }
    const char *remark = arena_printf(arena, "underflowed: its logit is %s below the largest of its row",
                                      NUMBER_BRIEF(number_at(top) - number_at(logit)));
    return (struct lead){number_at(top) > -number_at(logit) ? top : logit, TRAIT_LARGE, remark};
}

// 1 - sigmoid(x) is the usual way to come by a zero from two numbers that are not.
static struct lead lead_of_cancellation(const struct operands *operands) {
    struct element operand = varying_operand(operands);
    bool saturated =
        operand.value && NODE_COMPUTES(value_source(operand.value)->name.node, MATH_SIGMOID, MATH_SOFTMAX, MATH_TANH);
    return (struct lead){saturated ? operand : (struct element){0}, TRAIT_LARGE, "its operands cancel"};
}

static struct lead lead_of_zero(const struct trace_step *step, struct element output, struct arena *arena) {
    const struct node *node = step->node;
    if (node_math(node) == MATH_SOFTMAX) return lead_of_softmax(step, output, arena);
    bool adds = NODE_COMPUTES(node, MATH_ADD, MATH_SUBTRACT, MATH_SQUARED_DIFFERENCE, MATH_SUM, MATH_MEAN, MATH_MAX,
                              MATH_NORM, MATH_HALF_SQUARES);
    struct operands operands;
    find_operands(step, output, adds ? TRAIT_LARGE : TRAIT_ZERO, &operands);
    struct element largest = strongest(&operands, TRAIT_LARGE), least = strongest(&operands, TRAIT_ZERO);
    if (NODE_COMPUTES(node, MATH_EXP, MATH_SIGMOID, MATH_SOFTPLUS, MATH_ERFC))
        return (struct lead){largest, TRAIT_LARGE, "underflowed"};
    if (isnan(number_at(least)) || number_at(output) != 0) return (struct lead){0};
    if (NODE_COMPUTES(node, MATH_RELU, MATH_MAXIMUM, MATH_CLIP) && number_at(operands.items[0].element) < 0)
        return (struct lead){.remark = "a negative number is cut off"};
    if (adds && number_at(largest) != 0) return operands.exact ? lead_of_cancellation(&operands) : (struct lead){0};
    if (adds) return (struct lead){varying_operand(&operands), TRAIT_ZERO, operands.exact ? NULL : "every term is 0"};
    if (!operands.exact) return (struct lead){0};
    if (number_at(least) == 0) return (struct lead){least, TRAIT_ZERO};
    return (struct lead){least, TRAIT_ZERO,
                         NODE_COMPUTES(node, MATH_MULTIPLY, MATH_SQUARE, MATH_POWER, MATH_CAST) ? "underflowed" : NULL};
}

static struct lead lead_of_negative(const struct trace_step *step, struct element output, struct arena *arena) {
    struct operands operands;
    find_operands(step, output, TRAIT_NEGATIVE, &operands);
    if (!operands.exact && node_family(step->node) != FAMILY_REDUCTION) return (struct lead){0};
    if (node_math(step->node) == MATH_SUBTRACT && operands.count == 2 && number_at(operands.items[0].element) >= 0) {
        bool single = value_dtype(output.value) != DT_FLOAT64;
        return (struct lead){.remark = arena_printf(arena, "%s - %s",
                                                    NUMBER_EXACT(number_at(operands.items[0].element), single),
                                                    NUMBER_EXACT(number_at(operands.items[1].element), single))};
    }
    struct element least = strongest(&operands, TRAIT_NEGATIVE);
    return number_at(least) < 0 ? (struct lead){least, TRAIT_NEGATIVE} : (struct lead){0};
}

static struct lead lead_of_large(const struct trace_step *step, struct element output) {
    if (first_bad_input(step) && fabs(number_at(output)) == largest_number(value_dtype(output.value)))
        return (struct lead){.remark = "it stands for a NaN or Inf in its input"};
    struct operands operands;
    find_operands(step, output, TRAIT_LARGE, &operands);
    struct element largest = strongest(&operands, TRAIT_LARGE);
    double size = fabs(number_at(largest));
    if (isnan(size) || NODE_COMPUTES(step->node, MATH_SIN, MATH_COS, MATH_SIGN)) return (struct lead){0};
    if (NODE_COMPUTES(step->node, MATH_SIGMOID, MATH_SOFTMAX, MATH_TANH)) {
        bool saturated = fabs(number_at(output)) == 1;
        return saturated ? (struct lead){largest, TRAIT_LARGE, "saturated: it is rounded to 1"} : (struct lead){0};
    }
    struct element divisor = operands.items[operands.count - 1].element;
    if (NODE_COMPUTES(step->node, MATH_DIVIDE, MATH_RECIPROCAL, MATH_RSQRT) && fabs(number_at(divisor)) * size < 1)
        return (struct lead){divisor, TRAIT_ZERO, "its divisor is tiny"};
    return (struct lead){largest, TRAIT_LARGE};
}

// Sets `*moved` to where the element was before, if its step only moved it.
static gdbg_status *undo_move(const struct kernel_registry *registry, struct element element, struct element *moved) {
    const struct trace_step *step = element.value->step;
    if (node_has(step->node, OP_KEEPS_ORDER) && step->input_count)
        *moved = (struct element){step->inputs[0], element.index};
    if (element.index == NO_INDEX || !value_tensor(element.value) || node_has(step->node, OP_KEEPS_ORDER)) return NULL;
    if (node_family(step->node) == FAMILY_TAKE) *moved = container_source(element);
    AUTO(moves) moves = NULL;
    if (node_family(step->node) == FAMILY_MOVE) TRY(moves_new(registry, step, &moves));
    if (moves) *moved = moves_source(moves, element.value->name.slot, element.index);
    return NULL;
}

static bool has_come_round(const struct cause *cause, const struct trace_value *value) {
    for (size_t i = 0; i < cause->clues.count; i++) {
        const struct trace_value *seen = cause->clues.items[i].element.value;
        if (edge_equal(seen->name, value->name) && seen->step->iteration != value->step->iteration) return true;
    }
    return false;
}

gdbg_status *find_clues(const struct kernel_registry *registry, struct element operand, struct cause *cause) {
    struct lead lead = {operand, cause->trait};
    for (int hop = 0; lead.element.value && hop < MOST_HOPS; hop++) {
        struct element element = {value_nearest_source(lead.element.value), lead.element.index}, moved = {0};
        TRY(interrupt_check());
        const struct trace_step *step = element.value->step;
        if (!step || step->fed || element.value->version || element.value->injected) {
            if (element.value->version && lead.trait == TRAIT_LARGE) cause->large_variable = element.value;
            return VEC_PUSH(&cause->clues, (struct clue){element});
        }
        TRY(undo_move(registry, element, &moved));
        if (moved.value) {
            lead.element = moved;
            continue;
        }
        if (has_come_round(cause, element.value)) {
            if (lead.trait == TRAIT_LARGE) cause->growth = growth_over_passes(element);
            return VEC_PUSH(&cause->clues, (struct clue){element});
        }
        if (lead.trait == TRAIT_ZERO)
            lead = lead_of_zero(step, element, &cause->arena);
        else
            lead = lead.trait == TRAIT_LARGE ? lead_of_large(step, element)
                                             : lead_of_negative(step, element, &cause->arena);
        TRY(VEC_PUSH(&cause->clues, (struct clue){element, lead.remark}));
    }
    return NULL;
}
