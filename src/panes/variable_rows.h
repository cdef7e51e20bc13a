// A model's variables and weights, layer by layer, each with its gradient and its optimizer's slots.
#pragma once

#include "src/layers/layer_map.h"
#include "src/training/training.h"

struct variable_row {
    enum { ROW_LAYER, ROW_VARIABLE, ROW_GRADIENT, ROW_SLOT } kind;
    struct bytes label;
    struct edge tensor; // a variable's node, a constant or input that is a weight, or a gradient; none for a layer
    size_t owner;       // the row of its variable, or of a variable's layer
    size_t part_count;  // of a variable: the rows for its gradient and slots, which follow it
};
typedef VEC(struct variable_row) variable_rows;

// In the order in which the model uses them.
MUST_USE gdbg_status *variable_rows_find(const struct training *training, const struct layer_map *map,
                                         variable_rows *out);

// Whether it has anything that could be listed.
bool model_has_weights(const struct model *model);
