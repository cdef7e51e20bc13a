#include "src/diagnosis/nan/rules.h"

static const char keep_from_zero[] = "Keep the operand away from 0: add a small number, or use tf.maximum(x, 1e-7).";
static const char keep_positive[] =
    "Find out why the operand is negative. If it is only rounding, use tf.maximum(x, 0).";
static const char guard_division[] =
    "Add a small number to the divisor, or use tf.math.divide_no_nan if the result should be 0 there.";
static const char clip_to_domain[] = "Clip the operand to just inside the range, with tf.clip_by_value.";
static const char guard_empty[] = "Guard against an empty batch or selection, or divide a sum by tf.maximum(count, 1).";
static const char add_to_diagonal[] = "Add a small multiple of the identity to the matrix, or compute in float64.";
static const char raise_epsilon[] = "Raise epsilon. In float16, one below 6e-8 is 0.";
static const char check_data[] = "Drop or fill in the bad values before they reach the graph.";

static const struct rule rules[] = {
    {{MATH_LOG}, BAD_INF, 0, TRAIT_ZERO, "log of 0", keep_from_zero},
    {{MATH_LOG}, BAD_NAN, 0, TRAIT_NEGATIVE, "log of a negative number", keep_positive},
    {{MATH_XLOGY}, BAD_INF, 1, TRAIT_ZERO, "log of 0", keep_from_zero},
    {{MATH_XLOGY}, BAD_NAN, 1, TRAIT_NEGATIVE, "log of a negative number", keep_positive},
    {{MATH_LOG1P}, BAD_INF, 0, TRAIT_NEGATIVE, "log(1 + x) of -1", clip_to_domain},
    {{MATH_LOG1P}, BAD_NAN, 0, TRAIT_NEGATIVE, "log(1 + x) of a number below -1", clip_to_domain},
    {{MATH_XLOG1PY}, BAD_ANY, 1, TRAIT_NEGATIVE, "log(1 + y) of -1 or less", clip_to_domain},
    {{MATH_SQRT, MATH_RSQRT}, BAD_NAN, 0, TRAIT_NEGATIVE, "square root of a negative number", keep_positive},
    {{MATH_RSQRT},
     BAD_INF,
     0,
     TRAIT_ZERO,
     "1/sqrt(0)",
     "Add a small number under the root. In float16 it must be above 6e-8."},
    {{MATH_SQRT_GRADIENT},
     BAD_ANY,
     0,
     TRAIT_ZERO,
     "gradient of sqrt at 0, which divides by 0",
     "Add a small number under the root: tf.sqrt(x + 1e-12). The gradient of tf.norm at a zero vector has the same "
     "fault."},
    {{MATH_DIVIDE, MATH_SCATTER_DIVIDE}, BAD_NAN, 1, TRAIT_ZERO, "0/0", guard_division},
    {{MATH_DIVIDE}, BAD_INF, 1, TRAIT_ZERO, "division by 0", guard_division},
    {{MATH_RECIPROCAL}, BAD_ANY, 0, TRAIT_ZERO, "1/0", keep_from_zero},
    {{MATH_REMAINDER}, BAD_NAN, 1, TRAIT_ZERO, "remainder of a division by 0", keep_from_zero},
    {{MATH_POWER},
     BAD_NAN,
     0,
     TRAIT_NEGATIVE,
     "a negative base raised to a fractional power",
     "Clip the base at 0 with tf.maximum, or raise its absolute value and put the sign back."},
    {{MATH_POWER}, BAD_INF, 0, TRAIT_ZERO, "0 raised to a negative power", keep_from_zero},
    {{MATH_EXP, MATH_EXPM1, MATH_SINH, MATH_COSH},
     BAD_INF,
     0,
     TRAIT_LARGE,
     "exp overflow",
     "Subtract the largest operand first, as tf.nn.softmax and tf.reduce_logsumexp do, or clip the operand.",
     .exponential = true},
    {{MATH_ACOS, MATH_ASIN, MATH_ATANH, MATH_ERFINV},
     BAD_NAN,
     0,
     TRAIT_LARGE,
     "the operand is outside -1 to 1",
     clip_to_domain},
    {{MATH_ATANH, MATH_ERFINV}, BAD_INF, 0, TRAIT_LARGE, "the function is infinite at -1 and 1", clip_to_domain},
    {{MATH_ACOSH}, BAD_NAN, 0, TRAIT_NONE, "acosh of a number below 1", clip_to_domain},
    {{MATH_NDTRI}, BAD_ANY, 0, TRAIT_NONE, "the probability is not strictly between 0 and 1", clip_to_domain},
    {{MATH_LGAMMA, MATH_DIGAMMA}, BAD_ANY, 0, TRAIT_ZERO, "the gamma function has a pole at 0", keep_from_zero},
    {{MATH_LGAMMA, MATH_DIGAMMA},
     BAD_ANY,
     0,
     TRAIT_NEGATIVE,
     "the gamma function has a pole at each negative integer",
     keep_positive},

    {{MATH_MEAN, MATH_BATCH_NORM},
     BAD_NAN,
     0,
     TRAIT_NONE,
     "mean of no elements, which is 0/0",
     guard_empty,
     .if_empty = true},
    {{MATH_MAX, MATH_MIN},
     BAD_INF,
     0,
     TRAIT_NONE,
     "the greatest or least of no elements",
     guard_empty,
     .if_empty = true},
    {{MATH_BATCH_NORM},
     BAD_NAN,
     4,
     TRAIT_NEGATIVE,
     "square root of a negative moving variance",
     "Check how the moving variance is initialised, restored and updated."},
    {{MATH_CHOLESKY}, BAD_NAN, 0, TRAIT_NONE, "the matrix is not positive definite", add_to_diagonal},
    {{MATH_SOLVE, MATH_LOG_DETERMINANT},
     BAD_ANY,
     0,
     TRAIT_NONE,
     "the matrix is singular, or nearly so",
     add_to_diagonal},
    {{MATH_ADAPTIVE_DESCENT},
     BAD_NAN,
     0,
     TRAIT_NONE,
     "the update divides by the root of an accumulator plus epsilon, which is 0 or negative",
     raise_epsilon},
};

const struct rule *next_rule(const struct node *node, uint8_t kinds, const struct rule *previous) {
    for (const struct rule *rule = previous ? previous + 1 : rules; rule < rules + ARRAY_SIZE(rules); rule++) {
        if ((rule->kinds & kinds) && node_math_is_among(node, rule->maths)) return rule;
    }
    return NULL;
}

const struct source_rule *find_source_rule(const struct node *node, bool fed) {
    static const struct source_rule feed = {"the fed value holds", check_data};
    static const struct source_rule data = {"the input data hold", check_data};
    static const struct source_rule constant = {
        "the constant holds",
        "If it is a mask, use a large finite number such as -1e9, or select with tf.where: 0 * inf is NaN, and so is "
        "the softmax of a row that is all -inf. If it holds frozen weights, they were bad when they were frozen."};
    static const struct source_rule bits = {"the bits that were cast mean"};
    static const struct source_rule by_purpose[] = {
        [PURPOSE_READ_ITERATOR] = {"the input pipeline gave",
                                   "Look at its data, and at the functions that it maps over them."},
        [PURPOSE_RESTORE] = {"the checkpoint holds", "Restore from a checkpoint that was saved before it went wrong."},
        [PURPOSE_READ_TABLE] = {"the table, or its default, holds"},
        [PURPOSE_PYTHON] = {"the Python function returned"},
        [PURPOSE_RECEIVE] = {"another device, whose dump is not here, sent",
                             "Give that worker's dump root as well: `gdbg inspect ROOT ROOT`"},
    };
    if (fed) return &feed;
    if (node_parses(node)) return &data;
    if (node_flow(node) == FLOW_CONSTANT) return &constant;
    if (node_math(node) == MATH_BITCAST) return &bits;
    enum op_purpose purpose = node_purpose(node);
    return purpose < ARRAY_SIZE(by_purpose) && by_purpose[purpose].words ? &by_purpose[purpose] : NULL;
}

const char *overflow_remedy(enum dtype dtype) {
    return dtype == DT_FLOAT16
               ? "Compute this part in float32, or scale its input down. For gradients, lower the loss scale."
               : "Scale or normalise the input. In training, lower the learning rate or clip the gradients.";
}

const char *nan_from_infinity(const struct node *node) {
    if (NODE_COMPUTES(node, MATH_MULTIPLY, MATH_PRODUCT, MATH_XLOGY, MATH_CHAIN_RULE, MATH_SQRT_GRADIENT))
        return "0 * inf";
    if (NODE_COMPUTES(node, MATH_ADD, MATH_SUBTRACT, MATH_SUM, MATH_MEAN, MATH_SQUARED_DIFFERENCE, MATH_RUNNING_SUM,
                      MATH_GRADIENT_DESCENT))
        return "inf - inf";
    if (NODE_COMPUTES(node, MATH_MATMUL, MATH_EINSUM, MATH_CONVOLUTION, MATH_DEPTHWISE_CONVOLUTION))
        return "0 * inf or inf - inf";
    if (NODE_COMPUTES(node, MATH_SOFTMAX, MATH_LOG_SOFTMAX)) return "a row that holds inf, or only -inf,";
    return node_math(node) == MATH_DIVIDE ? "inf / inf" : NULL;
}

// Remedies that depend on the clues

static bool has_clue(const struct cause *cause, enum op_math math) {
    for (size_t i = 0; i < cause->clues.count; i++) {
        const struct clue *clue = &cause->clues.items[i];
        if (clue->remark && node_math(clue->element.value->name.node) == math) return true;
    }
    return false;
}

static bool share_an_operand(const struct trace_step *a, const struct trace_step *b) {
    for (int i = 0; i < a->input_count; i++) {
        for (int j = 0; a->inputs[i] && j < b->input_count; j++) {
            if (b->inputs[j] && value_source(a->inputs[i]) == value_source(b->inputs[j])) return true;
        }
    }
    return false;
}

// Follows the first bad input of each step, a short way. NULL if the value is not bad.
static const struct trace_step *first_maker(const struct trace_value *value) {
    enum { MOST_HOPS = 16 };
    const struct trace_step *step = NULL;
    for (int hop = 0; hop < MOST_HOPS && value && value->bad && value->step; hop++) {
        step = value->step;
        value = first_bad_input(step);
    }
    return step;
}

// Whether a Select threw away what the origin made, or what the op that it is the gradient of did.
static bool is_behind_select(const struct trace_value *origin) {
    for (size_t i = 0; origin->step && i < origin->trace->steps.count; i++) {
        const struct trace_step *step = origin->trace->steps.items[i];
        if (node_math(step->node) != MATH_SELECT || !step->output_count || !step->outputs[0] || step->outputs[0]->bad)
            continue;
        for (int input = 1; input < step->input_count; input++) {
            const struct trace_step *maker = first_maker(step->inputs[input]);
            if (maker && share_an_operand(maker, origin->step)) return true;
        }
    }
    return false;
}

void cause_choose_remedy(struct cause *cause) {
    bool is_log = NODE_COMPUTES(value_maker(cause->element.value), MATH_LOG, MATH_XLOGY, MATH_RECIPROCAL);
    if (is_behind_select(cause->element.value)) {
        cause->remedy = "tf.where guards the value but not its gradient, which is 0 times this. Guard the operand too: "
                        "tf.where(ok, f(tf.where(ok, x, 1)), 0)";
    } else if (is_log && has_clue(cause, MATH_SOFTMAX)) {
        cause->remedy = "Compute the loss from the logits, with tf.nn.softmax_cross_entropy_with_logits or "
                        "tf.nn.log_softmax.";
    } else if (is_log && has_clue(cause, MATH_SIGMOID)) {
        cause->remedy = "Compute the loss from the logits, with tf.nn.sigmoid_cross_entropy_with_logits or "
                        "tf.math.log_sigmoid.";
    } else if (cause->growth.factor && cause->large_variable) {
        cause->remedy = "Training is diverging. Lower the learning rate, scale the inputs, or clip the gradients.";
    } else if (cause->growth.factor) {
        cause->remedy = "The loop's state grows without bound. Damp or clip it, or scale down the weights that it "
                        "passes through.";
    }
}
