#include "src/diagnosis/nan/rules.h"

#include "base/number.h"
#include "runtime/tensor/convert.h"

static const struct remedy keep_from_zero = {
    "Keep the operand away from 0: add a small number, or use tf.maximum(x, 1e-7).",
    "Keep the operand away from 0: add a small number, or use x.clamp(min=1e-7)."};
static const struct remedy keep_positive = {
    "Find out why the operand is negative. If it is only rounding, use tf.maximum(x, 0).",
    "Find out why the operand is negative. If it is only rounding, use x.clamp(min=0)."};
static const struct remedy guard_division = {
    "Add a small number to the divisor, or use tf.math.divide_no_nan if the result should be 0 there.",
    "Add a small number to the divisor, or clamp it, as in count.clamp(min=1)."};
static const struct remedy clip_to_domain = {"Clip the operand to just inside the range, with tf.clip_by_value.",
                                             "Clip the operand to just inside the range, with torch.clamp."};
static const struct remedy guard_empty = {
    "Guard against an empty batch or selection, or divide a sum by tf.maximum(count, 1).",
    "Guard against an empty batch or selection, or divide a sum by count.clamp(min=1)."};
static const struct remedy add_to_diagonal = {
    "Add a small multiple of the identity to the matrix, or compute in float64."};
static const struct remedy raise_epsilon = {"Raise epsilon. In float16, one below 3e-8 is 0."};
static const struct remedy pad_the_rsqrt = {"Add a small number under the root. In float16 it must be above 6e-8."};
static const struct remedy pad_the_root = {"Add a small number under the root: tf.sqrt(x + 1e-12). The gradient of "
                                           "tf.norm at a zero vector has the same fault.",
                                           "Add a small number under the root: torch.sqrt(x + 1e-12)."};
static const struct remedy pad_the_base = {"Keep the base away from 0: (x + 1e-12) ** p."};
static const struct remedy check_the_weight = {
    "It was bad before this step. Check how it is initialised, or the checkpoint that it was loaded from."};
static const struct remedy clip_the_base = {
    "Clip the base at 0 with tf.maximum, or raise its absolute value and put the sign back.",
    "Clip the base with x.clamp(min=0), or raise its absolute value and put the sign back."};
static const struct remedy shift_the_exponent = {
    "Subtract the largest operand first, as tf.nn.softmax and tf.reduce_logsumexp do, or clip the operand.",
    "Subtract the largest operand first, as F.softmax and torch.logsumexp do, or clamp the operand."};
static const struct remedy check_the_variance = {"Check how the moving variance is initialised, restored and updated."};
static const struct remedy give_more_steps = {
    "Give the network more time steps, by a wider input or a smaller stride, or leave out the labels that do not fit."};
static const struct remedy check_data = {"Drop or fill in the bad values before they reach the graph."};
static const struct remedy mend_the_constant = {
    "If it is a mask, use a large finite number such as -1e9, or select with tf.where: 0 * inf is NaN. If it holds "
    "frozen weights, they were bad when they were frozen.",
    "If it is a mask, use torch.finfo(dtype).min, or select with torch.where: 0 * inf is NaN. If it holds weights, "
    "they were bad when they were exported, or too large for their dtype."};
static const struct remedy check_the_pipeline = {"Look at its data, and at the functions that it maps over them."};
static const struct remedy restore_earlier = {"Restore from a checkpoint that was saved before it went wrong."};
static const struct remedy add_the_worker = {"Give that worker's dump root as well: `gdbg inspect ROOT ROOT`"};

static const struct rule rules[] = {
    {{MATH_LOG}, BAD_INF, 0, TRAIT_ZERO, "log of 0", &keep_from_zero},
    {{MATH_LOG}, BAD_NAN, 0, TRAIT_NEGATIVE, "log of a negative number", &keep_positive},
    {{MATH_XLOGY}, BAD_INF, 1, TRAIT_ZERO, "log of 0", &keep_from_zero},
    {{MATH_XLOGY}, BAD_NAN, 1, TRAIT_NEGATIVE, "log of a negative number", &keep_positive},
    {{MATH_LOG1P}, BAD_INF, 0, TRAIT_NEGATIVE, "log(1 + x) of -1", &clip_to_domain},
    {{MATH_LOG1P}, BAD_NAN, 0, TRAIT_NEGATIVE, "log(1 + x) of a number below -1", &clip_to_domain},
    {{MATH_XLOG1PY}, BAD_ANY, 1, TRAIT_NEGATIVE, "log(1 + y) of -1 or less", &clip_to_domain},
    {{MATH_SQRT, MATH_RSQRT}, BAD_NAN, 0, TRAIT_NEGATIVE, "square root of a negative number", &keep_positive},
    {{MATH_RSQRT}, BAD_INF, 0, TRAIT_ZERO, "1/sqrt(0)", &pad_the_rsqrt},
    {{MATH_SQRT_GRADIENT}, BAD_ANY, 0, TRAIT_ZERO, "gradient of sqrt at 0, which divides by 0", &pad_the_root},
    {{MATH_DIVIDE, MATH_SCATTER_DIVIDE}, BAD_NAN, 1, TRAIT_ZERO, "0/0", &guard_division},
    {{MATH_DIVIDE}, BAD_INF, 1, TRAIT_ZERO, "division by 0", &guard_division},
    {{MATH_RECIPROCAL}, BAD_ANY, 0, TRAIT_ZERO, "1/0", &keep_from_zero},
    {{MATH_REMAINDER}, BAD_NAN, 1, TRAIT_ZERO, "remainder of a division by 0", &keep_from_zero},
    {{MATH_POWER}, BAD_NAN, 0, TRAIT_NEGATIVE, "a negative base raised to a fractional power", &clip_the_base},
    {{MATH_POWER}, BAD_INF, 0, TRAIT_ZERO, "0 raised to a negative power", &keep_from_zero},
    {{MATH_EXP, MATH_EXPM1, MATH_SINH, MATH_COSH},
     BAD_INF,
     0,
     TRAIT_LARGE,
     "exp overflow",
     &shift_the_exponent,
     .exponential = true},
    {{MATH_ACOS, MATH_ASIN, MATH_ATANH, MATH_ERFINV},
     BAD_NAN,
     0,
     TRAIT_LARGE,
     "the operand is outside -1 to 1",
     &clip_to_domain},
    {{MATH_ATANH, MATH_ERFINV}, BAD_INF, 0, TRAIT_LARGE, "the function is infinite at -1 and 1", &clip_to_domain},
    {{MATH_ACOSH}, BAD_NAN, 0, TRAIT_NONE, "acosh of a number below 1", &clip_to_domain},
    {{MATH_NDTRI}, BAD_ANY, 0, TRAIT_NONE, "the probability is not strictly between 0 and 1", &clip_to_domain},
    {{MATH_LGAMMA, MATH_DIGAMMA}, BAD_ANY, 0, TRAIT_ZERO, "the gamma function has a pole at 0", &keep_from_zero},
    {{MATH_LGAMMA, MATH_DIGAMMA},
     BAD_ANY,
     0,
     TRAIT_NEGATIVE,
     "the gamma function has a pole at each negative integer",
     &keep_positive},

    {{MATH_MEAN, MATH_BATCH_NORM}, BAD_NAN, 0, TRAIT_EMPTY, "mean of no elements, which is 0/0", &guard_empty},
    {{MATH_MAX, MATH_MIN}, BAD_INF, 0, TRAIT_EMPTY, "the greatest or least of no elements", &guard_empty},
    {{MATH_BATCH_NORM}, BAD_NAN, 4, TRAIT_NEGATIVE, "square root of a negative moving variance", &check_the_variance},
    {{MATH_CHOLESKY}, BAD_NAN, 0, TRAIT_NONE, "the matrix is not positive definite", &add_to_diagonal},
    {{MATH_SOLVE, MATH_LOG_DETERMINANT},
     BAD_ANY,
     0,
     TRAIT_NONE,
     "the matrix is singular, or nearly so",
     &add_to_diagonal},
    {{MATH_ADAPTIVE_DESCENT},
     BAD_NAN,
     0,
     TRAIT_NONE,
     "the update divides by the root of an accumulator plus epsilon, which is 0 or negative",
     &raise_epsilon},
};

const struct rule *next_rule(const struct node *node, uint8_t kinds, const struct rule *previous) {
    for (const struct rule *rule = previous ? previous + 1 : rules; rule < rules + ARRAY_SIZE(rules); rule++) {
        if ((rule->kinds & kinds) && node_math_is_among(node, rule->maths)) return rule;
    }
    return NULL;
}

// In PyTorch's backward pass these are plain divisions and powers.
const struct rule *find_slope_rule(const struct node *forward) {
    static const struct rule slopes[] = {
        {{MATH_SQRT}, .words = "gradient of sqrt at 0, which divides by 0", &pad_the_root},
        {{MATH_POWER}, .words = "gradient of a power below 1 at 0, which divides by 0", &pad_the_base},
        {{MATH_LOG}, .words = "gradient of log at 0, which divides by 0", &keep_from_zero},
        {{MATH_ACOS, MATH_ASIN, MATH_ATANH}, .words = "the function's slope is infinite at -1 and 1", &clip_to_domain},
    };
    if (!forward || forward->graph->model->dialect == DIALECT_TENSORFLOW) return NULL;
    for (size_t i = 0; i < ARRAY_SIZE(slopes); i++) {
        if (node_math_is_among(forward, slopes[i].maths)) return &slopes[i];
    }
    return NULL;
}

const struct source_rule *find_weight_rule(void) {
    static const struct source_rule weight = {"the weight holds", &check_the_weight};
    return &weight;
}

const struct source_rule *find_delivery_rule(void) {
    static const struct source_rule delivery = {"the input pipeline gave", &check_data};
    return &delivery;
}

const struct source_rule *find_source_rule(const struct node *node, bool fed) {
    static const struct source_rule feed = {"the fed value holds", &check_data};
    static const struct source_rule replaced = {"the value that you gave in place of the model's own holds"};
    static const struct source_rule data = {"the input data hold", &check_data};
    static const struct source_rule constant = {"the constant holds", &mend_the_constant};
    static const struct source_rule bits = {"the bits that were cast mean"};
    static const struct source_rule by_purpose[] = {
        [PURPOSE_READ_ITERATOR] = {"the input pipeline gave", &check_the_pipeline},
        [PURPOSE_RESTORE] = {"the checkpoint holds", &restore_earlier},
        [PURPOSE_READ_TABLE] = {"the table, or its default, holds"},
        [PURPOSE_PYTHON] = {"the Python function returned"},
        [PURPOSE_RECEIVE] = {"another device, whose dump is not here, sent", &add_the_worker},
    };
    if (fed) return node_flow(node) == FLOW_CONSTANT ? &replaced : &feed;
    if (node_parses(node)) return &data;
    if (node_flow(node) == FLOW_CONSTANT) return &constant;
    if (node_math(node) == MATH_BITCAST) return &bits;
    enum op_purpose purpose = node_purpose(node);
    return purpose < ARRAY_SIZE(by_purpose) && by_purpose[purpose].words ? &by_purpose[purpose] : NULL;
}

const char *nan_from_infinity(const struct node *node, const struct trace_value *given) {
    if (NODE_COMPUTES(node, MATH_MULTIPLY, MATH_PRODUCT, MATH_XLOGY, MATH_CHAIN_RULE, MATH_SQRT_GRADIENT))
        return "0 * inf";
    if (NODE_COMPUTES(node, MATH_ADD, MATH_SUBTRACT, MATH_SUM, MATH_MEAN, MATH_SQUARED_DIFFERENCE, MATH_RUNNING_SUM,
                      MATH_GRADIENT_DESCENT))
        return "inf - inf";
    if (NODE_COMPUTES(node, MATH_MATMUL, MATH_EINSUM, MATH_CONVOLUTION, MATH_DEPTHWISE_CONVOLUTION))
        return "0 * inf or inf - inf";
    if (NODE_COMPUTES(node, MATH_SOFTMAX, MATH_LOG_SOFTMAX))
        return !(given->bad & BAD_POS_INF)   ? "a row of nothing but -inf"
               : !(given->bad & BAD_NEG_INF) ? "a row that holds inf"
                                             : "a row that holds inf, or only -inf,";
    return node_math(node) == MATH_DIVIDE ? "inf / inf" : NULL;
}

// Its inputs are the logits, the labels' indices and values, and each sequence's length. A label that repeats needs a
// blank in between.
static bool explain_ctc(const struct trace_step *step, struct cause *cause) {
    const gdbg_tensor *indices = value_tensor(step->inputs[1]), *labels = value_tensor(step->inputs[2]),
                      *lengths = value_tensor(step->inputs[3]);
    const gdbg_tensor *result = value_tensor(cause->element.value);
    if (!indices || !labels || !lengths || !result || !lengths->count || indices->count != 2 * labels->count)
        return false;
    size_t row_size = result->shape.rank == 3 ? (size_t)result->shape.dims[2] : 1,
           sequence = cause->element.index / row_size % lengths->count;
    size_t count = 0, repeats = 0;
    for (size_t i = 0; i < labels->count; i++) {
        if ((size_t)tensor_int_at(indices, 2 * i) != sequence) continue;
        repeats += count++ && tensor_int_at(labels, i) == tensor_int_at(labels, i - 1);
    }
    size_t steps = (size_t)tensor_int_at(lengths, sequence);
    if (count + repeats <= steps) return false;
    text_printf(&cause->words, "too few time steps: %zu label%s with %zu repeat%s need %zu, and there are %zu", count,
                PLURAL(count), repeats, PLURAL(repeats), count + repeats, steps);
    cause->remedy = remedy_for(&give_more_steps, step->node);
    cause->operands = (struct operands){{{{step->inputs[3], sequence}, 3}}, 1, .exact = true};
    return true;
}

bool explain_by_own_rule(const struct trace_step *step, struct cause *cause) {
    return node_math(step->node) == MATH_CTC_LOSS && step->input_count == 4 && explain_ctc(step, cause);
}
