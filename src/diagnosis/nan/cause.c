#include "src/diagnosis/nan/cause.h"

#include "base/number.h"
#include "runtime/state/variable.h"
#include "runtime/tensor/convert.h"
#include "src/diagnosis/harm/widening.h"
#include "src/diagnosis/nan/clues.h"
#include "src/diagnosis/nan/rules.h"
#include "src/diagnosis/trace/influence.h"
#include "src/diagnosis/trace/operands.h"

#include <float.h>
#include <math.h>

void cause_free(struct cause *cause) {
    text_free(&cause->words);
    free(cause->clues.items);
    arena_free(&cause->arena);
    *cause = (struct cause){0};
}

// Operands

double trait_strength(double number, enum trait trait) {
    if (!isfinite(number)) return -INFINITY;
    return trait == TRAIT_ZERO ? -fabs(number) : trait == TRAIT_NEGATIVE ? -number : fabs(number);
}

// `groups` may be NULL, for all the elements.
static size_t most_telling(struct trace_value *value, enum trait trait, const struct groups *groups, size_t group) {
    size_t best = NO_INDEX;
    double most = 0;
    for (size_t i = 0; value_tensor(value) && i < value->tensor->count; i++) {
        if (groups && group_of_input(groups, i) != group) continue;
        double own = trait_strength(number_at((struct element){value, i}), trait);
        if (best != NO_INDEX && own <= most) continue;
        best = i;
        most = own;
    }
    return best;
}

// The factor, in one input, of the largest of the products that are added up.
static size_t largest_term(const struct trace_step *step, const struct operand_terms *terms, int input) {
    size_t best = NO_INDEX;
    double most = -1;
    for (size_t k = 0; k < terms->count; k++) {
        size_t at[] = {term_factor(terms, k, 0), term_factor(terms, k, 1)};
        double term = fabs(number_at((struct element){step->inputs[0], at[0]}) *
                           number_at((struct element){step->inputs[1], at[1]}));
        if (term > most) best = at[input];
        most = fmax(most, term);
    }
    return best;
}

void find_operands(const struct trace_step *step, struct element output, enum trait trait, struct operands *out) {
    const gdbg_tensor *result = output.index == NO_INDEX ? NULL : value_tensor(output.value);
    struct groups groups;
    bool grouped = result && (node_family(step->node) == FAMILY_REDUCTION || node_family(step->node) == FAMILY_ROWS) &&
                   groups_of(step, &groups);
    struct operand_terms terms;
    bool multiplies = result && terms_of(step, &result->shape, output.index, &terms);
    *out = (struct operands){.exact = result && node_family(step->node) == FAMILY_ELEMENTWISE};
    for (int i = 0; i < step->input_count && out->count < MOST_OPERANDS; i++) {
        struct trace_value *input = step->inputs[i];
        if (!input) continue;
        enum dtype dtype = value_dtype(input);
        if (dtype != DT_INVALID && !dtype_can_be_bad(dtype) && !(out->exact && dtype_is_numeric(dtype))) continue;
        size_t index = NO_INDEX;
        if (out->exact)
            index = operand_index(step, i, &result->shape, output.index);
        else if (grouped && value_tensor(input) && shape_equal(&input->tensor->shape, &groups.whole))
            index = most_telling(input, trait, &groups, group_of_output(&groups, result, output.index));
        else if (multiplies && i < 2)
            index = largest_term(step, &terms, i);
        bool is_guess = index == NO_INDEX && !out->exact;
        if (is_guess) index = most_telling(input, trait, NULL, 0);
        out->items[out->count++] = (struct operand_of){{input, index}, i, is_guess};
    }
}

static double strength_by_trait(double number, int trait) { return trait_strength(number, (enum trait)trait); }

// Replaces each guess with the most telling element that does go into the output's, and drops it if none does.
static gdbg_status *check_guesses(const struct kernel_registry *registry, struct element output, enum trait trait,
                                  struct operands *operands) {
    size_t kept = 0;
    for (size_t i = 0; i < operands->count; i++) {
        struct operand_of operand = operands->items[i];
        bool is_checked = operand.is_guess && operand.element.index != NO_INDEX;
        struct influence_ranking ranking = {strength_by_trait, (int)trait};
        if (is_checked) TRY(find_strongest_influence(registry, output, operand.input, ranking, &operand.element.index));
        if (!is_checked || operand.element.index != NO_INDEX) operands->items[kept++] = operand;
    }
    operands->count = kept;
    return NULL;
}

static struct element operand_at(const struct operands *operands, int input) {
    for (size_t i = 0; i < operands->count; i++) {
        if (operands->items[i].input == input) return operands->items[i].element;
    }
    return (struct element){NULL, NO_INDEX};
}

// Values that no op computed

static bool explain_inherited(const struct trace_value *origin, const char *kind, struct cause *cause) {
    if (origin->trace->dump) {
        text_printf(&cause->words, "the variable already held %s, and no dump shows the update that put it there",
                    kind);
        cause->remedy = "Dump the runs before this one too, with the ops that update the variable.";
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
    if (origin->injected)
        text_printf(&cause->words, "the injected value holds %s", kind);
    else if (rule)
        text_printf(&cause->words, "%s %s", rule->words, kind);
    else if (!origin->step || origin->step->input_count == 0 || node_family(node) == FAMILY_TAKE)
        text_printf(&cause->words, "it holds %s, and where that came from was not recorded", kind);
    if (rule && !origin->injected) cause->remedy = rule->remedy;
    return cause->words.size != 0;
}

// Rules

// Kernels take a denormal number for 0. Without the number, a summary may still rule a trait out.
static bool may_have_trait(struct element operand, enum trait trait) {
    double number = number_at(operand);
    const struct dump_entry *entry = operand.value ? value_source(operand.value)->entry : NULL;
    if (trait != TRAIT_ZERO && trait != TRAIT_NEGATIVE) return true;
    if (!isnan(number))
        return trait == TRAIT_NEGATIVE ? number < 0
                                       : fabs(number) < (value_dtype(operand.value) == DT_FLOAT64 ? DBL_MIN : FLT_MIN);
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
        if (rule->if_empty ? !is_empty(operand.value) : !may_have_trait(operand, rule->trait)) continue;
        text_printf(&cause->words, "%s%s", first ? ", or " : "", rule->words);
        if (!first) cause->operands = operands;
        if (!first) first = rule;
        if (operand.index != NO_INDEX || rule->if_empty) break;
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

static struct element largest_operand(const struct operands *operands) {
    struct element largest = {NULL, NO_INDEX};
    for (size_t i = 0; i < operands->count; i++) {
        struct element operand = operands->items[i].element;
        if (!largest.value || fabs(number_at(operand)) > fabs(number_at(largest))) largest = operand;
    }
    return largest;
}

// With no rule for the op, a number has most likely grown too large. Returns whether it has.
static bool explain_overflow(const struct trace_step *step, uint8_t kinds, double wide, struct cause *cause) {
    enum dtype dtype = value_dtype(cause->element.value);
    const char *op = step->node->op->name, *type = dtype == DT_INVALID ? "its type" : dtype_name(dtype);
    double most = copysign(largest_number(dtype), wide);
    if (isfinite(wide) && fabs(wide) > fabs(most)) {
        text_printf(&cause->words, "overflow: %s gives %s, %s %s's %s", op, NUMBER_BRIEF(wide),
                    wide > 0 ? "above" : "below", type, NUMBER_BRIEF(most));
    } else if (isfinite(wide)) {
        text_printf(&cause->words, "overflow: %s would give %s, but a step on the way leaves the range of %s", op,
                    NUMBER_BRIEF(wide), type);
    } else if (!(kinds & BAD_NAN) || fabs(number_at(largest_operand(&cause->operands))) > sqrt(fabs(most))) {
        text_printf(&cause->words, "overflow: the result of %s is too large for %s", op, type);
    } else {
        text_printf(&cause->words, "%s gives %s for finite operands", op, badness_name(kinds));
        return false;
    }
    cause->remedy = overflow_remedy(dtype);
    return true;
}

static gdbg_status *explain_computed(const struct kernel_registry *registry, uint8_t kinds, struct cause *cause) {
    const struct trace_step *step = cause->element.value->step;
    const struct rule *rule = apply_rules(step, kinds, cause);
    struct element telling = {NULL, NO_INDEX};
    if (rule) {
        cause->remedy = rule->remedy;
        cause->trait = rule->trait;
        TRY(check_guesses(registry, cause->element, rule->trait, &cause->operands));
        telling = operand_at(&cause->operands, rule->input);
        if (rule->exponential && !isnan(number_at(telling))) {
            text_printf(&cause->words, ": %s is above %.1f", NUMBER_BRIEF(fabs(number_at(telling))),
                        log(largest_number(value_dtype(cause->element.value))));
        }
    } else {
        find_operands(step, cause->element, TRAIT_LARGE, &cause->operands);
        TRY(check_guesses(registry, cause->element, TRAIT_LARGE, &cause->operands));
        double wide = NAN;
        TRY(compute_widely(registry, cause->element, &wide));
        if (explain_overflow(step, kinds, wide, cause)) cause->trait = TRAIT_LARGE;
        telling = largest_operand(&cause->operands);
    }
    cause->first_operands = cause->operands;
    if (cause->first_bad != cause->element.index) {
        struct element first = {cause->element.value, cause->first_bad};
        find_operands(step, first, cause->trait, &cause->first_operands);
        TRY(check_guesses(registry, first, cause->trait, &cause->first_operands));
    }
    return cause->trait && telling.value ? find_clues(registry, telling, cause) : NULL;
}

gdbg_status *cause_find(const struct kernel_registry *registry, struct trace_value *origin, struct cause *out) {
    out->element = (struct element){origin, origin->elements ? origin->first_made : NO_INDEX};
    out->first_bad = out->element.index;
    uint8_t kinds = origin->bad;
    if (out->element.index != NO_INDEX) {
        kinds = origin->elements[out->element.index] & BAD_ANY;
        for (out->first_bad = 0; !origin->elements[out->first_bad];) out->first_bad++;
    }
    if (!explain_source(origin, badness_name(kinds), out)) TRY(explain_computed(registry, kinds, out));
    return text_status(&out->words);
}
