#include "runtime/checkpoint/wiring.h"

#include "runtime/graph/node_traits.h"
#include "runtime/state/variable.h"

enum { MOST_HOPS = 100 }; // through Identity nodes, which a corrupt graph may join in a ring

// A node, and the chain of calls through which it was reached. The main graph's nodes have no caller.
struct site {
    const struct node *node;
    const struct site *caller;
};

struct wiring_walk {
    const struct model *model;
    struct arena arena;
    bool *reached; // by node id
    VEC(const struct site *) sites;
};

static void wiring_walk_free(struct wiring_walk *walk) {
    free(walk->sites.items);
    arena_free(&walk->arena);
}

// Finding the saver's nodes

static gdbg_status *reach(struct wiring_walk *walk, const struct node *node, const struct site *caller) {
    if (walk->reached[node->id]) return NULL;
    walk->reached[node->id] = true;
    const struct site *site = arena_copy(&walk->arena, &(struct site){node, caller}, 1, sizeof *site);
    TRY(ALLOCATED(site));
    return VEC_PUSH(&walk->sites, site);
}

static gdbg_status *reach_all(struct wiring_walk *walk, const struct graph *graph, const struct site *caller) {
    for (size_t i = 0; i < graph->nodes.count; i++) TRY(reach(walk, graph->nodes.items[i], caller));
    return NULL;
}

static gdbg_status *reach_needs(struct wiring_walk *walk, const struct site *site) {
    const struct node *node = site->node;
    for (int i = 0; i < node->input_count; i++) TRY(reach(walk, node->inputs[i].node, site->caller));
    for (int i = 0; i < node->control_count; i++) TRY(reach(walk, node->controls[i], site->caller));
    bool is_call = node_flow(node) == FLOW_CALL;
    const struct graph *callee = model_function(
        walk->model, is_call ? attr_string(node, node_traits(node)->functions[0]) : bytes_of(node->op->name));
    return callee ? reach_all(walk, callee, site) : NULL;
}

// Reading them

// Where an input's value is made, looking through Identity nodes and the arguments of functions.
static struct site origin_of(struct site site, int input, int *slot) {
    for (int hop = 0; hop < MOST_HOPS && input >= 0 && input < site.node->input_count; hop++) {
        struct edge edge = site.node->inputs[input];
        site.node = edge.node;
        *slot = edge.slot;
        input = node_flow(edge.node) == FLOW_IDENTITY ? 0 : -1;
        if (node_flow(edge.node) == FLOW_ARGUMENT && site.caller) {
            input = (int)attr_int(edge.node, "index");
            site = *site.caller;
        }
    }
    return site;
}

static bool constant_string(struct site site, int input, int index, struct bytes *out) {
    const struct node *node = origin_of(site, input, &(int){0}).node;
    const struct attr *value = node_flow(node) == FLOW_CONSTANT && !node->defect ? node_attr(node, "value") : NULL;
    if (!value || value->tensors[0].stored->dtype != DT_STRING) return false;
    const gdbg_tensor *stored = value->tensors[0].stored;
    *out = stored->count ? ((const struct bytes *)stored->data)[MIN((size_t)index, stored->count - 1)] : bytes_of("");
    return true;
}

// What an output reads, if it is a restore op's.
static bool request_of(struct site site, int slot, struct checkpoint_request *out) {
    const struct node *node = site.node;
    if (node->defect || node_purpose(node) != PURPOSE_RESTORE) return false;
    bool has_slices = node->input_count > 2;
    *out = (struct checkpoint_request){.dtype = node->outputs[slot].dtype};
    return constant_string(site, 1, slot, &out->key) && (!has_slices || constant_string(site, 2, slot, &out->slice));
}

static gdbg_status *link_assignment(const struct site *site, saver_link_list *out) {
    if (node_purpose(site->node) != PURPOSE_ASSIGN) return NULL;
    int slot = 0;
    struct saver_link link = {.variable = origin_of(*site, 0, &slot).node};
    struct site source = origin_of(*site, 1, &slot);
    return node_is_variable(link.variable) && request_of(source, slot, &link.request) ? VEC_PUSH(out, link) : NULL;
}

static gdbg_status *link_reads(const struct site *site, saver_link_list *out) {
    struct saver_link link = {0};
    for (int slot = 0; slot < site->node->output_count && request_of(*site, slot, &link.request); slot++) {
        TRY(VEC_PUSH(out, link));
    }
    return NULL;
}

// Marks the links of the tensors that an import op puts into a table.
static void link_table(const struct site *site, saver_link_list *links) {
    if (node_purpose(site->node) != PURPOSE_IMPORT_TABLE) return;
    int slot = 0;
    const struct node *table = origin_of(*site, 0, &slot).node;
    if (table->defect || node_purpose(table) != PURPOSE_MUTABLE_TABLE) return;
    for (int input = 1; input <= 2; input++) {
        struct site source = origin_of(*site, input, &slot);
        struct checkpoint_request request = {0};
        if (!request_of(source, slot, &request)) continue;
        for (size_t i = 0; i < links->count; i++) {
            if (!bytes_equal(links->items[i].request.key, request.key)) continue;
            links->items[i].table = table;
            links->items[i].holds_values = input == 2;
        }
    }
}

gdbg_status *saver_links(const struct model *model, saver_link_list *out) {
    SCOPED(wiring_walk) walk = {model};
    TRY(ARENA_NEW(&walk.arena, walk.reached, model->nodes.count));
    TRY(model->restore_op ? reach(&walk, model->restore_op, NULL) : reach_all(&walk, &model->main, NULL));
    for (size_t i = 0; i < walk.sites.count; i++) TRY(reach_needs(&walk, walk.sites.items[i]));
    for (size_t i = 0; i < walk.sites.count; i++) TRY(link_assignment(walk.sites.items[i], out));
    for (size_t i = 0; i < walk.sites.count; i++) TRY(link_reads(walk.sites.items[i], out));
    for (size_t i = 0; i < walk.sites.count; i++) link_table(walk.sites.items[i], out);
    return NULL;
}
