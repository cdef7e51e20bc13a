#include "src/diagnosis/nan/telling.h"

#include "src/diagnosis/trace/influence.h"
#include "src/diagnosis/trace/operands.h"

#include <math.h>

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
        bool is_data = out->exact || (grouped && i == 0); // and not an axis or an index
        if (dtype != DT_INVALID && !dtype_can_be_bad(dtype) && !(is_data && dtype_is_numeric(dtype))) continue;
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

gdbg_status *check_guesses(const struct kernel_registry *registry, struct element output, enum trait trait,
                           struct operands *operands) {
    size_t kept = 0;
    for (size_t i = 0; i < operands->count; i++) {
        struct operand_of operand = operands->items[i];
        bool is_checked = operand.is_guess && operand.element.index != NO_INDEX;
        struct influence_ranking ranking = {strength_by_trait, (int)trait};
        operand.is_guess &= !is_checked;
        if (is_checked) TRY(find_strongest_influence(registry, output, operand.input, ranking, &operand.element.index));
        if (!is_checked || operand.element.index != NO_INDEX) operands->items[kept++] = operand;
    }
    operands->count = kept;
    return NULL;
}

struct element operand_at(const struct operands *operands, int input) {
    for (size_t i = 0; i < operands->count; i++) {
        if (operands->items[i].input == input) return operands->items[i].element;
    }
    return (struct element){NULL, NO_INDEX};
}

void find_chosen_operands(const struct trace_step *step, struct element output, struct operands *operands) {
    struct groups groups;
    const gdbg_tensor *result = value_tensor(output.value);
    if (operands->exact || !result || operands->items[0].input != 0 || !groups_of(step, &groups)) return;
    size_t group = group_of_output(&groups, result, output.index);
    for (struct element element = {step->inputs[0], 0}; element.index < element.value->tensor->count; element.index++) {
        if (number_at(element) != number_at(output) || group_of_input(&groups, element.index) != group) continue;
        operands->items[0].element = element;
        break;
    }
}
