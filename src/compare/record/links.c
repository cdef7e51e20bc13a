#include "src/compare/record/links.h"

#include "runtime/state/variable.h"
#include "src/diagnosis/trace/calls.h"

static gdbg_status *add_input(const struct node *node, size_t input, edge_list *out) {
    return input < (size_t)node->input_count ? VEC_PUSH(out, node->inputs[input]) : NULL;
}

static gdbg_status *add_result(const struct graph *function, size_t result, edge_list *out) {
    return function && result < function->results.count ? VEC_PUSH(out, function->results.items[result]) : NULL;
}

static gdbg_status *links_of_argument(const struct node *node, struct call_site caller, edge_list *out) {
    if (!caller.node) return NULL;
    size_t index = argument_index(node);
    TRY(add_input(caller.node, index + (size_t)call_first_argument(caller.node), out));
    return caller.iteration > 0 ? add_result(loop_body(caller.node), index, out) : NULL;
}

// A loop that makes no pass hands on its own input.
static gdbg_status *links_of_call(struct edge tensor, edge_list *out) {
    const struct graph *body = loop_body(tensor.node), *callee = NULL;
    if (body) TRY(add_input(tensor.node, (size_t)tensor.slot, out));
    for (int i = 0; (callee = node_callee(tensor.node, i)); i++) {
        if (!body || callee == body) TRY(add_result(callee, (size_t)tensor.slot, out));
    }
    return NULL;
}

// The input that an op without functions may hand on, or -1.
static int input_handed_on(struct edge tensor) {
    const struct node *node = tensor.node;

    enum op_flow flow = node_flow(node);
    bool is_wire = flow == FLOW_IDENTITY || flow == FLOW_SWITCH || flow == FLOW_ENTER || flow == FLOW_EXIT ||
                   flow == FLOW_NEXT_ITERATION;
    return is_wire && node_family(node) != FAMILY_COPY ? 0 : copied_input(node, tensor.slot);
}

gdbg_status *find_links(struct edge tensor, struct call_site caller, edge_list *out, size_t *handed_on) {
    const struct node *node = tensor.node;
    bool is_argument = node_flow(node) == FLOW_ARGUMENT, is_call = node_callee(node, 0);
    if (is_argument) {
        TRY(links_of_argument(node, caller, out));
    } else if (is_call) {
        TRY(links_of_call(tensor, out));
    } else if (node_flow(node) == FLOW_MERGE) {
        for (int i = 0; tensor.slot == 0 && i < node->input_count; i++) TRY(add_input(node, (size_t)i, out));
    } else if (input_handed_on(tensor) >= 0) {
        TRY(add_input(node, (size_t)input_handed_on(tensor), out));
    }
    *handed_on = out->count;
    for (int i = 0; !is_call && i < node->input_count; i++) TRY(add_input(node, (size_t)i, out));
    return NULL;
}

// Copies

static bool could_copy(const struct sample *sample, const struct sample *from) {
    const struct dump_entry *a = sample->summary, *b = from->source->summary;
    if (!a || !b) return !a;
    struct shape shapes[] = {dump_entry_shape(a), dump_entry_shape(b)};
    const struct tensor_stats *x = &a->stats, *y = &b->stats;
    bool same_range = !stats_finite_count(x) || (x->min == y->min && x->max == y->max && x->mean == y->mean);
    return a->dtype == b->dtype && shape_equal(&shapes[0], &shapes[1]) && x->nan == y->nan && same_range;
}

// The latest execution of those tensors that the sample could be a copy of, or NULL.
static struct sample *find_original(const struct samples *samples, const struct sample *sample,
                                    const struct edge *tensors, size_t count) {
    struct sample *original = NULL;
    for (size_t i = 0; i < count; i++) {
        struct sample *from = samples_of(samples, tensors[i]).latest;
        if (from && (!original || from->order > original->order) && could_copy(sample, from)) original = from;
    }
    return original;
}

// Not every op numbers a function's arguments and results as it does its own inputs and outputs.
static gdbg_status *list_all_passed(const struct node *call, bool with_results, edge_list *out) {
    for (int i = 0; i < call->input_count; i++) TRY(add_input(call, (size_t)i, out));
    const struct graph *callee = NULL;
    for (int i = 0; with_results && (callee = node_callee(call, i)); i++) {
        for (size_t r = 0; r < callee->results.count; r++) TRY(add_result(callee, r, out));
    }
    return NULL;
}

static gdbg_status *find_inputs(struct samples *samples, struct sample *sample, struct call_site caller) {
    const struct node *node = sample->tensor.node;
    AUTO_FREE edge_list links = {0};
    size_t handed_on = 0;
    TRY(find_links(sample->tensor, caller, &links, &handed_on));
    struct sample *original = find_original(samples, sample, links.items, handed_on);
    const struct node *call = node_flow(node) == FLOW_ARGUMENT ? caller.node : node_callee(node, 0) ? node : NULL;
    if (!original && call) {
        TRY(list_all_passed(call, call == node || caller.iteration > 0, &links));
        original = find_original(samples, sample, links.items, links.count);
    }
    size_t count = original ? 1 : links.count - handed_on;
    TRY(ARENA_NEW(&samples->arena, sample->inputs, count));
    sample->input_count = (int)count;
    for (size_t i = 0; i < count; i++)
        sample->inputs[i] = original ? original : samples_of(samples, links.items[handed_on + i]).latest;
    if (original) sample->carriage = CARRIES_COPY;
    return NULL;
}

// Casts and quantisation

static bool is_wide_float(enum dtype dtype) { return dtype_is_float(dtype) && dtype_size(dtype) > 1; }

static bool can_stand_for_float(enum dtype dtype, size_t most_bytes) {
    return dtype_is_integer(dtype) ? dtype_size(dtype) <= most_bytes : dtype_is_float(dtype) && dtype_size(dtype) == 1;
}

// An op quantises or dequantises if, element for element, it takes floats to such numbers or back, with a scale.
static enum carriage carriage_of(const struct sample *sample) {
    const struct node *node = sample->tensor.node;
    const struct sample *input = sample->input_count ? sample->inputs[0] : NULL;
    if (!input || sample->tensor.slot || sample_count(input) != sample_count(sample)) return CARRIES_NOTHING;
    enum dtype from = sample_dtype(input), to = sample_dtype(sample);
    if (node_math(node) == MATH_CAST) {
        bool same_kind = dtype_is_float(from) ? dtype_is_float(to) : dtype_is_integer(from) && dtype_is_integer(to);
        return same_kind ? CARRIES_CAST : CARRIES_NOTHING;
    }
    if (node->op->stateful || node_has(node, OP_TOLD_SHAPE | OP_PICKS_POSITION) || node_family(node) == FAMILY_MOVE)
        return CARRIES_NOTHING;
    if (is_wide_float(from) && can_stand_for_float(to, 2)) return CARRIES_QUANTISED;
    bool has_scale = sample->input_count > 1 && sample->inputs[1] && dtype_is_float(sample_dtype(sample->inputs[1]));
    return has_scale && can_stand_for_float(from, 4) && is_wide_float(to) ? CARRIES_DEQUANTISED : CARRIES_NOTHING;
}

bool sample_is_quantised(const struct sample *sample) {
    if (sample->carriage != CARRIES_NOTHING) return sample->carriage >= CARRIES_QUANTISED;
    if (!dtype_is_float(sample_dtype(sample)) || !sample->input_count || !sample->inputs[0]) return false;
    // A product with packed weights.
    const struct sample *weights = sample->input_count > 2 ? sample->inputs[1] : NULL;
    return weights && weights->fixed && can_stand_for_float(sample_dtype(weights), 1) &&
           dtype_is_float(sample_dtype(sample->inputs[0])) && !sample_only_moves(sample);
}

bool sample_only_moves(const struct sample *sample) {
    return sample->carriage == CARRIES_COPY || node_family(sample->tensor.node) == FAMILY_MOVE;
}

// What follows from the inputs

static enum dtype narrower(enum dtype a, enum dtype b) {
    if (!dtype_is_float(b) || dtype_size(b) != 2) return a;
    return a == DT_INVALID || dtype_table[b].fraction_bits < dtype_table[a].fraction_bits ? b : a;
}

static bool brings_in_data(const struct sample *sample) {
    const struct node *node = sample->tensor.node;
    if (sample->carriage == CARRIES_COPY || node_is_variable(node) || node_purpose(node) == PURPOSE_READ_VARIABLE)
        return false;
    return sample->fed || node_is_placeholder(node) || node_flow(node) == FLOW_ARGUMENT || node->op->stateful;
}

static int branch_of(const struct graph *function, const struct node *caller) {
    if (!caller || (node_flow(caller) != FLOW_IF && node_flow(caller) != FLOW_CASE)) return 0;
    int index = 0;
    for (const char *const *name = node_traits(caller)->functions; name && *name; name++) {
        const struct attr *attr = node_attr(caller, *name);
        for (int i = 0; attr && attr->kind == ATTR_FUNC && i < attr->count; i++, index++) {
            if (model_function(function->model, attr->strings[i]) == function) return index + 1;
        }
    }
    return 0;
}

gdbg_status *link_sample(struct samples *samples, struct sample *sample, struct call_site caller) {
    if (!sample->fed) TRY(find_inputs(samples, sample, caller));
    if (sample->carriage != CARRIES_COPY) sample->carriage = carriage_of(sample);
    sample->source = sample->carriage == CARRIES_COPY ? sample->inputs[0]->source : sample;
    // Weights that are stored quantised have no float form but this.
    bool carries = sample->carriage == CARRIES_DEQUANTISED ? sample->inputs[0]->source->carriage == CARRIES_QUANTISED
                                                           : sample->carriage != CARRIES_NOTHING;
    sample->root = carries ? sample->inputs[0]->root : sample;
    sample->branch = branch_of(sample->tensor.node->graph, caller.node);
    sample->fixed = !brings_in_data(sample);
    sample->narrowest = narrower(DT_INVALID, sample_dtype(sample));
    for (int i = 0; i < sample->input_count && node_math(sample->tensor.node) != MATH_SHAPE; i++) {
        if (!sample->inputs[i]) continue;
        sample->fixed &= sample->inputs[i]->fixed;
        sample->narrowest = narrower(sample->narrowest, sample->inputs[i]->narrowest);
    }
    return NULL;
}
