#include "src/training/optimizer.h"

enum { BEFORE_GRADIENT = 1, BEFORE_UPDATE = 2 };

static gdbg_status *mark_updates(const struct training *training, const bool *is_trained, uint32_t *marks) {
    const struct flow *flow = &training->flow;
    for (size_t id = 0; id < flow->model->nodes.count; id++) {
        const struct node *node = flow->model->nodes.items[id];
        const struct node *variable =
            node_updates_variable(node) ? training->variable_of[flow_input(flow, node, 0)] : NULL;
        for (int i = 1; variable && is_trained[variable->id] && i < node->input_count; i++)
            marks[flow_input(flow, node, i)] |= BEFORE_UPDATE;
    }
    return flow_spread(flow, (struct flow_spread){marks, BEFORE_UPDATE, UPSTREAM});
}

gdbg_status *optimizer_find_nodes(const struct training *training, bool *is_optimizer) {
    const struct flow *flow = &training->flow;
    const struct model *model = flow->model;
    AUTO_FREE uint32_t *marks = NULL;
    AUTO_FREE bool *is_trained = NULL; // by node id: a weight whose gradient is known, or its slot
    TRY(NEW(marks, flow->count));
    TRY(NEW(is_trained, model->nodes.count));
    for (size_t i = 0; i < training->variables.count; i++) {
        const struct trained_variable *variable = &training->variables.items[i];
        if (!variable->gradient.node) continue;
        marks[flow_id(flow, variable->gradient)] |= BEFORE_GRADIENT;
        is_trained[variable->value.node->id] = true;
        for (size_t k = 0; k < variable->slots.count; k++) is_trained[variable->slots.items[k]->id] = true;
    }
    TRY(flow_spread(flow, (struct flow_spread){marks, BEFORE_GRADIENT, UPSTREAM}));
    TRY(mark_updates(training, is_trained, marks));
    // What only the updates read is the optimizer's too: Adam's powers, a step counter.
    for (tensor_id id = 0; id < flow->count; id++) {
        if (marks[id] == BEFORE_UPDATE && training->variable_of[id]) is_trained[training->variable_of[id]->id] = true;
    }
    TRY(mark_updates(training, is_trained, marks));
    for (size_t id = 0; id < model->nodes.count; id++) {
        const struct node *node = model->nodes.items[id];
        uint32_t all = 0;
        for (int slot = 0; slot < node->output_count; slot++) all |= marks[flow_id(flow, (struct edge){node, slot})];
        is_optimizer[id] = all == BEFORE_UPDATE;
    }
    return NULL;
}
