// Weights that learn nothing: no gradient reaches them, or no update changes them.
#include "src/diagnosis/check/rules.h"

#include "src/job/find.h"

#include <math.h>

enum { LEAST_RUNS = 3 }; // a layer that starts at 0 keeps the gradient from those before it for a run or two

// Ops that block

// A gradient of the user's own is put round an op with an IdentityN, or named in an attribute.
static bool has_own_gradient(const struct network *network, tensor_id id) {
    enum { MOST_STEPS = 4 };
    if (node_attr(network_node(network, id), "_gradient_op_type")) return true;
    for (int steps = 0; steps < MOST_STEPS && flow_uses(network_flow(network), id).count == 1; steps++) {
        id = flow_uses(network_flow(network), id).items[0].to;
        if (node_has(network_node(network, id), OP_COPIES_EACH)) return true;
    }
    return false;
}

static bool blocks(const struct network *network, const struct flow_link *link) {
    const struct flow *flow = network_flow(network);
    const struct node *node = flow_node(flow, link->to);
    enum dtype dtype = flow_dtype(flow, link->to);
    bool is_flat = dtype_is_integer(dtype) || dtype == DT_BOOL || NODE_COMPUTES(node, MATH_SIGN, MATH_ROUND) ||
                   node_has(node, OP_STOPS_GRADIENT | OP_ROUNDS);
    return is_flat && !has_own_gradient(network, link->to);
}

static bool is_forward_link(const void *context, const struct flow_link *link) {
    const struct checkup *checkup = context;
    return !marked(&checkup->network, link->from, MARK_BACKWARD) && !checkup_missed(checkup, link->from);
}

static bool passes_gradient(const void *context, const struct flow_link *link) {
    const struct checkup *checkup = context;
    return is_forward_link(checkup, link) && !blocks(&checkup->network, link);
}

// A term of the loss may be switched off, or be waiting for its turn in a schedule.
static bool has_weight(const void *context, const struct flow_link *link) {
    const struct checkup *checkup = context;
    const struct tensor_record *product = &checkup->records[link->to], *term = checkup_record(checkup, link->from);
    bool is_off = node_math(network_node(&checkup->network, link->to)) == MATH_MULTIPLY && product->count == 1 &&
                  product->value == 0 && term->value != 0;
    return is_forward_link(checkup, link) && !is_off;
}

// Without a loss, which the runs need not compute, the forward pass ends where only gradients use it.
static gdbg_status *mark_ways_to_loss(struct checkup *checkup) {
    struct network *network = &checkup->network;
    const struct flow *flow = network_flow(network);
    uint32_t *marks = network->training.marks;
    const uint32_t end = MARK_BEFORE_END | MARK_WEIGHED | MARK_GETS_GRADIENT;
    if (checkup->loss != NO_TENSOR) marks[checkup->loss] |= end;
    for (size_t i = 0; i < network->fetches.count; i++) {
        tensor_id id = network->fetches.items[i];
        if (marked(network, id, MARK_SMOOTH) && checkup_record(checkup, id)->count == 1) marks[id] |= end;
    }
    for (tensor_id id = 0; checkup->loss == NO_TENSOR && id < flow->count; id++) {
        if (network_computes(network, id) && marked(network, id, MARK_LEARNED) && !network_use_count(network, id))
            marks[id] |= end;
    }
    TRY(flow_spread(flow, (struct flow_spread){marks, MARK_BEFORE_END, UPSTREAM, is_forward_link, checkup}));
    TRY(flow_spread(flow, (struct flow_spread){marks, MARK_WEIGHED, UPSTREAM, has_weight, checkup}));
    return flow_spread(flow, (struct flow_spread){marks, MARK_GETS_GRADIENT, UPSTREAM, passes_gradient, checkup});
}

// By tensor id: the nearest op that cuts it off from the loss, or NO_TENSOR.
static void find_blockers(const struct network *network, tensor_id *blockers) {
    const struct flow *flow = network_flow(network);
    for (tensor_id id = 0; id < flow->count; id++) blockers[id] = NO_TENSOR;
    for (size_t i = flow->order.count; i-- > 0;) {
        tensor_id id = flow->order.items[i];
        struct flow_links uses = flow_uses(flow, id);
        if (marked(network, id, MARK_GETS_GRADIENT)) continue;
        for (const struct flow_link *use = uses.items; use < uses.items + uses.count; use++) {
            if (!marked(network, use->to, MARK_BEFORE_END)) continue;
            tensor_id blocker = blocks(network, use) ? use->to : blockers[use->to];
            // Normalisation has a StopGradient of its own, on a side road that is cut off further on.
            bool is_last = blocker != NO_TENSOR && marked(network, blocker, MARK_GETS_GRADIENT);
            if (blockers[id] == NO_TENSOR || is_last) blockers[id] = blocker;
        }
    }
}

// Variables

static bool gradient_is_always_zero(const struct weight_record *weight) {
    bool any = false;
    for (size_t i = 0; i < weight->gradient_norms.count; i++) {
        if (weight->gradient_norms.items[i] > 0) return false;
        any |= weight->gradient_norms.items[i] == 0;
    }
    return any;
}

// An optimizer that was given a variable has made slots for it, which are left at 0 and never used.
static bool has_idle_slot(const struct checkup *checkup, const struct node *variable) {
    const struct flow *flow = network_flow(&checkup->network);
    const struct shape *shape = attr_shape(variable, "shape");
    for (size_t i = 0; checkup->session && shape->rank > 1 && i < flow->model->main.nodes.count; i++) {
        const struct node *other = flow->model->main.nodes.items[i];
        gdbg_tensor *value = NULL;
        if (node_purpose(other) != PURPOSE_VARIABLE || marked(&checkup->network, flow_output(flow, other), MARK_USED) ||
            !shape_equal(attr_shape(other, "shape"), shape) ||
            !status_ok(variable_value(checkup->session, other, &value)))
            continue;
        if (value && dtype_is_float(value->dtype) && sample_largest(value) == 0) return true;
    }
    return false;
}

// As a codebook is, or a target network: by a moving average, with no gradient.
static bool learns_otherwise(const struct network *network, const struct node *variable) {
    const struct flow *flow = network_flow(network);
    const struct capture_parameter *parameter = capture_parameter_of(flow->model, (struct edge){variable, 0});
    if (parameter && parameter->learns_otherwise) return true;
    for (const tensor_id *id = flow->order.items; id < flow->order.items + flow->order.count; id++) {
        const struct node *node = flow_node(flow, *id);
        bool writes = node_updates_variable(node) || node_purpose(node) == PURPOSE_ASSIGN;
        if (writes && network->training.variable_of[flow_input(flow, node, 0)] == variable &&
            marked(network, *id, MARK_FROM_DATA | MARK_FROM_TRAINED))
            return true;
    }
    return false;
}

// What has become of a layer's weights, if that was surely not meant; else NULL.
static const char *judge_blocked(const struct checkup *checkup, tensor_id layer, tensor_id blocker) {
    const struct node *variable = network_weights_of(&checkup->network, layer);
    const struct network *network = &checkup->network;
    const struct trained_variable *trained = training_variable(&network->training, variable);
    const struct node *node = network_node(network, blocker);
    if (!trained || !trained->gradient.node) {
        if (learns_otherwise(network, variable)) return NULL;
        // A frozen teacher's argmax gives labels, and neither feeds a layer nor follows a trained one.
        bool starves = (marked(network, blocker, MARK_FEEDS_LAYER) || marked(network, layer, MARK_FROM_TRAINED)) &&
                       !node_has(node, OP_STOPS_GRADIENT);
        return starves || has_idle_slot(checkup, variable) ? "gets no gradient, and so is never updated" : NULL;
    }
    if (gradient_is_always_zero(&checkup->weights[trained - network->training.variables.items]))
        return "has a gradient of exactly 0";
    bool ignores_data = !marked(network, flow_id(network_flow(network), trained->gradient), MARK_FROM_DATA);
    // Outside a capture, whose framework may have had a gradient of its own, that of a Sign is all zeros.
    bool is_zero = node_math(node) == MATH_SIGN && trained->updates.count;
    return ignores_data || is_zero ? "has a gradient that owes nothing to the data" : NULL;
}

static bool is_variable(const struct network *network, const struct node *node) {
    return network->training.variable_of[flow_output(network_flow(network), node)] == node;
}

static gdbg_status *report_blocker(struct checkup *checkup, tensor_id blocker, const struct node *variable,
                                   const char *fate, size_t layers) {
    const struct node *node = network_node(&checkup->network, blocker);
    const struct trained_variable *trained = training_variable(&checkup->network.training, variable);
    struct finding finding = {FINDING_BLOCKED_GRADIENT, node, checkup->report->first_run,
                              .remedy =
                                  node_has(node, OP_STOPS_GRADIENT)
                                      ? "Take it out, or else take the layers before it off the optimizer's list."
                                  : node_has(node, OP_PICKS_POSITION)
                                      ? "Train with a softmax in its place, and keep the hard choice for inference."
                                      : "Train with a smooth op in its place, or pass the gradient straight through: "
                                        "x + stop_gradient(f(x) - x)."};
    return report_add(checkup->report, finding,
                      "No gradient passes this %s, which cuts %zu layer%s off from the loss: %s %s.", node->op->name,
                      layers, PLURAL(layers), trained ? trained->name : variable->name, fate);
}

static gdbg_status *note_frozen(struct checkup *checkup) {
    const struct network *network = &checkup->network;
    AUTO_FREE node_list frozen = {0};
    for (size_t i = 0; i < network->layers.count; i++) {
        const struct node *variable = network_weights_of(network, network->layers.items[i]);
        const struct trained_variable *trained = training_variable(&network->training, variable);
        if (is_variable(network, variable) && !(trained && trained->gradient.node) &&
            !node_list_has(&frozen, variable) && !learns_otherwise(network, variable))
            TRY(VEC_PUSH(&frozen, variable));
    }
    if (!frozen.count) return NULL;
    struct finding finding = {FINDING_FROZEN, frozen.items[0], checkup->report->first_run, true,
                              "If they are meant to learn, see that they are trainable, that the optimizer has them, "
                              "and that nothing stops their gradient."};
    if (frozen.count == 1)
        return report_add(checkup->report, finding, "A layer uses these weights, and nothing trains them.");
    return report_add(checkup->report, finding, "Nothing trains these weights, nor those of %zu more layer%s.",
                      frozen.count - 1, PLURAL(frozen.count - 1));
}

gdbg_status *find_blocked_gradients(struct checkup *checkup) {
    const struct network *network = &checkup->network;
    if (!checkup->report->trains) return NULL;
    TRY(mark_ways_to_loss(checkup));
    AUTO_FREE tensor_id *blockers = NULL;
    TRY(NEW(blockers, network_flow(network)->count));
    find_blockers(network, blockers);
    for (size_t i = 0; i < network->layers.count; i++) {
        tensor_id blocker = blockers[network->layers.items[i]];
        const struct node *variable = network_weights_of(network, network->layers.items[i]);
        if (blocker == NO_TENSOR || !is_variable(network, variable)) continue;
        const char *fate = judge_blocked(checkup, network->layers.items[i], blocker);
        size_t layers = 0;
        for (size_t other = 0; fate && other < network->layers.count; other++)
            layers += blockers[network->layers.items[other]] == blocker;
        if (fate) return report_blocker(checkup, blocker, variable, fate, layers);
    }
    return report_count(checkup->report, FINDING_BLOCKED_GRADIENT) ? NULL : note_frozen(checkup);
}

static bool has_changed(const struct weight_record *weight) {
    return weight->has_changed || weight->rms != weight->first_rms;
}

// While the learning rate is 0, a layer that starts at 0 goes on hiding those before it.
static bool is_warming_up(const struct checkup *checkup) {
    bool has_gradient = false;
    for (size_t i = 0; i < checkup->network.training.variables.count; i++) {
        const struct weight_record *weight = &checkup->weights[i];
        if (has_changed(weight) || isnan(weight->update_ratio)) return false;
        has_gradient |= weight->gradient_norms.items[weight->gradient_norms.count - 1] > 0;
    }
    return has_gradient;
}

// A bias before a normalisation, or one that cancels in the loss, has no gradient and needs none. So only matrices
// count, unless the model has none.
static gdbg_status *find_zero_gradients(struct checkup *checkup) {
    const struct network *network = &checkup->network;
    struct check_report *report = checkup->report;
    const struct trained_variable *first = NULL;
    size_t count = 0, matrices = 0;
    for (size_t i = 0; i < network->training.variables.count; i++) matrices += checkup->weights[i].shape.rank > 1;
    for (size_t i = 0; i < network->training.variables.count; i++) {
        bool counts = checkup->weights[i].shape.rank > 1 || !matrices;
        if (counts && gradient_is_always_zero(&checkup->weights[i]) && !count++)
            first = &network->training.variables.items[i];
    }
    if (!first || checkup_loss_course(checkup).late == 0) return NULL;
    // A branch or an expert that these runs never chose has none either, nor has a term of the loss that is off.
    bool has_run = false;
    for (size_t i = 0; i < network->layers.count; i++) {
        const struct trained_variable *trained =
            training_variable(&network->training, network_weights_of(network, network->layers.items[i]));
        bool is_off = marked(network, network->layers.items[i], MARK_BEFORE_END) &&
                      !marked(network, network->layers.items[i], MARK_WEIGHED);
        has_run |= trained && checkup->records[network->layers.items[i]].examined_run && !is_off &&
                   gradient_is_always_zero(&checkup->weights[trained - network->training.variables.items]);
    }
    struct finding finding = {FINDING_NO_GRADIENT, first->value.node, report->first_run,
                              checkup_steps(checkup) < LEAST_RUNS || report->has_made_up_data ||
                                  (!has_run && matrices) || is_warming_up(checkup),
                              report_fault_count(report) ? REMEDY_OF_CONSEQUENCE
                                                         : "Look for what multiplies it by 0: weights that all start "
                                                           "at 0, a mask, a clip, or a weight in the loss."};
    if (count == 1) return report_add(report, finding, "Its gradient is exactly 0 in every run that was examined.");
    return report_add(report, finding,
                      "Its gradient is exactly 0 in every run that was examined, as it is for %zu more variable%s.",
                      count - 1, PLURAL(count - 1));
}

static gdbg_status *find_lost_updates(struct checkup *checkup) {
    enum { RUNS_TO_WARM_UP = 20 };
    const struct training *training = &checkup->network.training;
    struct check_report *report = checkup->report;
    size_t first = 0, count = 0, changed = 0;
    for (size_t i = 0; i < training->variables.count; i++) {
        const struct weight_record *weight = &checkup->weights[i];
        changed += has_changed(weight);
        if (has_changed(weight) || weight->update_ratio != 0 || weight->shape.rank < 2) continue;
        if (weight->gradient_norms.items[weight->gradient_norms.count - 1] > 0 && !count++) first = i;
    }
    if (!count || report->run_count < LEAST_RUNS) return NULL;
    const struct weight_record *weight = &checkup->weights[first];
    struct finding finding = {FINDING_NO_UPDATE, training->variables.items[first].value.node, report->first_run,
                              changed || report->run_count < RUNS_TO_WARM_UP,
                              "See that the learning rate is not 0, or so small that the updates round away."};
    return report_add(
        report, finding, "Its gradient has a norm of %.3g, yet it never changes. %zu of the %zu variables do.",
        weight->gradient_norms.items[weight->gradient_norms.count - 1], changed, training->variables.count);
}

gdbg_status *find_idle_variables(struct checkup *checkup) {
    const struct check_report *report = checkup->report;
    if (!report->trains) return NULL;
    if (!report_count(report, FINDING_BLOCKED_GRADIENT) && !report_has_harm(report)) TRY(find_zero_gradients(checkup));
    return report_fault_count(report) || report_mentions(report, FINDING_NO_UPDATE) ? NULL : find_lost_updates(checkup);
}
