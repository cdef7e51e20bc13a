// Operands that were meant to be taken element by element, and that broadcasting crosses: [N] - [N,1] is [N,N].
#include "src/diagnosis/check/rules.h"

bool may_cross_rows(const struct node *node) {
    return node_family(node) == FAMILY_ELEMENTWISE && node->input_count == 2 && !node_updates_variable(node);
}

static struct shape without_unit_axes(const struct shape *shape) {
    struct shape result = {0};
    for (int i = 0; i < shape->rank; i++) {
        if (shape->dims[i] != 1) result.dims[result.rank++] = shape->dims[i];
    }
    return result;
}

// Counted from the end, as broadcasting lines axes up.
static int place_of_first_axis(const struct shape *shape) {
    int axis = 0;
    while (axis < shape->rank && shape->dims[axis] == 1) axis++;
    return shape->rank - axis;
}

// PyTorch's losses expand both operands first. Gives what was expanded, or NO_TENSOR.
static tensor_id before_expansion(const struct checkup *checkup, tensor_id id, const struct shape *shape) {
    const struct network *network = &checkup->network;
    const struct node *node = network_node(network, id);
    tensor_id source = network_source(network, id, MARK_FROM_DATA);
    if (node_family(node) != FAMILY_MOVE || node_math(node) || source == NO_TENSOR) return NO_TENSOR;
    const struct tensor_record *record = checkup_record(checkup, source);
    struct shape widened;
    bool expands = record->examined_run && !shape_equal(&record->shape, shape) &&
                   status_ok(shape_broadcast(&record->shape, shape, &widened)) && shape_equal(&widened, shape);
    return expands ? source : NO_TENSOR;
}

gdbg_status *note_crossing(struct checkup *checkup, const struct node *node, gdbg_tensor *const inputs[2]) {
    const struct flow *flow = network_flow(&checkup->network);
    struct row_crossing crossing = {node,
                                    {flow_input(flow, node, 0), flow_input(flow, node, 1)},
                                    {inputs[0]->shape, inputs[1]->shape},
                                    .run = checkup->run};
    const struct shape *a = &crossing.shapes[0], *b = &crossing.shapes[1];
    tensor_id narrow[2] = {before_expansion(checkup, crossing.operands[0], a),
                           before_expansion(checkup, crossing.operands[1], b)};
    for (int side = 0; side < 2 && narrow[0] != NO_TENSOR && narrow[1] != NO_TENSOR; side++) {
        crossing.operands[side] = narrow[side];
        crossing.shapes[side] = checkup_record(checkup, narrow[side])->shape;
    }
    if (!inputs[0]->count || place_of_first_axis(a) == place_of_first_axis(b)) return NULL;
    struct shape plain_a = without_unit_axes(a), plain_b = without_unit_axes(b);
    if (!shape_equal(&plain_a, &plain_b) || !status_ok(shape_broadcast(a, b, &crossing.result))) return NULL;
    checkup->is_reported[node->id] = true;
    return VEC_PUSH(&checkup->crossings, crossing);
}

// What an operand is, before moves and functions of itself alone.
static tensor_id root_of(const struct network *network, tensor_id id) {
    enum { MOST_STEPS = 4 };
    id = network_unmoved(network, id);
    for (int steps = 0; steps < MOST_STEPS; steps++) {
        const struct node *node = network_node(network, id);
        if (node_family(node) != FAMILY_ELEMENTWISE || node->input_count != 1) break;
        id = network_unmoved(network, flow_input(network_flow(network), node, 0));
    }
    return id;
}

static bool pairs_with_itself(const struct network *network, const struct row_crossing *crossing) {
    return root_of(network, crossing->operands[0]) == root_of(network, crossing->operands[1]);
}

// Whether an op has just given the operand the axis of size 1 that it broadcasts along, or moved that.
static bool was_shaped_for_it(const struct checkup *checkup, const struct row_crossing *crossing, int side) {
    const struct network *network = &checkup->network;
    tensor_id id = flow_original(network_flow(network), crossing->operands[side]);
    if (node_math(network_node(network, id)) == MATH_CAST)
        id = flow_input(network_flow(network), network_node(network, id), 0);
    const struct node *node = network_node(network, id);
    if (!NODE_COMPUTES(node, MATH_UNIT_AXES, MATH_RESHAPE, MATH_SLICE, MATH_TRANSPOSE)) return false;
    const struct tensor_record *before = checkup_record(checkup, flow_input(network_flow(network), node, 0));
    return node_math(node) == MATH_TRANSPOSE || before->shape.rank < crossing->shapes[side].rank;
}

// The mean of all the products of two vectors is the product of their means, which nobody would write that way.
static bool is_only_totalled(const struct checkup *checkup, tensor_id id) {
    enum { MOST_STEPS = 8 };
    const struct network *network = &checkup->network;
    for (int steps = 0; steps < MOST_STEPS && network_use_count(network, id) == 1; steps++) {
        const struct flow_link *use = flow_uses(network_flow(network), id).items;
        while (!network_computes(network, use->to) || node_family(network_node(network, use->to)) == FAMILY_PUT) use++;
        id = use->to;
        const struct node *node = network_node(network, id);
        bool totals = NODE_COMPUTES(node, MATH_SUM, MATH_MEAN);
        if (totals && checkup->records[id].count == 1) return true;
        if (!totals && !network_rearranges(network, id) && !NODE_COMPUTES(node, MATH_ADD, MATH_SUBTRACT, MATH_NEGATE))
            break;
    }
    return false;
}

// As in |a|^2 + |b|^2 - 2 a.b, where a product of data with data has every pair too.
static bool has_product_of_pairs(const struct checkup *checkup, const struct row_crossing *crossing) {
    const struct network *network = &checkup->network;
    const tensor_ids *order = &network_flow(network)->order;
    for (const tensor_id *id = order->items; id < order->items + order->count; id++) {
        if (checkup->records[*id].examined_run && shape_equal(&checkup->records[*id].shape, &crossing->result) &&
            node_is_product(network_node(network, *id)) && !marked(network, *id, MARK_LAYER))
            return true;
    }
    return false;
}

enum intent { INTENT_MEANT, INTENT_UNCLEAR, INTENT_MISTAKEN };

// Predictions against labels are meant to go row by row, unless the model is one of pairs.
static enum intent judge_crossing(const struct checkup *checkup, const struct row_crossing *crossing, bool has_pairs) {
    const struct network *network = &checkup->network;
    tensor_id a = crossing->operands[0], b = crossing->operands[1];
    if (pairs_with_itself(network, crossing) ||
        marked(network, flow_output(network_flow(network), crossing->node), MARK_FEEDS_LAYER))
        return INTENT_MEANT;
    bool is_against_labels = marked(network, a, MARK_LEARNED) != marked(network, b, MARK_LEARNED);
    if (!marked(network, a, MARK_FROM_DATA) || !marked(network, b, MARK_FROM_DATA)) {
        tensor_id other = marked(network, a, MARK_FROM_DATA) ? b : a;
        if (!is_against_labels || marked(network, other, MARK_FROM_TRAINED) || !checkup->report->trains)
            return INTENT_MEANT;
    }
    bool was_shaped = was_shaped_for_it(checkup, crossing, 0) || was_shaped_for_it(checkup, crossing, 1);
    bool ranks_differ = crossing->shapes[0].rank != crossing->shapes[1].rank;
    if (has_pairs) return was_shaped ? INTENT_MEANT : INTENT_UNCLEAR;
    if (!is_against_labels && has_product_of_pairs(checkup, crossing))
        return was_shaped || node_math(crossing->node) == MATH_ADD ? INTENT_MEANT : INTENT_UNCLEAR;
    if (node_math(crossing->node) == MATH_MULTIPLY &&
        is_only_totalled(checkup, flow_output(network_flow(network), crossing->node)))
        return INTENT_MISTAKEN;
    bool takes_error =
        NODE_COMPUTES(crossing->node, MATH_SUBTRACT, MATH_SQUARED_DIFFERENCE, MATH_EQUAL, MATH_NOT_EQUAL);
    if (!was_shaped || (is_against_labels && ranks_differ && takes_error)) return INTENT_MISTAKEN;
    return is_against_labels ? INTENT_UNCLEAR : INTENT_MEANT;
}

gdbg_status *find_accidental_broadcasts(struct checkup *checkup) {
    enum { MOST_REPORTED = 2 };
    const struct network *network = &checkup->network;
    bool has_pairs = false;
    for (size_t i = 0; i < checkup->crossings.count; i++) {
        const struct row_crossing *crossing = &checkup->crossings.items[i];
        has_pairs |= pairs_with_itself(network, crossing) &&
                     !marked(network, flow_output(network_flow(network), crossing->node), MARK_FEEDS_LAYER);
    }
    for (size_t i = 0, reported = 0; i < checkup->crossings.count && reported < MOST_REPORTED; i++) {
        const struct row_crossing *crossing = &checkup->crossings.items[i];
        enum intent intent = judge_crossing(checkup, crossing, has_pairs);
        if (intent == INTENT_MEANT) continue;
        reported++;
        struct finding finding = {FINDING_ACCIDENTAL_BROADCAST, crossing->node, crossing->run, intent == INTENT_UNCLEAR,
                                  "Give both the same shape: squeeze the axis of size 1, or add it to the other."};
        TRY(report_add(
            checkup->report, finding,
            "This %s of %s and %s gives %s: it pairs each row of one with every row of the other, not with its own.",
            crossing->node->op->name, SHAPE_TEXT(&crossing->shapes[0]), SHAPE_TEXT(&crossing->shapes[1]),
            SHAPE_TEXT(&crossing->result)));
    }
    return NULL;
}
