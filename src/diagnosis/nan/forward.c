// Where a gradient's name gives only the scope of its forward op, the op is known by its tensors: a gradient is
// computed from that op's inputs or its output.
#include "src/diagnosis/nan/forward.h"

#include "runtime/graph/gradients.h"

enum { MOST_VISITED = 32 };

struct forward_search {
    struct bytes scope;
    const struct trace_value *tensors[MOST_VISITED]; // of the forward pass, the nearest first
    size_t count;
};

static bool is_forward(const struct trace_value *value) {
    return value->version || !value->step || !node_is_gradient(value->step->node);
}

static void gather_tensors(struct forward_search *search, const struct trace_step *step) {
    const struct trace_step *queue[MOST_VISITED] = {step};
    for (size_t next = 0, count = 1; next < count; next++) {
        for (int i = 0; i < queue[next]->input_count; i++) {
            const struct trace_value *input = queue[next]->inputs[i] ? value_source(queue[next]->inputs[i]) : NULL;
            if (!input || !dtype_can_be_bad(value_dtype(input))) continue;
            if (is_forward(input) && search->count < MOST_VISITED)
                search->tensors[search->count++] = input;
            else if (!is_forward(input) && count < MOST_VISITED &&
                     bytes_equal(gradient_scope(input->step->node), search->scope))
                queue[count++] = input->step;
        }
    }
}

static bool is_candidate(const struct forward_search *search, const struct trace_step *step) {
    const struct node *node = step->node;
    if (step->fed || node_flow(node) != FLOW_KERNEL || node_family(node) == FAMILY_COPY || node_is_gradient(node))
        return false;
    if (node_math(node) == MATH_SHAPE || node_has(node, OP_COMPARES) ||
        !bytes_start_with(bytes_of(node->name), search->scope))
        return false;
    return !strchr(node->name + MIN(search->scope.size + 1, strlen(node->name)), '/');
}

static bool takes(const struct trace_step *step, const struct trace_value *tensor) {
    for (int i = 0; i < step->input_count; i++) {
        if (step->inputs[i] && value_source(step->inputs[i]) == tensor) return true;
    }
    return false;
}

// Those whose slope has a pole come first.
static bool is_steep(const struct node *node) {
    return NODE_COMPUTES(node, MATH_LOG, MATH_LOG1P, MATH_SQRT, MATH_RSQRT, MATH_DIVIDE, MATH_RECIPROCAL, MATH_POWER,
                         MATH_ASIN, MATH_ACOS, MATH_ACOSH, MATH_ATANH, MATH_XLOGY, MATH_NORM);
}

// The one candidate that takes the tensor, or the one steep one of several.
static const struct node *only_user(const struct forward_search *search, const struct trace *trace,
                                    const struct trace_value *tensor) {
    const struct node *found[2] = {0};
    size_t counts[2] = {0};
    for (size_t i = 0; i < trace->steps.count; i++) {
        const struct trace_step *step = trace->steps.items[i];
        if (!takes(step, tensor) || !is_candidate(search, step) || step->node == found[is_steep(step->node)]) continue;
        found[is_steep(step->node)] = step->node;
        counts[is_steep(step->node)]++;
    }
    return counts[1] == 1 ? found[1] : counts[1] == 0 && counts[0] == 1 ? found[0] : NULL;
}

const struct node *forward_op_of(const struct trace *trace, const struct trace_step *step) {
    if (!step || !node_is_gradient(step->node)) return NULL;
    const struct node *named = gradient_named_forward(step->node);
    if (named || trace->model->dialect != DIALECT_TENSORFLOW) return named;
    struct forward_search search = {gradient_scope(step->node)};
    gather_tensors(&search, step);
    bool takes_result = NODE_COMPUTES(step->node, MATH_SQRT_GRADIENT, MATH_CHAIN_RULE);
    for (size_t i = 0; i < search.count; i++) {
        const struct trace_step *maker = search.tensors[i]->version ? NULL : search.tensors[i]->step;
        if (takes_result && maker && is_candidate(&search, maker)) return maker->node;
        const struct node *user = only_user(&search, trace, search.tensors[i]);
        if (user) return user;
    }
    return NULL;
}
