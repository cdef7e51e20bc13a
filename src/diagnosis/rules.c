#include "src/diagnosis/rules.h"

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

#define DIVISIONS "Div RealDiv FloorDiv TruncateDiv Xdivy"
#define ADAPTIVE_OPTIMIZERS                                                                                    \
    "ApplyAdam ApplyAdamWithAmsgrad ApplyAdaMax ApplyRMSProp ApplyCenteredRMSProp ApplyAdagrad ApplyAdadelta " \
    "SparseApplyRMSProp SparseApplyCenteredRMSProp SparseApplyAdagrad SparseApplyAdadelta"

static const struct rule rules[] = {
    {"Log", BAD_INF, 0, TRAIT_ZERO, "log of 0", keep_from_zero},
    {"Log", BAD_NAN, 0, TRAIT_NEGATIVE, "log of a negative number", keep_positive},
    {"Xlogy", BAD_INF, 1, TRAIT_ZERO, "log of 0", keep_from_zero},
    {"Xlogy", BAD_NAN, 1, TRAIT_NEGATIVE, "log of a negative number", keep_positive},
    {"Log1p", BAD_INF, 0, TRAIT_NEGATIVE, "log(1 + x) of -1", clip_to_domain},
    {"Log1p", BAD_NAN, 0, TRAIT_NEGATIVE, "log(1 + x) of a number below -1", clip_to_domain},
    {"Xlog1py", BAD_ANY, 1, TRAIT_NEGATIVE, "log(1 + y) of -1 or less", clip_to_domain},
    {"Sqrt Rsqrt", BAD_NAN, 0, TRAIT_NEGATIVE, "square root of a negative number", keep_positive},
    {"Rsqrt", BAD_INF, 0, TRAIT_ZERO, "1/sqrt(0)",
     "Add a small number under the root. In float16 it must be above 6e-8."},
    {"SqrtGrad", BAD_ANY, 0, TRAIT_ZERO, "gradient of sqrt at 0, which divides by 0",
     "Add a small number under the root: tf.sqrt(x + 1e-12). The gradient of tf.norm at a zero vector has the same "
     "fault."},
    {DIVISIONS " ScatterDiv", BAD_NAN, 1, TRAIT_ZERO, "0/0", guard_division},
    {DIVISIONS, BAD_INF, 1, TRAIT_ZERO, "division by 0", guard_division},
    {"Reciprocal Inv", BAD_ANY, 0, TRAIT_ZERO, "1/0", keep_from_zero},
    {"Mod FloorMod TruncateMod", BAD_NAN, 1, TRAIT_ZERO, "remainder of a division by 0", keep_from_zero},
    {"Pow", BAD_NAN, 0, TRAIT_NEGATIVE, "a negative base raised to a fractional power",
     "Clip the base at 0 with tf.maximum, or raise its absolute value and put the sign back."},
    {"Pow", BAD_INF, 0, TRAIT_ZERO, "0 raised to a negative power", keep_from_zero},
    {"Exp Expm1 Sinh Cosh", BAD_INF, 0, TRAIT_LARGE, "exp overflow",
     "Subtract the largest operand first, as tf.nn.softmax and tf.reduce_logsumexp do, or clip the operand.",
     .exponential = true},
    {"Acos Asin Atanh Erfinv", BAD_NAN, 0, TRAIT_LARGE, "the operand is outside -1 to 1", clip_to_domain},
    {"Atanh Erfinv", BAD_INF, 0, TRAIT_LARGE, "the function is infinite at -1 and 1", clip_to_domain},
    {"Acosh", BAD_NAN, 0, TRAIT_NONE, "acosh of a number below 1", clip_to_domain},
    {"Ndtri", BAD_ANY, 0, TRAIT_NONE, "the probability is not strictly between 0 and 1", clip_to_domain},
    {"Lgamma Digamma", BAD_ANY, 0, TRAIT_ZERO, "the gamma function has a pole at 0", keep_from_zero},
    {"Lgamma Digamma", BAD_ANY, 0, TRAIT_NEGATIVE, "the gamma function has a pole at each negative integer",
     keep_positive},

    {"Mean FusedBatchNorm", BAD_NAN, 0, TRAIT_NONE, "mean of no elements, which is 0/0", guard_empty, .if_empty = true},
    {"Max Min", BAD_INF, 0, TRAIT_NONE, "the greatest or least of no elements", guard_empty, .if_empty = true},
    {"FusedBatchNorm", BAD_NAN, 4, TRAIT_NEGATIVE, "square root of a negative moving variance",
     "Check how the moving variance is initialised, restored and updated."},
    {"Cholesky", BAD_NAN, 0, TRAIT_NONE, "the matrix is not positive definite", add_to_diagonal},
    {"MatrixInverse MatrixSolve MatrixTriangularSolve LogMatrixDeterminant", BAD_ANY, 0, TRAIT_NONE,
     "the matrix is singular, or nearly so", add_to_diagonal},
    {ADAPTIVE_OPTIMIZERS, BAD_NAN, 0, TRAIT_NONE,
     "the update divides by the root of an accumulator plus epsilon, which is 0 or negative", raise_epsilon},
};

const struct rule *next_rule(const struct node *node, uint8_t kinds, const struct rule *previous) {
    for (const struct rule *rule = previous ? previous + 1 : rules; rule < rules + ARRAY_SIZE(rules); rule++) {
        if ((rule->kinds & kinds) && op_is_one_of(node, rule->ops)) return rule;
    }
    return NULL;
}

static const struct source_rule source_rules[] = {
    {"", "the fed value holds", check_data},
    {"Const", "the constant holds",
     "If it is a mask, use a large finite number such as -1e9, or select with tf.where: 0 * inf is NaN, and so is the "
     "softmax of a row that is all -inf. If it holds frozen weights, they were bad when they were frozen."},
    {"StringToNumber DecodeCSV DecodeRaw DecodePaddedRaw ParseExample ParseSingleExample ParseSequenceExample "
     "ParseSingleSequenceExample ParseTensor IteratorGetNext",
     "the input data hold", check_data},
    {"Restore RestoreSlice", "the checkpoint holds", "Restore from a checkpoint that was saved before it went wrong."},
    {"LookupTableFind LookupTableExport", "the table, or its default, holds", NULL},
    {"Bitcast", "the bits that were cast mean", NULL},
    {"PyFunc PyFuncStateless EagerPyFunc", "the Python function returned", NULL},
    {"_Recv _HostRecv", "another device, whose dump is not here, sent",
     "Give that worker's dump root as well: `gdbg inspect ROOT ROOT`"},
};

const struct source_rule *find_source_rule(const struct node *node, bool fed) {
    if (fed) return &source_rules[0];
    for (size_t i = 0; i < ARRAY_SIZE(source_rules); i++) {
        if (op_is_one_of(node, source_rules[i].ops)) return &source_rules[i];
    }
    return NULL;
}

const char *overflow_remedy(enum dtype dtype) {
    return dtype == DT_FLOAT16
               ? "Compute this part in float32, or scale its input down. For gradients, lower the loss scale."
               : "Scale or normalise the input. In training, lower the learning rate or clip the gradients.";
}

const char *nan_from_infinity(const struct node *node) {
    static const char *const ways[][2] = {
        {"Mul Prod Xlogy SigmoidGrad TanhGrad SqrtGrad RsqrtGrad ReluGrad", "0 * inf"},
        {"Add AddN Sub BiasAdd Sum Mean SquaredDifference Cumsum ApplyGradientDescent AssignAdd AssignSub",
         "inf - inf"},
        {DIVISIONS, "inf / inf"},
        {"MatMul BatchMatMul Einsum Conv2D Conv3D DepthwiseConv2dNative", "0 * inf or inf - inf"},
        {"Softmax LogSoftmax", "a row that holds inf, or only -inf,"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(ways); i++) {
        if (op_is_one_of(node, ways[i][0])) return ways[i][1];
    }
    return NULL;
}

// Remedies that depend on the clues

static bool has_clue(const struct cause *cause, const char *ops) {
    for (size_t i = 0; i < cause->clues.count; i++) {
        const struct clue *clue = &cause->clues.items[i];
        if (clue->remark && op_is_one_of(clue->element.value->name.node, ops)) return true;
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
        if (!op_is_one_of(step->node, "Select") || !step->output_count || !step->outputs[0] || step->outputs[0]->bad)
            continue;
        for (int input = 1; input < step->input_count; input++) {
            const struct trace_step *maker = first_maker(step->inputs[input]);
            if (maker && share_an_operand(maker, origin->step)) return true;
        }
    }
    return false;
}

void cause_choose_remedy(struct cause *cause) {
    bool is_log = op_is_one_of(value_maker(cause->element.value), "Log Xlogy Reciprocal");
    if (is_behind_select(cause->element.value)) {
        cause->remedy = "tf.where guards the value but not its gradient, which is 0 times this. Guard the operand too: "
                        "tf.where(ok, f(tf.where(ok, x, 1)), 0)";
    } else if (is_log && has_clue(cause, "Softmax")) {
        cause->remedy = "Compute the loss from the logits, with tf.nn.softmax_cross_entropy_with_logits or "
                        "tf.nn.log_softmax.";
    } else if (is_log && has_clue(cause, "Sigmoid")) {
        cause->remedy = "Compute the loss from the logits, with tf.nn.sigmoid_cross_entropy_with_logits or "
                        "tf.math.log_sigmoid.";
    } else if (cause->growth.factor && cause->large_variable) {
        cause->remedy = "Training is diverging. Lower the learning rate, scale the inputs, or clip the gradients.";
    } else if (cause->growth.factor) {
        cause->remedy = "The loop's state grows without bound. Damp or clip it, or scale down the weights that it "
                        "passes through.";
    }
}
