#include "src/diagnosis/trace/calls.h"

bool node_calls(const struct node *node, const struct graph *function) {
    const struct graph *callee = NULL;
    for (int i = 0; (callee = node_callee(node, i)) && callee != function;) i++;
    return callee != NULL;
}

int call_first_argument(const struct node *node) { return node_flow(node) == FLOW_IF || node_flow(node) == FLOW_CASE; }

size_t argument_index(const struct node *node) {
    size_t index = 0;
    while (index < node->graph->args.count && node->graph->args.items[index] != node) index++;
    return index;
}

// ONNX lets a plain tensor be taken out of itself, as if it were an optional.
int copied_input(const struct node *node, int slot) {
    bool takes_from_tensor = node_family(node) == FAMILY_TAKE && node->op->opset.dialect == DIALECT_ONNX &&
                             node->input_count && node->input_ports[0].dtype != DT_VARIANT;
    int input = node_has(node, OP_COPIES_EACH) ? slot : node_traits(node)->data;
    return (node_family(node) == FAMILY_COPY || takes_from_tensor) && input < node->input_count ? input : -1;
}

const struct graph *loop_body(const struct node *node) {
    if (node_flow(node) != FLOW_WHILE) return NULL;
    return model_function(node->graph->model, attr_string(node, node_traits(node)->functions[1]));
}
