// Probabilities that are given to an op that takes logits.
#include "src/diagnosis/check/rules.h"

#include <math.h>

bool takes_logits(const struct node *node) {
    return NODE_COMPUTES(node, MATH_SOFTMAX, MATH_LOG_SOFTMAX, MATH_CROSS_ENTROPY) && node->input_count;
}

// The one source of a tensor that comes from the model; NO_TENSOR if it has none, or two.
static tensor_id only_learned_source(const struct checkup *checkup, tensor_id id) {
    const struct network *network = &checkup->network;
    struct flow_links sources = flow_sources(network_flow(network), id);
    tensor_id found = NO_TENSOR;
    for (const struct flow_link *link = sources.items; link < sources.items + sources.count; link++) {
        enum dtype dtype = flow_dtype(network_flow(network), link->from);
        if (!marked(network, link->from, MARK_LEARNED) || dtype == DT_BOOL || dtype_is_integer(dtype)) continue;
        if (checkup_missed(checkup, link->from)) continue;
        bool is_same = found == NO_TENSOR || flow_is_copy(network_flow(network), id);
        if (!is_same) return NO_TENSOR;
        if (found == NO_TENSOR) found = link->from;
    }
    return found;
}

// The softmax or sigmoid that a tensor is, but for moves, clipping and dropout; or NO_TENSOR.
static tensor_id squash_behind(const struct checkup *checkup, tensor_id id) {
    const struct network *network = &checkup->network;
    enum { MOST_STEPS = 32 };
    for (int steps = 0; id != NO_TENSOR && steps < MOST_STEPS; steps++) {
        const struct node *node = network_node(network, id);
        if (NODE_COMPUTES(node, MATH_SOFTMAX, MATH_SIGMOID)) return checkup->records[id].run ? id : NO_TENSOR;
        bool keeps_sense =
            network_rearranges(network, id) || node_has(node, OP_RANDOM) ||
            NODE_COMPUTES(node, MATH_CLIP, MATH_MAXIMUM, MATH_MINIMUM, MATH_SELECT, MATH_MULTIPLY, MATH_DIVIDE);
        id = keeps_sense && !marked(network, id, MARK_LAYER) ? only_learned_source(checkup, id) : NO_TENSOR;
    }
    return NO_TENSOR;
}

static const char remedy[] =
    "Give it the logits: leave out the first activation, or tell the loss that it gets probabilities.";

// Scores that were scaled or masked on the way may be meant to be normalised again; the input of a loss never is.
gdbg_status *judge_logits(struct checkup *checkup, const struct node *node, const gdbg_tensor *logits) {
    const struct network *network = &checkup->network;
    if (!checkup->is_examined || !dtype_is_float(logits->dtype) || !logits->count) return NULL;
    tensor_id input = flow_input(network_flow(network), node, 0), own = flow_output(network_flow(network), node);
    tensor_id first = squash_behind(checkup, input);
    const struct node *squash = first == NO_TENSOR ? NULL : network_node(network, first);
    struct row_layout rows = rows_of_softmax(node, &logits->shape);
    bool is_last = !marked(network, own, MARK_FEEDS_LAYER);
    struct row_figures figures = sample_rows(logits, rows);
    checkup->records[own].share_masked = figures.share_masked;
    bool add_up = figures.are_probabilities && (squash || (rows.outer * rows.inner > 1 && is_last));
    bool is_squashed = squash && is_last && node_math(node) != MATH_SOFTMAX && sample_largest(logits) <= 2;
    if (rows.width < 2 || (!add_up && !is_squashed) || !marked(network, input, MARK_LEARNED) != !network->layers.count)
        return NULL;
    checkup->is_reported[node->id] = true;
    struct finding finding = {FINDING_DOUBLE_SOFTMAX, squash ? squash : node, checkup->run, .remedy = remedy};
    for (size_t i = 0; i < checkup->report->findings.count; i++) {
        if (checkup->report->findings.items[i].node == finding.node) return NULL;
    }
    if (!add_up) { // dropout may have scaled them, so there is no telling how far they can go
        return report_add(
            checkup->report, finding,
            "%s takes logits, and is given probabilities, which differ too little for it ever to be sure of a class.",
            node->name);
    }
    double best = M_E / (M_E + (double)rows.width - 1);
    return report_add(checkup->report, finding,
                      "%s takes logits, and is given rows that add up to 1. So it can give none of the %zu classes "
                      "more than %.2f, and a "
                      "cross entropy cannot fall below %.3g.",
                      node->name, rows.width, best, -log(best));
}

// The stable form of a sigmoid's cross entropy has log1p(exp(-|x|)) or softplus(x) in it. Gives x, or NO_TENSOR.
static tensor_id logit_of_sigmoid_loss(const struct checkup *checkup, tensor_id id) {
    const struct network *network = &checkup->network;
    enum { MOST_STEPS = 4 };
    enum op_math math = node_math(network_node(network, id));
    if (math != MATH_SIGMOID && math != MATH_SOFTPLUS && math != MATH_LOG1P) return NO_TENSOR;
    id = only_learned_source(checkup, id);
    if (id != NO_TENSOR && math == MATH_LOG1P)
        id = node_math(network_node(network, id)) == MATH_EXP ? only_learned_source(checkup, id) : NO_TENSOR;
    for (int steps = 0; id != NO_TENSOR && steps < MOST_STEPS; steps++) {
        const struct node *node = network_node(network, id);
        if (!NODE_COMPUTES(node, MATH_NEGATE, MATH_ABS, MATH_SELECT)) break;
        id = flow_input(network_flow(network), node, node->input_count - 1);
    }
    return id;
}

gdbg_status *find_double_sigmoid(struct checkup *checkup) {
    const struct network *network = &checkup->network;
    const tensor_ids *order = &network_flow(network)->order;
    for (size_t i = 0; i < order->count; i++) {
        tensor_id id = order->items[i];
        if (!network_computes(network, id) || marked(network, id, MARK_FEEDS_LAYER) ||
            !checkup->records[id].examined_run)
            continue;
        tensor_id logit = logit_of_sigmoid_loss(checkup, id), first = squash_behind(checkup, logit);
        if (first == NO_TENSOR || checkup_record(checkup, logit)->size.largest > 1) continue;
        struct finding finding = {FINDING_DOUBLE_SOFTMAX, network_node(network, first), checkup->report->first_run,
                                  .remedy = remedy};
        return report_add(checkup->report, finding,
                          "Its probabilities are taken for logits on the way to %s. A sigmoid of them lies between 0.5 "
                          "and 0.73, so it can never say no.",
                          network_node(network, id)->name);
    }
    return NULL;
}
