#include "src/diagnosis/nan/cause.h"

#include "base/number.h"
#include "runtime/tensor/convert.h"
#include "src/diagnosis/harm/widening.h"
#include "src/diagnosis/nan/forward.h"
#include "src/diagnosis/nan/rules.h"

#include <float.h>
#include <math.h>

void cause_free(struct cause *cause) {
    text_free(&cause->words);
    trail_free(&cause->trail);
    *cause = (struct cause){.trail = cause->trail};
}

// Values that no op computed

static bool explain_inherited(const struct trace_value *origin, const char *kind, struct cause *cause) {
    if (origin->trace->dump) {
        text_printf(&cause->words, "the variable already held %s, and no dump shows the update that put it there",
                    kind);
        cause->remedy = "Dump the runs before this one too, with the ops that update the variable.";
    } else if (origin->trace->model->capture) {
        text_printf(&cause->words, "the variable held %s before the capture's first step", kind);
    } else if (origin->trace->first_run == 0) {
        text_printf(&cause->words, "the variable held %s when it was restored", kind);
        cause->remedy = "The checkpoint was saved after training had gone wrong. Start from an earlier one: "
                        "`--checkpoint PREFIX`";
    } else {
        text_printf(&cause->words, "the variable held %s from the start", kind);
    }
    return true;
}

// Returns false if it was computed after all.
static bool explain_source(const struct trace_value *origin, const char *kind, struct cause *cause) {
    const struct node *node = value_maker(origin);
    if (value_is_inherited(origin)) return explain_inherited(origin, kind, cause);
    const struct source_rule *rule = find_source_rule(node, origin->step && origin->step->fed);
    if (value_parameter(origin)) rule = find_weight_rule();
    if (origin->delivery.lineage && !origin->injected) rule = find_delivery_rule();
    if (origin->injected && origin->version && origin->trace->model->capture)
        text_printf(&cause->words, "the variable was set from outside the graph, to a value that holds %s", kind);
    else if (origin->injected)
        text_printf(&cause->words, "the injected value holds %s", kind);
    else if (rule)
        text_printf(&cause->words, "%s %s", rule->words, kind);
    else if (!origin->step || origin->step->input_count == 0 || node_family(node) == FAMILY_TAKE)
        text_printf(&cause->words, "it holds %s, and where that came from was not recorded", kind);
    if (rule && !origin->injected) cause->remedy = remedy_for(rule->remedy, node);
    return cause->words.size != 0;
}

// Rules

// TensorFlow's kernels take a denormal number for 0. Without the number, a summary may still rule a trait out.
static bool may_have_trait(struct element operand, enum trait trait) {
    double number = number_at(operand);
    if (!operand.value || (trait != TRAIT_ZERO && trait != TRAIT_NEGATIVE)) return true;
    const struct dump_entry *entry = value_source(operand.value)->entry;
    if (!isnan(number) && trait == TRAIT_NEGATIVE) return number < 0;
    if (!isnan(number) && operand.value->trace->model->dialect != DIALECT_TENSORFLOW) return number == 0;
    if (!isnan(number)) return fabs(number) < (value_dtype(operand.value) == DT_FLOAT64 ? DBL_MIN : FLT_MIN);
    return !entry || entry->detail > DETAIL_COUNTS || (trait == TRAIT_ZERO ? entry->stats.zero : entry->stats.negative);
}

static bool is_empty(struct trace_value *value) {
    const gdbg_tensor *tensor = value_tensor(value);
    if (tensor) return tensor->count == 0;
    return value && value->entry && dump_entry_count(value->entry) == 0;
}

// Without the operands several rules may fit, and then all are given. Returns the first.
static const struct rule *apply_rules(const struct trace_step *step, uint8_t kinds, struct cause *cause) {
    const struct rule *first = NULL;
    for (const struct rule *rule = NULL; (rule = next_rule(step->node, kinds, rule));) {
        struct operands operands;
        find_operands(step, cause->element, rule->trait, &operands);
        struct element operand = operand_at(&operands, rule->input);
        if (rule->trait == TRAIT_EMPTY ? !is_empty(operand.value) : !may_have_trait(operand, rule->trait)) continue;
        text_printf(&cause->words, "%s%s", first ? ", or " : "", rule->words);
        if (!first) cause->operands = operands;
        if (!first) first = rule;
        if (operand.index != NO_INDEX || rule->trait == TRAIT_EMPTY) break;
    }
    return first;
}

// What the element would have been in float64, or NaN if there is no telling.
static gdbg_status *compute_widely(const struct kernel_registry *registry, struct element output, double *out) {
    const struct trace_step *step = output.value->step;
    *out = NAN;
    AUTO(probe) probe = NULL;
    if (output.index != NO_INDEX && dtype_is_float(value_dtype(output.value)))
        TRY(wide_probe_new(registry, step, false, &probe));
    gdbg_tensor *const *outputs = probe ? probe_run(probe) : NULL;
    for (int slot = 0; outputs && slot < step->output_count; slot++) {
        if (step->outputs[slot] == output.value) *out = tensor_double_at(outputs[slot], output.index);
    }
    return NULL;
}

static struct operand_of largest_operand(const struct operands *operands) {
    struct operand_of largest = {{NULL, NO_INDEX}};
    for (size_t i = 0; i < operands->count; i++) {
        struct operand_of operand = operands->items[i];
        if (!largest.element.value || fabs(number_at(operand.element)) > fabs(number_at(largest.element)))
            largest = operand;
    }
    return largest;
}

// With no rule for the op, a number has most likely grown too large. That is said only if float64 shows it, or an
// operand is large and the result infinite. Returns whether one is large.
static bool explain_overflow(const struct trace_step *step, uint8_t kinds, double wide, struct cause *cause) {
    enum dtype dtype = value_dtype(cause->element.value);
    const char *op = step->node->op->name, *type = dtype == DT_INVALID ? "its type" : dtype_name(dtype);
    double most = copysign(largest_number(dtype), wide),
           operand = fabs(number_at(largest_operand(&cause->operands).element));
    bool is_large = operand > sqrt(sqrt(fabs(most)));
    if (isfinite(wide) && fabs(wide) > fabs(most)) {
        text_printf(&cause->words, "overflow: %s gives %s, %s %s's %s", op, NUMBER_BRIEF(wide),
                    wide > 0 ? "above" : "below", type, NUMBER_BRIEF(most));
        return true;
    }
    if (isfinite(wide)) {
        text_printf(&cause->words, "%s%s would give %s, but a step on the way leaves the range of %s",
                    is_large ? "overflow: " : "", op, NUMBER_BRIEF(wide), type);
    } else if (is_large && !(kinds & BAD_NAN)) {
        text_printf(&cause->words, "overflow: the result of %s is too large for %s", op, type);
    } else {
        text_printf(&cause->words, "%s gives %s for finite operands", op, badness_name(kinds));
        if (is_large || (isnan(operand) && !(kinds & BAD_NAN))) text_add(&cause->words, ", perhaps by overflow");
    }
    return is_large;
}

static void apply_rule(const struct rule *rule, struct cause *cause) {
    cause->remedy = remedy_for(rule->remedy, value_maker(cause->element.value));
    cause->trait = rule->trait;
    cause->decisive = (struct operand_of){operand_at(&cause->operands, rule->input), rule->input};
    double number = number_at(cause->decisive.element);
    if (rule->exponential && !isnan(number)) {
        text_printf(&cause->words, ": %s is above %.1f", NUMBER_BRIEF(fabs(number)),
                    log(largest_number(value_dtype(cause->element.value))));
    }
}

// The trail of an overflow begins with the result, so that it chooses among the operands as it does further on.
static gdbg_status *follow_decisive(struct cause *cause) {
    if (!cause->trait || !cause->decisive.element.value) return NULL;
    if (!cause->overflows || cause->element.index == NO_INDEX)
        return trail_follow(&cause->trail, cause->decisive.element, cause->trait);
    return trail_follow_operands(&cause->trail, cause->element);
}

static gdbg_status *explain_computed(uint8_t kinds, struct cause *cause) {
    const struct kernel_registry *registry = cause->trail.registry;
    const struct trace_step *step = cause->element.value->step;
    const struct rule *rule = apply_rules(step, kinds, cause);
    if (!rule) find_operands(step, cause->element, TRAIT_LARGE, &cause->operands);
    TRY(check_guesses(registry, cause->element, rule ? rule->trait : TRAIT_LARGE, &cause->operands));
    if (rule) {
        apply_rule(rule, cause);
    } else if (!explain_by_own_rule(step, cause)) {
        double wide = NAN;
        TRY(compute_widely(registry, cause->element, &wide));
        cause->overflows = explain_overflow(step, kinds, wide, cause);
        cause->trait = cause->overflows ? TRAIT_LARGE : TRAIT_NONE;
        cause->decisive = largest_operand(&cause->operands);
    }
    cause->first_operands = cause->operands;
    if (cause->first_bad != cause->element.index) {
        struct element first = {cause->element.value, cause->first_bad};
        find_operands(step, first, cause->trait, &cause->first_operands);
        TRY(check_guesses(registry, first, cause->trait, &cause->first_operands));
    }
    cause->forward = forward_op_of(cause->element.value->trace, step);
    const struct rule *slope = cause->trait == TRAIT_ZERO ? find_slope_rule(cause->forward) : NULL;
    if (slope && !NODE_COMPUTES(step->node, MATH_LOG)) {
        text_truncate(&cause->words, 0);
        text_add(&cause->words, slope->words);
        cause->remedy = remedy_for(slope->remedy, step->node);
    }
    return follow_decisive(cause);
}

gdbg_status *cause_find(struct trace_value *origin, struct cause *out) {
    out->element = (struct element){origin, origin->elements ? origin->first_made : NO_INDEX};
    out->first_bad = out->element.index;
    uint8_t kinds = origin->bad;
    if (out->element.index != NO_INDEX) {
        kinds = origin->elements[out->element.index] & BAD_ANY;
        for (out->first_bad = 0; !origin->elements[out->first_bad];) out->first_bad++;
    }
    if (!explain_source(origin, badness_name(kinds), out)) TRY(explain_computed(kinds, out));
    return text_status(&out->words);
}
