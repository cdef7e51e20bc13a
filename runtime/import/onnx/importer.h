// What the parts of the ONNX importer share.
//
// model.c reads the file's header and hands its graph to graph.c, which makes a node for each input and initializer,
// has naming.c name the file's nodes, and adds each after those that it reads from. For one node, node.c finds the op
// and the edges, attrs.c the attributes, inference.c the dtypes, and provenance.c the place in the user's program.
//
// Subgraphs and local functions become functions of the model (interface.c). captures.c finds the outer values that a
// node's subgraphs read, subgraphs.c has graph.c import those, and functions.c imports what a node calls.
#pragma once

#include "base/file.h"
#include "runtime/graph/model.h"

enum { DEEPEST_ONNX_NESTING = 100 }; // of subgraphs and functions

struct onnx_importer {
    struct model *model;
    const struct mapped_file *file;
    bool is_outline;              // outline.h
    struct arena arena;           // for what the model does not keep
    struct strmap external_files; // by their locations (external.c)
    bool has_guessed;             // at the dtype of some value (inference.c)
    struct strmap name_uses;      // how many of the model's functions have asked for each name (interface.c)

    // functions.c
    struct strmap functions, bodies; // as the file defines them, and as they have been imported
    size_t repeated_nodes;           // in bodies after each function's first
};

// A graph that is being filled.
struct onnx_scope {
    struct onnx_importer *importer;
    struct graph *graph;
    const opset_list *opsets;
    struct strmap declared;       // a value's name to the `struct onnx_type` that the file gives it
    const struct onnx_call *call; // of the local function that the graph is, or is in; or NULL
    int depth;                    // 0 for the main graph
};
static inline void onnx_scope_free(struct onnx_scope *scope) { strmap_free(&scope->declared); }

struct onnx_names {
    const char **items; // "" for one that is omitted
    size_t count;
};

struct onnx_attr {
    const char *name;
    struct bytes message;
};

// A node as the file has it. Its strings belong to the model.
struct onnx_node {
    struct bytes message;
    const char *name, *op, *domain, *overload; // "" where the file has none
    struct onnx_names inputs, outputs;
    struct onnx_attr *attrs;
    size_t attr_count;
    struct onnx_names captures; // the outer values that its subgraphs read
};
typedef VEC(struct onnx_node) onnx_node_list;

// model.c

// A copy that belongs to the model.
MUST_USE gdbg_status *onnx_copy_name(struct onnx_importer *importer, struct bytes name, const char **out);
// Appends an encoded OperatorSetIdProto.
MUST_USE gdbg_status *onnx_read_opset(struct onnx_importer *importer, struct bytes message, opset_list *opsets);
// The ops that a node is chosen from.
MUST_USE gdbg_status *onnx_opset_of(const struct onnx_scope *scope, const struct onnx_node *node, struct opset *out);

// graph.c

MUST_USE gdbg_status *onnx_import_main_graph(struct onnx_importer *importer, struct bytes message);

typedef VEC(struct port) port_list;
struct onnx_arguments {
    struct node *caller;        // gets a defect if the subgraph takes others
    const port_list *types;     // NULL if only the file's declarations tell
    struct onnx_names captures; // the caller's last inputs
};
MUST_USE gdbg_status *onnx_import_subgraph(struct onnx_scope *scope, struct bytes message,
                                           const struct onnx_arguments *arguments);
// Names and adds nodes, which may come in any order, to a graph that has its inputs and initializers.
MUST_USE gdbg_status *onnx_add_nodes(struct onnx_scope *scope, onnx_node_list *nodes);

// interface.c

// Fails if a graph at `depth` may hold no other.
MUST_USE gdbg_status *onnx_check_nesting(int depth);
// Sets scope->graph. The name must last as long as the importer; one that is taken becomes "name#2", and so on.
MUST_USE gdbg_status *onnx_new_function(struct onnx_scope *scope, const char *name);
MUST_USE gdbg_status *onnx_add_argument(struct onnx_scope *scope, const char *op, const char *name, struct port type);
MUST_USE gdbg_status *onnx_add_result(struct onnx_scope *scope, const char *name);
// Drops the results for which the caller has no output.
MUST_USE gdbg_status *onnx_keep_results(const struct node *caller, struct graph *function);
// An input whose type nothing has told takes the one that the function's body has found for its argument.
void onnx_settle_input(struct node *caller, int input, const struct node *argument);

// captures.c

MUST_USE gdbg_status *onnx_find_captures(struct onnx_scope *scope, struct onnx_node *node);

// subgraphs.c

// Imports the graphs in the attributes of a node whose inputs have their types, and gives its outputs theirs.
MUST_USE gdbg_status *onnx_add_subgraphs(struct onnx_scope *scope, const struct onnx_node *written, struct node *node);

// functions.c

struct onnx_function;
// Takes an encoded FunctionProto, whose body is not read until it is called.
MUST_USE gdbg_status *onnx_note_function(struct onnx_importer *importer, struct bytes message);
// `*out` is NULL if the node calls none.
MUST_USE gdbg_status *onnx_find_function(const struct onnx_importer *importer, const struct onnx_node *node,
                                         struct onnx_function **out);
// As onnx_add_subgraphs, for a node that calls a function.
MUST_USE gdbg_status *onnx_add_call(struct onnx_scope *scope, const struct onnx_node *written,
                                    struct onnx_function *function, struct node *node);
// Whether the name is that of a function's input that its caller omits.
bool onnx_is_left_out(const struct onnx_scope *scope, struct bytes name);
// Omits such inputs from a node, and gives it the attributes that it refers to.
MUST_USE gdbg_status *onnx_fit_to_call(const struct onnx_scope *scope, struct onnx_node *node);

// naming.c

// Gives its first output's name to each node that has none, or shares it with another node or with one of `graph`.
MUST_USE gdbg_status *onnx_name_nodes(struct onnx_importer *importer, const struct graph *graph, onnx_node_list *nodes);

// node.c

MUST_USE gdbg_status *onnx_read_node(struct onnx_importer *importer, struct bytes message, struct onnx_node *out);
// The graph must have all that the node reads. A node that disagrees with its op gets a defect.
MUST_USE gdbg_status *onnx_add_node(struct onnx_scope *scope, const struct onnx_node *written);
// Adds a node of DIALECT_ONNX_GRAPH, which has no inputs and gives the value `name`. The attributes are copied.
MUST_USE gdbg_status *onnx_add_source(struct onnx_scope *scope, const char *op, const char *name, struct port type,
                                      const struct attr *attrs, int attr_count, struct node **out);

// attrs.c

MUST_USE gdbg_status *onnx_give_attrs(struct onnx_scope *scope, const struct onnx_node *written, struct node *node);
// Hands a reference over to the model, and makes an attribute of it.
MUST_USE gdbg_status *onnx_tensor_attr(struct model *model, const char *name, gdbg_tensor *tensor, struct attr *out);

// inference.c

// Sets the types of the node's ports. What nothing tells is left as DT_INVALID, for the first reader to settle.
MUST_USE gdbg_status *onnx_infer_types(struct onnx_scope *scope, const struct onnx_node *written, struct node *node);

// provenance.c

// Sets the node's stack and scope from what PyTorch's exporters record.
MUST_USE gdbg_status *onnx_give_provenance(struct model *model, const struct onnx_node *written, struct node *node);
// Sets an input's stack from its encoded ValueInfoProto. In a capture of PyTorch, that is where it was first used.
MUST_USE gdbg_status *onnx_give_input_provenance(struct model *model, struct bytes message, struct node *node);
