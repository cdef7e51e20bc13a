// Finds the bad tensors that were put into a list, array, stack or queue, by what was taken out of it.
#pragma once

#include "src/diagnosis/trace/trace.h"

// The first value that stood for the container that a step works on, or NULL.
const struct trace_value *container_of(const struct trace_step *step);
// The same for all the values that stand for one container.
const void *container_key(const struct trace_value *container);

// A tensor that is put or taken, as a row of items.
struct items {
    struct trace_value *value;
    const gdbg_tensor *positions; // may be NULL
    bool numbered;                // an item's position is its row
    size_t count, size;           // of the items, and of each in elements
};
// The value's tensor must be at hand.
struct items items_of(const struct trace_step *step, struct trace_value *value);
// Whether an item that was put may be one that was taken: it has the same position if both have one, and with
// `by_contents` the same bits.
bool items_match(const struct items *put, size_t from, const struct items *taken, size_t to, bool by_contents);

// Readies a whole trace for the calls below. Doing it again costs nothing.
MUST_USE gdbg_status *container_puts_index(struct trace *trace);

struct container_puts {
    struct container_put *items;
    size_t count;
};
// Those that were made before a step ended, in order: into one container, or into any.
struct container_puts container_puts_in(const struct trace *trace, const void *container,
                                        const struct trace_step *step);
struct container_puts container_puts_anywhere(const struct trace *trace, const struct trace_step *step);

// What an item that was put must share with one that is taken.
struct item_match {
    bool container, contents;
};

// Goes through the items that may match item `item` of what a step took, the latest first: those that were put at its
// position if `positioned`, and otherwise those for which positions tell nothing. items_match has the last word.
struct item_search {
    const struct indexed_item *first, *end;
    const struct items *taken;
};
struct item_search container_puts_search(const struct trace_step *step, const struct items *taken, size_t item,
                                         struct item_match match, bool positioned);
bool container_puts_next(struct item_search *search, struct items *put, size_t *from);
