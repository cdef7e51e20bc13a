// Encodes a model's graph and functions as a GraphDef. The encoders append, and the text remembers failure.
#pragma once

#include "runtime/graph/model.h"

enum graph_def_values {
    GRAPH_DEF_ALL_VALUES,
    // For looking at, not for running: a tensor attribute of over 256 bytes keeps only its dtype and shape, and its
    // node gains the attribute _value_left_out.
    GRAPH_DEF_SMALL_VALUES,
};

void graph_def_export(const struct model *model, enum graph_def_values values, struct text *out);

// Just the attributes, as fields of a NodeDef.
void node_def_add_attrs(const struct node *node, enum graph_def_values values, struct text *out);
