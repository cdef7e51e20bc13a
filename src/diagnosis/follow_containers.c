// Follows blame out of a list, array, stack or queue to the op that put the item in. Items are recognised by their
// position and their contents, which needs no model of each kind of container and works on dumps as well.
#include "src/diagnosis/follow.h"

#include "runtime/tensor/convert.h"

enum { UNKNOWN_POSITION = -1 };

// A tensor that is put or taken, as a row of items.
struct items {
    struct trace_value *value;
    const gdbg_tensor *positions; // may be NULL
    bool numbered;                // an item's position is its row
    size_t count, size;           // of the items, and of each in elements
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

// The same for all the values that stand for one container. Each thread runs a queue's node for itself.
static const void *container_key(const struct trace_value *container) {
    return container && strstr(container->name.node->op->name, "Queue") ? (const void *)container->name.node
                                                                        : container;
}

// Deposits

struct deposits {
    const struct deposit *items;
    size_t count;
};

static int compare_deposits(const void *left, const void *right) {
    const struct deposit *a = left, *b = right;
    if (a->container != b->container) return (uintptr_t)a->container < (uintptr_t)b->container ? -1 : 1;
    return a->order != b->order ? (a->order < b->order ? -1 : 1) : a->input - b->input;
}

static gdbg_status *sort_deposits(struct trace *trace) {
    struct deposit *all = trace->deposits.items;
    size_t count = trace->deposits.count;
    for (size_t i = 0; i < count; i++) {
        all[i].container = container_key(container_of(all[i].step));
        TRY(value_classify(all[i].step->inputs[all[i].input]));
    }
    TRY(ALLOCATED(trace->sorted_deposits = arena_copy(&trace->arena, all, count, sizeof *all)));
    qsort(trace->sorted_deposits, count, sizeof *all, compare_deposits);
    return NULL;
}

// How many of the sorted ones come before `key`.
static size_t count_before(const struct trace *trace, struct deposit key) {
    size_t low = 0;
    for (size_t high = trace->deposits.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (compare_deposits(&trace->sorted_deposits[middle], &key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

// Those that went into one container before a step ended.
static struct deposits deposits_in(const struct trace *trace, const void *container, const struct trace_step *step) {
    size_t begin = count_before(trace, (struct deposit){.container = container});
    size_t end = count_before(trace, (struct deposit){.order = step->order + 1, .container = container});
    return (struct deposits){trace->sorted_deposits + begin, end - begin};
}

static struct deposits deposits_anywhere(const struct trace *trace, const struct trace_step *step) {
    struct deposits all = {trace->deposits.items, trace->deposits.count};
    while (all.count && all.items[all.count - 1].order > step->order) all.count--;
    return all;
}

// Items

static struct items items_of(const struct trace_step *step, struct op_role role, struct trace_value *value) {
    const gdbg_tensor *tensor = value->tensor;
    struct items items = {value, .numbered = role.positions == 0, .count = 1};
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
static bool find_item(const struct trace_step *step, const struct items *taken, size_t item, struct match match) {
    const struct trace *trace = taken->value->trace;
    struct deposits deposits =
        match.container ? deposits_in(trace, container_key(container_of(step)), step) : deposits_anywhere(trace, step);
    bool found = false;
    for (size_t i = deposits.count; i-- > 0;) {
        const struct deposit *deposit = &deposits.items[i];
        struct trace_value *value = deposit->step->inputs[deposit->input];
        if (!value->elements || value->tensor->dtype != taken->value->tensor->dtype) continue;
        struct items put = items_of(deposit->step, deposit->role, value);
        for (size_t from = put.size == taken->size ? put.count : 0; from-- > 0;) {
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
static void find_items(const struct trace_step *step, const struct items *taken, size_t *lost) {
    for (size_t item = 0; item < taken->count; item++) {
        size_t first = first_blamed(taken, item), tried = 0;
        if (first == NO_INDEX) continue;
        while (tried < ARRAY_SIZE(matches) && !find_item(step, taken, item, matches[tried])) tried++;
        if (tried == ARRAY_SIZE(matches)) *lost = MIN(*lost, first);
    }
}

// For items that were padded, split or joined on the way, or whose values are not at hand.
static gdbg_status *blame_deposits(struct deposits deposits, struct trace_value *output, bool *found) {
    for (size_t i = 0; i < deposits.count; i++) {
        struct trace_value *value = deposits.items[i].step->inputs[deposits.items[i].input];
        TRY(blame_all(value, output->bad, output->blame, output));
        *found |= value->bad & output->bad;
    }
    return NULL;
}

gdbg_status *follow_container(struct trace *trace, const struct trace_step *step, struct op_role role) {
    if (!trace->sorted_deposits) TRY(sort_deposits(trace));
    const struct trace_value *container = container_of(step);
    for (int slot = 0; slot < step->output_count; slot++) {
        struct trace_value *output = step->outputs[slot];
        if (!is_to_follow(output)) continue;
        size_t lost = NO_INDEX;
        if (output->elements) {
            struct items taken = items_of(step, role, output);
            find_items(step, &taken, &lost);
            if (lost == NO_INDEX) continue;
        }
        bool found = false;
        TRY(blame_deposits(deposits_in(trace, container_key(container), step), output, &found));
        if (!found)
            TRY(blame_deposits(trace->dump ? deposits_anywhere(trace, step) : deposits_in(trace, NULL, step), output,
                               &found));
        bool padded = found && container && strstr(container->name.node->op->name, "Padding");
        trace->too_short |= strstr(step->node->op->name, "Queue") && !trace->dump && !padded;
        if (!found) blame_maker(output, lost, output->blame);
    }
    return NULL;
}

struct element container_source(struct element element) {
    const struct trace_step *step = element.value->step;
    struct items taken = items_of(step, op_role(step->node), element.value);
    const void *container = container_key(container_of(step));
    for (size_t i = step->order; i-- > 0;) {
        const struct trace_step *earlier = element.value->trace->steps.items[i];
        if (!container || container_key(container_of(earlier)) != container) continue;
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
