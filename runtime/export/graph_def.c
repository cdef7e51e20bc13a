#include "runtime/export/graph_def.h"

#include "proto/graph.fields.h"
#include "proto/tensor.fields.h"
#include "proto/wire.h"
#include "runtime/codecs/tensor_proto.h"
#include "runtime/graph/node_traits.h"

enum { LARGEST_SMALL_VALUE = 256 };

// The fields of a list. Those of a single value have the same numbers, except for a function.
static const uint32_t list_fields[] = {
    [ATTR_STRING] = ATTR_VALUE_LIST_VALUE_S,      [ATTR_INT] = ATTR_VALUE_LIST_VALUE_I,
    [ATTR_FLOAT] = ATTR_VALUE_LIST_VALUE_F,       [ATTR_BOOL] = ATTR_VALUE_LIST_VALUE_B,
    [ATTR_TYPE] = ATTR_VALUE_LIST_VALUE_TYPE,     [ATTR_SHAPE] = ATTR_VALUE_LIST_VALUE_SHAPE,
    [ATTR_TENSOR] = ATTR_VALUE_LIST_VALUE_TENSOR, [ATTR_FUNC] = ATTR_VALUE_LIST_VALUE_FUNC,
};

static void add_string(struct text *out, uint32_t number, const char *string) {
    wire_add_bytes(out, number, bytes_of(string));
}

// Attributes

static bool is_left_out(const struct literal *literal, enum graph_def_values values) {
    if (values == GRAPH_DEF_ALL_VALUES) return false;
    const gdbg_tensor *stored = literal->stored;
    size_t size = tensor_size(stored);
    for (size_t i = 0; stored->dtype == DT_STRING && i < stored->count; i++)
        size += ((const struct bytes *)stored->data)[i].size;
    return size > LARGEST_SMALL_VALUE;
}

// The typed list alone, which is how a TensorProto holds fewer elements than its shape.
static void add_short_list(const gdbg_tensor *stored, struct text *out) {
    SCOPED(text) whole = {0};
    tensor_proto_encode_list(stored, &whole);
    out->failed |= whole.failed;
    struct wire_reader reader = wire_read(text_bytes(&whole));
    for (struct wire_field field; wire_next(&reader, &field);) {
        if (field.number > TENSOR_TENSOR_SHAPE) wire_add_bytes(out, field.number, field.bytes);
    }
}

static void encode_literal(const struct literal *literal, enum graph_def_values values, struct text *out) {
    bool left_out = is_left_out(literal, values);
    if (!left_out && shape_equal(&literal->shape, &literal->stored->shape)) {
        tensor_proto_encode(literal->stored, out);
        return;
    }
    wire_add_varint(out, TENSOR_DTYPE, literal->stored->dtype);
    shape_proto_add(out, TENSOR_TENSOR_SHAPE, &literal->shape);
    if (!left_out) add_short_list(literal->stored, out);
}

static void add_value(const struct attr *attr, int i, enum graph_def_values values, struct text *out) {
    uint32_t number = attr->kind == ATTR_FUNC && !attr->is_list ? ATTR_VALUE_FUNC : list_fields[attr->kind];
    size_t start = 0;
    switch (attr->kind) {
    case ATTR_STRING: wire_add_bytes(out, number, attr->strings[i]); break;
    case ATTR_FLOAT: wire_add_float(out, number, attr->floats[i]); break;
    case ATTR_SHAPE: shape_proto_add(out, number, &attr->shapes[i]); break;
    case ATTR_FUNC:
        start = wire_begin(out, number);
        wire_add_bytes(out, NAME_ATTR_LIST_NAME, attr->strings[i]);
        wire_end(out, start);
        break;
    case ATTR_TENSOR:
        start = wire_begin(out, number);
        encode_literal(&attr->tensors[i], values, out);
        wire_end(out, start);
        break;
    default: wire_add_varint(out, number, (uint64_t)attr->ints[i]);
    }
}

static void add_attr(const struct attr *attr, enum graph_def_values values, struct text *out) {
    size_t entry = wire_begin(out, NODE_ATTR);
    add_string(out, ENTRY_KEY, attr->name);
    size_t value = wire_begin(out, ENTRY_VALUE), list = attr->is_list ? wire_begin(out, ATTR_VALUE_LIST) : 0;
    for (int i = 0; i < attr->count; i++) add_value(attr, i, values, out);
    if (attr->is_list) wire_end(out, list);
    wire_end(out, value);
    wire_end(out, entry);
}

void node_def_add_attrs(const struct node *node, enum graph_def_values values, struct text *out) {
    bool left_out = false;
    for (const struct attr *attr = node->attrs; attr < node->attrs + node->attr_count; attr++) {
        add_attr(attr, values, out);
        for (int i = 0; attr->kind == ATTR_TENSOR && i < attr->count; i++)
            left_out |= is_left_out(&attr->tensors[i], values);
    }
    if (left_out)
        add_attr(&(struct attr){"_value_left_out", ATTR_BOOL, .count = 1, .ints = &(int64_t){1}}, values, out);
}

// Nodes

static bool is_argument(const struct node *node) {
    const node_list *args = &node->graph->args;
    size_t index = args->count && node_flow(node) == FLOW_ARGUMENT ? (size_t)attr_int(node, "index") : SIZE_MAX;
    return index < args->count && args->items[index] == node;
}

// A function's body names a tensor by the op's output and a place in that.
static bool add_named_slot(struct edge edge, struct text *out) {
    const struct op_def *op = edge.node->op;
    int64_t index = edge.slot;
    for (const struct op_arg *arg = op->outputs; arg < op->outputs + op->output_count; arg++) {
        int64_t size = node_arg_size(edge.node, arg);
        if (index < size) {
            text_printf(out, ":%s:%d", arg->name, (int)index);
            return true;
        }
        index -= size;
    }
    return false;
}

static void add_edge(uint32_t number, struct edge edge, struct text *out) {
    const struct node *node = edge.node;
    size_t start = wire_begin(out, number);
    text_add(out, node->name);
    bool named = node->graph->name && !is_argument(node) && add_named_slot(edge, out);
    if (!named && (edge.slot || strchr(node->name, ':'))) text_printf(out, ":%d", edge.slot);
    wire_end(out, start);
}

static void add_nodes(const struct graph *graph, uint32_t number, enum graph_def_values values, struct text *out) {
    for (size_t n = 0; n < graph->nodes.count; n++) {
        const struct node *node = graph->nodes.items[n];
        if (is_argument(node)) continue;
        size_t start = wire_begin(out, number);
        add_string(out, NODE_NAME, node->name);
        add_string(out, NODE_OP, node->op->name);
        for (int i = 0; i < node->input_count; i++) add_edge(NODE_INPUT, node->inputs[i], out);
        for (int i = 0; i < node->control_count; i++) {
            wire_add_header(out, NODE_INPUT, 1 + strlen(node->controls[i]->name));
            text_add(out, "^");
            text_add(out, node->controls[i]->name);
        }
        if (*node->device) add_string(out, NODE_DEVICE, node->device);
        node_def_add_attrs(node, values, out);
        wire_end(out, start);
    }
}

// Functions

static void add_args(uint32_t number, const struct op_arg *args, int count, struct text *out) {
    for (int i = 0; i < count; i++) {
        size_t start = wire_begin(out, number);
        add_string(out, OP_ARG_NAME, args[i].name);
        wire_add_varint(out, OP_ARG_TYPE, args[i].dtype);
        wire_end(out, start);
    }
}

static void add_signature(const struct graph *function, struct text *out) {
    const struct op_def *signature = &function->signature;
    size_t start = wire_begin(out, FUNCTION_SIGNATURE);
    add_string(out, OP_NAME, function->name);
    add_args(OP_INPUT_ARG, signature->inputs, signature->input_count, out);
    add_args(OP_OUTPUT_ARG, signature->outputs, signature->output_count, out);
    if (signature->stateful) wire_add_varint(out, OP_IS_STATEFUL, true);
    for (size_t i = 0; i < function->control_results.count; i++)
        add_string(out, OP_CONTROL_OUTPUT, function->control_results.items[i]->name);
    wire_end(out, start);
}

static void add_function(const struct graph *function, enum graph_def_values values, struct text *out) {
    size_t start = wire_begin(out, FUNCTION_DEF_LIBRARY_FUNCTION);
    add_signature(function, out);
    add_nodes(function, FUNCTION_NODE_DEF, values, out);
    for (size_t i = 0; i < function->results.count; i++) {
        size_t entry = wire_begin(out, FUNCTION_RET);
        add_string(out, ENTRY_KEY, function->signature.outputs[i].name);
        add_edge(ENTRY_VALUE, function->results.items[i], out);
        wire_end(out, entry);
    }
    for (size_t i = 0; i < function->control_results.count; i++) {
        size_t entry = wire_begin(out, FUNCTION_CONTROL_RET);
        add_string(out, ENTRY_KEY, function->control_results.items[i]->name);
        add_string(out, ENTRY_VALUE, function->control_results.items[i]->name);
        wire_end(out, entry);
    }
    wire_end(out, start);
}

void graph_def_export(const struct model *model, enum graph_def_values values, struct text *out) {
    add_nodes(&model->main, GRAPH_NODE, values, out);
    size_t library = wire_begin(out, GRAPH_LIBRARY);
    for (size_t i = 0; i < model->functions.count; i++) add_function(model->functions.items[i], values, out);
    wire_end(out, library);
    size_t versions = wire_begin(out, GRAPH_VERSIONS);
    wire_add_varint(out, VERSION_PRODUCER, (uint64_t)model->producer);
    wire_end(out, versions);
}
