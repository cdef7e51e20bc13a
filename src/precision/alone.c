#include "src/precision/alone.h"

#include "base/interrupt.h"
#include "runtime/rewrite/float_roles.h"
#include "runtime/tensor/convert.h"
#include "runtime/threads/float_mode.h"

#include <math.h>

// One call of a node's kernel

struct lone_call {
    const struct node *node;
    struct arena arena;
    gdbg_tensor **inputs, **outputs;
};

static void lone_call_free(struct lone_call *call) {
    for (int i = 0; call->inputs && i < call->node->input_count; i++) tensor_release(call->inputs[i]);
    for (int i = 0; call->outputs && i < call->node->output_count; i++) tensor_release(call->outputs[i]);
    arena_free(&call->arena);
}

static gdbg_status *lone_call_init(struct lone_call *call) {
    TRY(ARENA_NEW(&call->arena, call->inputs, call->node->input_count));
    return ARENA_NEW(&call->arena, call->outputs, call->node->output_count);
}

static gdbg_status *compute(const struct lone_execution *execution, struct lone_call *own) {
    const struct node *node = own->node;
    struct kernel_choice choice = kernel_choose(execution->registry, node);
    if (!choice.def) return status_new(GDBG_UNIMPLEMENTED, "gdbg cannot run %s", node->op->name);
    struct kernel_setup setup = {.node = node, .def = choice.def, .env = execution->env, .arena = &own->arena};
    gdbg_status *status = choice.def->prepare ? choice.def->prepare(&setup) : NULL;
    struct kernel_call call = {.node = node,
                               .def = choice.def,
                               .params = setup.params,
                               .env = execution->env,
                               .pool = execution->env->pool,
                               .scratch = &own->arena,
                               .in = own->inputs,
                               .out = own->outputs,
                               .out_ports = node->outputs,
                               .in_count = node->input_count,
                               .out_count = node->output_count};
    uint64_t float_mode = float_mode_enter(model_flushes_denormals(node->graph->model));
    if (!status) status = choice.widened ? kernel_compute_widened(&call, choice.dtype) : choice.def->compute(&call);
    float_mode_set(float_mode);
    if (setup.params && choice.def->release) choice.def->release(setup.params);
    return status;
}

// Leaves `*ran` false if the kernel refuses its inputs.
static gdbg_status *try_to_compute(const struct lone_execution *execution, struct lone_call *call, bool *ran) {
    AUTO(gdbg_status) failure = compute(execution, call);
    *ran = !failure;
    return failure && (failure->code == GDBG_RESOURCE_EXHAUSTED || interrupt_caused(failure)) ? STEAL(failure) : NULL;
}

static void find_worst(const struct lone_execution *execution, gdbg_tensor *const *outputs, struct lone_result *out) {
    for (int slot = 0; slot < execution->wide->output_count; slot++) {
        struct deviation deviation = deviation_of(execution->outputs[slot], outputs[slot]);
        out->largest = MAX(out->largest, deviation.largest);
        if (slot && deviation.error <= out->deviation.error) continue;
        out->deviation = deviation;
        out->slot = slot;
        out->shape = execution->outputs[slot]->shape;
    }
}

// Rounding

static gdbg_status *pass_through(gdbg_tensor *value, enum dtype through, enum dtype dtype, gdbg_tensor **out) {
    AUTO(gdbg_tensor) rounded = NULL;
    TRY(tensor_convert(value, through, &rounded));
    return tensor_convert(rounded, dtype, out);
}

static enum dtype narrow_type(const struct lone_execution *execution, struct port port, const struct op_arg *arg) {
    return execution->rounding && dtype_can_be_retyped(port.dtype) && float_arg_is_open(arg) ? execution->rounding
                                                                                             : port.dtype;
}

static enum dtype input_type(const struct lone_execution *execution, int input) {
    return narrow_type(execution, execution->narrow->input_ports[input], node_input_arg(execution->narrow, input));
}

static enum dtype output_type(const struct lone_execution *execution, int slot) {
    return narrow_type(execution, execution->narrow->outputs[slot], node_output_arg(execution->narrow, slot));
}

// To as many digits as the type has, but with no bounds to the exponent.
static gdbg_status *drop_digits(gdbg_tensor *value, enum dtype dtype, gdbg_tensor **out) {
    AUTO(gdbg_tensor) doubles = NULL;
    TRY(tensor_new(DT_FLOAT64, &value->shape, &doubles));
    tensor_read_doubles(value, 0, value->count, doubles->data);
    uint64_t unit = (uint64_t)1 << (dtype_table[DT_FLOAT64].fraction_bits - dtype_table[dtype].fraction_bits);
    for (size_t i = 0; i < value->count; i++) {
        uint64_t bits = 0;
        memcpy(&bits, tensor_element(doubles, i), sizeof bits);
        bits = (bits + unit / 2 - !(bits & unit)) & -unit; // ties to even
        memcpy(tensor_element(doubles, i), &bits, sizeof bits);
    }
    return tensor_convert(doubles, value->dtype, out);
}

// The cause, by experiments with the wide kernel

enum { ALL_INPUTS = -1 };

// Its error if only that input is rounded.
static gdbg_status *error_from_rounding(const struct lone_execution *execution, int input, bool keeps_range,
                                        double *out) {
    SCOPED(lone_call) call = {execution->wide};
    TRY(lone_call_init(&call));
    for (int i = 0; i < call.node->input_count; i++) {
        gdbg_tensor *value = execution->inputs[i];
        enum dtype dtype = input == ALL_INPUTS || input == i ? input_type(execution, i) : value->dtype;
        TRY(keeps_range && dtype != value->dtype ? drop_digits(value, dtype, &call.inputs[i])
                                                 : pass_through(value, dtype, value->dtype, &call.inputs[i]));
    }
    bool ran = false;
    struct lone_result result = {0};
    TRY(try_to_compute(execution, &call, &ran));
    if (ran) find_worst(execution, call.outputs, &result);
    *out = ran ? result.deviation.error : INFINITY;
    return NULL;
}

// The elements of a tensor that say most about its fit to a type. Each is 0 if there is none.
struct extremes {
    double greatest, least; // by magnitude, of the finite ones that are not zero
    double lost;            // the greatest that rounds to zero
};

static struct extremes extremes_of(const gdbg_tensor *tensor, enum dtype dtype) {
    enum { BLOCK = 512 };
    struct extremes found = {0};
    double block[BLOCK], vanishing = dtype_spacing_at(dtype, 0) / 2;
    for (size_t start = 0; start < tensor->count; start += BLOCK) {
        size_t count = MIN(BLOCK, tensor->count - start);
        tensor_read_doubles(tensor, start, count, block);
        for (size_t i = 0; i < count; i++) {
            double size = fabs(block[i]);
            if (size == 0 || !isfinite(size)) continue;
            if (size > fabs(found.greatest)) found.greatest = block[i];
            if (found.least == 0 || size < fabs(found.least)) found.least = block[i];
            if (size <= vanishing && size > fabs(found.lost)) found.lost = block[i];
        }
    }
    return found;
}

// For a tensor that does harm by leaving the type's range.
static void blame_range(const gdbg_tensor *tensor, struct lone_result *out) {
    struct extremes extremes = extremes_of(tensor, out->dtype);
    bool overflows = fabs(extremes.greatest) > dtype_largest(out->dtype);
    out->cause = overflows ? CAUSE_OVERFLOW : CAUSE_UNDERFLOW;
    out->value = overflows || fabs(extremes.greatest) < dtype_least_normal(out->dtype) ? extremes.greatest
                 : extremes.lost != 0                                                  ? extremes.lost
                                                                                       : extremes.least;
}

// Returns with `out->place` as it was if no single input is to blame.
static gdbg_status *blame_one_input(const struct lone_execution *execution, double limit, struct lone_result *out) {
    double worst = limit, error = 0;
    for (int i = 0; i < execution->wide->input_count && isfinite(worst); i++) {
        if (input_type(execution, i) == execution->inputs[i]->dtype) continue;
        TRY(error_from_rounding(execution, i, false, &error));
        if (error <= worst) continue;
        worst = error;
        out->place = IN_INPUT;
        out->input = i;
    }
    if (out->place != IN_INPUT) return NULL;
    const gdbg_tensor *input = execution->inputs[out->input];
    out->dtype = input_type(execution, out->input);
    out->value = extremes_of(input, out->dtype).greatest;
    TRY(error_from_rounding(execution, out->input, true, &error));
    bool overflows = isinf(worst) && fabs(out->value) > dtype_largest(out->dtype);
    if (error <= limit || overflows) blame_range(input, out);
    return NULL;
}

static gdbg_status *blame_inputs_together(const struct lone_execution *execution, double limit,
                                          struct lone_result *out) {
    double error = 0;
    TRY(error_from_rounding(execution, ALL_INPUTS, false, &error));
    if (error <= limit) return NULL;
    limit = error / 2;
    TRY(error_from_rounding(execution, ALL_INPUTS, true, &error));
    for (int i = 0; i < execution->wide->input_count; i++) {
        if (input_type(execution, i) == execution->inputs[i]->dtype) continue;
        double value = extremes_of(execution->inputs[i], out->dtype).greatest;
        bool says_more = error > limit ? fabs(value) > fabs(out->value) : value != 0 && fabs(value) < fabs(out->value);
        if (out->place == IN_INPUT && !says_more) continue;
        out->place = IN_INPUT;
        out->input = i;
        out->value = value;
    }
    if (out->place == IN_INPUT && error <= limit) blame_range(execution->inputs[out->input], out);
    return NULL;
}

static gdbg_status *find_cause(const struct lone_execution *execution, double limit, struct lone_result *out) {
    out->cause = CAUSE_DIGITS;
    out->place = IN_ARITHMETIC;
    TRY(blame_one_input(execution, limit, out));
    if (out->place == IN_INPUT) return NULL;
    gdbg_tensor *output = execution->outputs[out->slot];
    AUTO(gdbg_tensor) rounded = NULL;
    TRY(tensor_convert(output, output_type(execution, out->slot), &rounded));
    double share = limit / 3; // of the error, that the inputs or the output must have to be blamed for it
    if (deviation_of(output, rounded).error <= share) return blame_inputs_together(execution, share, out);
    out->place = IN_OUTPUT;
    out->dtype = rounded->dtype;
    struct extremes extremes = extremes_of(output, out->dtype);
    out->value = extremes.greatest;
    if (fabs(out->value) > dtype_largest(out->dtype) || fabs(out->value) < dtype_least_normal(out->dtype))
        blame_range(output, out);
    return NULL;
}

// The trial itself

static enum dtype narrowest_type(const struct lone_execution *execution) {
    enum dtype found = DT_FLOAT64;
    for (int i = 0; i < execution->wide->input_count; i++) {
        if (input_type(execution, i) != execution->wide->input_ports[i].dtype) found = input_type(execution, i);
    }
    for (int slot = 0; slot < execution->wide->output_count; slot++) {
        if (output_type(execution, slot) != execution->wide->outputs[slot].dtype) found = output_type(execution, slot);
    }
    return found;
}

gdbg_status *lone_execution_try(const struct lone_execution *execution, double limit, struct lone_result *out) {
    SCOPED(lone_call) call = {execution->narrow};
    *out = (struct lone_result){.dtype = narrowest_type(execution)};
    TRY(lone_call_init(&call));
    for (int i = 0; i < call.node->input_count; i++) {
        gdbg_tensor *known = execution->narrow_inputs[i];
        enum dtype dtype = input_type(execution, i);
        TRY(pass_through(known && known->dtype == dtype ? known : execution->inputs[i], dtype,
                         call.node->input_ports[i].dtype, &call.inputs[i]));
    }
    bool ran = false;
    TRY(try_to_compute(execution, &call, &ran));
    if (!ran) {
        out->deviation.error = INFINITY;
        out->cause = CAUSE_REFUSAL;
        return NULL;
    }
    for (int slot = 0; slot < call.node->output_count; slot++) {
        gdbg_tensor *rounded = NULL;
        TRY(tensor_convert(call.outputs[slot], output_type(execution, slot), &rounded));
        tensor_replace(&call.outputs[slot], rounded);
    }
    find_worst(execution, call.outputs, out);
    return out->deviation.error > limit ? find_cause(execution, limit, out) : NULL;
}
