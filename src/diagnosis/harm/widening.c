#include "src/diagnosis/harm/widening.h"

#include "runtime/tensor/convert.h"
#include "src/diagnosis/trace/pipelines.h"

#include <float.h>
#include <math.h>

bool is_built_from_constants(struct trace_value *value) {
    enum { MOST_VISITED = 64 };
    struct trace_value *queue[MOST_VISITED] = {value};
    for (size_t next = 0, count = 1; next < count; next++) {
        const struct trace_step *step = value_source(queue[next])->step;
        if (!step || step->fed || queue[next]->version || node_family(step->node) == FAMILY_TAKE) return false;
        if (queue[next]->delivery.lineage || value_source(queue[next])->delivery.lineage) return false;
        for (int i = 0; i < step->input_count; i++) {
            if (!step->inputs[i] || !dtype_can_be_bad(value_dtype(step->inputs[i]))) continue;
            if (count == MOST_VISITED) return false;
            queue[count++] = step->inputs[i];
        }
    }
    return true;
}

void forget_widened(struct trace *trace) {
    for (size_t i = 0; i < trace->values.count; i++) tensor_release(STEAL(trace->values.items[i]->wide));
}

// Probes

// An infinity that stands for more than the dtype holds becomes its largest number.
static gdbg_status *narrow_within_range(gdbg_tensor *wide, enum dtype dtype, gdbg_tensor **out) {
    if (dtype == DT_FLOAT64) return tensor_convert(wide, dtype, out);
    AUTO(gdbg_tensor) clamped = NULL;
    TRY(tensor_from(DT_FLOAT64, &wide->shape, wide->data, &clamped));
    double *numbers = clamped->data, most = largest_number(dtype);
    for (size_t i = 0; i < clamped->count; i++) {
        if (isfinite(numbers[i]) && fabs(numbers[i]) > most) numbers[i] = copysign(most, numbers[i]);
    }
    return tensor_convert(clamped, dtype, out);
}

static bool has_complex_input(const struct trace_step *step) {
    for (int i = 0; i < step->input_count; i++) {
        if (step->inputs[i] && dtype_is_complex(value_dtype(step->inputs[i]))) return true;
    }
    return false;
}

gdbg_status *wide_probe_new(const struct kernel_registry *registry, const struct trace_step *step, bool widened,
                            struct probe **out) {
    AUTO(probe) probe = NULL;
    if (!has_complex_input(step))
        TRY(probe_new(registry, step, (struct probe_options){DT_FLOAT64, .may_draw = true}, &probe));
    bool is_wide = probe != NULL;
    if (!is_wide) TRY(probe_new(registry, step, (struct probe_options){.may_draw = true}, &probe));
    for (int i = 0; probe && i < step->input_count; i++) {
        gdbg_tensor **input = &probe_inputs(probe)[i], *converted = NULL;
        if (!dtype_is_float((*input)->dtype)) continue;
        enum dtype dtype = is_wide ? DT_FLOAT64 : (*input)->dtype;
        gdbg_tensor *wide = widened ? step->inputs[i]->wide : NULL;
        TRY(wide ? narrow_within_range(wide, dtype, &converted) : tensor_convert(*input, dtype, &converted));
        tensor_replace(input, converted);
    }
    *out = STEAL(probe);
    return NULL;
}

// Values

// `computed` is the value as a wide probe gives it, or NULL. An infinity that it leaves becomes `most`.
static gdbg_status *set_wide(struct trace_value *value, const gdbg_tensor *computed, double most) {
    const gdbg_tensor *tensor = value_tensor(value);
    if (!(value->bad & BAD_INF) || !tensor || !dtype_is_float(tensor->dtype)) return NULL;
    AUTO(gdbg_tensor) wide = NULL;
    TRY(tensor_new(DT_FLOAT64, &tensor->shape, &wide));
    double *numbers = wide->data;
    tensor_read_doubles(tensor, 0, tensor->count, numbers);
    bool any = false;
    for (size_t i = 0; i < tensor->count; i++) {
        if (!isinf(numbers[i])) continue;
        double number = computed ? tensor_double_at(computed, i) : NAN;
        numbers[i] = isfinite(number) ? number : copysign(most, numbers[i]);
        any |= isfinite(numbers[i]);
    }
    if (any) value->wide = STEAL(wide);
    return NULL;
}

// An infinity in a constant or a variable is there on purpose. One in the data may be.
static gdbg_status *widen_source(struct trace_value *value) {
    const struct trace_step *step = value->step;
    bool is_meant = !step || (node_flow(step->node) == FLOW_CONSTANT && !step->fed);
    if (value->bad & BAD_NAN) value->born |= BORN_UNDEFINED;
    if (value->bad & BAD_INF) value->born |= is_meant ? BORN_MEANT : BORN_IN_DATA;
    return is_meant ? NULL : set_wide(value, NULL, DBL_MAX);
}

// Where each item was put in is not looked up, so any may stand for the least number that overflows.
static gdbg_status *widen_taken(struct trace_value *value) {
    value->born = value->trace->born_in_containers;
    if (!value->born) return widen_source(value);
    return value->born == BORN_MEANT ? NULL : set_wide(value, NULL, largest_number(value_dtype(value)));
}

// An infinity in an array that a pipeline cuts into rows is data, and no mask.
static gdbg_status *widen_delivered(struct trace_value *value) {
    const struct trace_value *source = pipeline_bad_source(value);
    value->born = source && source->step && source->step->subject ? source->born : 0;
    if (!value->born) return widen_source(value);
    return value->born == BORN_MEANT ? NULL : set_wide(value, NULL, largest_number(value_dtype(value)));
}

static uint8_t birth_of(struct trace_value *value, const gdbg_tensor *computed) {
    const struct node *node = value->step->node;
    struct tensor_stats stats = {.nan = value->bad & BAD_NAN, .pos_inf = value->bad & BAD_INF};
    if (computed) tensor_measure(value->trace->pool, computed, &stats);
    if (stats_are_finite(&stats)) return BORN_OVERFLOW;
    uint8_t born = stats.nan ? BORN_UNDEFINED : 0;
    if (!stats.pos_inf && !stats.neg_inf) return born;
    if (NODE_COMPUTES(node, MATH_LOG, MATH_LOG1P, MATH_MAX, MATH_MIN)) return born | BORN_MEANT;
    if (!NODE_COMPUTES(node, MATH_DIVIDE, MATH_RECIPROCAL, MATH_RSQRT, MATH_POWER, MATH_ATANH, MATH_SQRT_GRADIENT))
        return born | BORN_OVERFLOW;
    return born | (is_built_from_constants(value) ? BORN_MEANT : BORN_AT_POLE);
}

static bool computes_from_numbers(const struct trace_step *step) {
    for (int i = 0; i < step->input_count; i++) {
        enum dtype dtype = step->inputs[i] ? value_dtype(step->inputs[i]) : DT_INVALID;
        if (dtype == DT_STRING) return false;
        if (dtype_is_numeric(dtype)) return true;
    }
    return false;
}

static gdbg_status *widen_computed(const struct kernel_registry *registry, struct trace_step *step, int slot,
                                   uint8_t inherited) {
    struct trace_value *value = step->outputs[slot];
    value->born = inherited;
    if (inherited && !(value->bad & BAD_INF)) return NULL;
    bool only_moves_masks = inherited == BORN_MEANT && node_family(step->node) == FAMILY_MOVE;
    if (only_moves_masks) return NULL;
    AUTO(probe) probe = NULL;
    TRY(wide_probe_new(registry, step, true, &probe));
    gdbg_tensor *const *outputs = probe ? probe_run(probe) : NULL;
    const gdbg_tensor *computed = outputs && value_tensor(value) ? outputs[slot] : NULL;
    if (computed && computed->count != value->tensor->count) computed = NULL;
    if (!inherited) value->born = birth_of(value, computed);
    double most = computed && computed->dtype == DT_FLOAT64 ? DBL_MAX : largest_number(value_dtype(value));
    TRY(set_wide(value, computed, value->born & BORN_MEANT ? INFINITY : most));
    if (value->wide && !(value->born & (BORN_AT_POLE | BORN_IN_DATA))) value->born |= BORN_OVERFLOW;
    return NULL;
}

static gdbg_status *widen_output(const struct kernel_registry *registry, struct trace_step *step, int slot,
                                 uint8_t inherited) {
    struct trace_value *value = step->outputs[slot], *source = value->copy_of;
    if (value->delivery.lineage && !source) return widen_delivered(value);
    if (source) {
        if (!source->born) TRY(widen_source(source));
        value->born = source->born;
        value->wide = tensor_retain(source->wide);
        return NULL;
    }
    if (node_family(step->node) == FAMILY_TAKE && !step->fed) return widen_taken(value);
    if (step->fed || value->injected || (!inherited && !computes_from_numbers(step))) return widen_source(value);
    return widen_computed(registry, step, slot, inherited);
}

gdbg_status *widen_step(const struct kernel_registry *registry, struct trace_step *step) {
    uint8_t inherited = 0;
    for (int i = 0; i < step->input_count; i++) {
        struct trace_value *input = step->inputs[i];
        if (!input || !input->bad) continue;
        if (!input->born) TRY(widen_source(input));
        if (node_family(step->node) == FAMILY_PUT) input->trace->born_in_containers |= input->born;
        inherited |= input->born;
    }
    for (int slot = 0; slot < step->output_count; slot++) {
        const struct trace_value *output = step->outputs[slot];
        if (output && output->bad && !output->born) TRY(widen_output(registry, step, slot, inherited));
    }
    return NULL;
}
