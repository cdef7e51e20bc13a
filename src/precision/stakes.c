#include "src/precision/stakes.h"

enum { IS_SMOOTH = 1 };

void stakes_free(struct stakes *stakes) {
    free(stakes->marks);
    free(stakes->is_followed);
}

static bool may_hold_floats(enum dtype dtype) {
    return dtype_is_float(dtype) || dtype_is_complex(dtype) || dtype == DT_VARIANT;
}

static bool is_smooth_link(const void *flow, const struct flow_link *link) {
    return may_hold_floats(flow_dtype(flow, link->to));
}

static gdbg_status *spread_from_variables(const struct stakes *stakes) {
    const struct training *training = stakes->training;
    const struct flow *flow = &training->flow;
    for (tensor_id id = 0; id < flow->count; id++) {
        const struct node *variable = training->variable_of[id];
        if (variable && stakes->is_followed[variable->id] && may_hold_floats(flow_dtype(flow, id)))
            stakes->marks[id] = IS_SMOOTH;
    }
    return flow_spread(flow, (struct flow_spread){stakes->marks, IS_SMOOTH, DOWNSTREAM, is_smooth_link, flow});
}

// Moving averages, and the totals of a loss.
static void follow_updates(const struct stakes *stakes) {
    const struct flow *flow = &stakes->training->flow;
    for (size_t id = 0; id < flow->model->nodes.count; id++) {
        const struct node *node = flow->model->nodes.items[id];
        if (!node_updates_variable(node)) continue;
        const struct node *variable = stakes->training->variable_of[flow_input(flow, node, 0)];
        for (int i = 1; variable && i < node->input_count; i++)
            stakes->is_followed[variable->id] |= stakes->marks[flow_input(flow, node, i)];
    }
}

gdbg_status *stakes_find(const struct training *training, struct stakes *out) {
    const struct flow *flow = &training->flow;
    out->training = training;
    if (!training->variables.count) return NULL;
    TRY(NEW(out->marks, flow->count));
    TRY(NEW(out->is_followed, flow->model->nodes.count));
    for (size_t i = 0; i < training->variables.count; i++) {
        struct edge weight = training->variables.items[i].value;
        out->is_followed[weight.node->id] = true;
        if (may_hold_floats(edge_dtype(weight))) out->marks[flow_id(flow, weight)] = IS_SMOOTH;
    }
    TRY(spread_from_variables(out));
    follow_updates(out);
    TRY(spread_from_variables(out));
    for (size_t i = 0; i < training->variables.count; i++) {
        const node_list *slots = &training->variables.items[i].slots;
        for (size_t k = 0; k < slots->count; k++) out->is_followed[slots->items[k]->id] = false;
    }
    return NULL;
}

enum result_kind stakes_of_fetch(const struct stakes *stakes, struct edge tensor) {
    if (!stakes->marks) return RESULT_OUTPUT;
    const struct training *training = stakes->training;
    const struct flow *flow = &training->flow;
    tensor_id id = flow_id(flow, tensor), original = flow_original(flow, id);
    for (size_t i = 0; dtype_is_float(edge_dtype(tensor)) && i < training->variables.count; i++) {
        struct edge gradient = training->variables.items[i].gradient;
        if (gradient.node && flow_original(flow, flow_id(flow, gradient)) == original) return RESULT_GRADIENT;
    }
    return stakes->marks[id] ? RESULT_OUTPUT : RESULT_TALLY;
}

enum result_kind stakes_of_variable(const struct stakes *stakes, const struct node *variable) {
    return !stakes->marks || stakes->is_followed[variable->id] ? RESULT_UPDATE : RESULT_TALLY;
}
