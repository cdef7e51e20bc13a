// Finds v1 while loops. Edges join nodes into regions, which only Enter and Exit separate; a region that some Enter
// leads into is a loop. Frame names are not trusted, since merged graphs repeat them.
#include "runtime/exec/subgraph.h"

// Disjoint sets over two points for each item: its input side and its output side.
struct regions {
    int *leader;
    int *outside; // for the leader of a loop's region: a point of the region around it, else -1
};

static int input_side(size_t item) { return 2 * (int)item; }
static int output_side(size_t item) { return 2 * (int)item + 1; }

static int region_of(const struct regions *regions, int point) {
    while (regions->leader[point] != point) point = regions->leader[point] = regions->leader[regions->leader[point]];
    return point;
}

// One loop has one outside, so joining two loops' regions joins their outsides too.
static void join(struct regions *regions, int a, int b) {
    while (a >= 0 && b >= 0) {
        a = region_of(regions, a);
        b = region_of(regions, b);
        if (a == b) return;
        regions->leader[b] = a;
        int outside_a = regions->outside[a], outside_b = regions->outside[b];
        if (outside_a < 0) regions->outside[a] = outside_b;
        a = outside_a;
        b = outside_b;
    }
}

static gdbg_status *find_regions(struct subgraph *subgraph, struct regions *regions) {
    size_t count = subgraph->items.count;
    TRY(ARENA_NEW(&subgraph->arena, regions->leader, 2 * count));
    TRY(ARENA_NEW(&subgraph->arena, regions->outside, 2 * count));
    for (size_t i = 0; i < count; i++) {
        enum loop_role role = subgraph->items.items[i].role;
        int in = input_side(i), out = output_side(i);
        regions->leader[in] = in;
        regions->leader[out] = role == ROLE_ENTER || role == ROLE_EXIT ? out : in;
        regions->outside[in] = role == ROLE_EXIT ? out : -1;
        regions->outside[out] = role == ROLE_ENTER ? in : -1;
    }
    for (size_t i = 0; i < count; i++) {
        const struct item *item = &subgraph->items.items[i];
        for (int s = 0; s < item->source_count; s++)
            join(regions, input_side(i), output_side((size_t)item->sources[s]));
    }
    return NULL;
}

static const char *loop_name(const struct subgraph *subgraph, int loop) {
    return attr_string(subgraph->loops.items[loop].enter, "frame_name").data;
}

static gdbg_status *check_item(const struct subgraph *subgraph, const struct item *item) {
    if (item->loop == 0) {
        bool inside_only = item->role == ROLE_EXIT || item->role == ROLE_NEXT_ITERATION;
        return inside_only ? INVALID("this %s is not inside a loop", item->step.node->op->name) : NULL;
    }
    const char *name = loop_name(subgraph, item->loop);
    if (item->step.fed) return INVALID("it cannot be fed, since it is inside the loop '%s'", name);
    if (item->source_count == 0)
        return INVALID("it is used inside the loop '%s' without passing through an Enter", name);
    return NULL;
}

static gdbg_status *check_loops(const struct subgraph *subgraph) {
    enum { DEEPEST_LOOP = 256 };
    for (size_t i = 0; i < subgraph->items.count; i++) {
        TRY(status_at(check_item(subgraph, &subgraph->items.items[i]), subgraph->items.items[i].step.node));
    }
    for (int loop = 1; loop < (int)subgraph->loops.count; loop++) {
        int depth = 0;
        for (int around = loop; around && depth <= DEEPEST_LOOP; around = subgraph->loops.items[around].parent) depth++;
        if (depth > DEEPEST_LOOP) {
            return status_at(INVALID("the loop '%s' is inside itself, or nested more than %d deep",
                                     loop_name(subgraph, loop), DEEPEST_LOOP),
                             subgraph->loops.items[loop].enter);
        }
    }
    for (size_t i = 0; i < subgraph->request->fetch_count; i++) {
        const struct item *item = &subgraph->items.items[subgraph->fetch_items[i]];
        int loop = item->role == ROLE_ENTER ? item->inner_loop : item->loop;
        if (item->role == ROLE_EXIT) loop = subgraph->loops.items[loop].parent;
        if (loop) {
            return status_at(
                INVALID("it cannot be fetched, since it is inside the loop '%s'", loop_name(subgraph, loop)),
                item->step.node);
        }
    }
    return NULL;
}

gdbg_status *subgraph_find_loops(struct subgraph *subgraph) {
    struct regions regions = {0};
    TRY(find_regions(subgraph, &regions));
    int *loop_of = NULL; // by region
    TRY(ARENA_NEW(&subgraph->arena, loop_of, 2 * subgraph->items.count));
    TRY(VEC_PUSH(&subgraph->loops, (struct loop){0}));
    for (size_t i = 0; i < subgraph->items.count; i++) {
        struct item *item = &subgraph->items.items[i];
        if (item->role != ROLE_ENTER) continue;
        int *loop = &loop_of[region_of(&regions, output_side(i))];
        if (!*loop) {
            *loop = (int)subgraph->loops.count;
            TRY(VEC_PUSH(&subgraph->loops, (struct loop){.enter = item->step.node}));
        }
        item->inner_loop = *loop;
        struct loop *entered = &subgraph->loops.items[*loop];
        if (item->step.node->id < entered->enter->id) entered->enter = item->step.node;
    }
    for (size_t i = 0; i < subgraph->items.count; i++) {
        struct item *item = &subgraph->items.items[i];
        item->loop = loop_of[region_of(&regions, input_side(i))];
        if (item->role == ROLE_ENTER) subgraph->loops.items[item->inner_loop].parent = item->loop;
    }
    return check_loops(subgraph);
}
