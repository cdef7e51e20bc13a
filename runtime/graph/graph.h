// Our own form of a computation graph. Importers build it (builder.h); after that it is read-only.
#pragma once

#include "base/strmap.h"
#include "base/vec.h"
#include "runtime/ops/op.h"

// One output of a node: a tensor of the graph.
struct edge {
    const struct node *node;
    int slot;
};

// What an input takes or an output gives.
struct port {
    enum dtype dtype; // DT_INVALID if unknown
    bool is_ref;
};

struct node {
    const char *name;
    const struct op_def *op;
    const struct graph *graph;
    const char *device; // as the file asks for it; "" if it does not
    const char *defect; // why the node cannot run as written, or NULL; it matters only to a run that needs the node
    const struct source_stack *stack; // where it was made (source.h), or NULL
    int id;                           // its place in model->nodes

    struct edge *inputs;
    const struct node **controls; // nodes that must run first
    struct attr *attrs;           // those written in the file; node_attr adds the defaults
    struct port *input_ports, *outputs;
    const char *const *output_names; // one for each output, where the format names values; else NULL
    int input_count, control_count, attr_count, output_count;
};

typedef VEC(const struct node *) node_list;
typedef VEC(struct edge) edge_list;

// The main graph, or the body of a function.
struct graph {
    const char *name; // NULL for the main graph
    const struct model *model;
    node_list nodes; // in the file's order
    struct strmap by_name;

    // A function's interface. Each argument is a node of FLOW_ARGUMENT.
    node_list args;
    edge_list results;
    node_list control_results; // nodes that run whether or not a result needs them
    struct op_def signature;   // for nodes that use the function's name as their op
};

const struct node *graph_node(const struct graph *graph, struct bytes name);

// Splits "node:slot". Without a slot, `*slot` is -1 and the whole name is returned.
struct bytes tensor_name_split(struct bytes name, int *slot);

bool node_is_placeholder(const struct node *node);
static inline enum dtype edge_dtype(struct edge edge) { return edge.node->outputs[edge.slot].dtype; }
static inline bool edge_equal(struct edge a, struct edge b) { return a.node == b.node && a.slot == b.slot; }

bool edge_list_has(const edge_list *edges, struct edge edge);
bool node_list_has(const node_list *nodes, const struct node *node);

enum { MOST_PORTS = 1 << 20 }; // inputs or outputs of one node

// How many of the node's ports an argument of its op stands for.
int64_t node_arg_size(const struct node *node, const struct op_arg *arg);
// The name of the op's argument that an input belongs to.
const char *node_input_name(const struct node *node, int input);

// The node's attribute, else its op's default, else NULL.
const struct attr *node_attr(const struct node *node, const char *name);

// Single values. A node without a defect has every attribute that its op declares, of the declared kind. Anything else
// reads as zero, "" or an unknown shape, so one kernel can serve ops that differ by an attribute.
int64_t attr_int(const struct node *node, const char *name);
bool attr_bool(const struct node *node, const char *name);
float attr_float(const struct node *node, const char *name);
enum dtype attr_type(const struct node *node, const char *name);
struct bytes attr_string(const struct node *node, const char *name); // or a function's name
const struct shape *attr_shape(const struct node *node, const char *name);

// A list of `kind`. Never NULL: anything else reads as an empty list.
const struct attr *attr_list(const struct node *node, const char *name, enum attr_kind kind);
