// Changes to a linked model of either dialect, which no session may have yet. Nodes stay at their addresses.
#pragma once

#include "runtime/graph/model.h"

// Set the model, and zero the rest.
struct model_edit {
    struct model *model;

    // Private.
    VEC(int) leaders;    // of each new node: the id of the old one that it follows
    struct strmap names; // all that an ONNX model uses, in any graph
};
void model_edit_free(struct model_edit *edit);

// Gives the node a single value, in place of any that it has of that name. `value` is of the kind's type, and is
// copied.
MUST_USE gdbg_status *node_set_attr(struct model *model, struct node *node, const char *name, enum attr_kind kind,
                                    const void *value);

// Points `*out` at the model's copy of `wanted`, with a number added if something in the graph has that name.
MUST_USE gdbg_status *edit_new_name(struct model_edit *edit, const struct graph *graph, const char *wanted,
                                    const char **out);

// A node of a standard op that comes right after `leader`, in its graph, with its device and its source lines. It has
// no attributes, and an output like each input, or a single one of no type. A value has the node's name.
MUST_USE gdbg_status *edit_add_node(struct model_edit *edit, const struct node *leader, const char *name,
                                    const char *op, const struct edge *inputs, int input_count, struct node **out);
// One that converts a tensor. If `name` is NULL it is called "SOURCE/float16".
MUST_USE gdbg_status *edit_add_cast(struct model_edit *edit, struct edge source, enum dtype dtype, const char *name,
                                    struct node **out);

// Frees the name of a TensorFlow node, or of an ONNX value, for another.
MUST_USE gdbg_status *edit_rename_node(struct model_edit *edit, struct node *node, const char *name);
MUST_USE gdbg_status *edit_rename_value(struct model_edit *edit, struct edge value, const char *name);

// Moves the new nodes to their places. That changes ids.
MUST_USE gdbg_status *edit_finish(struct model_edit *edit);
