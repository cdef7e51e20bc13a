// Finds the loss, which no graph names, and says how it has gone.
#include "src/diagnosis/check/checkup.h"

#include "runtime/exec/run.h"

#include <math.h>

static bool is_candidate(const struct checkup *checkup, tensor_id id) {
    const struct network *network = &checkup->network;
    const struct tensor_record *record = checkup_record(checkup, id);
    return network_computes(network, id) && marked(network, id, MARK_SMOOTH) && record->examined_run &&
           record->count == 1 && record->executions == 1;
}

static bool is_smooth_link(const void *network, const struct flow_link *link) {
    enum dtype dtype = flow_dtype(network_flow(network), link->to);
    return !marked(network, link->to, MARK_BACKWARD) && (dtype_is_float(dtype) || dtype == DT_VARIANT);
}

// Whether it goes on to make a mean or a total of a loss, rather than to scale it or to add it to a metric.
static bool completes_loss(const struct checkup *checkup, tensor_id id) {
    const struct network *network = &checkup->network;
    const struct node *node = network_node(network, id);
    struct flow_links sources = flow_sources(network_flow(network), id);
    for (size_t i = 0; i < sources.count; i++) {
        tensor_id source = network_unmoved(network, sources.items[i].from);
        bool is_constant = node_flow(network_node(network, source)) == FLOW_CONSTANT;
        if (network->training.variable_of[source]) return false;
        if (node_math(node) == MATH_MULTIPLY && !is_constant && !marked(network, source, MARK_LEARNED)) return false;
    }
    return is_candidate(checkup, id) && !node_updates_variable(node);
}

// A scalar that is the sum of a term from the data and one from the weights alone.
static bool adds_up_penalty(const struct checkup *checkup, tensor_id id) {
    const struct network *network = &checkup->network;
    tensor_id sum = flow_original(network_flow(network), id);
    struct flow_links terms = flow_sources(network_flow(network), sum);
    bool has_penalty = false;
    for (const struct flow_link *term = terms.items; term < terms.items + terms.count; term++)
        has_penalty |= marked(network, term->from, MARK_FROM_TRAINED) && !marked(network, term->from, MARK_FROM_DATA);
    return has_penalty && network_computes(network, id) && node_math(network_node(network, sum)) == MATH_ADD &&
           checkup_record(checkup, id)->count == 1;
}

// The deepest scalar, and then what is made of it.
static tensor_id find_unfetched_loss(const struct checkup *checkup) {
    const struct network *network = &checkup->network;
    const struct flow *flow = network_flow(network);
    tensor_id best = NO_TENSOR;
    for (size_t i = 0; i < flow->order.count; i++) {
        tensor_id id = flow->order.items[i];
        if (!is_candidate(checkup, id) || marked(network, id, MARK_FEEDS_LAYER)) continue;
        bool goes_on = false;
        struct flow_links sources = flow_sources(flow, id);
        for (size_t s = 0; s < sources.count; s++) goes_on |= sources.items[s].from == best;
        if (best == NO_TENSOR || network->depths[id] > network->depths[best] ||
            (goes_on && completes_loss(checkup, id)))
            best = id;
    }
    return best;
}

gdbg_status *checkup_find_loss(struct checkup *checkup) {
    struct network *network = &checkup->network;
    const struct flow *flow = network_flow(network);
    uint32_t *marks = network->training.marks;
    if (!checkup->report->trains) return NULL;
    for (tensor_id id = 0; id < flow->count; id++) {
        bool is_learned = marked(network, id, MARK_LEARNED) && marked(network, id, MARK_FROM_TRAINED);
        if (is_learned && network_source(network, id, MARK_LEARNED) == NO_TENSOR) marks[id] |= MARK_SMOOTH;
        if (marked(network, id, MARK_LAYER) && is_learned) marks[id] |= MARK_SMOOTH;
    }
    TRY(flow_spread(flow, (struct flow_spread){marks, MARK_SMOOTH, DOWNSTREAM, is_smooth_link, network}));
    tensor_id loss = network->training.loss.node ? flow_id(flow, network->training.loss) : NO_TENSOR;
    for (size_t i = 0; loss == NO_TENSOR && i < network->fetches.count; i++) {
        if (is_candidate(checkup, network->fetches.items[i])) loss = network->fetches.items[i];
    }
    // The data may reach it only through ops that block the gradient.
    for (size_t i = 0; loss == NO_TENSOR && i < network->fetches.count; i++) {
        tensor_id id = network->fetches.items[i];
        if (adds_up_penalty(checkup, id)) loss = id;
    }
    if (loss == NO_TENSOR) loss = find_unfetched_loss(checkup);
    if (loss == NO_TENSOR || checkup_record(checkup, loss)->count != 1) return NULL;
    // Copies are not measured, so this one starts with its original's value.
    const struct tensor_record *measured = checkup_record(checkup, loss);
    checkup->records[loss].run = measured->run;
    checkup->records[loss].value = measured->value;
    checkup->records[loss].duties |= DUTY_LOSS;
    for (size_t i = 0; i < ARRAY_SIZE(checkup->watches); i++)
        checkup->watches[i][flow_node(flow, loss)->id] |= WATCH_AFTER;
    checkup->loss = loss;
    return NULL;
}

static double finite_mean(const double *numbers, size_t count) {
    double sum = 0;
    size_t finite = 0;
    for (size_t i = 0; i < count; i++) {
        sum += isfinite(numbers[i]) ? numbers[i] : 0;
        finite += isfinite(numbers[i]) != 0;
    }
    return finite ? sum / (double)finite : NAN;
}

// Guessing gives each class an equal share, and each target their mean. Of several, the worst counts.
static void compare_with_targets(const struct checkup *checkup, tensor_id id, struct loss_course *course) {
    const struct network *network = &checkup->network;
    const struct node *node = network_node(network, id);
    const struct tensor_record *error = &checkup->records[id];
    if (!error->examined_run || !NODE_COMPUTES(node, MATH_SUBTRACT, MATH_SQUARED_DIFFERENCE, MATH_CROSS_ENTROPY) ||
        node->input_count < 2 || network_flow(network)->tensors[id].slot || marked(network, id, MARK_FEEDS_LAYER))
        return;
    int side = marked(network, flow_input(network_flow(network), node, 0), MARK_LEARNED);
    tensor_id target = flow_input(network_flow(network), node, side);
    if (!marked(network, id, MARK_LEARNED) || marked(network, target, MARK_LEARNED) ||
        !marked(network, target, MARK_FROM_DATA))
        return;
    struct magnitude first = checkup_record(checkup, target)->first, last = checkup_record(checkup, target)->size;
    double power = node_math(node) == MATH_SQUARED_DIFFERENCE ? 0.5 : 1;
    if (node_math(node) == MATH_CROSS_ENTROPY) {
        const struct shape *logits = &checkup_record(checkup, flow_input(network_flow(network), node, 0))->shape;
        first.deviation = last.deviation = log((double)rows_of_softmax(node, logits).width);
    } else {
        course->largest_target = fmax(course->largest_target, fmax(first.largest, last.largest));
    }
    if (first.deviation > 0)
        course->first_error = fmax(course->first_error, pow(error->first.rms, power) / first.deviation);
    if (last.deviation > 0) course->error = fmax(course->error, pow(error->size.rms, power) / last.deviation);
}

struct loss_course checkup_loss_course(const struct checkup *checkup) {
    enum { RUNS_TO_FALL = 20, FIRST_RUNS = 3 };
    static const double least_fall = 0.05;
    const double *losses = checkup->report->losses.items;
    size_t count = checkup->report->losses.count;
    while (count && !isfinite(losses[count - 1])) count--;
    for (; count && !isfinite(losses[0]); count--) losses++;
    struct loss_course course = {NAN, NAN, .first_error = NAN, .error = NAN};
    if (!count) return course;
    size_t quarter = (count + 3) / 4;
    double early = finite_mean(losses, MIN(count, FIRST_RUNS));
    course.first = losses[0];
    course.late = finite_mean(losses + count - quarter, quarter);
    const tensor_ids *order = &network_flow(&checkup->network)->order;
    for (size_t i = 0; i < order->count; i++) compare_with_targets(checkup, order->items[i], &course);
    course.has_halved = course.first - course.late > fabs(course.first) / 2;
    // A capture may have only some of its program's steps.
    bool has_had_time = count >= RUNS_TO_FALL || (count >= RUNS_TO_FALL / 2 && checkup_steps(checkup) >= RUNS_TO_FALL);
    course.is_flat = has_had_time && early - course.late < least_fall * fabs(early) && !(course.error < GOOD_ERROR);
    return course;
}
