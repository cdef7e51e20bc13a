// Values that grow without bound: from pass to pass of a loop, from layer to layer, or from run to run.
#include "src/diagnosis/check/rules.h"

#include <math.h>

static const double large = EXPLODED, least_growth = 300;

// Loops

// A sum, or a sum of sums, grows as well, but by less than tenfold over the second half of the way.
static bool grows_geometrically(const double *sizes, size_t peak) {
    enum { LEAST_PASSES = 4 };
    double start = fmax(sizes[0], sizes[MIN(peak, 1)]);
    if (peak + 1 < LEAST_PASSES || sizes[peak] < large || sizes[peak] < least_growth * start) return false;
    size_t first = 0; // a sequence may be padded at its start
    while (sizes[first + 1] <= 2 * start) first++;
    double middle = sizes[(first + peak + 1) / 2];
    return peak - first + 1 >= LEAST_PASSES && sizes[peak] >= 10 * middle && middle >= 3 * start;
}

void judge_passes(struct pass_sizes *passes, uint64_t run) {
    const double *sizes = passes->sizes.items;
    size_t count = passes->sizes.count, peak = 0;
    passes->sizes.count = 0;
    for (; count && sizes[0] == 0; count--) sizes++;
    while (count && sizes[count - 1] == 0) count--;
    if (count < 2) return;
    for (size_t i = 0; i < count; i++) peak = sizes[i] > sizes[peak] ? i : peak;
    passes->fading = sizes[peak] / sizes[count - 1];
    passes->fading_passes = count - peak;
    if (passes->fading < FADED) passes->fading_since = 0;
    if (passes->fading >= FADED && !passes->fading_since) passes->fading_since = run;
    if (passes->growth_run || !grows_geometrically(sizes, peak)) return;
    passes->growth_run = run;
    passes->growth_passes = peak + 1;
    passes->grew_from = sizes[0];
    passes->grew_to = sizes[peak];
}

static gdbg_status *find_growing_loop(struct checkup *checkup) {
    const struct network *network = &checkup->network;
    tensor_id id = NO_TENSOR;
    for (size_t i = 0; i < checkup->followed.count; i++) {
        const struct pass_sizes *passes = checkup->records[checkup->followed.items[i]].passes;
        if (!passes || !passes->growth_run || marked(network, checkup->followed.items[i], MARK_BACKWARD)) continue;
        if (id == NO_TENSOR || passes->growth_run < checkup->records[id].passes->growth_run)
            id = checkup->followed.items[i];
    }
    if (id == NO_TENSOR) return NULL;
    const struct pass_sizes *passes = checkup->records[id].passes;
    const struct node *grower = network_node(network, flow_original(network_flow(network), id));
    const struct node *node = network_loop_around(network, grower);
    if (!node && !node_attr(grower, "hidden_size")) node = network_activation_after(network, id);
    struct finding finding = {
        FINDING_EXPLODING, node ? node : grower, passes->growth_run,
        .remedy = "Bound the state, with tanh, an LSTM or a GRU, or make the recurrent weights smaller. Clipping the "
                  "gradients does not stop this."};
    return report_add(checkup->report, finding,
                      "%s grows from %.3g to %.3g in %zu passes of the loop, %.2f-fold a pass.", grower->name,
                      passes->grew_from, passes->grew_to, passes->growth_passes,
                      pow(passes->grew_to / passes->grew_from, 1 / (double)(passes->growth_passes - 1)));
}

// Layers

// The layers before a tensor, each of which gave more than the one before.
struct swell {
    tensor_id first, last;
    size_t layers;
};

static double largest_now(const struct checkup *checkup, tensor_id id) {
    return checkup->records[id].run == checkup->run ? checkup->records[id].largest : 0;
}

gdbg_status *note_swelling(struct checkup *checkup) {
    enum { LEAST_LAYERS = 4 };
    static const double least_gain = 1.1;
    const struct network *network = &checkup->network;
    const struct flow *flow = network_flow(network);
    bool any_is_large = false;
    for (size_t i = 0; i < network->layers.count; i++)
        any_is_large |= largest_now(checkup, network->layers.items[i]) >= large;
    if (!any_is_large || checkup->swelling.run) return NULL;
    AUTO_FREE struct swell *swells = NULL;
    TRY(NEW(swells, flow->count));
    for (size_t i = 0; i < flow->order.count; i++) {
        tensor_id id = flow->order.items[i];
        struct swell *swell = &swells[id];
        struct flow_links sources = flow_sources(flow, id);
        for (const struct flow_link *link = sources.items; link < sources.items + sources.count; link++) {
            const struct swell *other = &swells[link->from];
            if (other->layers &&
                (!swell->layers || largest_now(checkup, other->last) > largest_now(checkup, swell->last)))
                *swell = *other;
        }
        if (!marked(network, id, MARK_LAYER) || largest_now(checkup, id) == 0) continue;
        double to = largest_now(checkup, id);
        bool goes_on = swell->layers && to >= least_gain * largest_now(checkup, swell->last);
        *swell = (struct swell){goes_on ? swell->first : id, id, goes_on ? swell->layers + 1 : 1};
        double from = largest_now(checkup, swell->first);
        if (swell->layers >= LEAST_LAYERS && to >= large && to >= least_growth * from && to > checkup->swelling.to)
            checkup->swelling = (struct swelling){checkup->run, swell->first, id, swell->layers, from, to};
    }
    return NULL;
}

static gdbg_status *report_swelling(struct checkup *checkup) {
    const struct network *network = &checkup->network;
    const struct swelling *swelling = &checkup->swelling;
    const struct node *activation = network_activation_after(network, swelling->first);
    struct finding finding = {
        FINDING_EXPLODING, activation ? activation : network_weights_of(network, swelling->first), swelling->run,
        .remedy =
            "Make the weights smaller (He's or Glorot's initialiser keeps the scale), or normalise between layers.",
        .in_source = network_node(network, swelling->first)};
    return report_add(checkup->report, finding,
                      "Values grow from %.3g at %s to %.3g at %s, %.2f-fold in each of %zu layers.", swelling->from,
                      network_node(network, swelling->first)->name, swelling->to,
                      network_node(network, swelling->last)->name,
                      pow(swelling->to / swelling->from, 1 / (double)(swelling->layers - 1)), swelling->layers - 1);
}

// Runs

// One that starts at 0 would otherwise grow without measure.
static double growth_of(const struct weight_record *weight) {
    static const double small = 0.1;
    return isnan(weight->first_rms) ? 0 : weight->rms / fmax(weight->first_rms, small);
}

static gdbg_status *find_divergence(struct checkup *checkup) {
    const struct training *training = &checkup->network.training;
    struct check_report *report = checkup->report;
    size_t most = SIZE_MAX;
    double score = 0;
    for (size_t i = 0; i < training->variables.count; i++) {
        double growth = growth_of(&checkup->weights[i]),
               weighted = checkup->weights[i].shape.rank > 1 ? 10 * growth : growth;
        if (weighted > score) most = i;
        score = fmax(score, weighted);
    }
    if (most == SIZE_MAX) return NULL;
    const struct weight_record *weight = &checkup->weights[most];
    struct loss_course loss = checkup_loss_course(checkup);
    double growth = growth_of(weight), peak = 0;
    uint64_t onset = 0;
    for (size_t i = 0; i < report->losses.count; i++) {
        peak = isfinite(report->losses.items[i]) ? fmax(peak, report->losses.items[i]) : peak;
        if (!onset && peak > 10 * fabs(loss.first)) onset = report->first_run + i;
    }
    double base = fmax(fabs(loss.first), 0.1); // a critic's loss starts near 0
    bool stays_up = loss.late >= 100 * base ? growth >= 2 : loss.late >= 10 * base && growth >= 10;
    bool went_up = peak >= large * base && growth >= 10 && !loss.has_halved;
    if (!stays_up && !went_up && (growth < large || loss.has_halved)) return NULL;
    struct finding finding = {FINDING_EXPLODING, training->variables.items[most].value.node,
                              onset ? onset : report->first_run + report->run_count - 1,
                              .remedy = "Lower the learning rate, or clip the gradients."};
    SCOPED(text) words = {0};
    text_printf(&words, "The updates make it grow from a root mean square of %.3g to %.3g", weight->first_rms,
                weight->rms);
    if (onset) text_printf(&words, ", and the loss from %.3g to %.3g", loss.first, peak);
    TRY(text_status(&words));
    return report_add(report, finding, "%s.", words.data);
}

// What is there before any update comes first.
gdbg_status *find_explosion(struct checkup *checkup) {
    struct check_report *report = checkup->report;
    // Layers that are to give large targets have no other way.
    if (checkup->swelling.to <= 10 * checkup_loss_course(checkup).largest_target) checkup->swelling.run = 0;
    if (checkup->swelling.run == report->first_run) return report_swelling(checkup);
    TRY(find_growing_loop(checkup));
    if (!report_count(report, FINDING_EXPLODING)) TRY(find_divergence(checkup));
    return checkup->swelling.run && !report_count(report, FINDING_EXPLODING) ? report_swelling(checkup) : NULL;
}
