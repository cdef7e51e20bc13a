#include "runtime/graph/graph.h"
#include "runtime/graph/bodies.h"

#include "runtime/graph/model.h"
#include "runtime/ops/traits.h"

#include <ctype.h>
#include <stdio.h>

const char *port_format(struct port port, char buffer[PORT_TEXT_SIZE]) {
    static const char *const holders[] = {"", "a sequence of ", "an optional ", "an optional sequence of "};
    snprintf(buffer, PORT_TEXT_SIZE, "%s%s", holders[port.containers], dtype_name(port_element(port)));
    return buffer;
}

const struct node *graph_node(const struct graph *graph, struct bytes name) {
    return strmap_get(&graph->by_name, name);
}

struct edge graph_value(const struct graph *graph, struct bytes name) {
    const struct edge *value = strmap_get(&graph->by_value, name);
    return value ? *value : (struct edge){0};
}

struct edge graph_find(const struct graph *graph, struct bytes name) {
    struct edge found = graph_value(graph, name);
    if (found.node) return found;
    found.slot = -1;
    found.node = graph_node(graph, model_names_values(graph->model) ? name : tensor_name_split(name, &found.slot));
    return found;
}

struct bytes tensor_name_split(struct bytes name, int *slot) {
    enum { MOST_DIGITS = 9 };
    size_t start = name.size;
    while (start > 0 && isdigit((unsigned char)name.data[start - 1])) start--;
    *slot = -1;
    if (start == 0 || start == name.size || name.data[start - 1] != ':' || name.size - start > MOST_DIGITS) return name;
    *slot = 0;
    for (size_t i = start; i < name.size; i++) *slot = *slot * 10 + (name.data[i] - '0');
    return (struct bytes){name.data, start - 1};
}

const struct attr *node_attr(const struct node *node, const char *name) {
    for (int i = 0; i < node->attr_count; i++) {
        if (node->attrs[i].name[0] == name[0] && strcmp(node->attrs[i].name, name) == 0) return &node->attrs[i];
    }
    const struct op_attr *declared = op_find_attr(node->op, name);
    return declared && declared->has_default ? &declared->fallback : NULL;
}

static const struct attr *single(const struct node *node, const char *name, enum attr_kind kind) {
    const struct attr *attr = node_attr(node, name);
    bool matches = attr && (attr->kind == kind || (attr->kind == ATTR_FUNC && kind == ATTR_STRING));
    return matches && !attr->is_list && attr->count == 1 ? attr : NULL;
}

static int64_t single_int(const struct node *node, const char *name, enum attr_kind kind) {
    const struct attr *attr = single(node, name, kind);
    return attr ? attr->ints[0] : 0;
}

int64_t attr_int(const struct node *node, const char *name) { return single_int(node, name, ATTR_INT); }
bool attr_bool(const struct node *node, const char *name) { return single_int(node, name, ATTR_BOOL); }
enum dtype attr_type(const struct node *node, const char *name) {
    return (enum dtype)single_int(node, name, ATTR_TYPE);
}

float attr_float(const struct node *node, const char *name) {
    const struct attr *attr = single(node, name, ATTR_FLOAT);
    return attr ? attr->floats[0] : 0;
}

struct bytes attr_string(const struct node *node, const char *name) {
    const struct attr *attr = single(node, name, ATTR_STRING);
    return attr ? attr->strings[0] : bytes_of("");
}

const struct shape *attr_shape(const struct node *node, const char *name) {
    static const struct shape unknown = {.rank = SHAPE_UNKNOWN};
    const struct attr *attr = single(node, name, ATTR_SHAPE);
    return attr ? &attr->shapes[0] : &unknown;
}

const struct attr *attr_list(const struct node *node, const char *name, enum attr_kind kind) {
    static const struct attr empty = {.name = "", .is_list = true};
    const struct attr *attr = node_attr(node, name);
    return attr && attr->is_list && attr->kind == kind ? attr : &empty;
}

int64_t node_arg_size(const struct node *node, const struct op_arg *arg) {
    if (arg->count_attr) return MIN(MAX(attr_int(node, arg->count_attr), 0), MOST_PORTS + 1);
    if (arg->type_attr && op_find_attr(node->op, arg->type_attr)->fallback.is_list) {
        return attr_list(node, arg->type_attr, ATTR_TYPE)->count;
    }
    return 1;
}

static const struct op_arg *arg_of_port(const struct node *node, const struct op_arg *args, int count,
                                        const int *positions, int port) {
    if (positions) {
        if (positions[port] < count) return &args[positions[port]];
        if (positions[port] >= FIRST_CAPTURE) return NULL;
        return count && args[count - 1].presence >= ARG_ONE_OR_MORE ? &args[count - 1] : NULL;
    }
    int64_t end = 0;
    for (int i = 0; i < count; i++) {
        end += node_arg_size(node, &args[i]);
        if (port < end) return &args[i];
    }
    return NULL;
}

const struct op_arg *node_input_arg(const struct node *node, int input) {
    return arg_of_port(node, node->op->inputs, node->op->input_count, node->input_positions, input);
}

const struct op_arg *node_output_arg(const struct node *node, int slot) {
    return arg_of_port(node, node->op->outputs, node->op->output_count, node->output_positions, slot);
}

static int port_at(const int *positions, int count, int position) {
    if (!positions) return position < count ? position : -1;
    int port = MIN(position, count - 1);
    while (port >= 0 && positions[port] > position) port--;
    return port >= 0 && positions[port] == position ? port : -1;
}

int node_input_at(const struct node *node, int position) {
    return port_at(node->input_positions, node->input_count, position);
}

int node_output_at(const struct node *node, int position) {
    return port_at(node->output_positions, node->output_count, position);
}

const char *node_input_name(const struct node *node, int input) {
    const struct op_arg *arg = input < node->input_count ? node_input_arg(node, input) : NULL;
    bool is_captured = input < node->input_count && input >= node->input_count - node_capture_count(node);
    return arg ? arg->name : is_captured ? "outer" : "input";
}

bool node_is_placeholder(const struct node *node) { return node->op->traits->flow == FLOW_PLACEHOLDER; }

bool edge_list_has(const edge_list *edges, struct edge edge) {
    for (size_t i = 0; i < edges->count; i++) {
        if (edge_equal(edges->items[i], edge)) return true;
    }
    return false;
}

bool node_list_has(const node_list *nodes, const struct node *node) {
    for (size_t i = 0; i < nodes->count; i++) {
        if (nodes->items[i] == node) return true;
    }
    return false;
}
