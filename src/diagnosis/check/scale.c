// Inputs that reach the first layer at a scale that it was not made for.
#include "src/diagnosis/check/rules.h"

#include <math.h>

static const double large = 15, tiny = 0.005; // as a root mean square

// The input that a tensor mostly comes from, if that is by way of no layer; else NO_TENSOR.
static tensor_id input_behind(const struct checkup *checkup, tensor_id id) {
    const struct network *network = &checkup->network;
    for (size_t steps = 0; steps < network_flow(network)->count && !marked(network, id, MARK_INPUT); steps++) {
        if (marked(network, id, MARK_LAYER)) return NO_TENSOR;
        struct flow_links sources = flow_sources(network_flow(network), id);
        tensor_id best = NO_TENSOR;
        double most = -1;
        for (const struct flow_link *link = sources.items; link < sources.items + sources.count; link++) {
            const struct tensor_record *record = checkup_record(checkup, link->from);
            double size = record->examined_run ? record->first.rms : INFINITY; // a list, or a file's bytes
            if (link->kind == LINK_CARRIES || !marked(network, link->from, MARK_FROM_INPUT) || size <= most) continue;
            best = link->from;
            most = size;
        }
        if (best == NO_TENSOR) return NO_TENSOR;
        id = best;
    }
    return marked(network, id, MARK_INPUT) ? id : NO_TENSOR;
}

// Appends nothing unless the tensor is an activation or a batch norm that large values have overwhelmed.
static void write_overwhelmed(const struct checkup *checkup, tensor_id id, bool is_trained, struct text *out) {
    const struct network *network = &checkup->network;
    const struct tensor_record *record = &checkup->records[id];
    const struct node *node = network_node(network, id);
    tensor_id input = network_source(network, id, MARK_LEARNED);
    if (input == NO_TENSOR) return;
    double driven = checkup_record(checkup, input)->first.largest;
    bool is_normalised = node_math(node) == MATH_BATCH_NORM && network_flow(network)->tensors[id].slot == 0;
    if (record->first_flat >= (is_trained ? 0.5 : 0.75) && driven >= (is_trained ? 20 : 100))
        text_printf(out, "That saturates %.0f%% of %s.", 100 * record->first_flat, node->name);
    else if (is_normalised && record->first.rms >= large)
        text_printf(out, "%s was made for smaller ones, and gives up to %.3g.", node->name, record->first.largest);
}

// What large inputs do to the rest of the model. Appends nothing if they are absorbed, as by a normalisation.
static void write_consequence(const struct checkup *checkup, bool is_trained, struct text *out) {
    const struct network *network = &checkup->network;
    const tensor_ids *order = &network_flow(network)->order;
    for (size_t i = 0; i < order->count && !out->size; i++)
        write_overwhelmed(checkup, order->items[i], is_trained, out);
    if (out->size) return;
    tensor_id last = network->layers.items[0];
    for (size_t i = 0; i < network->layers.count; i++) {
        tensor_id id = network->layers.items[i];
        if (checkup->records[id].examined_run && network->depths[id] >= network->depths[last]) last = id;
    }
    // A linear model is as good at any scale, once its learning rate suits that.
    struct loss_course loss = checkup_loss_course(checkup);
    bool learns = loss.late < loss.first / 100 && !(loss.error >= 1);
    if (!is_trained || (network->depths[last] == 1 && learns)) return;
    if (checkup->records[last].first.rms >= 5) {
        text_printf(out, "In the first run the last layer gives up to %.3g", checkup->records[last].first.largest);
        if (isfinite(loss.first)) text_printf(out, ", and the loss is %.4g", loss.first);
        text_add(out, ".");
    } else if (report_count(checkup->report, FINDING_DEAD_UNITS) || report_count(checkup->report, FINDING_EXPLODING)) {
        if (checkup->records[network->layers.items[0]].first.rms >= 1)
            text_add(out, "The first updates are too large by as much.");
    }
}

static gdbg_status *judge_layer(struct checkup *checkup, tensor_id layer) {
    const struct network *network = &checkup->network;
    struct check_report *report = checkup->report;
    tensor_id operand = network_source(network, layer, MARK_FROM_INPUT);
    if (operand == NO_TENSOR || !node_is_product(network_node(network, layer))) return NULL;
    struct magnitude given = checkup_record(checkup, operand)->first;
    bool is_trained = marked(network, layer, MARK_FROM_TRAINED);
    bool is_tiny = is_trained && given.rms > 0 && given.largest <= tiny && checkup_loss_course(checkup).is_flat;
    tensor_id input = given.rms >= large || is_tiny ? input_behind(checkup, operand) : NO_TENSOR;
    if (input == NO_TENSOR || checkup->is_reported[network_node(network, input)->id]) return NULL;
    const struct tensor_record *fed = &checkup->records[input];
    if (!is_tiny && fed->examined_run && fed->first.rms < large) return NULL; // the model scales it up by itself
    SCOPED(text) consequence = {0};
    if (is_tiny)
        text_add(&consequence, "The loss has not fallen.");
    else
        write_consequence(checkup, is_trained, &consequence);
    TRY(text_status(&consequence));
    if (!consequence.size && checkup->records[layer].first.rms < large) return NULL;
    checkup->is_reported[network_node(network, input)->id] = true;
    bool looks_like_pixels = given.largest > 200 && given.largest <= 255;
    struct finding finding = {
        FINDING_UNSCALED_INPUT,
        network_node(network, input),
        report->first_run,
        !consequence.size || report->has_made_up_data,
        !is_trained         ? "Give it the same preprocessing as it had in training."
        : looks_like_pixels ? "Divide it by 255."
                            : "Standardise each feature: subtract its mean, and divide by its standard deviation.",
        network_node(network, layer)};
    return report_add(report, finding, "It reaches %s with values up to %.4g, and a root mean square of %.3g. %s",
                      network_node(network, layer)->name, given.largest, given.rms,
                      consequence.size ? consequence.data : "No harm was seen to come of that.");
}

gdbg_status *find_unscaled_input(struct checkup *checkup) {
    for (size_t i = 0; i < checkup->network.layers.count; i++)
        TRY(judge_layer(checkup, checkup->network.layers.items[i]));
    return NULL;
}
