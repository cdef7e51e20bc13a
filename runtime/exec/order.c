// The canonical order. Among the nodes that are ready, the one earliest in the file goes first, except that a node
// which writes a variable waits until nothing else is ready, so that readers see the old value wherever the graph
// leaves that open. A v1 loop is ordered as one unit of the region around it, and then within itself.
#include "runtime/exec/subgraph.h"

#include "runtime/graph/node_traits.h"

#include <limits.h>

// Units are the items, then the loops.
struct order_unit {
    int waits; // for this many units
    int first_link;
    int loop;     // the region that it is ordered in
    int priority; // lower goes first
    bool writes;
    int readers; // of a variable's item: reads of it that are not yet placed
};

struct order_link {
    int unit, next;
};

typedef VEC(int) heap;

struct ready {
    heap plain, writers;
};

struct ordering {
    struct subgraph *subgraph;
    struct order_unit *units;
    VEC(struct order_link) links; // each unit's list of those that wait for it; 0 ends a list
    struct ready *ready;          // by loop
    position_list *out;
};

static void ordering_free(struct ordering *ordering) {
    for (size_t i = 0; ordering->ready && i < ordering->subgraph->loops.count; i++) {
        free(ordering->ready[i].plain.items);
        free(ordering->ready[i].writers.items);
    }
    free(ordering->links.items);
}

static int item_count(const struct ordering *ordering) { return (int)ordering->subgraph->items.count; }
static const struct item *item_at(const struct ordering *ordering, int index) {
    return &ordering->subgraph->items.items[index];
}

// Heaps of units

static bool goes_before(const struct ordering *ordering, int a, int b) {
    int x = ordering->units[a].priority, y = ordering->units[b].priority;
    return x != y ? x < y : a < b;
}

static gdbg_status *heap_push(const struct ordering *ordering, heap *units, int unit) {
    TRY(VEC_PUSH(units, unit));
    size_t at = units->count - 1;
    for (; at > 0 && goes_before(ordering, unit, units->items[(at - 1) / 2]); at = (at - 1) / 2)
        units->items[at] = units->items[(at - 1) / 2];
    units->items[at] = unit;
    return NULL;
}

static int heap_pop(const struct ordering *ordering, heap *units) {
    int first = units->items[0], last = units->items[--units->count];
    size_t at = 0;
    for (size_t child = 1; child < units->count; at = child, child = 2 * at + 1) {
        if (child + 1 < units->count && goes_before(ordering, units->items[child + 1], units->items[child])) child++;
        if (!goes_before(ordering, units->items[child], last)) break;
        units->items[at] = units->items[child];
    }
    units->items[at] = last;
    return first;
}

// Variables

// The item that made the handle which reaches an input through Identity, Switch and the like; else the nearest other.
static int origin_of(const struct ordering *ordering, const struct item *item, int input) {
    enum { LONGEST_CHAIN = 32 };
    int origin = item->sources[input];
    for (int hops = 0; hops < LONGEST_CHAIN; hops++) {
        const struct item *source = item_at(ordering, origin);
        if (source->step.kind != STEP_FORWARD && source->step.kind != STEP_SWITCH) break;
        origin = source->sources[0];
    }
    return origin;
}

static bool writes_through(const struct ordering *ordering, int index, int input) {
    struct port port = item_at(ordering, index)->step.node->input_ports[input];
    return ordering->units[index].writes && (port.is_ref || port.dtype == DT_RESOURCE);
}

static int data_input_count(const struct item *item) { return item->step.fed ? 0 : item->step.node->input_count; }

static void count_reads(struct ordering *ordering, int index, int change) {
    const struct item *item = item_at(ordering, index);
    for (int i = 0; i < data_input_count(item); i++) {
        if (!writes_through(ordering, index, i)) ordering->units[origin_of(ordering, item, i)].readers += change;
    }
}

static bool has_readers_left(struct ordering *ordering, int unit) {
    if (unit >= item_count(ordering)) return false;
    const struct item *item = item_at(ordering, unit);
    bool left = false;
    count_reads(ordering, unit, -1); // its own do not count
    for (int i = 0; i < data_input_count(item); i++) {
        left |= writes_through(ordering, unit, i) && ordering->units[origin_of(ordering, item, i)].readers > 0;
    }
    count_reads(ordering, unit, +1);
    return left;
}

// Prefers a writer whose variable has no readers left, since the others' readers may be waiting for just that one.
static gdbg_status *pick_writer(struct ordering *ordering, heap *writers, int *out) {
    enum { MOST_CONSIDERED = 64 };
    int considered[MOST_CONSIDERED], count = 0, chosen = 0;
    do {
        considered[count] = heap_pop(ordering, writers);
        if (!has_readers_left(ordering, considered[count++])) {
            chosen = count - 1;
            break;
        }
    } while (writers->count && count < MOST_CONSIDERED);
    for (int i = 0; i < count; i++) {
        if (i != chosen) TRY(heap_push(ordering, writers, considered[i]));
    }
    *out = considered[chosen];
    return NULL;
}

// Ordering

static gdbg_status *add_link(struct ordering *ordering, int first, int then) {
    if (first == then) return NULL;
    TRY(VEC_PUSH(&ordering->links, (struct order_link){then, ordering->units[first].first_link}));
    ordering->units[first].first_link = (int)ordering->links.count - 1;
    ordering->units[then].waits++;
    return NULL;
}

static gdbg_status *link_item(struct ordering *ordering, int index) {
    const struct item *item = item_at(ordering, index);
    if (item->role == ROLE_ENTER) TRY(add_link(ordering, index, item_count(ordering) + item->inner_loop));
    for (int i = 0; i < item->source_count; i++) {
        int from = item->sources[i];
        switch (item_at(ordering, from)->role) {
        case ROLE_ENTER: break;
        case ROLE_EXIT: TRY(add_link(ordering, item_count(ordering) + item_at(ordering, from)->loop, index)); break;
        // The value is the last pass's, so it must be taken before this pass replaces it.
        case ROLE_NEXT_ITERATION: TRY(add_link(ordering, index, from)); break;
        case ROLE_NONE: TRY(add_link(ordering, from, index)); ordering->units[index].waits += from == index;
        }
    }
    return NULL;
}

// An ONNX file lists its initializers apart from its nodes, so each takes the place of the first node that reads it.
static void delay_initializer(struct ordering *ordering, int index) {
    const struct node *node = item_at(ordering, index)->step.node;
    struct order_unit *unit = &ordering->units[index];
    if (node->op->opset.dialect != DIALECT_ONNX_GRAPH || node_flow(node) != FLOW_CONSTANT || !unit->first_link) return;
    unit->priority = INT_MAX;
    for (int at = unit->first_link; at; at = ordering->links.items[at].next)
        unit->priority = MIN(unit->priority, ordering->units[ordering->links.items[at].unit].priority);
}

static gdbg_status *make_units(struct ordering *ordering) {
    struct subgraph *subgraph = ordering->subgraph;
    TRY(ARENA_NEW(&subgraph->arena, ordering->units, subgraph->items.count + subgraph->loops.count));
    TRY(ARENA_NEW(&subgraph->arena, ordering->ready, subgraph->loops.count));
    TRY(VEC_PUSH(&ordering->links, (struct order_link){0}));
    struct order_unit *loop_units = ordering->units + item_count(ordering);
    for (size_t i = 1; i < subgraph->loops.count; i++) {
        loop_units[i] = (struct order_unit){.loop = subgraph->loops.items[i].parent,
                                            .priority = subgraph->loops.items[i].enter->id};
    }
    for (int i = 0; i < item_count(ordering); i++) {
        const struct item *item = item_at(ordering, i);
        bool writes = step_effects(&item->step) & EFFECT_WRITES_VARIABLE;
        ordering->units[i] = (struct order_unit){.loop = item->loop, .priority = item->step.node->id, .writes = writes};
        for (int loop = item->loop; writes && loop; loop = loop_units[loop].loop) loop_units[loop].writes = true;
    }
    for (int i = 0; i < item_count(ordering); i++) {
        count_reads(ordering, i, +1);
        TRY(link_item(ordering, i));
    }
    for (int i = 0; i < item_count(ordering); i++) delay_initializer(ordering, i);
    return NULL;
}

static gdbg_status *make_ready(struct ordering *ordering, int unit) {
    struct ready *ready = &ordering->ready[ordering->units[unit].loop];
    return heap_push(ordering, ordering->units[unit].writes ? &ready->writers : &ready->plain, unit);
}

static gdbg_status *place_region(struct ordering *ordering, int loop);

static gdbg_status *place(struct ordering *ordering, int unit) {
    int loop = unit - item_count(ordering);
    if (loop < 0) {
        TRY(VEC_PUSH(ordering->out, (struct position){AT_ITEM, unit}));
        count_reads(ordering, unit, -1);
    } else {
        TRY(VEC_PUSH(ordering->out, (struct position){AT_LOOP_BEGIN, loop}));
        TRY(place_region(ordering, loop));
        TRY(VEC_PUSH(ordering->out, (struct position){AT_LOOP_END, loop}));
    }
    for (int at = ordering->units[unit].first_link; at; at = ordering->links.items[at].next) {
        int then = ordering->links.items[at].unit;
        if (--ordering->units[then].waits == 0) TRY(make_ready(ordering, then));
    }
    return NULL;
}

static gdbg_status *place_region(struct ordering *ordering, int loop) {
    struct ready *ready = &ordering->ready[loop];
    while (ready->plain.count || ready->writers.count) {
        int unit = 0;
        if (ready->plain.count)
            unit = heap_pop(ordering, &ready->plain);
        else
            TRY(pick_writer(ordering, &ready->writers, &unit));
        TRY(place(ordering, unit));
    }
    return NULL;
}

// Walks back through units that never became ready for as many hops as there are, which must end on the cycle.
static gdbg_status *report_cycle(const struct ordering *ordering) {
    int at = 0;
    while (ordering->units[at].waits == 0 && at < item_count(ordering) - 1) at++;
    for (int hops = 0; hops < item_count(ordering); hops++) {
        const struct item *item = item_at(ordering, at);
        for (int i = 0; i < item->source_count; i++) {
            if (ordering->units[item->sources[i]].waits) at = item->sources[i];
        }
    }
    return status_at(INVALID("it depends on itself, and not through a loop's NextIteration"),
                     item_at(ordering, at)->step.node);
}

gdbg_status *subgraph_order(struct subgraph *subgraph, position_list *out) {
    SCOPED(ordering) ordering = {.subgraph = subgraph, .out = out};
    TRY(make_units(&ordering));
    int unit_count = item_count(&ordering) + (int)subgraph->loops.count;
    for (int unit = 0; unit < unit_count; unit++) {
        if (unit != item_count(&ordering) && ordering.units[unit].waits == 0) TRY(make_ready(&ordering, unit));
    }
    TRY(place_region(&ordering, 0));
    return out->count == subgraph->items.count + 2 * (subgraph->loops.count - 1) ? NULL : report_cycle(&ordering);
}
