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

// ONNX's values other than tensors. An optional may hold a sequence.
enum container { CONTAINER_SEQUENCE = 1, CONTAINER_OPTIONAL = 2 };

// What an input takes or an output gives.
struct port {
    enum dtype dtype; // DT_INVALID if unknown
    bool is_ref;
    // If it has `containers`, it is a scalar of DT_VARIANT whose tensors are of the dtype `element`.
    uint8_t containers, element;
};

static inline struct port port_holding(enum dtype element, unsigned containers) {
    return containers ? (struct port){DT_VARIANT, false, (uint8_t)containers, (uint8_t)element}
                      : (struct port){element};
}
// The dtype of its tensors, in a container or not.
static inline enum dtype port_element(struct port port) {
    return port.containers ? (enum dtype)port.element : port.dtype;
}

// "float32" or "a sequence of float32", valid until the end of the enclosing block.
#define PORT_TEXT(port) port_format(port, (char[PORT_TEXT_SIZE]){0})
enum { PORT_TEXT_SIZE = 64 };
const char *port_format(struct port port, char buffer[PORT_TEXT_SIZE]);

struct node {
    const char *name;
    const struct op_def *op;
    const struct graph *graph;
    const char *device; // as the file asks for it; "" if it does not
    const char *defect; // why the node cannot run as written, or NULL; it matters only to a run that needs the node
    const struct source_stack *stack; // where it was made (source.h), or NULL
    const char *scope;                // the module that made it, such as "encoder.layers.0", or NULL
    int id;                           // its place in model->nodes

    struct edge *inputs;
    const struct node **controls; // nodes that must run first
    struct attr *attrs;           // those written in the file; node_attr adds the defaults
    struct port *input_ports, *outputs;
    const char *const *output_names; // one for each output, where the format names values; else NULL
    // Where the format may omit some inputs or outputs: the position of each that is there in the op's definition. Else
    // NULL.
    const int *input_positions, *output_positions;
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
    struct strmap by_value; // from each of the nodes' output_names to its `struct edge`

    // A function's interface. Each argument is a node of FLOW_ARGUMENT.
    node_list args;
    edge_list results;
    node_list control_results; // nodes that run whether or not a result needs them
    struct op_def signature;   // for nodes that use the function's name as their op
};

const struct node *graph_node(const struct graph *graph, struct bytes name);

// The tensor with that name of its own, where the format names values. Its node is NULL if there is none.
struct edge graph_value(const struct graph *graph, struct bytes name);
// What the name of a tensor, or else of a node, refers to. The slot is -1 for a node, and is not checked.
struct edge graph_find(const struct graph *graph, struct bytes name);

// Splits "node:slot". Without a slot, `*slot` is -1 and the whole name is returned.
struct bytes tensor_name_split(struct bytes name, int *slot);

bool node_is_placeholder(const struct node *node);
static inline enum dtype edge_dtype(struct edge edge) { return edge.node->outputs[edge.slot].dtype; }
static inline bool edge_equal(struct edge a, struct edge b) { return a.node == b.node && a.slot == b.slot; }

bool edge_list_has(const edge_list *edges, struct edge edge);
bool node_list_has(const node_list *nodes, const struct node *node);

enum { MOST_PORTS = 1 << 20 }; // inputs or outputs of one node

// How many of a TensorFlow node's ports an argument of its op stands for.
int64_t node_arg_size(const struct node *node, const struct op_arg *arg);
// The op's argument that an input or an output belongs to; NULL if the op is unknown or has too few.
const struct op_arg *node_input_arg(const struct node *node, int input);
const struct op_arg *node_output_arg(const struct node *node, int slot);
// The input or output at a position in the op's definition, or -1 if the node omits it.
int node_input_at(const struct node *node, int position);
int node_output_at(const struct node *node, int position);
// The name of the op's argument that an input belongs to.
const char *node_input_name(const struct node *node, int input);

// The node's attribute, else its op's default, else NULL.
const struct attr *node_attr(const struct node *node, const char *name);

// Single values. A node without a defect has every attribute that its op requires, of the declared kind. Anything else
// reads as zero, "" or an unknown shape, so one kernel can serve ops that differ by an attribute.
int64_t attr_int(const struct node *node, const char *name);
bool attr_bool(const struct node *node, const char *name);
float attr_float(const struct node *node, const char *name);
enum dtype attr_type(const struct node *node, const char *name);
struct bytes attr_string(const struct node *node, const char *name); // or a function's name
const struct shape *attr_shape(const struct node *node, const char *name);

// A list of `kind`. Never NULL: anything else reads as an empty list.
const struct attr *attr_list(const struct node *node, const char *name, enum attr_kind kind);
