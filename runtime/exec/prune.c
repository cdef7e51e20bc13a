// Finds the part of a graph that a request needs.
#include "runtime/exec/subgraph.h"
#include "runtime/graph/names.h"
#include "runtime/graph/node_traits.h"

// What is known about one node of the graph. Indices are stored plus one, so that 0 is none.
struct prune_facts {
    int item, feed_item;
    int *feeds; // by slot, if any output is fed
    bool done;
};

struct pruning {
    struct subgraph *subgraph;
    struct prune_facts *facts; // by node id, counting from `first_id`
    int first_id;
};

static struct prune_facts *facts_of(const struct pruning *pruning, const struct node *node) {
    return &pruning->facts[node->id - pruning->first_id];
}

static enum loop_role role_of(const struct node *node) {
    switch (node->defect ? FLOW_KERNEL : node_flow(node)) {
    case FLOW_ENTER: return ROLE_ENTER;
    case FLOW_EXIT: return ROLE_EXIT;
    case FLOW_NEXT_ITERATION: return ROLE_NEXT_ITERATION;
    default: return ROLE_NONE;
    }
}

static gdbg_status *need(struct pruning *pruning, const struct node *node, bool fed, int *item) {
    int *known = fed ? &facts_of(pruning, node)->feed_item : &facts_of(pruning, node)->item;
    if (!*known) {
        struct item added = {.step = {.node = node, .fed = fed}, .role = fed ? ROLE_NONE : role_of(node)};
        TRY(VEC_PUSH(&pruning->subgraph->items, added));
        *known = (int)pruning->subgraph->items.count;
    }
    *item = *known - 1;
    return NULL;
}

static gdbg_status *need_tensor(struct pruning *pruning, struct edge edge, int *item) {
    const int *feeds = facts_of(pruning, edge.node)->feeds;
    return need(pruning, edge.node, feeds && feeds[edge.slot], item);
}

// Waiting for a placeholder that is fed, or for a function's argument, means waiting for the feed.
static gdbg_status *need_node(struct pruning *pruning, const struct node *node, int *item) {
    bool is_input = node_flow(node) == FLOW_ARGUMENT || node_is_model_input(node);
    const struct prune_facts *facts = facts_of(pruning, node);
    return need(pruning, node, facts->done || (is_input && facts->feeds), item);
}

static gdbg_status *need_sources(struct pruning *pruning, size_t index) {
    struct subgraph *subgraph = pruning->subgraph;
    const struct node *node = subgraph->items.items[index].step.node;
    int *sources = NULL;
    TRY(ARENA_NEW(&subgraph->arena, sources, node->input_count + node->control_count));
    for (int i = 0; i < node->input_count; i++) TRY(need_tensor(pruning, node->inputs[i], &sources[i]));
    for (int i = 0; i < node->control_count; i++)
        TRY(need_node(pruning, node->controls[i], &sources[node->input_count + i]));
    subgraph->items.items[index].sources = sources;
    subgraph->items.items[index].source_count = node->input_count + node->control_count;
    return NULL;
}

static gdbg_status *note_feeds(struct pruning *pruning) {
    const struct run_request *request = pruning->subgraph->request;
    for (size_t i = 0; i < request->feed_count; i++) {
        struct edge feed = request->feeds[i];
        if (feed.node->graph != pruning->subgraph->graph) continue;
        struct prune_facts *facts = facts_of(pruning, feed.node);
        if (!facts->feeds) TRY(ARENA_NEW(&pruning->subgraph->arena, facts->feeds, feed.node->output_count));
        if (facts->feeds[feed.slot]) return status_at(INVALID("'%s%s' is fed twice", EDGE_ARGS(feed)), feed.node);
        facts->feeds[feed.slot] = (int)i + 1;
    }
    return NULL;
}

gdbg_status *subgraph_prune(struct subgraph *subgraph) {
    const struct run_request *request = subgraph->request;
    const node_list *nodes = &subgraph->graph->nodes;
    struct pruning pruning = {subgraph, .first_id = nodes->count ? nodes->items[0]->id : 0};
    int id_count = nodes->count ? nodes->items[nodes->count - 1]->id - pruning.first_id + 1 : 0;
    TRY(ARENA_NEW(&subgraph->arena, pruning.facts, id_count));
    TRY(ARENA_NEW(&subgraph->arena, subgraph->fetch_items, request->fetch_count));
    TRY(ARENA_NEW(&subgraph->arena, subgraph->feed_items, request->feed_count));
    TRY(note_feeds(&pruning));
    for (size_t i = 0; i < request->done_count; i++) facts_of(&pruning, request->done[i])->done = true;

    for (size_t i = 0; i < request->fetch_count; i++)
        TRY(need_tensor(&pruning, request->fetches[i], &subgraph->fetch_items[i]));
    for (size_t i = 0; i < request->target_count; i++) TRY(need_node(&pruning, request->targets[i], &(int){0}));
    for (size_t i = 0; i < subgraph->items.count; i++) {
        if (!subgraph->items.items[i].step.fed) TRY(need_sources(&pruning, i));
    }
    for (size_t i = 0; i < request->feed_count; i++) {
        const struct node *fed = request->feeds[i].node;
        subgraph->feed_items[i] = fed->graph == subgraph->graph ? facts_of(&pruning, fed)->feed_item - 1 : -1;
    }
    return NULL;
}

void subgraph_free(struct subgraph *subgraph) {
    for (size_t i = 0; i < subgraph->items.count; i++) step_release(&subgraph->items.items[i].step);
    free(subgraph->items.items);
    free(subgraph->loops.items);
    arena_free(&subgraph->arena);
}
