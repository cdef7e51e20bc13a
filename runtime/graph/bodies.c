#include "runtime/graph/bodies.h"

#include "runtime/graph/node_traits.h"

enum { FIRST_SCAN_WITHOUT_BATCH = 9 };

int node_capture_count(const struct node *node) {
    int last = node->input_count - 1;
    return node->input_positions && last >= 0 ? MAX(node->input_positions[last] - FIRST_CAPTURE + 1, 0) : 0;
}

const struct graph *node_subgraph(const struct node *node, const char *attr) {
    return node_attr(node, attr) ? model_function(node->graph->model, attr_string(node, attr)) : NULL;
}

// Their signatures tell them apart.
enum subgraph_use node_subgraph_use(const struct node *node) {
    const struct op_def *op = node->op;
    if (node->defect || op->opset.dialect != DIALECT_ONNX || !node_has(node, OP_REQUESTS_CALLS)) return USE_NONE;
    if (!op_find_attr(op, "body")) return USE_ATTENTION;
    if (op_find_attr(op, "num_scan_inputs")) return USE_SCAN;
    return op->inputs[0].allowed == ALLOWS_SEQUENCE ? USE_MAP : USE_LOOP;
}

bool node_has_body(const struct node *node) {
    enum subgraph_use use = node_subgraph_use(node);
    return use == USE_LOOP || use == USE_SCAN || use == USE_MAP;
}

struct body_layout body_layout_of(const struct node *node) {
    struct body_layout layout = {node_subgraph(node, "body")};
    bool is_loop = node_subgraph_use(node) == USE_LOOP, is_scan = node_subgraph_use(node) == USE_SCAN;
    layout.is_batched = is_scan && node->op->opset.version < FIRST_SCAN_WITHOUT_BATCH;
    layout.first_argument = is_loop ? 2 : 0;
    layout.first_result = is_loop ? 1 : 0;
    for (int position = 0; position < (is_loop ? 2 : layout.is_batched); position++)
        layout.first_input += node_input_at(node, position) >= 0;
    int own = node->input_count - layout.first_input - node_capture_count(node);
    layout.divided = is_loop ? 0 : is_scan ? (int)MIN(MAX(attr_int(node, "num_scan_inputs"), 0), own) : own;
    layout.carried = own - layout.divided;
    if (layout.body) layout.gathered = (int)layout.body->results.count - layout.first_result - layout.carried;
    return layout;
}

static int64_t entry_of(const struct node *node, const char *attr, int index) {
    const struct attr *list = attr_list(node, attr, ATTR_INT);
    return index < list->count ? list->ints[index] : 0;
}

struct pass_axis divided_axis(const struct node *node, int index) {
    return (struct pass_axis){entry_of(node, "scan_input_axes", index),
                              entry_of(node, "scan_input_directions", index) || entry_of(node, "directions", index)};
}

struct pass_axis gathered_axis(const struct node *node, int index) {
    return (struct pass_axis){entry_of(node, "scan_output_axes", index),
                              entry_of(node, "scan_output_directions", index) != 0};
}
