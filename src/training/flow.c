#include "src/training/flow.h"

#include "runtime/graph/bodies.h"
#include "runtime/graph/pipeline.h"

bool node_is_product(const struct node *node) {
    return NODE_COMPUTES(node, MATH_MATMUL, MATH_EINSUM, MATH_CONVOLUTION, MATH_DEPTHWISE_CONVOLUTION) ||
           node_has(node, OP_IS_LAYER);
}

// Linking

struct flow_builder {
    struct flow *flow;
    const bool *included;
    VEC(struct flow_link) links;
    node_list waiting; // active, and not yet linked
};

static void flow_builder_free(struct flow_builder *self) {
    free(self->links.items);
    free(self->waiting.items);
}

static gdbg_status *add_link(struct flow_builder *self, struct edge from, struct edge to, enum flow_kind kind) {
    return VEC_PUSH(&self->links, (struct flow_link){flow_id(self->flow, from), flow_id(self->flow, to), kind});
}

static gdbg_status *activate(struct flow_builder *self, const struct graph *graph, const struct node *caller) {
    for (size_t i = 0; i < graph->nodes.count; i++) {
        const struct node *node = graph->nodes.items[i];
        bool is_wanted = !self->included || self->included[node->id] || node_flow(node) == FLOW_ARGUMENT;
        if (self->flow->is_active[node->id] || !is_wanted) continue;
        self->flow->is_active[node->id] = true;
        self->flow->callers[node->id] = caller;
        TRY(VEC_PUSH(&self->waiting, node));
    }
    return NULL;
}

// How a call's inputs and outputs line up with one function. The first `carried` results become the next arguments.
static struct body_layout layout_of(const struct node *node, const struct graph *callee) {
    if (node_has_body(node)) return body_layout_of(node);
    bool is_branch = node_flow(node) == FLOW_IF || node_flow(node) == FLOW_CASE;
    return (struct body_layout){callee, is_branch, .carried = node_flow(node) == FLOW_WHILE ? node->input_count : 0};
}

static gdbg_status *link_call(struct flow_builder *self, const struct node *node, const struct graph *callee) {
    struct body_layout layout = layout_of(node, callee);
    int arguments = (int)callee->args.count - layout.first_argument;
    TRY(activate(self, callee, node));
    for (int i = 0; i < arguments && layout.first_input + i < node->input_count; i++) {
        struct edge argument = {callee->args.items[layout.first_argument + i], 0};
        TRY(add_link(self, node->inputs[layout.first_input + i], argument, LINK_COPIES));
    }
    if (node_flow(node) == FLOW_WHILE && !bytes_is(attr_string(node, node_traits(node)->functions[1]), callee->name))
        return NULL;
    for (int i = 0; layout.first_result + i < (int)callee->results.count; i++) {
        struct edge result = callee->results.items[layout.first_result + i];
        int slot = node_output_at(node, i);
        if (slot >= 0) TRY(add_link(self, result, (struct edge){node, slot}, LINK_COPIES));
        if (i < layout.carried && i < arguments)
            TRY(add_link(self, result, (struct edge){callee->args.items[layout.first_argument + i], 0}, LINK_CARRIES));
    }
    return NULL;
}

static bool uses_values(const struct node *node, int input) {
    if (node_math(node) == MATH_SHAPE) return false;
    if (node_has(node, OP_IGNORES_VALUES) && input == node->input_count - 1) return false;
    return !node_has(node, OP_TOLD_SHAPE) || input != node_input_at(node, node_traits(node)->shape_input);
}

static gdbg_status *link_output(struct flow_builder *self, struct edge output) {
    const struct node *node = output.node;
    bool writes = node_updates_variable(node);
    if (node_family(node) == FAMILY_COPY && !writes) {
        int input = node_has(node, OP_COPIES_EACH) ? output.slot : node_traits(node)->data;
        return input < node->input_count ? add_link(self, node->inputs[input], output, LINK_COPIES) : NULL;
    }
    for (int i = 0; i < node->input_count; i++) {
        enum flow_kind kind = writes && i == 0 && node->output_count ? LINK_COPIES : LINK_COMPUTES;
        if (node_flow(node) == FLOW_MERGE)
            kind = node_flow(node->inputs[i].node) == FLOW_NEXT_ITERATION ? LINK_CARRIES : LINK_COPIES;
        if (uses_values(node, i)) TRY(add_link(self, node->inputs[i], output, kind));
    }
    return NULL;
}

static gdbg_status *link_node(struct flow_builder *self, const struct node *node) {
    enum op_flow flow = node_flow(node);
    bool calls = flow == FLOW_CALL || flow == FLOW_IF || flow == FLOW_CASE || flow == FLOW_WHILE || node_has_body(node);
    if (!node->defect && (calls || !node->op->known) && node_callee(node, 0)) {
        const struct graph *callee = NULL;
        for (int i = 0; (callee = node_callee(node, i)); i++) TRY(link_call(self, node, callee));
        return NULL;
    }
    int outputs = flow == FLOW_MERGE ? 1 : MAX(node->output_count, 1);
    for (int slot = 0; slot < outputs; slot++) TRY(link_output(self, (struct edge){node, slot}));
    return NULL;
}

// Debugger V2's dumps do not say what calls a function.
static gdbg_status *activate_uncalled(struct flow_builder *self) {
    const struct model *model = self->flow->model;
    AUTO_FREE bool *is_named = NULL; // by the id of a function's first node
    TRY(NEW(is_named, model->nodes.count));
    for (size_t id = 0; id < model->nodes.count; id++) {
        const struct graph *callee = NULL;
        for (int i = 0; self->included[id] && (callee = node_callee(model->nodes.items[id], i)); i++) {
            if (callee->nodes.count) is_named[callee->nodes.items[0]->id] = true;
        }
    }
    for (size_t id = 0; id < model->nodes.count; id++) {
        const struct graph *graph = model->nodes.items[id]->graph;
        if (self->included[id] && !self->flow->is_active[id] && !is_named[graph->nodes.items[0]->id])
            TRY(activate(self, graph, NULL));
    }
    return NULL;
}

// Indexing

static gdbg_status *number_tensors(struct flow *flow) {
    const struct model *model = flow->model;
    TRY(NEW(flow->firsts, model->nodes.count));
    for (size_t i = 0; i < model->nodes.count; i++) {
        flow->firsts[i] = (tensor_id)flow->count;
        flow->count += (size_t)MAX(model->nodes.items[i]->output_count, 1);
    }
    if (flow->count >= NO_TENSOR) return status_no_memory();
    TRY(NEW(flow->tensors, flow->count));
    for (size_t i = 0; i < model->nodes.count; i++) {
        const struct node *node = model->nodes.items[i];
        for (int slot = 0; slot < MAX(node->output_count, 1); slot++)
            flow->tensors[flow->firsts[i] + (tensor_id)slot] = (struct edge){node, slot};
    }
    return NULL;
}

// A counting sort, which keeps the order of equals.
static gdbg_status *sort_links(const struct flow_builder *self, bool by_target, struct flow_link **sorted,
                               size_t **starts) {
    const struct flow_link *links = self->links.items;
    TRY(NEW(*sorted, self->links.count));
    TRY(NEW(*starts, self->flow->count + 2));
    for (size_t i = 0; i < self->links.count; i++) (*starts)[(by_target ? links[i].to : links[i].from) + 2]++;
    for (size_t id = 0; id < self->flow->count; id++) (*starts)[id + 2] += (*starts)[id + 1];
    for (size_t i = 0; i < self->links.count; i++)
        (*sorted)[(*starts)[(by_target ? links[i].to : links[i].from) + 1]++] = links[i];
    return NULL;
}

static gdbg_status *order_tensors(struct flow *flow) {
    AUTO_FREE size_t *visited = NULL; // by id: how many of its sources have been, plus one
    AUTO_FREE tensor_ids path = {0};
    TRY(NEW(visited, flow->count));
    for (tensor_id root = 0; root < flow->count; root++) {
        if (visited[root] || !flow->is_active[flow_node(flow, root)->id]) continue;
        visited[root] = 1;
        TRY(VEC_PUSH(&path, root));
        while (path.count) {
            tensor_id id = path.items[path.count - 1];
            struct flow_links sources = flow_sources(flow, id);
            if (visited[id] > sources.count) {
                path.count--;
                TRY(VEC_PUSH(&flow->order, id));
                continue;
            }
            const struct flow_link *link = &sources.items[visited[id]++ - 1];
            if (link->kind == LINK_CARRIES || visited[link->from]) continue;
            visited[link->from] = 1;
            TRY(VEC_PUSH(&path, link->from));
        }
    }
    return NULL;
}

gdbg_status *flow_init(struct flow *flow, const struct model *model, const bool *included) {
    *flow = (struct flow){model};
    SCOPED(flow_builder) self = {flow, included};
    TRY(number_tensors(flow));
    TRY(NEW(flow->is_active, model->nodes.count));
    TRY(NEW(flow->callers, model->nodes.count));
    TRY(activate(&self, &model->main, NULL));
    if (included) TRY(activate_uncalled(&self));
    for (size_t i = 0; i < self.waiting.count; i++) TRY(link_node(&self, self.waiting.items[i]));
    TRY(sort_links(&self, true, &flow->by_target, &flow->target_starts));
    TRY(sort_links(&self, false, &flow->by_source, &flow->source_starts));
    return order_tensors(flow);
}

void flow_free(struct flow *flow) {
    free(flow->tensors);
    free(flow->is_active);
    free(flow->callers);
    free(flow->order.items);
    free(flow->firsts);
    free(flow->by_target);
    free(flow->by_source);
    free(flow->target_starts);
    free(flow->source_starts);
    *flow = (struct flow){0};
}

// Questions

struct flow_links flow_sources(const struct flow *flow, tensor_id id) {
    return (struct flow_links){flow->by_target + flow->target_starts[id],
                               flow->target_starts[id + 1] - flow->target_starts[id]};
}

struct flow_links flow_uses(const struct flow *flow, tensor_id id) {
    return (struct flow_links){flow->by_source + flow->source_starts[id],
                               flow->source_starts[id + 1] - flow->source_starts[id]};
}

bool flow_is_copy(const struct flow *flow, tensor_id id) {
    struct flow_links sources = flow_sources(flow, id);
    for (size_t i = 0; i < sources.count; i++) {
        if (sources.items[i].kind == LINK_COMPUTES) return false;
    }
    return sources.count != 0;
}

tensor_id flow_original(const struct flow *flow, tensor_id id) {
    for (size_t steps = 0; steps < flow->count; steps++) { // a function may call itself
        struct flow_links sources = flow_sources(flow, id);
        if (sources.count != 1 || sources.items[0].kind != LINK_COPIES) break;
        id = sources.items[0].from;
    }
    return id;
}

gdbg_status *flow_spread(const struct flow *flow, struct flow_spread spread) {
    AUTO_FREE tensor_ids waiting = {0};
    for (tensor_id id = 0; id < flow->count; id++) {
        if (spread.marks[id] & spread.mark) TRY(VEC_PUSH(&waiting, id));
    }
    while (waiting.count) {
        tensor_id id = waiting.items[--waiting.count];
        struct flow_links links = spread.direction == DOWNSTREAM ? flow_uses(flow, id) : flow_sources(flow, id);
        for (const struct flow_link *link = links.items; link < links.items + links.count; link++) {
            tensor_id next = spread.direction == DOWNSTREAM ? link->to : link->from;
            if ((spread.marks[next] & spread.mark) || (spread.passes && !spread.passes(spread.context, link))) continue;
            spread.marks[next] |= spread.mark;
            TRY(VEC_PUSH(&waiting, next));
        }
    }
    return NULL;
}
