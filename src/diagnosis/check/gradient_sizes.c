// Gradients that fade or swell on their way back, from layer to layer or from pass to pass of a loop.
#include "src/diagnosis/check/rules.h"

#include <math.h>

// The variable with the largest gradient among those at one depth.
struct gradient_level {
    size_t variable; // SIZE_MAX if there is none
    tensor_id layer; // where it meets the data
    double norm;
};

struct levels {
    struct gradient_level *items; // from the input on
    size_t count;
    tensor_id *meetings; // by variable
};

static void levels_free(struct levels *levels) {
    free(levels->items);
    free(levels->meetings);
}

// `examined` counts among the examined runs.
static void measure_levels(const struct checkup *checkup, size_t examined, size_t most, struct levels *levels) {
    const struct network *network = &checkup->network;
    for (size_t depth = 0; depth < most; depth++) levels->items[depth] = (struct gradient_level){SIZE_MAX};
    for (size_t i = 0; i < network->training.variables.count; i++) {
        double norm = checkup->weights[i].gradient_norms.items[examined];
        if (levels->meetings[i] == NO_TENSOR || !(norm > 0)) continue;
        struct gradient_level *level = &levels->items[network->depths[levels->meetings[i]]];
        // A layer goes by its matrix, though its bias may have the larger gradient.
        bool is_matrix = checkup->weights[i].shape.rank > 1;
        bool had_matrix = level->variable != SIZE_MAX && checkup->weights[level->variable].shape.rank > 1;
        if (is_matrix != had_matrix ? is_matrix : norm > level->norm)
            *level = (struct gradient_level){i, levels->meetings[i], level->norm};
        level->norm = fmax(level->norm, norm);
    }
    levels->count = 0;
    for (size_t depth = 0; depth < most; depth++) {
        if (levels->items[depth].variable != SIZE_MAX) levels->items[levels->count++] = levels->items[depth];
    }
}

static const struct gradient_level *largest_level(const struct levels *levels) {
    const struct gradient_level *largest = levels->items;
    for (size_t i = 0; i < levels->count; i++)
        largest = levels->items[i].norm > largest->norm ? &levels->items[i] : largest;
    return largest;
}

// A slighter fading counts if it is steady, and the loss has not moved. One that is all in one layer needs that too: a
// last layer that starts at 0 makes such a cliff, and soon outgrows it.
static bool fades(const struct levels *levels, bool loss_is_flat) {
    enum { LEAST_LAYERS = 3, LEAST_STEADY = 4 };
    const struct gradient_level *first = levels->items, *largest = largest_level(levels);
    size_t layers = (size_t)(largest - first) + 1, rising = 0;
    if (levels->count < LEAST_LAYERS || layers < LEAST_LAYERS) return false;
    for (size_t i = 1; i < layers; i++) rising += first[i].norm > 1.5 * first[i - 1].norm;
    double ratio = first->norm / largest->norm, next_ratio = first[1].norm / largest->norm;
    bool is_cliff = largest[-1].norm < 10 * first->norm;
    if (ratio <= 1e-4 && next_ratio <= 1e-2) return !is_cliff || (loss_is_flat && ratio <= 1e-6);
    return loss_is_flat && ratio <= 5e-3 && layers >= LEAST_STEADY && 4 * rising >= 3 * (layers - 1);
}

static bool swells(const struct levels *levels) {
    static const double least_norm = 1e3, least_ratio = 1e3;
    double largest = levels->count ? largest_level(levels)->norm : 0;
    return largest >= least_norm && largest >= least_ratio * levels->items[levels->count - 1].norm;
}

static const char *name_of(const struct checkup *checkup, const struct gradient_level *level) {
    return checkup->network.training.variables.items[level->variable].name;
}

static const struct node *node_of(const struct checkup *checkup, const struct gradient_level *level) {
    return checkup->network.training.variables.items[level->variable].value.node;
}

static gdbg_status *report_fading(struct checkup *checkup, const struct levels *levels, uint64_t run, bool is_note) {
    const struct gradient_level *first = levels->items, *largest = largest_level(levels);
    const struct node *activation = network_activation_after(&checkup->network, first->layer);
    bool squashes = activation && node_math(activation) == MATH_SIGMOID;
    double fold = pow(largest->norm / first->norm, 1 / (double)(largest - first));
    struct finding finding = {
        FINDING_VANISHING_GRADIENT,
        squashes ? activation : node_of(checkup, first),
        run,
        is_note,
        squashes && fold < 20
            ? "A sigmoid passes back a quarter of the gradient at most: use ReLUs, or add normalisation or skip "
              "connections."
            : "Start from larger weights (He's or Glorot's initialiser), or add normalisation or skip connections.",
        network_node(&checkup->network, first->layer)};
    return report_add(checkup->report, finding,
                      "The gradient's norm fades from %.3g at the layer of %s to %.3g at that of %s, %.3g-fold in each "
                      "of %zu layers.",
                      largest->norm, name_of(checkup, largest), first->norm, name_of(checkup, first), fold,
                      (size_t)(largest - first));
}

static gdbg_status *report_swelling(struct checkup *checkup, const struct levels *levels, uint64_t run) {
    const struct gradient_level *largest = largest_level(levels), *last = &levels->items[levels->count - 1];
    const struct node *layer = network_node(&checkup->network, largest->layer);
    const struct node *loop = network_loop_around(&checkup->network, layer);
    struct finding finding = {FINDING_EXPLODING, loop ? loop : node_of(checkup, largest), run,
                              .remedy = "Start from smaller weights, and clip the gradients.", .in_source = layer};
    return report_add(checkup->report, finding,
                      "The gradient's norm grows on its way back, from %.3g at the layer of %s to %.3g at that of %s.",
                      last->norm, name_of(checkup, last), largest->norm, name_of(checkup, largest));
}

// Every recurrence forgets. That is a fault where the loss says that it has learned nothing.
static gdbg_status *find_fading_loop(struct checkup *checkup) {
    const struct network *network = &checkup->network;
    const struct pass_sizes *least = NULL;
    tensor_id state = NO_TENSOR;
    for (size_t i = 0; i < checkup->followed.count; i++) {
        tensor_id id = checkup->followed.items[i];
        const struct pass_sizes *passes = checkup->records[id].passes;
        if (!passes || !passes->fading_passes) continue;
        if (!marked(network, id, MARK_BACKWARD) && marked(network, id, MARK_LAYER)) state = id;
        if (marked(network, id, MARK_BACKWARD) && (!least || passes->fading < least->fading)) least = passes;
    }
    if (!least || !least->fading_since || state == NO_TENSOR) return NULL;
    const struct node *loop = network_loop_around(network, network_node(network, state));
    struct finding finding = {FINDING_VANISHING_GRADIENT, loop ? loop : network_weights_of(network, state),
                              least->fading_since, checkup->report->has_made_up_data,
                              "Use an LSTM or a GRU, orthogonal recurrent weights, or shorter sequences."};
    return report_add(checkup->report, finding,
                      "The gradient fades %.3g-fold on its way back through %zu passes of the loop, so the early ones "
                      "teach it nothing, and the loss has not fallen.",
                      least->fading, least->fading_passes);
}

gdbg_status *find_uneven_gradients(struct checkup *checkup) {
    const struct network *network = &checkup->network;
    const struct training *training = &network->training;
    struct loss_course loss = checkup_loss_course(checkup);
    SCOPED(levels) levels = {0};
    size_t most = 1, fading_runs = 0, first_fading = 0, measured = 0;
    TRY(NEW(levels.meetings, training->variables.count));
    for (size_t i = 0; i < training->variables.count; i++) {
        levels.meetings[i] = network_meeting(network, flow_id(&training->flow, training->variables.items[i].value));
        if (levels.meetings[i] != NO_TENSOR) most = MAX(most, network->depths[levels.meetings[i]] + 1);
    }
    TRY(NEW(levels.items, most));
    for (size_t examined = 0; examined < checkup->examined_runs.count; examined++) {
        measure_levels(checkup, examined, most, &levels);
        measured += levels.count != 0;
        if (fades(&levels, loss.is_flat) && !fading_runs++) first_fading = examined;
        if (swells(&levels) && !report_count(checkup->report, FINDING_EXPLODING))
            TRY(report_swelling(checkup, &levels, checkup->examined_runs.items[examined]));
    }
    if (2 * fading_runs <= measured) return loss.is_flat ? find_fading_loop(checkup) : NULL;
    measure_levels(checkup, first_fading, most, &levels);
    // An adaptive optimizer may make up for it. The loss alone does not tell: the last bias can halve that.
    bool learns = loss.has_halved && checkup->weights[levels.items[0].variable].update_ratio >= 1e-5;
    return report_fading(checkup, &levels, checkup->examined_runs.items[first_fading], learns);
}
