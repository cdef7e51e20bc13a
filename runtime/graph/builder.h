// How importers fill a model. Nodes and functions are added in any order and refer to each other by name; model_link
// then resolves the names and checks each node against its op.
#pragma once

#include "runtime/graph/model.h"

struct node_spec {
    const char *name, *op;
    const char *device; // may be NULL
    const char *defect; // what the importer found wrong with this node alone, or NULL
    // "node", "node:slot" or "^node"; in a function also "node:output_name:index".
    const char *const *inputs;
    size_t input_count;
    // Not copied: the attributes and their values must be in model->arena, and their tensors kept by the model.
    struct attr *attrs;
    size_t attr_count;
    struct opset opset; // that `op` belongs to
};

// Strings are copied, here and below.
MUST_USE gdbg_status *model_add_node(struct model *model, struct graph *graph, const struct node_spec *spec);

MUST_USE gdbg_status *model_add_function(struct model *model, const char *name, struct graph **out);
MUST_USE gdbg_status *model_add_arg(struct model *model, struct graph *function, const char *name, enum dtype dtype);
// `source` names a tensor of the body, as a node's input would.
MUST_USE gdbg_status *model_add_result(struct model *model, struct graph *function, const char *name, enum dtype dtype,
                                       const char *source);
MUST_USE gdbg_status *model_add_control_result(struct model *model, struct graph *function, const char *node);

// Fails if a name refers to nothing. A node that merely disagrees with its op gets a defect. More may be added
// and linked later.
MUST_USE gdbg_status *model_link(struct model *model);

// Gives a linked node at least `count` outputs: the outputs of a node that we do not understand are those seen in use.
MUST_USE gdbg_status *model_assume_outputs(struct model *model, const struct node *node, int count);

// For importers that link each node themselves, as they add it.

// A node with nothing but its name.
MUST_USE gdbg_status *model_new_node(struct model *model, struct graph *graph, const char *name, struct node **out);
// The model's record of an op. It keeps opset.domain, which is not copied.
MUST_USE gdbg_status *model_find_op(struct model *model, struct opset opset, const char *name,
                                    const struct op_def **out);
// Gives each of the node's outputs a name of its own. The names are not copied.
MUST_USE gdbg_status *model_name_outputs(struct model *model, struct graph *graph, struct node *node,
                                         const char *const *names);
MUST_USE gdbg_status *node_check_attrs(const struct node *node);
// Makes `problem`, which may be NULL, the node's defect unless it has one. Only running out of memory is passed on.
MUST_USE gdbg_status *model_note_defect(struct model *model, struct node *node, gdbg_status *problem);

// Frees what a graph holds outside the arena. model_free does it for all that the model lists.
void graph_free(struct graph *graph);
