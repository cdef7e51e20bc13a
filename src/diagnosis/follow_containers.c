// Follows blame out of a list, array, stack or queue to the op that put the item in. Items are recognised by their
// position and their contents, which needs no model of each kind of container and works on dumps as well.
#include "src/diagnosis/follow.h"

#include "runtime/tensor/convert.h"

enum { UNKNOWN_POSITION = -1 };

// A tensor that is put or taken, as a row of items.
struct items {
    struct trace_value *value;
    const struct trace_value *container; // may be NULL
    const gdbg_tensor *positions;        // may be NULL
    bool numbered;                       // an item's position is its row
    size_t count, size;                  // of the items, and of each in elements
};

// Ways for an item that was put to match one that is taken, the surest first. A gradient's array adds up what is put at
// one position, so the contents may differ; a handle that came through a queue or another list is not recognised.
static const struct match {
    bool container, contents;
} matches[] = {{true, true}, {true, false}, {false, true}, {false, false}};

static const struct trace_value *container_of(const struct trace_step *step) {
    for (int i = 0; i < step->input_count; i++) {
        if (step->inputs[i] && step->inputs[i]->container) return step->inputs[i]->container;
    }
    return step->output_count && step->outputs[0] ? step->outputs[0]->container : NULL;
}

// Each thread runs a queue's node for itself.
static bool is_same_container(const struct trace_value *a, const struct trace_value *b) {
    return a && b && (a == b || (a->name.node == b->name.node && strstr(a->name.node->op->name, "Queue")));
}

static struct items items_of(const struct trace_step *step, struct op_role role, struct trace_value *value) {
    const gdbg_tensor *tensor = value->tensor;
    struct items items = {value, container_of(step), .numbered = role.positions == 0, .count = 1};
    if (role.by_rows && tensor->shape.rank) items.count = (size_t)tensor->shape.dims[0];
    items.size = tensor->count / MAX(items.count, 1);
    bool has_positions = role.positions > 0 && role.positions < step->input_count;
    const gdbg_tensor *positions = has_positions ? value_tensor(step->inputs[role.positions]) : NULL;
    if (positions && dtype_is_integer(positions->dtype) && positions->count == items.count) items.positions = positions;
    return items;
}

static int64_t position_of(const struct items *items, size_t item) {
    return items->positions  ? tensor_int_at(items->positions, item)
           : items->numbered ? (int64_t)item
                             : UNKNOWN_POSITION;
}

static bool items_match(const struct items *put, size_t from, const struct items *taken, size_t to, bool by_contents) {
    int64_t put_at = position_of(put, from), taken_at = position_of(taken, to);
    bool positioned = put_at != UNKNOWN_POSITION && taken_at != UNKNOWN_POSITION;
    if (positioned ? put_at != taken_at : !by_contents) return false;
    size_t size = put->size * dtype_size(put->value->tensor->dtype);
    return !by_contents || memcmp((const char *)put->value->tensor->data + from * size,
                                  (const char *)taken->value->tensor->data + to * size, size) == 0;
}

// Returns whether any element was there to blame.
static bool blame_item(const struct items *put, size_t from, const struct items *taken, size_t to) {
    bool blamed = false;
    for (size_t i = 0; i < taken->size; i++) {
        uint8_t blame = taken->value->elements[to * taken->size + i];
        if (!(blame & BLAMED) || !put->value->elements[from * put->size + i]) continue;
        blame_element(put->value, from * put->size + i, blame, taken->value);
        blamed = true;
    }
    return blamed;
}

// The latest item with the same contents is the one; failing that, all at the same position are.
static bool find_item(const struct trace *trace, size_t deposit_count, const struct items *taken, size_t item,
                      struct match match) {
    bool found = false;
    for (size_t i = deposit_count; i-- > 0;) {
        const struct deposit *deposit = &trace->deposits.items[i];
        struct trace_value *value = deposit->step->inputs[deposit->input];
        if (!value->elements || value->tensor->dtype != taken->value->tensor->dtype) continue;
        struct items put = items_of(deposit->step, deposit->role, value);
        if (put.size != taken->size || (match.container && !is_same_container(put.container, taken->container)))
            continue;
        for (size_t from = put.count; from-- > 0;) {
            found |= items_match(&put, from, taken, item, match.contents) && blame_item(&put, from, taken, item);
            if (found && match.contents) return true;
        }
    }
    return found;
}

static size_t first_blamed(const struct items *items, size_t item) {
    for (size_t i = item * items->size; i < (item + 1) * items->size; i++) {
        if (items->value->elements[i] & BLAMED) return i;
    }
    return NO_INDEX;
}

// Sets `*lost` to the first blamed element of an item that it cannot find.
static void find_items(const struct trace *trace, size_t deposit_count, const struct items *taken, size_t *lost) {
    for (size_t item = 0; item < taken->count; item++) {
        size_t first = first_blamed(taken, item), tried = 0;
        if (first == NO_INDEX) continue;
        while (tried < ARRAY_SIZE(matches) && !find_item(trace, deposit_count, taken, item, matches[tried])) tried++;
        if (tried == ARRAY_SIZE(matches)) *lost = MIN(*lost, first);
    }
}

// For items that were padded, split or joined on the way, or whose values are not at hand.
static gdbg_status *blame_deposits(const struct trace *trace, size_t deposit_count, const struct trace_step *step,
                                   struct trace_value *output, bool *found) {
    for (size_t i = 0; i < deposit_count; i++) {
        const struct deposit *deposit = &trace->deposits.items[i];
        struct trace_value *value = deposit->step->inputs[deposit->input];
        const struct trace_value *container = container_of(deposit->step);
        if (!(value->bad & output->bad) || (container && !is_same_container(container, container_of(step)))) continue;
        TRY(blame_all(value, output->bad, output->blame, output));
        *found = true;
    }
    return NULL;
}

gdbg_status *follow_container(struct trace *trace, const struct trace_step *step, struct op_role role) {
    size_t count = 0;
    for (; count < trace->deposits.count && trace->deposits.items[count].order <= step->order; count++) {
        const struct deposit *deposit = &trace->deposits.items[count];
        TRY(value_classify(deposit->step->inputs[deposit->input]));
    }
    for (int slot = 0; slot < step->output_count; slot++) {
        struct trace_value *output = step->outputs[slot];
        if (!is_to_follow(output)) continue;
        size_t lost = NO_INDEX;
        if (output->elements) {
            struct items taken = items_of(step, role, output);
            find_items(trace, count, &taken, &lost);
            if (lost == NO_INDEX) continue;
        }
        bool found = false;
        TRY(blame_deposits(trace, count, step, output, &found));
        const struct trace_value *container = container_of(step);
        bool padded = found && container && strstr(container->name.node->op->name, "Padding");
        trace->too_short |= strstr(step->node->op->name, "Queue") && !trace->dump && !padded;
        if (!found) blame_maker(output, lost, output->blame);
    }
    return NULL;
}

struct element container_source(struct element element) {
    const struct trace_step *step = element.value->step;
    struct items taken = items_of(step, op_role(step->node), element.value);
    for (size_t i = step->order; i-- > 0;) {
        const struct trace_step *earlier = element.value->trace->steps.items[i];
        if (!is_same_container(container_of(earlier), taken.container)) continue;
        struct op_role role = op_role(earlier->node);
        for (int input = 0; role.family == FAMILY_PUT && input < earlier->input_count; input++) {
            const gdbg_tensor *tensor = value_tensor(earlier->inputs[input]);
            if (!tensor || tensor->dtype != element.value->tensor->dtype) continue;
            struct items put = items_of(earlier, role, earlier->inputs[input]);
            for (size_t from = 0; put.size == taken.size && from < put.count; from++) {
                if (items_match(&put, from, &taken, element.index / taken.size, true))
                    return (struct element){put.value, from * put.size + element.index % taken.size};
            }
        }
    }
    return (struct element){NULL, NO_INDEX};
}
