#include "src/diagnosis/harm/hiding.h"

#include "base/interrupt.h"
#include "runtime/tensor/convert.h"
#include "src/diagnosis/harm/widening.h"
#include "src/diagnosis/trace/handover.h"

#include <math.h>

static void hiding_free(struct hiding *hiding) {
    tensor_release(hiding->result);
    for (size_t i = 0; i < hiding->alternative_count; i++) tensor_release(hiding->alternatives[i]);
}

void hidings_free(struct hidings *hidings) {
    for (size_t i = 0; i < hidings->list.count; i++) hiding_free(&hidings->list.items[i]);
    free(hidings->list.items);
    *hidings = (struct hidings){0};
}

size_t hiding_next_change(const struct hiding *hiding, size_t alternative, size_t from) {
    const gdbg_tensor *result = hiding->result, *other = hiding->alternatives[alternative];
    if (!shape_equal(&result->shape, &other->shape)) return from == 0 ? 0 : NO_INDEX;
    if (from == 0 && tensor_identical(result, other)) return NO_INDEX;
    for (size_t i = from; i < result->count; i++) {
        if (!elements_are_equal(result, other, i) && !badness_at(result, i) && !badness_at(other, i)) return i;
    }
    return NO_INDEX;
}

// Which steps to look at

// These give a bad element wherever they are given one, if they use it at all.
static bool cannot_hide(const struct node *node) {
    enum op_family family = node_family(node);
    if (node_purpose(node) == PURPOSE_DATASET || node_purpose(node) == PURPOSE_READ_DATASET) return true;
    if (family == FAMILY_COPY || family == FAMILY_MOVE || family == FAMILY_PUT || node_flow(node) != FLOW_KERNEL)
        return true;
    if (node_hands_over(node)) return true; // the nodes inside it, and its proxies, are looked at instead
    return NODE_COMPUTES(node, MATH_ADD, MATH_SUBTRACT, MATH_MULTIPLY, MATH_NEGATE, MATH_ABS, MATH_SQUARE, MATH_SQRT,
                         MATH_SUM, MATH_MEAN, MATH_MATMUL, MATH_EINSUM, MATH_CONVOLUTION, MATH_DEPTHWISE_CONVOLUTION,
                         MATH_GRADIENT_DESCENT, MATH_SHAPE);
}

static bool has_ordinary_result(const struct trace_step *step) {
    for (int slot = 0; slot < step->output_count; slot++) {
        struct trace_value *output = step->outputs[slot];
        if (!output) continue;
        if (!output->bad || !value_tensor(output)) return true;
        struct tensor_stats stats;
        tensor_measure(output->trace->pool, output->tensor, &stats);
        if (stats_finite_count(&stats)) return true;
    }
    return node_effects(step->node) & EFFECT_CHANGES_STATE;
}

// `x != x` and `abs(x) < inf` are tests too.
static bool tests_finiteness(const struct trace_step *step) {
    if (node_has(step->node, OP_TESTS_FINITE)) return true;
    if (!node_has(step->node, OP_COMPARES) || step->input_count != 2 || !step->inputs[0] || !step->inputs[1])
        return false;
    for (int i = 0; i < 2; i++) {
        const gdbg_tensor *bound = step->inputs[i]->born == BORN_MEANT ? value_tensor(step->inputs[i]) : NULL;
        if (bound && bound->count == 1) return true;
    }
    return value_source(step->inputs[0]) == value_source(step->inputs[1]);
}

// Which bad operands stand for no number

static bool casts_to_integer(const struct trace_step *step) {
    return node_math(step->node) == MATH_CAST && dtype_is_integer(step->node->outputs[0].dtype);
}

// A division by 0 makes one by accident. Data that hold only -inf, or are used as they came, are a mask or a bound.
static bool holds_stray_infinity(struct trace_value *value) {
    const struct trace_step *maker = value_source(value)->step;
    bool is_computed = maker && !maker->fed && first_bad_input(maker);
    return (value->born & BORN_AT_POLE) || ((value->born & BORN_IN_DATA) && is_computed && (value->bad & BAD_POS_INF));
}

static bool divides_whole_rows(const struct trace_step *step, int input) {
    const gdbg_tensor *dividend = input == 1 ? value_tensor(step->inputs[0]) : NULL;
    return node_math(step->node) == MATH_DIVIDE && dividend && dividend->count > step->inputs[1]->tensor->count;
}

// A stray infinity gives its limit in most ops. It is no number where it wins a choice, is compared, or zeroes rows.
static uint8_t numberless_kinds(const struct trace_step *step, int input) {
    struct trace_value *value = step->inputs[input];
    const struct node *node = step->node;
    if (tests_finiteness(step)) return value->born == BORN_MEANT ? 0 : BAD_ANY;
    if (casts_to_integer(step) || dtype_is_complex(value_dtype(value))) return BAD_ANY;
    if (!value_tensor(value) || !holds_stray_infinity(value)) return BAD_NAN;
    if (node_has(node, OP_PICKS_POSITION))
        return BAD_NAN | (node_math(node) == MATH_ARGMIN ? BAD_NEG_INF : BAD_POS_INF);
    return node_has(node, OP_COMPARES) || divides_whole_rows(step, input) ? BAD_ANY : BAD_NAN;
}

// Running a step again

enum stand_in { STAND_IN_HIGH, STAND_IN_LOW, STAND_IN_ZERO, STAND_IN_ONE };

// Twice the largest finite operand, so that a stand-in lies beyond them all.
static double beyond_operands(const struct trace_step *step) {
    double most = 1;
    for (int i = 0; i < step->input_count; i++) {
        const gdbg_tensor *tensor = step->inputs[i]->tensor;
        if (!dtype_can_be_bad(tensor->dtype)) continue;
        struct tensor_stats stats;
        tensor_measure(step->inputs[i]->trace->pool, tensor, &stats);
        most = fmax(most, fmax(-stats.min, stats.max));
    }
    return 2 * most;
}

// Neighbours differ, or a row of nothing but NaN would have the same winner whatever stood in.
static double stand_in_at(enum stand_in stand_in, double beyond, size_t index) {
    enum { LEVELS = 61, STRIDE = 23 };
    double size = beyond * (1 + (double)(index * STRIDE % LEVELS) / LEVELS);
    return stand_in == STAND_IN_HIGH ? size : stand_in == STAND_IN_LOW ? -size : stand_in == STAND_IN_ONE;
}

static gdbg_status *put_stand_ins(const struct trace_step *step, enum stand_in stand_in, struct probe *probe) {
    double beyond = beyond_operands(step);
    for (int i = 0; i < step->input_count; i++) {
        const struct trace_value *value = step->inputs[i];
        uint8_t kinds = value->bad ? value->bad & numberless_kinds(step, i) : 0;
        if (!kinds) continue;
        gdbg_tensor **input = &probe_inputs(probe)[i];
        TRY(tensor_unshare(input));
        bool spares_masks = value->wide && !casts_to_integer(step);
        double limit = largest_number((*input)->dtype) / 2;
        for (size_t at = 0; at < (*input)->count; at++) {
            if (!(badness_at(*input, at) & kinds) || (spares_masks && isinf(tensor_double_at(value->wide, at))))
                continue;
            set_number(*input, at, stand_in_at(stand_in, fmin(beyond, limit), at));
        }
    }
    return NULL;
}

// The outputs of a step's runs, each in the dtype that it had.
struct reruns {
    const struct trace_step *step;
    struct hiding *by_slot;
};

static void reruns_free(struct reruns *reruns) {
    for (int slot = 0; reruns->by_slot && slot < reruns->step->node->output_count; slot++)
        hiding_free(&reruns->by_slot[slot]);
    free(reruns->by_slot);
}

// The first run gives the results, and the others alternatives. Sets `*ran` unless the kernel fails.
static gdbg_status *add_rerun(struct reruns *reruns, struct probe *probe, bool *ran) {
    const struct trace_step *step = reruns->step;
    gdbg_tensor *const *outputs = probe ? probe_run(probe) : NULL;
    *ran = outputs != NULL;
    for (int slot = 0; outputs && slot < step->node->output_count; slot++) {
        struct hiding *hiding = &reruns->by_slot[slot];
        enum dtype dtype = step->node->outputs[slot].dtype;
        if (!step->outputs[slot] || !outputs[slot] || step->node->outputs[slot].is_ref ||
            dtype_kind(dtype) == KIND_OPAQUE)
            continue;
        gdbg_tensor *output = NULL;
        TRY(tensor_seal(outputs[slot]));
        if (outputs[slot]->dtype == dtype)
            output = tensor_retain(outputs[slot]);
        else
            TRY(tensor_convert(outputs[slot], dtype, &output));
        *(hiding->result ? &hiding->alternatives[hiding->alternative_count++] : &hiding->result) = output;
    }
    return NULL;
}

struct hiding_search {
    const struct kernel_registry *registry;
    struct hidings *found;
    struct hiding common; // what is known of the step that is being looked at
};

static gdbg_status *add_unknown(struct hiding_search *search) {
    struct hiding unknown = search->common;
    unknown.kind = HIDING_UNKNOWN;
    return VEC_PUSH(&search->found->list, unknown);
}

// Takes over the outputs that differ.
static gdbg_status *add_changed(struct hiding_search *search, struct reruns *reruns) {
    for (int slot = 0; slot < reruns->step->node->output_count; slot++) {
        struct hiding *outputs = &reruns->by_slot[slot], added = search->common;
        TRY(VEC_RESERVE(&search->found->list, 1));
        for (size_t i = 0; i < outputs->alternative_count; i++) {
            if (hiding_next_change(outputs, i, 0) != NO_INDEX)
                added.alternatives[added.alternative_count++] = STEAL(outputs->alternatives[i]);
        }
        if (!added.alternative_count) continue;
        added.slot = slot;
        added.result = STEAL(outputs->result);
        search->found->list.items[search->found->list.count++] = added;
    }
    return NULL;
}

static gdbg_status *try_stand_ins(struct hiding_search *search, enum stand_in first, enum stand_in last) {
    const struct trace_step *step = search->common.step;
    SCOPED(reruns) reruns = {step};
    TRY(NEW(reruns.by_slot, step->node->output_count));
    bool any_ran = false;
    for (int turn = -1; turn <= (int)(last - first); turn++) {
        AUTO(probe) probe = NULL;
        TRY(probe_new(search->registry, step, (struct probe_options){.may_draw = true}, &probe));
        if (probe && turn >= 0) TRY(put_stand_ins(step, (enum stand_in)((int)first + turn), probe));
        bool ran = false;
        TRY(add_rerun(&reruns, probe, &ran));
        if (turn < 0 && !ran) break;
        any_ran |= turn >= 0 && ran;
    }
    return any_ran ? add_changed(search, &reruns) : add_unknown(search);
}

static gdbg_status *try_widened(struct hiding_search *search) {
    const struct trace_step *step = search->common.step;
    SCOPED(reruns) reruns = {step};
    TRY(NEW(reruns.by_slot, step->node->output_count));
    bool ran = true;
    for (int widened = 0; widened <= 1 && ran; widened++) {
        AUTO(probe) probe = NULL;
        TRY(wide_probe_new(search->registry, step, widened, &probe));
        TRY(add_rerun(&reruns, probe, &ran));
    }
    return ran ? add_changed(search, &reruns) : add_unknown(search);
}

static gdbg_status *look_at(struct hiding_search *search, const struct trace_step *step, size_t occurrence) {
    uint8_t bad = 0, born = 0, numberless = 0;
    bool has_wide = false, is_complete = true;
    for (int i = 0; i < step->input_count; i++) {
        struct trace_value *input = step->inputs[i];
        if (!input || !input->bad) continue;
        bad |= input->bad;
        born |= input->born;
        numberless |= input->bad & numberless_kinds(step, i);
        has_wide |= input->wide != NULL;
        is_complete &= value_tensor(input) || input->born == BORN_MEANT;
    }
    search->common = (struct hiding){.step = step, .occurrence = occurrence, .kinds = bad, .born = born};
    if ((!numberless && !has_wide && is_complete) || !has_ordinary_result(step)) return NULL;
    if (!is_complete || step->output_count > step->node->output_count) return add_unknown(search);
    bool tests = tests_finiteness(step);
    search->common.kind = tests ? HIDING_TESTED : HIDING_DECIDES;
    search->common.kinds = numberless;
    if (numberless)
        TRY(try_stand_ins(search, tests ? STAND_IN_ONE : STAND_IN_HIGH, tests ? STAND_IN_ONE : STAND_IN_ZERO));
    search->common.kind = HIDING_OVERFLOW;
    search->common.kinds = bad & BAD_INF;
    return has_wide && !tests && (numberless & BAD_INF) != BAD_INF ? try_widened(search) : NULL;
}

static gdbg_status *search_steps(struct hiding_search *search, const struct trace *trace, size_t step_count) {
    AUTO_FREE size_t *occurrences = NULL;
    TRY(NEW(occurrences, trace->model->nodes.count));
    for (size_t i = 0; i < step_count; i++) {
        struct trace_step *step = trace->steps.items[i];
        size_t occurrence = occurrences[step->node->id];
        occurrences[step->node->id] += !node_is_proxy(step->node); // that is a part of the execution to come
        TRY(interrupt_check());
        TRY(widen_step(search->registry, step));
        if (first_bad_input(step) && !cannot_hide(step->node)) TRY(look_at(search, step, occurrence));
    }
    return NULL;
}

gdbg_status *find_hidings(const struct kernel_registry *registry, struct trace *trace, size_t step_count,
                          struct hidings *out) {
    gdbg_status *status = search_steps(&(struct hiding_search){registry, out}, trace, step_count);
    forget_widened(trace);
    return status;
}
