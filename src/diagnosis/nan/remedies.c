#include "src/diagnosis/nan/remedies.h"

#include "runtime/graph/gradients.h"
#include "runtime/tensor/convert.h"

const char *remedy_for(const struct remedy *remedy, const struct node *node) {
    if (!remedy) return NULL;
    return remedy->pytorch && node->graph->model->dialect != DIALECT_TENSORFLOW ? remedy->pytorch : remedy->tensorflow;
}

static const struct remedy guard_the_operand = {
    "tf.where guards the value but not its gradient, which is 0 times this. Guard the operand too: "
    "tf.where(ok, f(tf.where(ok, x, 1)), 0)",
    "torch.where, or a mask, guards the value but not its gradient, which is 0 times this. Guard the operand too: "
    "torch.where(ok, f(torch.where(ok, x, 1)), 0)"};
static const struct remedy use_log_softmax = {
    "Compute the loss from the logits, with tf.nn.softmax_cross_entropy_with_logits or tf.nn.log_softmax.",
    "Compute it from the logits, with F.cross_entropy or F.log_softmax."};
static const struct remedy use_log_sigmoid = {
    "Compute the loss from the logits, with tf.nn.sigmoid_cross_entropy_with_logits or tf.math.log_sigmoid. An epsilon "
    "guards 1 - p only if it is added afterwards: in float32, 1 + 1e-8 is 1.",
    "Compute it from the logits, with F.binary_cross_entropy_with_logits or F.logsigmoid. An epsilon guards 1 - p only "
    "if it is added afterwards: in float32, 1 + 1e-8 is 1."};
static const struct remedy raise_the_epsilon = {"The epsilon that should prevent this is lost in rounding. Beside 1 it "
                                                "must be at least 1e-7 in float32 and 1e-3 in "
                                                "float16, and by itself in float16 at least 1e-4."};
static const struct remedy tame_the_gradient = {
    "The gradient is finite, but too large to square, so its norm is infinite, and clipping by that norm spoils every "
    "weight. Stop the gradient's growth, or limit each element before the norm is taken."};
static const struct remedy slow_down = {
    "Training is diverging. Lower the learning rate, scale the inputs, or clip the gradients."};
static const struct remedy slow_down_more = {"Training is diverging. Lower the learning rate, or scale the inputs."};
static const struct remedy damp_the_loop = {
    "The loop's state grows without bound. Bound it, as tanh does, or scale down the weights that it passes through."};
static const struct remedy skip_the_batch = {
    "Every label in this batch is -100, which means ignore, so the loss is a mean of nothing. Leave out the examples "
    "that have no label, or skip such a batch."};
static const struct remedy move_off_the_origin = {"At 0+0j this has no finite value. Add a small number to the real "
                                                  "part of the op's input, or leave such elements out."};
static const struct remedy keep_wide = {"Compute this part in float32, or scale its input down.",
                                        "Keep this node and its users in float32, or scale its input down first."};
static const struct remedy scale_the_loss_less = {"Lower the loss scale, or compute this gradient in float32."};
static const struct remedy scale_the_data = {
    "Check that number in the data. If it is meant, scale or normalise the input."};
static const struct remedy scale_the_operand = {"Scale the operand down, or compute in a wider type."};

static bool has_clue(const struct trail *trail, enum op_math math) {
    for (size_t i = 0; i < trail->clues.count; i++) {
        const struct clue *clue = &trail->clues.items[i];
        if (clue->remark && node_math(clue->element.value->name.node) == math) return true;
    }
    return false;
}

// Whether the zero is a count of the labels that are not PyTorch's ignore_index.
static bool counts_no_labels(const struct trail *trail) {
    enum { IGNORE_INDEX = -100 };
    for (size_t i = 0; i < trail->clues.count; i++) {
        const struct trace_step *step = trail->clues.items[i].element.value->step;
        if (!step || !NODE_COMPUTES(step->node, MATH_EQUAL, MATH_NOT_EQUAL) || step->input_count != 2) continue;
        const gdbg_tensor *ignored = value_tensor(step->inputs[1]);
        if (ignored && ignored->count == 1 && dtype_is_integer(ignored->dtype) &&
            tensor_double_at(ignored, 0) == IGNORE_INDEX)
            return true;
    }
    return false;
}

// The user's tf.where

static bool share_an_operand(const struct trace_step *a, const struct trace_step *b) {
    for (int i = 0; i < a->input_count; i++) {
        for (int j = 0; a->inputs[i] && j < b->input_count; j++) {
            if (b->inputs[j] && value_source(a->inputs[i]) == value_source(b->inputs[j])) return true;
        }
    }
    return false;
}

// Follows the first bad input of each step, a short way. NULL if the value is not bad, or comes of a gradient: a Select
// that takes one is the optimizer's.
static const struct trace_step *first_maker(const struct trace_value *value) {
    enum { MOST_HOPS = 16 };
    const struct trace_step *step = NULL;
    for (int hop = 0; hop < MOST_HOPS && value && value->bad && value->step; hop++) {
        step = value->step;
        if (node_is_gradient(step->node)) return NULL;
        value = first_bad_input(step);
    }
    return step;
}

// Whether a Select of the forward pass threw away what the origin made, or what its forward op did.
static bool is_behind_select(const struct trace_value *origin) {
    for (size_t i = 0; origin->step && i < origin->trace->steps.count; i++) {
        const struct trace_step *step = origin->trace->steps.items[i];
        if (node_math(step->node) != MATH_SELECT || !step->output_count || !step->outputs[0] || step->outputs[0]->bad ||
            node_is_gradient(step->node))
            continue;
        for (int input = 1; input < step->input_count; input++) {
            const struct trace_step *maker = first_maker(step->inputs[input]);
            if (maker && share_an_operand(maker, origin->step)) return true;
        }
    }
    return false;
}

static bool passes_a_gradient(const value_list *path) {
    for (size_t i = 0; i < path->count; i++) {
        if (node_is_gradient(value_maker(path->items[i]))) return true;
    }
    return false;
}

// Clipping

static bool takes_a_gradient(const struct trace_step *step) {
    enum { MOST_HOPS = 3 };
    const struct trace_value *value = step->input_count ? step->inputs[0] : NULL;
    for (int hop = 0; hop < MOST_HOPS && value && value->step && !value->version; hop++) {
        if (node_is_gradient(value->step->node)) return !node_is_gradient(step->node);
        value = value->step->input_count ? value->step->inputs[0] : NULL;
    }
    return false;
}

static bool measures_a_gradient(const struct trace_step *step) {
    return NODE_COMPUTES(step->node, MATH_HALF_SQUARES, MATH_NORM, MATH_SUM) && takes_a_gradient(step);
}

static bool clips_gradients(const struct trace *trace) {
    for (size_t i = 0; i < trace->steps.count; i++) {
        const struct trace_step *step = trace->steps.items[i];
        if (measures_a_gradient(step) || (NODE_COMPUTES(step->node, MATH_CLIP, MATH_MINIMUM) && takes_a_gradient(step)))
            return true;
    }
    return false;
}

static bool is_norm_for_clipping(const value_list *path) {
    for (size_t i = 0; i < MIN(path->count, 2) && path->items[i]->step; i++) {
        if (!node_is_gradient(value_maker(path->items[0])) && measures_a_gradient(path->items[i]->step)) return true;
    }
    return false;
}

// Choosing

static bool diverges(const struct trail *trail) {
    enum { TIMES_USUAL = 100 };
    return trail_large_variable(trail) &&
           (trail->clues.items[trail->clues.count - 1].growth.factor || trail->grown_by >= TIMES_USUAL);
}

static const struct remedy *remedy_for_overflow(const struct cause *cause) {
    const struct trace_value *origin = cause->element.value, *end = trail_end(&cause->trail).value;
    if (value_dtype(origin) == DT_FLOAT16)
        return node_is_gradient(value_maker(origin)) ? &scale_the_loss_less : &keep_wide;
    return end && end->step && end->step->fed && cause->trail.ends_large ? &scale_the_data : &scale_the_operand;
}

static const struct remedy *better_remedy(const struct cause *cause, const value_list *path) {
    const struct trace_value *origin = cause->element.value;
    const struct trail *trail = &cause->trail;
    bool is_log = NODE_COMPUTES(value_maker(origin), MATH_LOG, MATH_XLOGY) ||
                  (cause->forward && node_math(cause->forward) == MATH_LOG);
    if (cause->overflows && is_norm_for_clipping(path)) return &tame_the_gradient;
    if (passes_a_gradient(path) && is_behind_select(origin)) return &guard_the_operand;
    if (is_log && has_clue(trail, MATH_SOFTMAX)) return &use_log_softmax;
    if (is_log && has_clue(trail, MATH_SIGMOID)) return &use_log_sigmoid;
    bool is_one_quotient =
        node_math(value_maker(origin)) == MATH_DIVIDE && origin->tensor && origin->tensor->count == 1;
    if (is_one_quotient && counts_no_labels(trail)) return &skip_the_batch;
    if (trail->lost_epsilon && cause->trait == TRAIT_ZERO) return &raise_the_epsilon;
    if (cause->trait == TRAIT_ZERO && dtype_is_complex(value_dtype(origin))) return &move_off_the_origin;
    if (trail->grows_in_loop) return &damp_the_loop;
    if (diverges(trail)) return clips_gradients(origin->trace) ? &slow_down_more : &slow_down;
    return cause->overflows && !cause->remedy ? remedy_for_overflow(cause) : NULL;
}

void choose_remedy(struct cause *cause, const value_list *path) {
    const struct remedy *better = better_remedy(cause, path);
    if (better) cause->remedy = remedy_for(better, value_maker(cause->element.value));
}
