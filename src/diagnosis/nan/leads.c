#include "src/diagnosis/nan/leads.h"

#include "base/number.h"
#include "src/diagnosis/nan/telling.h"
#include "src/diagnosis/trace/operands.h"

#include <math.h>

static const struct element nowhere = {NULL, NO_INDEX};

// One op's result, and its operands.
struct hop {
    struct lead_search *search;
    const struct trace_step *step;
    const struct node *node;
    struct element output;
    double result;
    struct operands operands;
};

// Without memory there is no remark, which the trail can do without.
#define REMARK(hop, ...) arena_printf(&(hop)->search->trail->arena, __VA_ARGS__)
#define EXACTLY(element) NUMBER_EXACT(number_at(element), value_dtype((element).value) != DT_FLOAT64)

// Small tensors are cheap enough to be tried at every step of a trail.
static gdbg_status *take_operands(struct hop *hop, enum trait trait) {
    enum { MOST_TRIED = 1 << 18 };
    find_operands(hop->step, hop->output, trait, &hop->operands);
    size_t size = hop->output.value->tensor ? hop->output.value->tensor->count : 0;
    for (size_t i = 0; i < hop->operands.count; i++) {
        const gdbg_tensor *tensor = hop->operands.items[i].element.value->tensor;
        size += tensor ? tensor->count : 0;
    }
    return size <= MOST_TRIED ? check_guesses(hop->search->trail->registry, hop->output, trait, &hop->operands) : NULL;
}

// Choosing among operands

static bool is_constant(struct element element) {
    const struct trace_step *step = value_source(element.value)->step;
    if (step && node_math(step->node) == MATH_CAST && step->inputs[0]) step = value_source(step->inputs[0])->step;
    return step && !step->fed && !element.value->version && node_flow(step->node) == FLOW_CONSTANT;
}

// A single number in the graph, as opposed to frozen weights.
static bool is_setting(struct element element) {
    const gdbg_tensor *tensor = value_tensor(element.value);
    return tensor && tensor->count == 1 && is_constant(element);
}

// The operand that has most of the trait, among the settings or among the others.
static struct element strongest_of(const struct hop *hop, enum trait trait, bool settings) {
    struct element best = nowhere;
    for (size_t i = 0; i < hop->operands.count; i++) {
        struct element operand = hop->operands.items[i].element;
        if (is_setting(operand) != settings) continue;
        if (!best.value || trait_strength(number_at(operand), trait) > trait_strength(number_at(best), trait))
            best = operand;
    }
    return best;
}

// A setting is no news, unless it has more of the trait than any other.
static struct element strongest(const struct hop *hop, enum trait trait) {
    struct element other = strongest_of(hop, trait, false), setting = strongest_of(hop, trait, true);
    bool is_news = setting.value && trait_strength(number_at(setting), trait) > trait_strength(number_at(other), trait);
    return is_news || !other.value ? setting : other;
}

static struct element varying_operand(const struct hop *hop) {
    for (size_t i = 0; i < hop->operands.count; i++) {
        if (!is_constant(hop->operands.items[i].element)) return hop->operands.items[i].element;
    }
    return nowhere;
}

gdbg_status *times_usual_size(struct lead_search *search, struct element element, double *out) {
    static const double least_usual = 1e-3; // a bias begins as 0
    const struct usual_sizes *usual = &search->trail->usual;
    if (!search->has_measured && usual->measure) TRY(usual->measure(usual->context, &search->usual_sizes));
    search->has_measured = true;
    const struct trace_value *value = value_nearest_source(element.value);
    double size = search->usual_sizes ? search->usual_sizes[value->name.node->id] : NAN;
    // A capture of one step knows how its weights began. What they multiply is then taken to have been about 1.
    const struct capture *capture = value->trace->model->capture;
    const struct capture_parameter *weight = value_parameter(value);
    if (weight && !isnan(weight->first_largest))
        size = weight->first_largest;
    else if (!weight && !search->usual_sizes && capture && capture->parameter_count)
        size = 1;
    *out = isnan(size) || isnan(number_at(element)) ? 0 : fabs(number_at(element)) / fmax(size, least_usual);
    return NULL;
}

static bool is_same_in_every_pass(struct element element) {
    const struct trace_value *value = value_nearest_source(element.value);
    for (int hop = 0; hop < 4 && value->step && !value->version && value->step->input_count &&
                      node_family(value->step->node) == FAMILY_MOVE && value->step->inputs[0];
         hop++)
        value = value_nearest_source(value->step->inputs[0]);
    return value->version || !value->step || value->step->iteration < 0 || !value->step->input_count;
}

// Of a product's factors, the one that is furthest above its usual size, and failing that the larger.
static gdbg_status *choose_factor(struct hop *hop, struct element *out) {
    static const double least_unusual = 4, dominant = 1000;
    struct element setting = strongest_of(hop, TRAIT_LARGE, true);
    *out = strongest_of(hop, TRAIT_LARGE, false);
    if (!out->value || fabs(number_at(setting)) > dominant * fmax(fabs(number_at(*out)), 1)) *out = setting;
    double most = least_unusual;
    for (size_t i = 0; hop->operands.count > 1U + (setting.value != NULL) && i < hop->operands.count; i++) {
        struct element factor = hop->operands.items[i].element;
        double times = 0;
        if (hop->search->leaves_loop && is_same_in_every_pass(factor))
            times = INFINITY;
        else
            TRY(times_usual_size(hop->search, factor, &times));
        if (times > most) *out = factor;
        most = fmax(most, times);
    }
    if (hop->search->leaves_loop && setting.value && fabs(number_at(setting)) > 1) *out = setting;
    return NULL;
}

static bool multiplies(const struct node *node) {
    return NODE_COMPUTES(node, MATH_MULTIPLY, MATH_MATMUL, MATH_EINSUM, MATH_CONVOLUTION, MATH_DEPTHWISE_CONVOLUTION);
}

static bool adds(const struct node *node) {
    return NODE_COMPUTES(node, MATH_ADD, MATH_SUBTRACT, MATH_SQUARED_DIFFERENCE, MATH_SUM, MATH_MEAN, MATH_MAX,
                         MATH_NORM, MATH_HALF_SQUARES, MATH_ANY, MATH_RUNNING_SUM, MATH_AVERAGE_POOL);
}

// Guards that rounding has undone

static const char *lost_guard(struct hop *hop) {
    struct element setting = strongest_of(hop, TRAIT_LARGE, true), other = strongest_of(hop, TRAIT_LARGE, false);
    enum dtype dtype = value_dtype(hop->output.value);
    if (!hop->operands.exact || !setting.value || !dtype_is_float(dtype)) return NULL;
    double number = number_at(setting);
    const char *remark = NULL;
    if (NODE_COMPUTES(hop->node, MATH_ADD, MATH_SUBTRACT) && number != 0 && hop->result == number_at(other))
        remark = REMARK(hop, "the %s is lost: it is too small to change that number in %s", NUMBER_BRIEF(number),
                        dtype_name(dtype));
    if (NODE_COMPUTES(hop->node, MATH_ADD, MATH_MAXIMUM) && dtype == DT_FLOAT16 && number == 0 && hop->result == 0)
        remark = "its constant is 0 in float16, as is any number below 3e-08";
    if (NODE_COMPUTES(hop->node, MATH_MINIMUM, MATH_CLIP) && number == 1 && hop->result == 1)
        remark = REMARK(hop, "its upper bound is exactly 1 in %s, as is 1 minus anything below %s", dtype_name(dtype),
                        NUMBER_BRIEF(dtype_epsilon(dtype) / 4));
    hop->search->trail->lost_epsilon |= remark != NULL;
    return remark;
}

// Ops that are followed alike for every trait

// Maximum, Minimum and clips give one of their operands. Where that is a bound, the other was beyond it.
static struct lead lead_of_choice(struct hop *hop, enum trait trait) {
    struct element varying = nowhere, bound = nowhere;
    for (size_t i = hop->operands.count; i-- > 0;) {
        struct element operand = hop->operands.items[i].element;
        if (number_at(operand) == hop->result) *(is_constant(operand) ? &bound : &varying) = operand;
    }
    if (varying.value) return (struct lead){varying, trait};
    struct element beyond = varying_operand(hop);
    if (!beyond.value) return (struct lead){bound, trait};
    bool is_below = number_at(beyond) < hop->result;
    hop->search->stops_at_products |= trait != TRAIT_LARGE;
    if (is_below && hop->result == 0) return (struct lead){beyond, TRAIT_NEGATIVE, "a negative number is cut off"};
    return (struct lead){beyond, trait == TRAIT_LARGE || trait == TRAIT_NEGATIVE ? trait : TRAIT_VALUE,
                         is_below ? "held at its lower bound" : "held at its upper bound"};
}

static struct lead lead_of_comparison(struct hop *hop) {
    static const char *const signs[] = {[MATH_EQUAL] = "==",      [MATH_NOT_EQUAL] = "!=", [MATH_LESS] = "<",
                                        [MATH_LESS_EQUAL] = "<=", [MATH_GREATER] = ">",    [MATH_GREATER_EQUAL] = ">="};
    enum op_math math = node_math(hop->node);
    if (!hop->operands.exact || hop->operands.count != 2 || math >= ARRAY_SIZE(signs) || !signs[math])
        return (struct lead){0};
    const char *remark = REMARK(hop, "%s %s %s", NUMBER_BRIEF(number_at(hop->operands.items[0].element)), signs[math],
                                NUMBER_BRIEF(number_at(hop->operands.items[1].element)));
    if (hop->search->is_example && remark) return (struct lead){.remark = REMARK(hop, "for one, %s", remark)};
    return (struct lead){varying_operand(hop), TRAIT_VALUE, remark};
}

// Its inputs are the table, the keys and the default.
static struct lead lead_of_lookup(struct hop *hop) {
    const gdbg_tensor *keys = hop->step->input_count == 3 ? value_tensor(hop->step->inputs[1]) : NULL;
    const gdbg_tensor *values = value_tensor(hop->output.value),
                      *fallback = keys ? value_tensor(hop->step->inputs[2]) : NULL;
    if (!values || !fallback || !keys->count || !fallback->count) return (struct lead){0};
    bool is_default =
        number_at((struct element){hop->step->inputs[2], hop->output.index % fallback->count}) == hop->result;
    struct element key = {hop->step->inputs[1], hop->output.index / (values->count / keys->count)};
    return (struct lead){key, TRAIT_VALUE,
                         is_default ? "the table's default, which a key gets if it is not there"
                                    : "the table's value for this key"};
}

static struct lead lead_of_empty(const struct trace_step *step) {
    for (int i = 0; i < step->input_count; i++) {
        const gdbg_tensor *input = value_tensor(step->inputs[i]);
        // The empty shape of a scalar explains nothing.
        bool is_shape = node_has(step->node, OP_TOLD_SHAPE) && i == node_traits(step->node)->shape_input;
        if (input && input->count == 0 && !is_shape) return (struct lead){{step->inputs[i], NO_INDEX}, TRAIT_EMPTY};
    }
    const gdbg_tensor *mask = step->input_count ? value_tensor(step->inputs[step->input_count - 1]) : NULL;
    struct tensor_stats stats = {0};
    if (mask && mask->dtype == DT_BOOL) tensor_measure(NULL, mask, &stats);
    if (!stats.zero || stats.positive) return (struct lead){0};
    return (struct lead){{step->inputs[step->input_count - 1], 0}, TRAIT_ZERO, "no element of its condition is true"};
}

// Each trait

static struct lead lead_of_softmax(struct hop *hop) {
    struct element logit = {hop->step->inputs[0], hop->output.index}, top = logit;
    if (isinf(number_at(logit))) return (struct lead){.remark = "its logit is masked with -inf"};
    struct groups groups;
    if (isnan(number_at(logit)) || !groups_of(hop->step, &groups)) return (struct lead){0};
    size_t row = group_of_input(&groups, logit.index);
    for (struct element other = {logit.value, 0}; other.index < logit.value->tensor->count; other.index++) {
        if (number_at(other) > number_at(top) && group_of_input(&groups, other.index) == row) top = other;
    }
    const char *remark =
        REMARK(hop, "%sits logit is %s below the largest of its row", hop->result == 0 ? "underflowed: " : "",
               NUMBER_BRIEF(number_at(top) - number_at(logit)));
    return (struct lead){number_at(top) > -number_at(logit) ? top : logit, TRAIT_LARGE, remark};
}

// 1 - sigmoid(x) is the usual way to come by a zero from two numbers that are not.
static struct lead lead_of_cancellation(struct hop *hop) {
    const char *remark = hop->result == 0 ? "its operands cancel" : "its operands nearly cancel";
    if (!hop->operands.exact) return (struct lead){.remark = hop->result == 0 ? "its terms cancel" : NULL};
    struct element operand = varying_operand(hop);
    return (struct lead){operand, operand.value && fabs(number_at(operand)) == 1 ? TRAIT_LARGE : TRAIT_VALUE, remark};
}

static struct lead lead_of_small_sum(struct hop *hop, double largest_term) {
    enum { CANCELLING = 16 };
    if (largest_term > CANCELLING * fabs(hop->result) && (hop->result == 0 || hop->operands.exact))
        return lead_of_cancellation(hop);
    struct groups groups;
    hop->search->trail->spans_rows |= node_family(hop->node) == FAMILY_REDUCTION && groups_of(hop->step, &groups) &&
                                      groups.whole.rank && groups.kept.dims[0] != groups.whole.dims[0];
    bool all_zero = !hop->operands.exact && largest_term == 0;
    return (struct lead){varying_operand(hop), TRAIT_ZERO, all_zero ? "every term is 0" : NULL};
}

static struct lead lead_of_zero(struct hop *hop) {
    struct element largest = strongest(hop, TRAIT_LARGE), least = strongest(hop, TRAIT_ZERO);
    if (node_math(hop->node) == MATH_SOFTMAX) return lead_of_softmax(hop);
    if (NODE_COMPUTES(hop->node, MATH_EXP, MATH_SIGMOID, MATH_SOFTPLUS, MATH_ERFC)) {
        if (isinf(number_at(largest))) return (struct lead){.remark = "its operand is infinite"};
        return (struct lead){largest, TRAIT_LARGE, hop->result == 0 ? "underflowed" : NULL};
    }
    if (isnan(number_at(least)) || isnan(hop->result)) return (struct lead){0};
    if (node_math(hop->node) == MATH_RELU && number_at(least) < 0) {
        hop->search->stops_at_products = true;
        return (struct lead){least, TRAIT_NEGATIVE, "a negative number is cut off"};
    }
    if (adds(hop->node)) return lead_of_small_sum(hop, fabs(number_at(largest)));
    // Here each operand is the largest that goes into the result, or a factor of the largest term.
    if (!hop->operands.exact)
        return number_at(least) == 0
                   ? (struct lead){least, TRAIT_ZERO,
                                   multiplies(hop->node) ? "every term is 0" : "all that goes into it is 0"}
                   : (struct lead){0};
    struct element divisor = hop->operands.items[hop->operands.count - 1].element;
    if (NODE_COMPUTES(hop->node, MATH_DIVIDE, MATH_RECIPROCAL, MATH_RSQRT) && number_at(least) != 0) {
        if (isinf(number_at(divisor))) return (struct lead){.remark = "its divisor is infinite"};
        if (fabs(number_at(divisor) * number_at(least)) > 1)
            return (struct lead){divisor, TRAIT_LARGE, "its divisor is huge"};
    }
    bool shrinks = NODE_COMPUTES(hop->node, MATH_MULTIPLY, MATH_SQUARE, MATH_POWER, MATH_CAST, MATH_DIVIDE) &&
                   dtype_is_float(value_dtype(hop->output.value));
    if (number_at(least) == 0 || hop->result != 0) return (struct lead){least, TRAIT_ZERO};
    return shrinks ? (struct lead){least, TRAIT_ZERO, "underflowed"} : (struct lead){varying_operand(hop), TRAIT_VALUE};
}

static struct lead lead_of_negative(struct hop *hop) {
    if (!hop->operands.exact && (node_family(hop->node) != FAMILY_REDUCTION || hop->search->stops_at_products))
        return (struct lead){0};
    if (node_math(hop->node) == MATH_SUBTRACT && hop->operands.count == 2 &&
        number_at(hop->operands.items[0].element) >= 0) {
        struct element first = hop->operands.items[0].element, second = hop->operands.items[1].element;
        return (struct lead){is_constant(second) ? first : second, TRAIT_VALUE,
                             REMARK(hop, "%s - %s", EXACTLY(first), EXACTLY(second))};
    }
    struct element least = strongest_of(hop, TRAIT_NEGATIVE, false);
    if (number_at(least) < 0) return (struct lead){least, TRAIT_NEGATIVE};
    struct element setting = strongest_of(hop, TRAIT_NEGATIVE, true);
    if (!least.value) return (struct lead){setting, TRAIT_VALUE};
    return (struct lead){least, TRAIT_VALUE,
                         number_at(setting) < 0 ? REMARK(hop, "with the constant %s", NUMBER_BRIEF(number_at(setting)))
                                                : NULL};
}

// Only an op that has one operand of its own says where a plain number came from.
static struct lead lead_of_value(struct hop *hop) {
    if (!hop->operands.exact && !node_has(hop->node, OP_SELECTS)) return (struct lead){0};
    struct element setting = strongest_of(hop, TRAIT_LARGE, true), operand = strongest_of(hop, TRAIT_LARGE, false);
    bool shifts = setting.value && NODE_COMPUTES(hop->node, MATH_ADD, MATH_SUBTRACT, MATH_MULTIPLY);
    return (struct lead){operand, TRAIT_VALUE,
                         shifts ? REMARK(hop, "with the constant %s", NUMBER_BRIEF(number_at(setting))) : NULL};
}

static gdbg_status *lead_of_large(struct hop *hop, struct lead *out) {
    enum { NOTABLE_SETTING = 10 };
    struct element largest = strongest(hop, TRAIT_LARGE);
    double size = fabs(number_at(largest));
    *out = (struct lead){0};
    if (first_bad_input(hop->step) && fabs(hop->result) == largest_number(value_dtype(hop->output.value))) {
        out->remark = "it stands for a NaN or Inf in its input";
        return NULL;
    }
    if (isnan(size) || NODE_COMPUTES(hop->node, MATH_SIN, MATH_COS, MATH_SIGN)) return NULL;
    struct element divisor = hop->operands.items[hop->operands.count - 1].element;
    if (NODE_COMPUTES(hop->node, MATH_SIGMOID, MATH_SOFTMAX, MATH_TANH)) {
        if (fabs(hop->result) == 1) *out = (struct lead){largest, TRAIT_LARGE, "saturated: it is rounded to 1"};
    } else if (NODE_COMPUTES(hop->node, MATH_DIVIDE, MATH_RECIPROCAL, MATH_RSQRT) &&
               fabs(number_at(divisor)) * size < 1) {
        *out = (struct lead){divisor, TRAIT_ZERO, "its divisor is tiny"};
    } else if (node_math(hop->node) == MATH_DIVIDE) {
        *out = (struct lead){hop->operands.items[0].element, TRAIT_LARGE};
    } else if (node_math(hop->node) == MATH_LOG && size < 1) {
        *out = (struct lead){largest, TRAIT_ZERO};
    } else if (multiplies(hop->node) || node_math(hop->node) == MATH_POWER) {
        *out = (struct lead){.trait = TRAIT_LARGE};
        TRY(choose_factor(hop, &out->element));
        struct element setting = strongest_of(hop, TRAIT_LARGE, true);
        if (setting.value != out->element.value && fabs(number_at(setting)) >= NOTABLE_SETTING)
            out->remark = REMARK(hop, "with the constant %s", NUMBER_BRIEF(number_at(setting)));
    } else if (node_math(hop->node) == MATH_ADD && dtype_is_integer(value_dtype(hop->output.value))) {
        *out = lead_of_value(hop); // an offset of 1 can put an index out of range
        out->trait = TRAIT_LARGE;
    } else {
        *out = (struct lead){largest, TRAIT_LARGE};
    }
    return NULL;
}

static bool is_guess(const struct hop *hop, struct element element) {
    for (size_t i = 0; i < hop->operands.count; i++) {
        if (hop->operands.items[i].element.value == element.value) return hop->operands.items[i].is_guess;
    }
    return false;
}

gdbg_status *find_lead(struct lead_search *search, struct element element, enum trait trait, struct lead *out) {
    const struct trace_step *step = element.value->step;
    struct hop hop = {search, step, step->node, element, number_at(element)};
    if (trait == TRAIT_EMPTY || node_purpose(hop.node) == PURPOSE_READ_TABLE) {
        search->is_example |= trait == TRAIT_EMPTY;
        search->trail->spans_rows |= trait == TRAIT_EMPTY;
        *out = trait == TRAIT_EMPTY ? lead_of_empty(step) : lead_of_lookup(&hop);
        return NULL;
    }
    bool selects = node_has(hop.node, OP_SELECTS);
    TRY(take_operands(&hop, trait == TRAIT_NEGATIVE ||
                                    (trait == TRAIT_ZERO && NODE_COMPUTES(hop.node, MATH_MIN, MATH_PRODUCT, MATH_ALL))
                                ? trait
                                : TRAIT_LARGE));
    *out = (struct lead){0};
    if (hop.operands.count == 0) return NULL;
    selects &= isfinite(hop.result);
    if (selects) find_chosen_operands(step, element, &hop.operands);
    if (selects)
        *out = lead_of_choice(&hop, trait);
    else if (node_has(hop.node, OP_COMPARES))
        *out = lead_of_comparison(&hop);
    else if (trait == TRAIT_LARGE)
        TRY(lead_of_large(&hop, out));
    else
        *out = trait == TRAIT_ZERO       ? lead_of_zero(&hop)
               : trait == TRAIT_NEGATIVE ? lead_of_negative(&hop)
                                         : lead_of_value(&hop);
    const char *guard = fabs(hop.result) <= 1 ? lost_guard(&hop) : NULL;
    if (guard) out->remark = guard;
    if (!out->remark && out->element.value && out->element.index != NO_INDEX && is_guess(&hop, out->element))
        out->remark = "from a tensor whose largest element is the next";
    return NULL;
}
