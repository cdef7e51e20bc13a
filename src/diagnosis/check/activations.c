// Activations that have stopped responding: ReLUs that give only 0, and sigmoids, tanhs and softmaxes at their limits.
#include "src/diagnosis/check/rules.h"

#include <inttypes.h>
#include <math.h>

static tensor_id input_of(const struct network *network, tensor_id id) {
    return network_source(network, id, MARK_LEARNED);
}

// A layer, its bias and its normalisation, and no other use of them: not the hinge of a loss, nor a part of one.
static bool is_output_activation(const struct network *network, tensor_id id) {
    enum { MOST_STEPS = 16 };
    bool has_bias = false;
    for (int steps = 0; steps < MOST_STEPS && (id = input_of(network, id)) != NO_TENSOR; steps++) {
        const struct node *node = network_node(network, id);
        if (network_use_count(network, id) != 1) return false;
        if (marked(network, id, MARK_LAYER)) return true;
        if (network_rearranges(network, id) || node_math(node) == MATH_BATCH_NORM) continue;
        if (node_math(node) != MATH_ADD || has_bias || node->input_count != 2) return false;
        has_bias = true;
        if (marked(network, flow_input(network_flow(network), node, 0), MARK_FROM_DATA) &&
            marked(network, flow_input(network_flow(network), node, 1), MARK_FROM_DATA))
            return false;
    }
    return false;
}

static bool is_hidden_activation(const struct network *network, tensor_id id) {
    tensor_id input = input_of(network, id);
    return marked(network, id, MARK_FEEDS_LAYER) && input != NO_TENSOR &&
           network_layer_before(network, input) != NO_TENSOR;
}

bool is_rectifier(const struct network *network, tensor_id id) {
    return NODE_COMPUTES(network_node(network, id), MATH_RELU, MATH_MAXIMUM, MATH_CLIP) &&
           (is_hidden_activation(network, id) || is_output_activation(network, id));
}

// Dead units

struct deaths {
    tensor_id id;
    size_t count;
    double share;
    uint64_t since;
    bool is_fault;
};

// In training, a unit is dead if it has been silent for the last quarter of the runs.
static struct deaths count_deaths(const struct checkup *checkup, tensor_id id, struct loss_course loss) {
    enum { FEW_EXAMPLES = 8, SOME_EXAMPLES = 16, MANY_EXAMPLES = 32, MANY_UNITS = 16, MANY_ELEMENTS = 256 };
    const struct check_report *report = checkup->report;
    const struct tensor_record *record = &checkup->records[id];
    uint64_t window = report->trains ? MAX((report->run_count + 3) / 4, MIN(report->run_count, 4)) : report->run_count;
    uint64_t start = report->first_run + report->run_count - window;
    struct deaths deaths = {id, .since = report->first_run};
    if (!(record->duties & DUTY_UNITS) || !record->unit_count || record->run < start) return deaths;
    for (size_t unit = 0; unit < record->unit_count; unit++) {
        if (record->last_active[unit] >= start) continue;
        deaths.count++;
        deaths.since = MAX(deaths.since, record->last_active[unit] + 1);
    }
    deaths.share = (double)deaths.count / (double)record->unit_count;
    uint64_t examples = (uint64_t)MAX(checkup->batch, 1) * (checkup->data_varies ? window : 1);
    bool is_hidden = marked(&checkup->network, id, MARK_FEEDS_LAYER);
    bool died_in_vain = report->trains && record->unit_count >= MANY_UNITS && !loss.has_halved &&
                        deaths.share - (double)record->silent_at_first / (double)record->unit_count >= 0.4;
    double least = !is_hidden || examples < (report->trains ? SOME_EXAMPLES : MANY_EXAMPLES) ? 0.98
                   : died_in_vain                                                            ? 0.75
                                                                                             : 0.9;
    deaths.is_fault =
        examples >= FEW_EXAMPLES ? deaths.share >= least : deaths.share == 1 && record->count >= MANY_ELEMENTS;
    if (examples < FEW_EXAMPLES && !deaths.is_fault) deaths.share = 0;
    return deaths;
}

static gdbg_status *report_deaths(struct checkup *checkup, struct deaths deaths, size_t others) {
    struct check_report *report = checkup->report;
    const struct network *network = &checkup->network;
    const struct tensor_record *record = &checkup->records[deaths.id];
    bool died_later = report->trains && 2 * record->silent_at_first <= record->unit_count + deaths.count - 1 &&
                      deaths.since > report->first_run;
    struct finding finding = {FINDING_DEAD_UNITS, network_node(network, deaths.id), deaths.since,
                              !deaths.is_fault || report->has_made_up_data};
    finding.remedy =
        !marked(network, deaths.id, MARK_FEEDS_LAYER)
            ? "Leave the last layer linear, or end it in a softplus: no gradient passes a ReLU whose input is negative."
        : died_later ? "Lower the learning rate or warm it up, or use a leaky ReLU, from which a unit can recover."
                     : "Look at the layer's bias and initial weights, and at the sign and scale of its input.";
    SCOPED(text) words = {0};
    if (record->unit_count == 1)
        text_add(&words, "Its one unit gives");
    else
        text_printf(&words, "%zu of its %zu units give", deaths.count, record->unit_count);
    text_printf(&words, " 0 for every example in %s.",
                RUNS_TEXT(report->model, deaths.since, report->first_run + report->run_count - 1));
    if (died_later && record->unit_count > 1)
        text_printf(&words, " In the first run, %zu did.", record->silent_at_first);
    if (others) text_printf(&words, " %zu more layer%s like it.", others, others == 1 ? " is" : "s are");
    TRY(text_status(&words));
    return report_add(report, finding, "%s", words.data);
}

gdbg_status *find_dead_units(struct checkup *checkup) {
    static const double worth_a_note = 0.7;
    struct deaths first = {NO_TENSOR}, worst = {NO_TENSOR};
    struct loss_course loss = checkup_loss_course(checkup);
    size_t faults = 0;
    for (size_t i = 0; i < checkup->followed.count; i++) {
        struct deaths deaths = count_deaths(checkup, checkup->followed.items[i], loss);
        if (deaths.is_fault && !faults++) first = deaths;
        if (deaths.is_fault != worst.is_fault ? deaths.is_fault : deaths.share > worst.share) worst = deaths;
    }
    if (!faults) return worst.share >= worth_a_note ? report_deaths(checkup, worst, 0) : NULL;
    // The first may have starved the worst.
    if (first.id != worst.id) TRY(report_deaths(checkup, first, 0));
    return report_deaths(checkup, worst, faults - 1 - (first.id != worst.id));
}

// Saturation

// "Flat" is where the slope is under a twentieth of its greatest, and "extreme" where it is under a 250th.
void measure_flatness(struct checkup *checkup, tensor_id id, const gdbg_tensor *tensor) {
    static const double mostly = 0.75;
    struct tensor_record *record = &checkup->records[id];
    const struct node *node = network_node(&checkup->network, id);
    struct row_figures figures = {0};
    if (node_math(node) == MATH_SIGMOID) {
        figures = (struct row_figures){sample_share_outside(tensor, 0.013, 0.987),
                                       sample_share_outside(tensor, 0.001, 0.999)};
    } else if (node_math(node) == MATH_TANH) {
        figures = (struct row_figures){sample_share_outside(tensor, -0.975, 0.975),
                                       sample_share_outside(tensor, -0.998, 0.998)};
    } else if (node_math(node) == MATH_SOFTMAX) {
        struct row_layout rows = rows_of_softmax(node, &tensor->shape);
        record->width = rows.width;
        if (rows.width > 1) figures = sample_rows(tensor, rows);
    } else {
        return;
    }
    record->flat += (figures.share_peaked - record->flat) / (double)record->executions;
    record->extreme += (figures.share_one_hot - record->extreme) / (double)record->executions;
    if (checkup->examined_runs.count == 1) record->first_flat = record->flat;
    if (record->flat < mostly) record->flat_since = 0;
    if (record->flat >= mostly && !record->flat_since) record->flat_since = checkup->run;
}

// As in a swish, a GELU or a gated linear unit, where the gradient has another way round.
static bool gates_own_input(const struct network *network, tensor_id id) {
    enum { MOST_VISITED = 8 };
    const struct flow *flow = network_flow(network);
    tensor_id layer = network_layer_before(network, input_of(network, id)), queue[MOST_VISITED] = {id};
    for (size_t next = 0, count = 1; next < count; next++) {
        struct flow_links uses = flow_uses(flow, queue[next]);
        for (const struct flow_link *use = uses.items; use < uses.items + uses.count; use++) {
            const struct node *user = flow_node(flow, use->to);
            if (!network_computes(network, use->to)) continue;
            for (int i = 0; node_math(user) == MATH_MULTIPLY && i < user->input_count; i++) {
                tensor_id other = flow_input(flow, user, i);
                if (other != queue[next] && network_layer_before(network, other) == layer) return true;
            }
            bool goes_on = flow_is_copy(flow, use->to) || NODE_COMPUTES(user, MATH_ADD, MATH_MULTIPLY, MATH_CAST);
            if (goes_on && count < MOST_VISITED) queue[count++] = use->to;
        }
    }
    return false;
}

// Whether the gradient is computed from it.
static bool passes_gradient(const struct network *network, tensor_id id) {
    struct flow_links uses = flow_uses(network_flow(network), id);
    for (size_t i = 0; i < uses.count; i++) {
        if (marked(network, uses.items[i].to, MARK_BACKWARD)) return true;
    }
    return false;
}

// Many outputs for each example, a few of which say yes: tags, or the pixels of a small object.
static bool picks_a_few(const struct checkup *checkup, tensor_id id) {
    enum { MANY_OUTPUTS = 8 };
    const struct tensor_record *record = &checkup->records[id];
    return node_math(network_node(&checkup->network, id)) == MATH_SIGMOID &&
           record->count >= MANY_OUTPUTS * (size_t)MAX(checkup->batch, 1) && record->size.rms < 0.3 &&
           record->size.largest > 0.3;
}

enum saturation { SATURATION_NONE, SATURATION_ODD, SATURATION_FAULTY };

// An output at its limits is a confident one, which is wrong only if the loss says so.
static enum saturation judge_saturation(const struct checkup *checkup, tensor_id id, struct loss_course loss) {
    enum { LEAST_ELEMENTS = 16 };
    const struct network *network = &checkup->network;
    const struct tensor_record *record = &checkup->records[id];
    if (!record->flat_since || record->share_masked >= 0.5 || input_of(network, id) == NO_TENSOR)
        return SATURATION_NONE;
    bool trains = checkup->report->trains && marked(network, id, MARK_FROM_TRAINED);
    if (!marked(network, id, MARK_FEEDS_LAYER)) {
        bool is_wrong = loss.late >= (loss.has_halved ? 1 : 0.1) && !(loss.error < GOOD_ERROR);
        if (!trains || !passes_gradient(network, id) || record->flat < 0.9 || !is_wrong) return SATURATION_NONE;
        if (picks_a_few(checkup, id)) return loss.has_halved ? SATURATION_NONE : SATURATION_ODD;
        return record->extreme >= 0.97 || (record->flat >= 0.97 && loss.is_flat) ? SATURATION_FAULTY : SATURATION_ODD;
    }
    bool is_softmax = node_math(network_node(network, id)) == MATH_SOFTMAX;
    if (record->count * record->executions < LEAST_ELEMENTS) return SATURATION_NONE;
    if (!is_softmax && (!is_hidden_activation(network, id) || gates_own_input(network, id))) return SATURATION_NONE;
    bool began_so = record->flat_since == checkup->report->first_run && record->extreme >= 0.6;
    bool is_faulty = !trains ? record->extreme >= 0.9
                             : began_so || (record->flat >= 0.9 && !loss.has_halved) || record->extreme >= 0.98;
    // Training that succeeds drives units to their limits too.
    bool does_well = began_so ? loss.first_error < GOOD_ERROR : loss.error < GOOD_ERROR;
    return is_faulty && !does_well ? SATURATION_FAULTY : SATURATION_ODD;
}

static const char *remedy_for_saturation(const struct checkup *checkup, tensor_id id, struct loss_course loss) {
    bool is_softmax = node_math(network_node(&checkup->network, id)) == MATH_SOFTMAX;
    if (!marked(&checkup->network, id, MARK_FEEDS_LAYER)) {
        if (loss.largest_target > 1) return "The targets go past 1: scale them into its range, or leave it out.";
        if (loss.largest_target > 0) return "Lower the learning rate, or leave the last layer linear.";
        return "Take the loss from the logits, with a cross entropy made for them, and lower the learning rate.";
    }
    if (checkup->records[id].flat_since > checkup->report->first_run)
        return "Lower the learning rate, or normalise what goes into it.";
    return is_softmax ? "Scale the scores down, as attention does by the root of the keys' width."
                      : "Make the weights before it smaller (Glorot's initialiser suits it), or normalise its input.";
}

gdbg_status *find_saturation(struct checkup *checkup) {
    const struct network *network = &checkup->network;
    const tensor_ids *order = &network_flow(network)->order;
    struct loss_course loss = checkup_loss_course(checkup);
    tensor_id id = NO_TENSOR;
    enum saturation worst = SATURATION_NONE;
    size_t others = 0;
    for (size_t i = 0; i < order->count; i++) {
        enum saturation saturation = judge_saturation(checkup, order->items[i], loss);
        others = saturation > worst ? 0 : others + (saturation == worst);
        if (saturation > worst) id = order->items[i];
        worst = MAX(worst, saturation);
    }
    if (id == NO_TENSOR) return NULL;
    const struct tensor_record *record = &checkup->records[id];
    const struct node *node = network_node(network, id);
    SCOPED(text) words = {0};
    text_printf(&words, "%.0f%% of its %s, where next to no gradient passes", 100 * record->flat,
                node_math(node) == MATH_SOFTMAX ? "rows are all but one-hot"
                : node_math(node) == MATH_TANH  ? "values are all but -1 or 1"
                                                : "values are all but 0 or 1");
    double driven = checkup_record(checkup, input_of(network, id))->size.largest;
    if (!record->share_masked) text_printf(&words, ": its input reaches %.3g", driven);
    text_add(&words, ".");
    if (record->flat_since > checkup->report->first_run)
        text_printf(&words, " In the first run %.0f%% were.", 100 * record->first_flat);
    if (others) text_printf(&words, " %zu more activation%s like it.", others, others == 1 ? " is" : "s are");
    TRY(text_status(&words));
    bool is_note = worst == SATURATION_ODD || checkup->report->has_made_up_data;
    struct finding finding = {FINDING_SATURATED, node, record->flat_since, is_note,
                              remedy_for_saturation(checkup, id, loss)};
    return report_add(checkup->report, finding, "%s", words.data);
}
