// Tells a node that adds error from one that passes it on, by following differences along the edges of side A.
#include "runtime/graph/node_traits.h"
#include "src/compare/comparison.h"

#include <math.h>

// A node amplifies if its output is this many times further off than its inputs. Without STAGE_ISOLATE, more than
// the second figure is taken for a fault of its own.
#define AMPLIFICATION 10.0
#define MOST_AMPLIFICATION 1000.0

// The difference that an edge carries at some moment.
struct flow {
    double error;
    double left;   // what STAGE_ISOLATE could not take out of that
    bool compared; // at some time; if not, the edge carries what flows into its node
};

struct network {
    struct flow *flows;
    size_t *first_flow; // by node id
    size_t *visited;    // by node id: the number of the latest search that came there
    size_t searches;
    node_list pending;
};

static void network_free(struct network *network) {
    free(network->flows);
    free(network->first_flow);
    free(network->visited);
    free(network->pending.items);
}

static struct flow *flow_of(const struct network *network, struct edge edge) {
    return &network->flows[network->first_flow[edge.node->id] + (size_t)edge.slot];
}

static gdbg_status *network_init(struct network *network, const struct comparison *comparison) {
    const struct model *model = comparison->pairs.items[0].tensors[SIDE_A].node->graph->model;
    TRY(NEW(network->first_flow, model->nodes.count));
    TRY(NEW(network->visited, model->nodes.count));
    size_t count = 0;
    for (size_t id = 0; id < model->nodes.count; id++) {
        network->first_flow[id] = count;
        count += (size_t)model->nodes.items[id]->output_count;
    }
    TRY(NEW(network->flows, count));
    for (size_t i = 0; i < comparison->pairs.count; i++) {
        const struct pair *pair = &comparison->pairs.items[i];
        flow_of(network, pair->tensors[SIDE_A])->compared |= pair_is_compared(pair);
    }
    return NULL;
}

static void join(struct flow *into, struct flow flow) {
    into->error = fmax(into->error, flow.error);
    into->left = fmax(into->left, flow.left);
}

// Joins the nearest compared tensors upstream of a node.
static gdbg_status *find_inflow(struct network *network, const struct node *node, struct flow *out) {
    network->searches++;
    TRY(VEC_PUSH(&network->pending, node));
    while (network->pending.count) {
        node = network->pending.items[--network->pending.count];
        for (const struct edge *input = node->inputs; input && input < node->inputs + node->input_count; input++) {
            if (!input->node || input->slot >= input->node->output_count) continue;
            const struct flow *flow = flow_of(network, *input);
            join(out, *flow);
            if (flow->compared || network->visited[input->node->id] == network->searches) continue;
            network->visited[input->node->id] = network->searches;
            TRY(VEC_PUSH(&network->pending, input->node));
        }
    }
    return NULL;
}

static bool calls_function(const struct node *node) {
    for (int i = 0; i < node->attr_count; i++) {
        if (node->attrs[i].kind == ATTR_FUNC) return true;
    }
    return model_function(node->graph->model, bytes_of(node->op->name));
}

// An argument hands on what its caller gave, and a call what its function computed.
static bool only_hands_on(const struct node *node, bool function_differs) {
    return (node->graph->name && node_flow(node) == FLOW_ARGUMENT) || (function_differs && calls_function(node));
}

static enum role judge(const struct comparison *comparison, const struct pair *pair, struct flow inflow) {
    double error = pair->difference.relative;
    if (pair->fed) return ROLE_ADDS;
    if (pair->isolated && inflow.left <= comparison->rtol / AMPLIFICATION) {
        if (pair->own > comparison->rtol) return ROLE_ADDS;
    } else if (inflow.error == 0 || (!comparison->same_model && inflow.error <= comparison->rtol &&
                                     error > MOST_AMPLIFICATION * inflow.error)) {
        return ROLE_ADDS;
    }
    return error > AMPLIFICATION * inflow.error ? ROLE_AMPLIFIES : ROLE_PASSES;
}

gdbg_status *comparison_find_roles(struct comparison *comparison) {
    if (!comparison_first(comparison)) return NULL;
    SCOPED(network) network = {0};
    TRY(network_init(&network, comparison));
    bool function_differs = false;
    for (struct pair *pair = comparison->pairs.items; pair < comparison->pairs.items + comparison->pairs.count;
         pair++) {
        if (!pair_is_compared(pair)) continue;
        const struct node *node = pair->tensors[SIDE_A].node;
        if (pair_differs(comparison, pair)) {
            struct flow inflow = {0};
            if (!pair->fed) TRY(find_inflow(&network, node, &inflow));
            pair->inherited = inflow.error;
            pair->role = only_hands_on(node, function_differs) ? ROLE_PASSES : judge(comparison, pair, inflow);
            function_differs |= node->graph->name != NULL;
        }
        double error = pair->difference.relative;
        double left = pair->replaced ? 0 : pair->isolated ? pair->own : error;
        *flow_of(&network, pair->tensors[SIDE_A]) = (struct flow){error, left, true};
    }
    return NULL;
}
