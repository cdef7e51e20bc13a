// Outputs that no longer depend on the input, and the node at which that dependence is lost.
#include "src/diagnosis/check/rules.h"

#include "runtime/graph/names.h"

// Training may start from a layer of zeros, so there it is the end that counts.
static bool is_cut(const struct checkup *checkup, tensor_id id) {
    const uint64_t *runs = checkup->examined_runs.items;
    size_t count = checkup->examined_runs.count;
    uint64_t by =
        checkup->report->trains ? runs[count - MIN(count, 2)] : runs[checkup->batch > 1 ? 0 : MIN(count - 1, 1)];
    return checkup->records[id].same_since && checkup->records[id].same_since <= by;
}

static bool carries_variation(const void *checkup, const struct flow_link *link) {
    return !is_cut(checkup, link->to) && !checkup_missed(checkup, link->to);
}

static gdbg_status *mark_variation(struct checkup *checkup) {
    struct network *network = &checkup->network;
    const struct flow *flow = network_flow(network);
    uint32_t *marks = network->training.marks;
    for (tensor_id id = 0; id < flow->count; id++) {
        const struct tensor_record *record = &checkup->records[id];
        bool is_scalar = record->examined_run && record->shape.rank == 0;
        if (marked(network, id, MARK_INPUT) && !is_cut(checkup, id) && !is_scalar) marks[id] |= MARK_VARIES;
    }
    TRY(flow_spread(flow, (struct flow_spread){marks, MARK_VARIES, DOWNSTREAM, carries_variation, checkup}));
    for (tensor_id id = 0; id < flow->count; id++) {
        bool meets_weights =
            marked(network, id, MARK_LAYER) ||
            (marked(network, id, MARK_LEARNED) && network_source(network, id, MARK_LEARNED) == NO_TENSOR);
        if (meets_weights && marked(network, id, MARK_VARIES)) marks[id] |= MARK_PREDICTS;
    }
    return flow_spread(flow, (struct flow_spread){marks, MARK_PREDICTS, DOWNSTREAM, carries_variation, checkup});
}

// The labels go on into a loss or a metric, so one that the model takes part in must vary by way of the model.
static uint32_t wanted_of(const struct network *network, tensor_id fetch) {
    return marked(network, fetch, MARK_LEARNED) ? MARK_PREDICTS : MARK_VARIES;
}

// How well a cut explains a constant output; 0 if it does not. Masks are often all true.
static int rank_cut(const struct checkup *checkup, tensor_id id, uint32_t wanted) {
    const struct network *network = &checkup->network;
    if (!is_cut(checkup, id) || network_source(network, id, MARK_VARIES) == NO_TENSOR) return 0;
    if (wanted == MARK_PREDICTS && !marked(network, id, MARK_LEARNED | MARK_FEEDS_LAYER)) return 0;
    return 1 + 2 * (network_source(network, id, MARK_PREDICTS) != NO_TENSOR) +
           !node_has(network_node(network, id), OP_COMPARES);
}

static gdbg_status *find_cut(const struct checkup *checkup, tensor_id fetch, tensor_id *out) {
    const struct network *network = &checkup->network;
    uint32_t wanted = wanted_of(network, fetch);
    AUTO_FREE tensor_ids queue = {0};
    AUTO_FREE bool *is_queued = NULL;
    TRY(NEW(is_queued, network_flow(network)->count));
    TRY(VEC_PUSH(&queue, fetch));
    int best = 0;
    for (size_t next = 0; next < queue.count; next++) {
        int rank = rank_cut(checkup, queue.items[next], wanted);
        if (rank > best) *out = queue.items[next];
        best = MAX(best, rank);
        struct flow_links sources = flow_sources(network_flow(network), queue.items[next]);
        for (const struct flow_link *link = sources.items; link < sources.items + sources.count; link++) {
            if (is_queued[link->from] || marked(network, link->from, wanted) ||
                !marked(network, link->from, MARK_FROM_INPUT))
                continue;
            is_queued[link->from] = true;
            TRY(VEC_PUSH(&queue, link->from));
        }
    }
    return NULL;
}

// A softmax, a cross entropy or an argmax along an axis of size 1.
static bool has_one_class(const struct checkup *checkup, tensor_id id) {
    const struct node *node = network_node(&checkup->network, id);
    if (node_math(node) == MATH_SOFTMAX) return checkup->records[id].width == 1;
    if (!NODE_COMPUTES(node, MATH_CROSS_ENTROPY, MATH_ARGMAX, MATH_ARGMIN)) return false;
    const struct flow *flow = network_flow(&checkup->network);
    size_t count = checkup->records[flow_output(flow, node)].count;
    return count && checkup_record(checkup, flow_input(flow, node, 0))->count == count;
}

// A loss or a metric that is the same for all examples may well be perfect for all.
static bool is_part_of_model(const struct checkup *checkup, tensor_id id) {
    const struct network *network = &checkup->network;
    const struct node *node = network_node(network, id);
    if (marked(network, id, MARK_FEEDS_LAYER | MARK_LAYER) || is_rectifier(network, id)) return true;
    if (NODE_COMPUTES(node, MATH_RELU, MATH_MAXIMUM, MATH_CROSS_ENTROPY, MATH_EQUAL, MATH_NOT_EQUAL)) return false;
    return !checkup->report->trains || checkup->records[id].same_since == checkup->report->first_run ||
           NODE_COMPUTES(node, MATH_SOFTMAX, MATH_SIGMOID, MATH_TANH);
}

// Units that are dead or saturated behind the cut are its consequence, and not its cause.
static bool has_known_cause(const struct checkup *checkup) {
    const struct network *network = &checkup->network;
    for (size_t i = 0; i < checkup->report->findings.count; i++) {
        const struct finding *finding = &checkup->report->findings.items[i];
        bool is_activation = finding->kind == FINDING_DEAD_UNITS || finding->kind == FINDING_SATURATED;
        if (finding->is_note) continue;
        if (finding->kind == FINDING_VANISHING_GRADIENT) return true; // what fades on the way back fades on the way in
        if (is_activation &&
            network_source(network, flow_output(network_flow(network), finding->node), MARK_VARIES) != NO_TENSOR)
            return true;
    }
    return report_has_harm(checkup->report);
}

static bool decides(const struct node *node) { return node_has(node, OP_COMPARES | OP_PICKS_POSITION); }

static const char *remedy_for_cut(const struct checkup *checkup, tensor_id id) {
    const struct network *network = &checkup->network;
    if (NODE_COMPUTES(network_node(network, id), MATH_SUM, MATH_MEAN, MATH_AVERAGE_POOL))
        return "See that it is not over the very axis that a softmax or a normalisation before it has evened out.";
    if (checkup->records[id].is_blurred)
        return "What varies has faded on the way: look for weights or factors that are far too small.";
    if (decides(network_node(network, id)))
        return "If the examples are of different classes, see that the model is trained and its weights restored.";
    if (marked(network, id, MARK_LAYER)) {
        return marked(network, id, MARK_FROM_TRAINED) ? "Start its weights from random numbers, not from 0."
                                                      : "See that its weights are not all 0, and have been restored.";
    }
    if (dtype_is_integer(flow_dtype(network_flow(network), id)))
        return "Convert to floats before dividing, and scale before converting back.";
    return "Look at what goes into it: a factor or a mask of 0, a normalisation of one unit, or values beyond its "
           "range.";
}

static gdbg_status *report_one_class(struct checkup *checkup, tensor_id id, tensor_id fetch) {
    const struct network *network = &checkup->network;
    struct finding finding = {
        FINDING_CONSTANT_AT_ROOT, network_node(network, id), checkup->report->first_run,
        .remedy = "For one unit use a sigmoid and a threshold; otherwise see that the axis is that of the classes."};
    return report_add(checkup->report, finding,
                      "This %s is over 1 element, so it always gives the same, and %s%s owes nothing to %s.",
                      finding.node->op->name, EDGE_ARGS(network_flow(network)->tensors[fetch]),
                      marked(network, id, MARK_LEARNED) ? "the model" : "the input");
}

static gdbg_status *report_cut(struct checkup *checkup, tensor_id id, tensor_id fetch, bool all_are_constant) {
    enum { LEAST_EXAMPLES = 4, LEAST_RUNS = 3, WIDE = 16 };
    const struct network *network = &checkup->network;
    struct check_report *report = checkup->report;
    const struct tensor_record *record = &checkup->records[id];
    const struct node *node = network_node(network, id);
    if (has_one_class(checkup, id)) return report_one_class(checkup, id, fetch);
    size_t examples = checkup->data_varies ? checkup->examined_runs.count : 1;
    if (checkup->batch > 1) examples = (size_t)checkup->batch;
    if (!is_part_of_model(checkup, id) || (decides(node) && examples < LEAST_EXAMPLES)) return NULL;
    bool is_sure = examples >= (record->count >= WIDE * examples ? 2 : LEAST_EXAMPLES) && !decides(node) &&
                   !report->has_made_up_data &&
                   (report->trains ? checkup_steps(checkup) >= LEAST_RUNS : all_are_constant);
    // Outside a network, only arithmetic is expected to keep its input's variety.
    is_sure &= marked(network, fetch, MARK_LEARNED) || (node_math(node) && node_family(node) != FAMILY_MOVE);
    bool is_explained = has_known_cause(checkup);
    if (is_explained && !is_sure) return NULL;
    uint64_t since = checkup->batch > 1 ? record->same_since : report->first_run;
    struct finding finding = {
        is_explained || since > report->first_run ? FINDING_CONSTANT_OUTPUT : FINDING_CONSTANT_AT_ROOT, node, since,
        !is_sure, is_explained ? REMEDY_OF_CONSEQUENCE : remedy_for_cut(checkup, id)};
    return report_add(
        report, finding, "Its input varies, but it gives the same %s all %zu %s%s, and so %s%s does not depend on %s.",
        examples > 1 ? "for" : "in", examples > 1 ? examples : record->count, examples > 1 ? "examples" : "elements",
        record->is_blurred         ? " (to within rounding)"
        : record->size.largest > 0 ? ""
                                   : " (always 0)",
        EDGE_ARGS(network_flow(network)->tensors[fetch]),
        marked(network, fetch, MARK_LEARNED) ? "what the model is given" : "the input");
}

gdbg_status *find_constant_output(struct checkup *checkup) {
    enum { MOST_FOLLOWED = 8 };
    const struct network *network = &checkup->network;
    if (report_count(checkup->report, FINDING_NON_FINITE)) return NULL; // infinities are all alike
    TRY(mark_variation(checkup));
    bool all_are_constant = true;
    for (size_t i = 0; i < network->fetches.count; i++) {
        tensor_id fetch = network->fetches.items[i];
        all_are_constant &= !marked(network, fetch, wanted_of(network, fetch)) || !marked(network, fetch, MARK_LEARNED);
    }
    size_t before = checkup->report->findings.count;
    for (size_t i = 0, followed = 0; i < network->fetches.count && followed < MOST_FOLLOWED; i++) {
        tensor_id fetch = network->fetches.items[i], cut = NO_TENSOR;
        if (!network_computes(network, fetch) || marked(network, fetch, wanted_of(network, fetch))) continue;
        followed++;
        TRY(find_cut(checkup, fetch, &cut));
        // Masks and lengths are often fetched beside what a model predicts.
        bool predicts = marked(network, fetch, MARK_LEARNED) || !network->layers.count;
        if (cut != NO_TENSOR && predicts) TRY(report_cut(checkup, cut, fetch, all_are_constant));
        if (checkup->report->findings.count > before) break;
    }
    return NULL;
}
