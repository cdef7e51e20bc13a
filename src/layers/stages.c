// Gradients are known by their names. The optimizer has no name of its own: it is what turns gradients into changes of
// variables, and whatever serves only that.
#include "src/layers/marking.h"

#include "runtime/graph/gradients.h"
#include "runtime/graph/node_traits.h"
#include "runtime/graph/pipeline.h"

enum { DEEPEST_CALL = 16 };

enum stage_mark {
    FOLLOWS_GRADIENT = 1 << 0,
    LEADS_TO_GRADIENT = 1 << 1,
    LEADS_TO_WRITE = 1 << 2,
    IS_SEEN = 1 << 3, // of a function's first node: the function has been marked
    WRITES = 1 << 4,  // and it changes a variable
};

struct stage_marker {
    struct layer_map *map;
    uint8_t *marks; // by node id
    node_list pending;
};

static void stage_marker_free(struct stage_marker *marker) {
    free(marker->marks);
    free(marker->pending.items);
}

static gdbg_status *reach(struct stage_marker *marker, const struct node *node, enum stage_mark mark) {
    if (marker->marks[node->id] & mark) return NULL;
    marker->marks[node->id] |= mark;
    return VEC_PUSH(&marker->pending, node);
}

// Gives the mark to a node and to all that follow it, or lead to it, along data edges.
static gdbg_status *spread(struct stage_marker *marker, const struct node *start, enum stage_mark mark) {
    TRY(reach(marker, start, mark));
    while (marker->pending.count) {
        const struct node *node = marker->pending.items[--marker->pending.count];
        if (mark != FOLLOWS_GRADIENT) {
            for (int i = 0; i < node->input_count; i++) TRY(reach(marker, node->inputs[i].node, mark));
            continue;
        }
        size_t count = 0;
        const struct neighbour *users = consumers_of(&marker->map->consumers, node, &count);
        for (size_t i = 0; i < count; i++) {
            if (!users[i].is_control) TRY(reach(marker, users[i].node, mark));
        }
    }
    return NULL;
}

static bool writes(const struct stage_marker *marker, const struct node *node) {
    const struct graph *callee = NULL;
    for (int i = 0; (callee = node_callee(node, i)); i++) {
        if (callee->nodes.count && (marker->marks[callee->nodes.items[0]->id] & WRITES)) return true;
    }
    return node_updates_variable(node);
}

// A function may work out gradients, and leave it to its caller to apply them.
static gdbg_status *follow_results(struct stage_marker *marker, const struct node *call, const struct graph *callee) {
    size_t count = 0;
    const struct neighbour *users = consumers_of(&marker->map->consumers, call, &count);
    for (size_t i = 0; i < count; i++) {
        if (users[i].is_control || (size_t)users[i].slot >= callee->results.count) continue;
        if (marker->marks[callee->results.items[users[i].slot].node->id] & FOLLOWS_GRADIENT)
            TRY(spread(marker, users[i].node, FOLLOWS_GRADIENT));
    }
    return NULL;
}

// NOLINTNEXTLINE(misc-no-recursion): no deeper than DEEPEST_CALL
static gdbg_status *mark_graph(struct stage_marker *marker, const struct graph *graph, int depth) {
    if (!graph->nodes.count || depth > DEEPEST_CALL) return NULL;
    uint8_t *own = &marker->marks[graph->nodes.items[0]->id];
    if (*own & IS_SEEN) return NULL;
    *own |= IS_SEEN;
    for (size_t i = 0; i < graph->nodes.count; i++) {
        const struct node *node = graph->nodes.items[i];
        const struct graph *callee = NULL;
        for (int each = 0; (callee = node_callee(node, each)); each++) {
            TRY(mark_graph(marker, callee, depth + 1));
            if (node_flow(node) == FLOW_CALL) TRY(follow_results(marker, node, callee));
        }
        if (writes(marker, node)) {
            *own |= WRITES;
            TRY(spread(marker, node, LEADS_TO_WRITE));
        }
        if (!node_is_gradient(node)) continue;
        TRY(spread(marker, node, FOLLOWS_GRADIENT));
        TRY(spread(marker, node, LEADS_TO_GRADIENT));
    }
    return NULL;
}

// The gradients that reach a value by several ways are added up by a node that has no gradient's name.
static bool sums_gradients(const struct node *node) {
    for (int i = 0; i < node->input_count; i++) {
        if (!node_is_gradient(node->inputs[i].node)) return false;
    }
    return node_math(node) == MATH_ADD;
}

static enum stage stage_by_marks(const struct node *node, unsigned marks) {
    if (!(marks & FOLLOWS_GRADIENT)) return STAGE_FORWARD;
    bool is_applied = (marks & LEADS_TO_WRITE) && !(marks & LEADS_TO_GRADIENT);
    return is_applied && !sums_gradients(node) ? STAGE_OPTIMIZER : STAGE_GRADIENTS;
}

static struct bytes outermost_scope(const struct node *node) {
    const char *slash = strchr(node->name, '/');
    return (struct bytes){node->name, slash ? (size_t)(slash - node->name) : 0};
}

// The optimizer's counters depend on no gradient, but share a scope with nodes that do, and with no layer.
static gdbg_status *add_optimizer_scopes(struct stage_marker *marker, const struct graph *graph) {
    static char of_optimizer, of_layers;
    struct node_place *places = marker->map->places;
    SCOPED(strmap) owners = {0};
    for (size_t i = 0; i < graph->nodes.count; i++) {
        const struct node *node = graph->nodes.items[i];
        struct bytes scope = outermost_scope(node);
        if (places[node->id].stage == STAGE_FORWARD && (marker->marks[node->id] & LEADS_TO_GRADIENT))
            TRY(strmap_put(&owners, scope, &of_layers));
        else if (places[node->id].stage == STAGE_OPTIMIZER && scope.size && !strmap_get(&owners, scope))
            TRY(strmap_put(&owners, scope, &of_optimizer));
    }
    for (size_t i = 0; i < graph->nodes.count; i++) {
        const struct node *node = graph->nodes.items[i];
        if (places[node->id].stage == STAGE_FORWARD && strmap_get(&owners, outermost_scope(node)) == &of_optimizer)
            places[node->id].stage = STAGE_OPTIMIZER;
    }
    return NULL;
}

// Rates, slots and the like are used by the optimizer alone.
static gdbg_status *add_optimizer_inputs(struct stage_marker *marker) {
    const struct layer_map *map = marker->map;
    AUTO_FREE size_t *other_uses = NULL;
    TRY(NEW(other_uses, map->model->nodes.count));
    for (size_t id = 0; id < map->model->nodes.count; id++) {
        const struct node *node = map->model->nodes.items[id];
        for (int i = 0; i < node->input_count; i++) other_uses[node->inputs[i].node->id]++;
        if (map->places[id].stage == STAGE_OPTIMIZER) TRY(VEC_PUSH(&marker->pending, node));
    }
    while (marker->pending.count) {
        const struct node *node = marker->pending.items[--marker->pending.count];
        for (int i = 0; i < node->input_count; i++) {
            const struct node *input = node->inputs[i].node;
            if (--other_uses[input->id] || map->places[input->id].stage != STAGE_FORWARD ||
                node_flow(input) >= FLOW_CALL)
                continue;
            map->places[input->id].stage = STAGE_OPTIMIZER;
            TRY(VEC_PUSH(&marker->pending, input));
        }
    }
    return NULL;
}

gdbg_status *mark_stages(struct layer_map *map) {
    const struct model *model = map->model;
    SCOPED(stage_marker) marker = {map};
    TRY(NEW(marker.marks, model->nodes.count));
    TRY(mark_graph(&marker, &model->main, 0));
    for (size_t i = 0; i < model->functions.count; i++) TRY(mark_graph(&marker, model->functions.items[i], 0));
    bool has_optimizer = false;
    for (size_t id = 0; id < model->nodes.count; id++) {
        map->places[id].stage = stage_by_marks(model->nodes.items[id], marker.marks[id]);
        has_optimizer |= map->places[id].stage == STAGE_OPTIMIZER;
    }
    if (!has_optimizer) return NULL;
    TRY(add_optimizer_scopes(&marker, &model->main));
    for (size_t i = 0; i < model->functions.count; i++) TRY(add_optimizer_scopes(&marker, model->functions.items[i]));
    return add_optimizer_inputs(&marker);
}
