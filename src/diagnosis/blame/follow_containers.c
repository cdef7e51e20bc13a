// Follows blame out of a list, array, stack or queue to the op that put the item in. Items are recognised by their
// position and their contents, which needs no model of each kind of container and works on dumps as well.
#include "src/diagnosis/blame/follow.h"

#include "base/interrupt.h"
#include "src/diagnosis/blame/container_items.h"

// Ways for an item that was put to match one that is taken, the surest first. A gradient's array adds up what is put at
// one position, so the contents may differ; a handle that came through a queue or another list is not recognised.
static const struct item_match matches[] = {{true, true}, {true, false}, {false, true}, {false, false}};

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
static bool find_item(const struct trace_step *step, const struct items *taken, size_t item, struct item_match match) {
    bool found = false;
    for (int positioned = 1; positioned >= 0; positioned--) {
        struct item_search search = container_puts_search(step, taken, item, match, positioned);
        struct items put;
        for (size_t from = 0; container_puts_next(&search, &put, &from);) {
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
static gdbg_status *find_items(const struct trace_step *step, const struct items *taken, size_t *lost) {
    for (size_t item = 0; item < taken->count; item++) {
        size_t first = first_blamed(taken, item), tried = 0;
        if (first == NO_INDEX) continue;
        TRY(interrupt_check());
        while (tried < ARRAY_SIZE(matches) && !find_item(step, taken, item, matches[tried])) tried++;
        if (tried == ARRAY_SIZE(matches)) *lost = MIN(*lost, first);
    }
    return NULL;
}

// For items that were padded, split or joined on the way, or whose values are not at hand. Takers are met from the last
// to the first, so most find that a later one has done their work.
static gdbg_status *blame_puts(struct container_puts stored, struct trace_value *output, bool *found) {
    uint8_t marks = output->bad | output->blame;
    for (size_t i = stored.count; i-- > 0 && stored.items[i].blamed_for != marks;) {
        struct container_put *put = &stored.items[i];
        TRY(blame_all(put->step->inputs[put->input], output->bad, output->blame, output));
        put->blamed_for = marks;
    }
    *found |= stored.count && (stored.items[stored.count - 1].bad_so_far & output->bad);
    return NULL;
}

gdbg_status *follow_container(struct trace *trace, const struct trace_step *step) {
    TRY(container_puts_index(trace));
    const struct trace_value *container = container_of(step);
    for (int slot = 0; slot < step->output_count; slot++) {
        struct trace_value *output = step->outputs[slot];
        if (!is_to_follow(output)) continue;
        size_t lost = NO_INDEX;
        if (output->elements) {
            struct items taken = items_of(step, output);
            TRY(find_items(step, &taken, &lost));
            if (lost == NO_INDEX) continue;
        }
        bool found = false;
        TRY(blame_puts(container_puts_in(trace, container_key(container), step), output, &found));
        if (!found)
            TRY(blame_puts(trace->dump ? container_puts_anywhere(trace, step) : container_puts_in(trace, NULL, step),
                           output, &found));
        bool padded = found && container && node_has(container->name.node, OP_PADS_ITEMS);
        trace->too_short |= node_purpose(step->node) == PURPOSE_DEQUEUE && !trace->dump && !padded;
        if (!found) blame_maker(output, lost, output->blame);
    }
    return NULL;
}

struct element container_source(struct element element) {
    const struct trace_step *step = element.value->step;
    struct items taken = items_of(step, element.value);
    const void *container = container_key(container_of(step));
    for (size_t i = step->order; i-- > 0;) {
        const struct trace_step *earlier = element.value->trace->steps.items[i];
        if (!container || container_key(container_of(earlier)) != container) continue;
        for (int input = 0; node_family(earlier->node) == FAMILY_PUT && input < earlier->input_count; input++) {
            const gdbg_tensor *tensor = value_tensor(earlier->inputs[input]);
            if (!tensor || tensor->dtype != element.value->tensor->dtype) continue;
            struct items put = items_of(earlier, earlier->inputs[input]);
            for (size_t from = 0; put.size == taken.size && from < put.count; from++) {
                if (items_match(&put, from, &taken, element.index / taken.size, true))
                    return (struct element){put.value, from * put.size + element.index % taken.size};
            }
        }
    }
    return (struct element){NULL, NO_INDEX};
}
