#include "src/diagnosis/check/rules.h"

#include "runtime/tensor/convert.h"
#include "runtime/tensor/stats.h"

#include <math.h>

gdbg_status *checkup_init(struct checkup *checkup) {
    const struct training *training = &checkup->network.training;
    checkup->loss = NO_TENSOR;
    TRY(NEW(checkup->records, training->flow.count));
    TRY(NEW(checkup->is_reported, training->flow.model->nodes.count));
    TRY(NEW(checkup->weights, training->variables.count));
    for (size_t i = 0; i < training->variables.count; i++) {
        checkup->weights[i] = (struct weight_record){.first_rms = NAN, .update_ratio = NAN};
        checkup->weights[i].shape = *attr_shape(training->variables.items[i].value.node, "shape");
        checkup->report->trains |= training->variables.items[i].gradient.node != NULL;
    }
    return checkup_assign_duties(checkup);
}

void checkup_free(struct checkup *checkup) {
    for (size_t id = 0; checkup->records && id < checkup->network.training.flow.count; id++) {
        if (checkup->records[id].passes) free(checkup->records[id].passes->sizes.items);
        free(checkup->records[id].passes);
        free(checkup->records[id].last_active);
    }
    for (size_t i = 0; checkup->weights && i < checkup->network.training.variables.count; i++) {
        tensor_release(checkup->weights[i].held);
        free(checkup->weights[i].gradient_norms.items);
    }
    free(checkup->records);
    free(checkup->weights);
    free(checkup->watches[0]);
    free(checkup->watches[1]);
    free(checkup->is_reported);
    free(checkup->followed.items);
    free(checkup->examined_runs.items);
    free(checkup->crossings.items);
    network_free(&checkup->network);
}

bool checkup_missed(const struct checkup *checkup, tensor_id id) {
    const struct flow *flow = network_flow(&checkup->network);
    for (size_t steps = 0; !(checkup->records[id].duties & DUTY_MEASURE); steps++) {
        if (!flow_is_copy(flow, id) || flow_sources(flow, id).count != 1 || steps == flow->count) return false;
        id = flow_sources(flow, id).items[0].from;
    }
    return !checkup->records[id].run && !checkup->report->is_of_dump; // which may leave out any node
}

const struct tensor_record *checkup_record(const struct checkup *checkup, tensor_id id) {
    const struct flow *flow = network_flow(&checkup->network);
    for (size_t steps = 0; !checkup->records[id].examined_run && flow_is_copy(flow, id) && steps < flow->count;
         steps++) {
        struct flow_links sources = flow_sources(flow, id);
        size_t taken = 0; // of a branch
        while (taken + 1 < sources.count && checkup_missed(checkup, sources.items[taken].from)) taken++;
        id = sources.items[taken].from;
    }
    return &checkup->records[id];
}

gdbg_status *checkup_begin_run(struct checkup *checkup, uint64_t run, bool is_examined) {
    checkup->run = run;
    checkup->is_examined = is_examined;
    checkup->met_bad = checkup->met_new_bad = checkup->met_stray = checkup->test_failed = false;
    if (!is_examined) return NULL;
    for (size_t i = 0; i < checkup->network.training.variables.count; i++)
        TRY(VEC_PUSH(&checkup->weights[i].gradient_norms, NAN));
    return VEC_PUSH(&checkup->examined_runs, run);
}

gdbg_status *checkup_inputs(struct checkup *checkup, const struct node *node, gdbg_tensor *const inputs[SEEN_INPUTS]) {
    if (checkup->is_reported[node->id] || !inputs[0]) return NULL;
    tensor_id id = flow_output(network_flow(&checkup->network), node);
    if (takes_logits(node)) return judge_logits(checkup, node, inputs[0]);
    if (checkup->is_examined && may_cross_rows(node) && inputs[1]) TRY(note_crossing(checkup, node, inputs));
    return may_wrap_round(&checkup->network, id) ? judge_integers(checkup, node, inputs) : NULL;
}

// Outputs

static void guard(struct checkup *checkup, tensor_id id, gdbg_tensor *tensor) {
    struct tensor_record *record = &checkup->records[id];
    uint16_t strict = DUTY_GUARD | DUTY_GUARD_TEST | (checkup->is_examined ? DUTY_LATE_GUARD : 0);
    if (!(record->duties & (strict | DUTY_GUARD_MASK)) || tensor_is_finite(checkup->pool, tensor)) return;
    struct tensor_stats stats;
    tensor_measure(checkup->pool, tensor, &stats);
    bool may_be_mask = !stats.nan && !stats.pos_inf;
    if (may_be_mask && !(record->duties & strict)) return; // a row that is all -inf gives NaN, which is seen further on
    checkup->met_stray |= stats.nan || (stats.pos_inf && marked(&checkup->network, id, MARK_FROM_DATA));
    checkup->met_bad = true;
    checkup->met_new_bad |= !record->has_been_bad;
    checkup->test_failed |= (record->duties & DUTY_GUARD_TEST) != 0;
    record->has_been_bad = true;
}

static gdbg_status *note_pass(struct checkup *checkup, struct tensor_record *record, double size, int64_t iteration) {
    if (!record->passes) TRY(NEW(record->passes, 1));
    if (iteration <= record->passes->iteration) judge_passes(record->passes, checkup->run);
    record->passes->iteration = iteration;
    return VEC_PUSH(&record->passes->sizes, size);
}

// ONNX's RNN is a loop within one node, whose first output has the state of each pass.
static gdbg_status *note_inner_passes(struct checkup *checkup, tensor_id id, gdbg_tensor *states) {
    enum { RANK = 4 };
    const struct node *node = network_node(&checkup->network, id);
    if (states->shape.rank != RANK || !node_attr(node, "hidden_size") || attr_int(node, "layout")) return NULL;
    size_t passes = (size_t)states->shape.dims[0];
    bool is_reversed = bytes_is(attr_string(node, "direction"), "reverse");
    for (size_t pass = 0; pass < passes; pass++) {
        AUTO(gdbg_tensor) state = NULL;
        size_t offset = (is_reversed ? passes - 1 - pass : pass) * (tensor_size(states) / passes);
        TRY(tensor_view(states, states->dtype, SHAPE((int64_t)(states->count / passes)), offset, &state));
        TRY(note_pass(checkup, &checkup->records[id], sample_largest(state), (int64_t)pass));
    }
    return NULL;
}

static gdbg_status *note_units(struct checkup *checkup, tensor_id id, const gdbg_tensor *tensor) {
    struct tensor_record *record = &checkup->records[id];
    const struct network *network = &checkup->network;
    tensor_id layer = network_layer_before(network, flow_input(network_flow(network), network_node(network, id), 0));
    int rank = tensor->shape.rank,
        axis = layer == NO_TENSOR ? -1 : node_channel_axis(network_node(network, layer), rank);
    struct row_layout rows = rows_along(&tensor->shape, rank < 2 ? -1 : axis < 0 ? rank - 1 : axis);
    if (!record->last_active) {
        TRY(NEW(record->last_active, rows.width));
        record->unit_count = rows.width;
    }
    if (rows.width == record->unit_count)
        note_active_units(tensor, rows, record->last_active, checkup->run);
    else
        record->duties &= (uint16_t)~DUTY_UNITS; // that axis is not one of units
    return NULL;
}

// A sum of large terms that cancel is left with their rounding errors. In a 16-bit type, a few units of the last place
// may be all the signal that there is.
static struct tolerance rounding_noise(const struct checkup *checkup, tensor_id id, const gdbg_tensor *tensor) {
    const struct flow *flow = network_flow(&checkup->network);
    const struct node *node = flow_node(flow, id);
    struct flow_links sources = flow_sources(flow, id);
    if (!dtype_is_float(tensor->dtype) || !sources.count) return (struct tolerance){0};
    double unit = ldexp(1, -dtype_table[tensor->dtype].fraction_bits);
    struct tolerance noise = {.relative = dtype_size(tensor->dtype) < sizeof(float) ? 0 : 8 * unit};
    if (NODE_COMPUTES(node, MATH_ADD, MATH_SUBTRACT)) {
        noise.absolute = INFINITY;
        for (const struct flow_link *term = sources.items; term < sources.items + sources.count; term++)
            noise.absolute = fmin(noise.absolute, 2 * unit * checkup_record(checkup, term->from)->size.largest);
    } else if (NODE_COMPUTES(node, MATH_SUM, MATH_MEAN, MATH_AVERAGE_POOL)) {
        const struct tensor_record *terms = checkup_record(checkup, sources.items[0].from);
        double count = node_math(node) == MATH_SUM ? (double)terms->count / (double)tensor->count : 1;
        noise.absolute = noise.relative * terms->size.rms * count;
    }
    return noise;
}

static bool has_equal_parts(struct tensor_record *record, const gdbg_tensor *tensor, size_t parts,
                            struct tolerance noise) {
    if (!parts_are_equal(tensor, parts, noise)) return false;
    record->is_blurred |= !parts_are_equal(tensor, parts, (struct tolerance){0});
    return true;
}

// Examples are the rows of a batch or, where it has just one and the weights stay as they are, the runs.
static bool is_same_for_all(struct checkup *checkup, tensor_id id, const gdbg_tensor *tensor, bool is_first) {
    struct tensor_record *record = &checkup->records[id];
    bool hands_on = flow_is_copy(network_flow(&checkup->network), id) ||
                    node_family(network_node(&checkup->network, id)) == FAMILY_TAKE;
    if (hands_on && !marked(&checkup->network, id, MARK_INPUT)) return false;
    struct tolerance noise = rounding_noise(checkup, id, tensor);
    if (checkup->batch > 1 && tensor->shape.rank && tensor->shape.dims[0] == checkup->batch)
        return has_equal_parts(record, tensor, (size_t)checkup->batch, noise);
    if (tensor->count > 1 && has_equal_parts(record, tensor, tensor->count, noise)) return true;
    if (checkup->batch > 1 || checkup->report->trains || !checkup->data_varies || !is_first) return false;
    uint64_t before = record->digest;
    record->digest = sample_digest(tensor);
    return before == record->digest;
}

static void measure(struct checkup *checkup, tensor_id id, const gdbg_tensor *tensor) {
    struct tensor_record *record = &checkup->records[id];
    bool is_first = record->examined_run != checkup->run;
    struct magnitude size = sample_magnitude(tensor);
    if (is_first || size.rms > record->size.rms) record->size = size;
    if (checkup->examined_runs.count == 1 || !record->examined_run) record->first = record->size;
    record->executions = is_first ? 1 : record->executions + 1;
    record->examined_run = checkup->run;
    record->count = tensor->count;
    record->shape = tensor->shape;
    if (!is_same_for_all(checkup, id, tensor, is_first))
        record->same_since = 0;
    else if (is_first && !record->same_since)
        record->same_since = checkup->run;
    measure_flatness(checkup, id, tensor);
}

// The batch is that of the largest input.
static void note_input(struct checkup *checkup, const gdbg_tensor *tensor) {
    if (checkup->batch_run == checkup->run && tensor->count <= checkup->batch_size) return;
    checkup->batch = tensor->shape.rank ? tensor->shape.dims[0] : 0;
    checkup->batch_run = checkup->run;
    checkup->batch_size = tensor->count;
}

static void note_trained(struct checkup *checkup, tensor_id id, gdbg_tensor *tensor) {
    const struct training *training = &checkup->network.training;
    for (size_t i = 0; i < training->variables.count; i++) {
        const struct trained_variable *variable = &training->variables.items[i];
        struct weight_record *weight = &checkup->weights[i];
        if (edge_equal(variable->value, training->flow.tensors[id]) && !variable->updates.count) {
            if (!checkup->is_examined || !checkup->follows_step) tensor_release(STEAL(weight->held));
            checkup_weight(checkup, i, tensor, true);
        } else if (checkup->is_examined && edge_equal(variable->gradient, training->flow.tensors[id])) {
            double norm = tensor_norm(tensor, NULL);
            weight->gradient_norms.items[weight->gradient_norms.count - 1] = isfinite(norm) ? norm : NAN;
        }
    }
}

gdbg_status *checkup_output(struct checkup *checkup, tensor_id id, gdbg_tensor *tensor, int64_t iteration) {
    struct tensor_record *record = &checkup->records[id];
    bool is_first = record->run != checkup->run;
    record->run = checkup->run;
    if (is_first) record->largest = 0;
    if (!tensor || !tensor->count || !dtype_is_numeric(tensor->dtype)) return NULL;
    guard(checkup, id, tensor);
    bool fades = (record->duties & DUTY_FADE) && tensor->shape.rank && tensor->shape.dims[0] == checkup->batch;
    if ((record->duties & DUTY_SIZE) || (fades && checkup->is_examined)) {
        double size = sample_largest(tensor);
        record->largest = fmax(record->largest, size);
        if (iteration >= 0)
            TRY(note_pass(checkup, record, size, iteration));
        else if (size >= EXPLODED)
            TRY(note_inner_passes(checkup, id, tensor));
    }
    if (tensor->count == 1) record->value = tensor_double_at(tensor, 0);
    if (record->duties & DUTY_UNITS) TRY(note_units(checkup, id, tensor));
    if (record->duties & (DUTY_WEIGHT | DUTY_GRADIENT)) note_trained(checkup, id, tensor);
    if (!checkup->is_examined || !(record->duties & DUTY_MEASURE)) return NULL;
    if (marked(&checkup->network, id, MARK_INPUT)) note_input(checkup, tensor);
    measure(checkup, id, tensor);
    return NULL;
}

bool checkup_weight(struct checkup *checkup, size_t index, gdbg_tensor *value, bool holds) {
    struct weight_record *weight = &checkup->weights[index];
    AUTO(gdbg_tensor) before = STEAL(weight->held);
    if (!value || !dtype_is_float(value->dtype)) return false;
    uint64_t digest = weight->digest;
    weight->digest = sample_digest(value);
    weight->shape = value->shape;
    double rms = sample_magnitude(value).rms;
    if (rms > 0 || isnan(weight->first_rms)) weight->rms = rms;
    if (isnan(weight->first_rms)) weight->first_rms = rms;
    if (holds) weight->held = tensor_retain(value);
    if (!before || before->count != value->count) return digest != weight->digest;
    double change = before == value ? 0 : tensor_norm(value, before), norm = tensor_norm(before, NULL);
    weight->has_changed |= change != 0;
    if (isfinite(change) && (change != 0 || !checkup->test_failed))
        weight->update_ratio = change == 0 ? 0 : change / (norm > 0 ? norm : change);
    return change != 0;
}

gdbg_status *checkup_end_run(struct checkup *checkup) {
    const struct flow *flow = network_flow(&checkup->network);
    struct check_report *report = checkup->report;
    for (size_t i = 0; i < checkup->followed.count; i++) {
        struct tensor_record *record = &checkup->records[checkup->followed.items[i]];
        if (record->passes) judge_passes(record->passes, checkup->run);
        for (size_t unit = 0; !report->run_count && unit < record->unit_count; unit++)
            record->silent_at_first += !record->last_active[unit];
    }
    TRY(note_swelling(checkup));
    if (checkup->is_examined && checkup->loss == NO_TENSOR) TRY(checkup_find_loss(checkup));
    if (!report->run_count++) report->first_run = checkup->run;
    report->examined_count = checkup->examined_runs.count;
    if (checkup->loss == NO_TENSOR) return NULL;
    report->loss = flow->tensors[checkup->loss];
    while (report->losses.count + 1 < report->run_count) TRY(VEC_PUSH(&report->losses, NAN));
    const struct tensor_record *loss = &checkup->records[checkup->loss];
    return VEC_PUSH(&report->losses, loss->run == checkup->run ? loss->value : NAN);
}

void checkup_abandon_run(struct checkup *checkup) {
    if (!checkup->is_examined) return;
    checkup->examined_runs.count--;
    for (size_t i = 0; i < checkup->network.training.variables.count; i++) checkup->weights[i].gradient_norms.count--;
}
