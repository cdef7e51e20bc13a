#include "src/diagnosis/nan/leads.h"

#include "base/interrupt.h"
#include "src/diagnosis/blame/follow.h"
#include "src/diagnosis/trace/moves.h"
#include "src/diagnosis/trace/pipelines.h"

#include <math.h>

enum { MOST_CLUES = 400, MOST_HOPS = 100000 };
#define MOST_WORK 2e8 // elements that are looked at in passes of a loop that add no clue

void trail_free(struct trail *trail) {
    free(trail->clues.items);
    arena_free(&trail->arena);
    *trail = (struct trail){trail->registry, trail->usual};
}

struct element trail_end(const struct trail *trail) {
    return trail->clues.count ? trail->clues.items[trail->clues.count - 1].element : (struct element){NULL, NO_INDEX};
}

const struct capture_parameter *value_parameter(const struct trace_value *value) {
    return value->step && value->step->fed ? capture_parameter_of(value->trace->model, value->name) : NULL;
}

static bool is_learned(const struct trace_value *value) { return value->version || value_parameter(value); }

const struct trace_value *trail_large_variable(const struct trail *trail) {
    const struct trace_value *end = trail_end(trail).value;
    return end && is_learned(end) && trail->ends_large ? end : NULL;
}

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
    const struct trace_step *step = element.value->step;
    for (int64_t pass = step->iteration; step && first && step->iteration == pass; step = step->previous, pass--) {
        const gdbg_tensor *tensor = value_tensor(step->outputs[element.value->name.slot]);
        struct tensor_stats stats = {.min = NAN, .max = NAN};
        if (tensor) tensor_measure(NULL, tensor, &stats);
        sizes[--first] = fmax(-stats.min, stats.max);
    }
    return growth_of(sizes + first, GROWTH_SAMPLES - first);
}

// Strings cannot be numbered, but one that is the same will do as well.
static struct element find_same_string(struct element element) {
    const struct trace_step *step = element.value->step;
    struct bytes wanted = ((const struct bytes *)element.value->tensor->data)[element.index];
    for (int input = 0; input < step->input_count; input++) {
        const gdbg_tensor *strings = value_tensor(step->inputs[input]);
        for (size_t i = 0; strings && strings->dtype == DT_STRING && i < strings->count; i++) {
            if (bytes_equal(((const struct bytes *)strings->data)[i], wanted))
                return (struct element){step->inputs[input], i};
        }
    }
    return (struct element){NULL, NO_INDEX};
}

// Sets `*moved` to where the element was before, if its step only moved it.
static gdbg_status *undo_move(struct trail *trail, struct element element, struct element *moved) {
    const struct trace_step *step = element.value->step;
    if (node_has(step->node, OP_KEEPS_ORDER) && step->input_count)
        *moved = (struct element){step->inputs[0], element.index};
    if (element.index == NO_INDEX || !value_tensor(element.value) || node_has(step->node, OP_KEEPS_ORDER)) return NULL;
    if (node_family(step->node) == FAMILY_TAKE) *moved = container_source(element);
    trail->ends_at_queue = !moved->value && node_purpose(step->node) == PURPOSE_DEQUEUE;
    if (node_family(step->node) == FAMILY_MOVE && element.value->tensor->dtype == DT_STRING)
        *moved = find_same_string(element);
    AUTO(moves) moves = NULL;
    if (node_family(step->node) == FAMILY_MOVE) TRY(moves_new(trail->registry, step, &moves));
    if (moves) *moved = moves_source(moves, element.value->name.slot, element.index);
    return NULL;
}

// The clue that the same node gave in another pass of its loop, or NULL.
static struct clue *clue_of_another_pass(const struct trail *trail, const struct trace_value *value) {
    for (size_t i = 0; value->step->iteration >= 0 && i < trail->clues.count; i++) {
        const struct trace_value *seen = trail->clues.items[i].element.value;
        if (edge_equal(seen->name, value->name) && seen->step->iteration != value->step->iteration)
            return &trail->clues.items[i];
    }
    return NULL;
}

static double work_of(const struct trace_step *step) {
    double work = 0;
    for (int i = 0; i < step->input_count; i++)
        work += step->inputs[i] && step->inputs[i]->tensor ? (double)step->inputs[i]->tensor->count : 0;
    return work;
}

static gdbg_status *add_end(struct lead_search *search, struct element element, enum trait trait) {
    struct trail *trail = search->trail;
    trail->ends_large = trait == TRAIT_LARGE;
    if (trail->ends_large && is_learned(element.value)) TRY(times_usual_size(search, element, &trail->grown_by));
    return VEC_PUSH(&trail->clues, (struct clue){element});
}

// A loop's passes are gone through in silence, to the one that brought the number in. But where it grows from pass to
// pass, the trail leaves for what multiplies it.
static gdbg_status *follow(struct lead_search search, struct lead lead) {
    struct trail *trail = search.trail;
    double work = 0;
    for (int hop = 0; lead.element.value && hop < MOST_HOPS && trail->clues.count < MOST_CLUES && work < MOST_WORK;
         hop++) {
        TRY(interrupt_check());
        struct element element = {value_nearest_source(lead.element.value), lead.element.index}, moved = {0};
        const struct trace_step *step = element.value->step;
        if (!step || step->fed || element.value->version || element.value->injected)
            return add_end(&search, element, lead.trait);
        if (element.value->delivery.lineage) {
            if (element.index != NO_INDEX && value_tensor(element.value))
                moved = pipeline_source(element.value->trace, element);
            if (!moved.value) return add_end(&search, element, lead.trait);
        } else {
            TRY(undo_move(trail, element, &moved));
        }
        if (moved.value) {
            lead.element = moved;
            continue;
        }
        struct clue *earlier = clue_of_another_pass(trail, element.value);
        if (earlier && lead.trait == TRAIT_LARGE && work == 0) {
            earlier->growth = growth_over_passes(earlier->element);
            trail->grows_in_loop = search.leaves_loop = earlier->growth.factor != 0;
        }
        TRY(find_lead(&search, element, lead.trait, &lead));
        if (earlier)
            work += 1 + work_of(step);
        else
            TRY(VEC_PUSH(&trail->clues, (struct clue){element, lead.remark}));
    }
    return NULL;
}

gdbg_status *trail_follow(struct trail *trail, struct element start, enum trait trait) {
    return follow((struct lead_search){trail}, (struct lead){start, trait});
}

gdbg_status *trail_follow_operands(struct trail *trail, struct element result) {
    struct lead_search search = {trail};
    struct lead lead;
    TRY(find_lead(&search, result, TRAIT_LARGE, &lead));
    return follow(search, lead);
}
