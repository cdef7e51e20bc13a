#include "runtime/graph/graph.h"

#include "runtime/ops/traits.h"

#include <ctype.h>

const struct node *graph_node(const struct graph *graph, struct bytes name) {
    return strmap_get(&graph->by_name, name);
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
    return declared && !declared->required ? &declared->fallback : NULL;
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

const char *node_input_name(const struct node *node, int input) {
    int64_t end = 0;
    for (int i = 0; i < node->op->input_count; i++) {
        end += node_arg_size(node, &node->op->inputs[i]);
        if (input < end) return node->op->inputs[i].name;
    }
    return "input";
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
