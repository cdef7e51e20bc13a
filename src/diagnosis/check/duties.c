// Decides which tensors the checkup looks at in every run, and which only in those that it examines.
#include "src/diagnosis/check/rules.h"

#include "runtime/exec/run.h"

// A NaN or Inf that one of these is given comes out again, or was never used.
static bool passes_bad_values_on(const struct node *node) {
    if (node_flow(node) != FLOW_KERNEL || node_is_product(node)) return true;
    enum op_family family = node_family(node);
    if (family == FAMILY_COPY || family == FAMILY_MOVE || family == FAMILY_PUT || family == FAMILY_TAKE) return true;
    if (node_math(node) == MATH_CAST) return node->output_count && dtype_is_float(node->outputs[0].dtype);
    return NODE_COMPUTES(node, MATH_ADD, MATH_SUBTRACT, MATH_MULTIPLY, MATH_NEGATE, MATH_ABS, MATH_SQUARE,
                         MATH_SQUARED_DIFFERENCE, MATH_SQRT, MATH_LOG, MATH_SUM, MATH_MEAN, MATH_AVERAGE_POOL);
}

static uint16_t guard_for(const struct checkup *checkup, tensor_id user) {
    const struct node *node = network_node(&checkup->network, user);
    if (passes_bad_values_on(node)) return 0;
    if (node_has(node, OP_TESTS_FINITE)) return DUTY_GUARD_TEST;
    if (node_math(node) == MATH_SOFTMAX) return DUTY_GUARD_MASK;
    bool is_aside = marked(&checkup->network, user, MARK_BACKWARD) || !marked(&checkup->network, user, MARK_FROM_DATA);
    return is_aside && !node_has(node, OP_SELECTS | OP_COMPARES) ? DUTY_LATE_GUARD : DUTY_GUARD;
}

// What it becomes in the next pass of a loop, or NO_TENSOR.
static tensor_id carried_to(const struct flow *flow, tensor_id id) {
    struct flow_links uses = flow_uses(flow, id);
    for (size_t i = 0; i < uses.count; i++) {
        if (uses.items[i].kind == LINK_CARRIES) return uses.items[i].to;
    }
    return NO_TENSOR;
}

// The gradient of a weight is a sum over the passes, where that of a state is handed back from one to the next.
static bool is_gradient_of_state(const struct flow *flow, tensor_id id, tensor_id next) {
    tensor_id made = flow_original(flow, id);
    struct flow_links terms = flow_sources(flow, made);
    for (size_t i = 0; node_math(flow_node(flow, made)) == MATH_ADD && i < terms.count; i++) {
        if (flow_original(flow, terms.items[i].from) == next) return false;
    }
    return made != next;
}

// These copies are measured all the same, which tells whether the branch is taken.
static bool starts_branch(const struct flow *flow, tensor_id id) {
    const struct node *node = flow_node(flow, id), *caller = flow->callers[node->id];
    bool is_in_branch = caller && (node_flow(caller) == FLOW_IF || node_flow(caller) == FLOW_CASE);
    return node_flow(node) == FLOW_SWITCH || (node_flow(node) == FLOW_ARGUMENT && is_in_branch);
}

static uint16_t duties_of(struct checkup *checkup, tensor_id id) {
    const struct network *network = &checkup->network;
    const struct flow *flow = network_flow(network);
    enum dtype dtype = flow_dtype(flow, id);
    bool is_computed = network_computes(network, id);
    uint16_t duties = 0;
    if (is_computed && dtype_is_numeric(dtype) && !dtype_is_complex(dtype) &&
        (marked(network, id, MARK_INPUT) || flow_original(flow, id) == id || starts_branch(flow, id)))
        duties |= DUTY_MEASURE;
    if (!dtype_is_float(dtype)) return duties;
    struct flow_links uses = flow_uses(flow, id);
    for (size_t i = 0; i < uses.count; i++) duties |= guard_for(checkup, uses.items[i].to);
    checkup->tests_gradients |= (duties & DUTY_GUARD_TEST) && marked(network, id, MARK_FROM_TRAINED);
    if (is_computed && marked(network, id, MARK_LAYER)) duties |= DUTY_SIZE;
    if (is_computed && is_rectifier(network, id)) duties |= DUTY_UNITS;
    tensor_id next = marked(network, id, MARK_LEARNED) ? carried_to(flow, id) : NO_TENSOR;
    if (next == NO_TENSOR) return duties;
    if (!marked(network, id, MARK_BACKWARD)) return duties | DUTY_SIZE;
    return is_gradient_of_state(flow, id, next) ? duties | DUTY_FADE : duties;
}

static void watch(struct checkup *checkup, const struct node *node, uint8_t when, bool in_every_run) {
    checkup->watches[true][node->id] |= when;
    if (in_every_run) checkup->watches[false][node->id] |= when;
}

gdbg_status *checkup_assign_duties(struct checkup *checkup) {
    const struct network *network = &checkup->network;
    const struct flow *flow = network_flow(network);
    for (size_t i = 0; i < ARRAY_SIZE(checkup->watches); i++) TRY(NEW(checkup->watches[i], flow->model->nodes.count));
    for (size_t i = 0; i < network->training.variables.count; i++) {
        const struct trained_variable *variable = &network->training.variables.items[i];
        if (variable->gradient.node) checkup->records[flow_id(flow, variable->gradient)].duties |= DUTY_GRADIENT;
        if (!variable->updates.count) checkup->records[flow_id(flow, variable->value)].duties |= DUTY_WEIGHT;
    }
    for (size_t i = 0; i < flow->order.count; i++) {
        tensor_id id = flow->order.items[i];
        const struct node *node = flow_node(flow, id);
        uint16_t duties = checkup->records[id].duties |= duties_of(checkup, id);
        if (duties) watch(checkup, node, WATCH_AFTER, duties & DUTIES_OF_EVERY_RUN);
        if (duties & (DUTY_SIZE | DUTY_FADE | DUTY_UNITS)) TRY(VEC_PUSH(&checkup->followed, id));
        if (may_wrap_round(network, id)) watch(checkup, node, WATCH_BEFORE, true);
        if (network_computes(network, id) && (may_cross_rows(node) || takes_logits(node)))
            watch(checkup, node, WATCH_BEFORE, false);
    }
    return NULL;
}
