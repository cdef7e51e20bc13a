#include "src/diagnosis/check/network.h"

#include "runtime/graph/bodies.h"

enum { MOST_STEPS = 24 }; // between a layer and its activation

void network_free(struct network *network) {
    training_free(&network->training);
    free(network->fetches.items);
    free(network->layers.items);
    free(network->depths);
    *network = (struct network){0};
}

// Marking

static bool is_forward_link(const void *network, const struct flow_link *link) {
    return !marked(network, link->to, MARK_BACKWARD);
}

static gdbg_status *spread(struct network *network, uint32_t mark, int direction, bool stays_forward) {
    return flow_spread(network_flow(network), (struct flow_spread){network->training.marks, mark, direction,
                                                                   stays_forward ? is_forward_link : NULL, network});
}

static bool brings_data(const struct node *node, const edge_list *feeds) {
    enum op_purpose purpose = node_purpose(node);
    return (node_is_placeholder(node) && !node->graph->name && !feeds->count) || purpose == PURPOSE_READ_ITERATOR ||
           purpose == PURPOSE_DEQUEUE || purpose == PURPOSE_READ_RECORDS || purpose == PURPOSE_PYTHON;
}

// The stateless ops make floats of nothing but a shape and a key.
static bool is_random(const struct node *node) {
    bool is_stateless = node_family(node) == FAMILY_OTHER && !node_math(node) && node->input_count > 1 &&
                        node->output_count == 1 && dtype_is_float(node->outputs[0].dtype);
    for (int i = 0; i < node->input_count; i++) is_stateless &= dtype_is_integer(node->input_ports[i].dtype);
    return is_stateless || (node_has(node, OP_RANDOM) && node_family(node) == FAMILY_OTHER);
}

// Of a graph that has no inputs, and so holds its own data.
static bool is_table_of_data(const struct node *node) {
    enum { LEAST_ELEMENTS = 8 };
    const struct attr *value = node_flow(node) == FLOW_CONSTANT ? node_attr(node, "value") : NULL;
    return value && value->kind == ATTR_TENSOR && value->count == 1 && value->tensors[0].stored &&
           value->tensors[0].stored->count >= LEAST_ELEMENTS;
}

static void mark_inputs(struct network *network, const edge_list *feeds) {
    const struct flow *flow = network_flow(network);
    uint32_t *marks = network->training.marks;
    const uint32_t input = MARK_INPUT | MARK_FROM_INPUT | MARK_FROM_DATA;
    bool has_inputs = false;
    for (size_t i = 0; i < flow->order.count; i++) {
        tensor_id id = flow->order.items[i];
        const struct node *node = flow_node(flow, id);
        if (is_random(node)) marks[id] |= MARK_FROM_DATA;
        bool is_unexplained =
            node->graph->name && !flow_sources(flow, id).count && dtype_is_numeric(flow_dtype(flow, id)) &&
            (node_is_placeholder(node) || node_flow(node) == FLOW_ARGUMENT) && !flow->callers[node->id];
        bool is_input = is_unexplained || brings_data(node, feeds) ||
                        (!node->graph->name && edge_list_has(feeds, flow->tensors[id]));
        if (!is_input || network->training.variable_of[id]) continue;
        marks[id] |= input;
        has_inputs = true;
    }
    for (size_t i = 0; !has_inputs && network->training.variables.count && i < flow->order.count; i++) {
        tensor_id id = flow->order.items[i];
        if (is_table_of_data(flow_node(flow, id)) && !marked(network, id, MARK_BACKWARD)) marks[id] |= input;
    }
}

static bool is_layer(const struct network *network, tensor_id id) {
    const struct node *node = network_node(network, id);
    if (!marked(network, id, MARK_FROM_DATA) || marked(network, id, MARK_BACKWARD)) return false;
    if (node_math(node) == MATH_GATHER) {
        return dtype_is_float(flow_dtype(network_flow(network), id)) &&
               !marked(network, flow_input(network_flow(network), node, 0), MARK_FROM_DATA);
    }
    struct flow_links sources = flow_sources(network_flow(network), id);
    for (size_t i = 0; node_is_product(node) && i < sources.count; i++) {
        if (!marked(network, sources.items[i].from, MARK_FROM_DATA)) return true;
    }
    return false;
}

static gdbg_status *mark_layers(struct network *network) {
    const struct flow *flow = network_flow(network);
    uint32_t *marks = network->training.marks;
    for (size_t i = 0; i < flow->order.count; i++) {
        tensor_id id = flow->order.items[i];
        struct flow_links sources = flow_sources(flow, id);
        bool makes_layer = is_layer(network, id);
        for (const struct flow_link *link = sources.items; link < sources.items + sources.count; link++) {
            if (link->kind != LINK_CARRIES) network->depths[id] = MAX(network->depths[id], network->depths[link->from]);
            if (makes_layer && marked(network, link->from, MARK_FROM_DATA)) marks[link->from] |= MARK_FEEDS_LAYER;
        }
        if (marked(network, id, MARK_FROM_DATA) && marked(network, id, MARK_FROM_TRAINED)) marks[id] |= MARK_LEARNED;
        if (!makes_layer) continue;
        marks[id] |= MARK_LAYER | MARK_LEARNED;
        network->depths[id]++;
        if (marked(network, id, MARK_USED)) TRY(VEC_PUSH(&network->layers, id));
    }
    TRY(spread(network, MARK_LEARNED, DOWNSTREAM, false));
    return spread(network, MARK_FEEDS_LAYER, UPSTREAM, true);
}

gdbg_status *network_init(struct network *network, const struct model *model, const bool *included,
                          const edge_list *feeds, const edge_list *fetches) {
    TRY(training_find(model, included, &network->training));
    const struct flow *flow = network_flow(network);
    uint32_t *marks = network->training.marks;
    TRY(NEW(network->depths, flow->count));
    for (size_t i = 0; i < fetches->count; i++) {
        TRY(VEC_PUSH(&network->fetches, flow_id(flow, fetches->items[i])));
        marks[flow_id(flow, fetches->items[i])] |= MARK_USED;
    }
    for (size_t i = 0; i < network->training.variables.count; i++) {
        const struct trained_variable *variable = &network->training.variables.items[i];
        if (variable->gradient.node) marks[flow_id(flow, variable->value)] |= MARK_FROM_TRAINED;
    }
    for (size_t i = 0; i < flow->order.count; i++) {
        tensor_id id = flow->order.items[i];
        bool is_end = marked(network, id, MARK_BACKWARD) || node_updates_variable(flow_node(flow, id));
        if (is_end || (!fetches->count && !flow_uses(flow, id).count)) marks[id] |= MARK_USED;
        const struct node *variable = network->training.variable_of[id];
        if (variable && dtype_is_integer(flow_dtype(flow, id)) && !attr_shape(variable, "shape")->rank)
            marks[id] |= MARK_FROM_COUNTER;
    }
    mark_inputs(network, feeds);
    TRY(spread(network, MARK_USED, UPSTREAM, false));
    TRY(spread(network, MARK_FROM_INPUT, DOWNSTREAM, false));
    TRY(spread(network, MARK_FROM_DATA, DOWNSTREAM, false));
    TRY(spread(network, MARK_FROM_COUNTER, DOWNSTREAM, false));
    TRY(spread(network, MARK_FROM_TRAINED, DOWNSTREAM, false));
    return mark_layers(network);
}

// Questions

bool network_computes(const struct network *network, tensor_id id) {
    const uint32_t wanted = MARK_FROM_DATA | MARK_USED;
    return (network->training.marks[id] & (wanted | MARK_BACKWARD)) == wanted;
}

bool network_rearranges(const struct network *network, tensor_id id) {
    const struct node *node = network_node(network, id);
    if (marked(network, id, MARK_LAYER | MARK_INPUT)) return false;
    return flow_is_copy(network_flow(network), id) || node_math(node) == MATH_CAST ||
           (node_family(node) == FAMILY_MOVE && !NODE_COMPUTES(node, MATH_SELECT, MATH_ONE_HOT, MATH_FILL));
}

tensor_id network_source(const struct network *network, tensor_id id, uint32_t marks) {
    struct flow_links sources = flow_sources(network_flow(network), id);
    for (size_t i = 0; i < sources.count; i++) {
        if (marked(network, sources.items[i].from, marks)) return sources.items[i].from;
    }
    return NO_TENSOR;
}

tensor_id network_unmoved(const struct network *network, tensor_id id) {
    for (size_t steps = 0; steps < network_flow(network)->count && network_rearranges(network, id); steps++) {
        tensor_id source = network_source(network, id, MARK_FROM_DATA);
        struct flow_links sources = flow_sources(network_flow(network), id);
        if (!sources.count) break;
        id = source == NO_TENSOR ? sources.items[0].from : source;
    }
    return id;
}

size_t network_use_count(const struct network *network, tensor_id id) {
    struct flow_links uses = flow_uses(network_flow(network), id);
    size_t count = 0;
    for (size_t i = 0; i < uses.count; i++) {
        tensor_id user = uses.items[i].to;
        count += network_computes(network, user) && node_family(network_node(network, user)) != FAMILY_PUT;
    }
    return count;
}

// Whether the tensor is its sources, shifted, scaled or pooled.
static bool is_affine(const struct network *network, tensor_id id) {
    const struct node *node = network_node(network, id);
    if (NODE_COMPUTES(node, MATH_ADD, MATH_SUBTRACT, MATH_MULTIPLY, MATH_DIVIDE, MATH_BATCH_NORM, MATH_MAX_POOL,
                      MATH_AVERAGE_POOL))
        return true;
    bool may_normalise = node_family(node) == FAMILY_OTHER || node_family(node) == FAMILY_PRODUCT;
    return network_rearranges(network, id) || (may_normalise && !node_math(node) && !node_is_product(node));
}

tensor_id network_layer_before(const struct network *network, tensor_id id) {
    tensor_id queue[2 * MOST_STEPS] = {id};
    for (size_t next = 0, count = 1; next < count; next++) {
        if (marked(network, queue[next], MARK_LAYER)) return queue[next];
        if (!is_affine(network, queue[next])) continue;
        struct flow_links sources = flow_sources(network_flow(network), queue[next]);
        for (size_t i = 0; i < sources.count && count < ARRAY_SIZE(queue); i++) {
            if (marked(network, sources.items[i].from, MARK_LEARNED)) queue[count++] = sources.items[i].from;
        }
    }
    return NO_TENSOR;
}

const struct node *network_activation_after(const struct network *network, tensor_id layer) {
    tensor_id queue[MOST_STEPS] = {layer};
    for (size_t next = 0, count = 1; next < count; next++) {
        struct flow_links uses = flow_uses(network_flow(network), queue[next]);
        for (size_t i = 0; i < uses.count; i++) {
            tensor_id user = uses.items[i].to;
            const struct node *node = network_node(network, user);
            if (!network_computes(network, user) || !marked(network, user, MARK_FEEDS_LAYER)) continue;
            bool is_other_function = node_family(node) == FAMILY_ELEMENTWISE && !node_math(node);
            if (is_other_function || NODE_COMPUTES(node, MATH_RELU, MATH_SIGMOID, MATH_TANH, MATH_SOFTPLUS))
                return node;
            if (is_affine(network, user) && count < MOST_STEPS) queue[count++] = user;
        }
    }
    return NULL;
}

// They may be cast, masked or normalised on the way.
const struct node *network_weights_of(const struct network *network, tensor_id layer) {
    const struct node *constant = NULL;
    tensor_id queue[2 * MOST_STEPS] = {layer};
    for (size_t next = 0, count = 1; next < count; next++) {
        const struct node *node = network_node(network, queue[next]),
                          *variable = network->training.variable_of[queue[next]];
        if (variable && (node_purpose(variable) != PURPOSE_VARIABLE || attr_shape(variable, "shape")->rank))
            return variable;
        if (!constant && node_flow(node) == FLOW_CONSTANT) constant = node;
        struct flow_links sources = flow_sources(network_flow(network), queue[next]);
        for (const struct flow_link *link = sources.items; link < sources.items + sources.count; link++) {
            enum dtype dtype = flow_dtype(network_flow(network), link->from);
            bool is_aside = dtype == DT_INT32 || dtype == DT_INT64 || link->kind == LINK_CARRIES;
            if (!is_aside && !marked(network, link->from, MARK_FROM_DATA) && count < ARRAY_SIZE(queue))
                queue[count++] = link->from;
        }
    }
    return constant ? constant : network_node(network, layer);
}

const struct node *network_loop_around(const struct network *network, const struct node *node) {
    for (size_t depth = 0; node && depth <= network_flow(network)->model->functions.count; depth++) {
        node = network_flow(network)->callers[node->id];
        if (node && (node_flow(node) == FLOW_WHILE || node_has_body(node))) return node;
    }
    return NULL;
}

tensor_id network_meeting(const struct network *network, tensor_id weight) {
    enum { MOST_VISITED = 64 };
    tensor_id queue[MOST_VISITED] = {weight}, found = NO_TENSOR;
    for (size_t next = 0, count = 1; next < count; next++) {
        struct flow_links uses = flow_uses(network_flow(network), queue[next]);
        for (const struct flow_link *use = uses.items; use < uses.items + uses.count; use++) {
            if (marked(network, use->to, MARK_BACKWARD) || use->kind == LINK_CARRIES) continue;
            if (!marked(network, use->to, MARK_FROM_DATA) && count < MOST_VISITED) queue[count++] = use->to;
            bool is_earlier = found == NO_TENSOR || network->depths[use->to] < network->depths[found];
            if (network_computes(network, use->to) && is_earlier) found = use->to;
        }
    }
    return found;
}
