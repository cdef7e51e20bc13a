// Which key of a checkpoint belongs to which variable. A saver's restore ops are the one dependable record of that:
// keys need not be names of nodes, and in TensorFlow 2 never are.
#pragma once

#include "runtime/checkpoint/checkpoint.h"
#include "runtime/graph/model.h"

struct saver_link {
    struct checkpoint_request request; // its strings are the model's
    const struct node *variable;       // NULL in the links that only say that the saver reads the tensor
    const struct node *table;          // in those, the mutable table that it fills with the tensor, or NULL
    bool holds_values;                 // of the table, and not its keys
};
typedef VEC(struct saver_link) saver_link_list;

// Appends a link for each variable that the model's saver assigns, and then one for each tensor that it reads, be it a
// variable, a table or TensorFlow 2's object graph. If the model names no saver, all those in its graph count.
MUST_USE gdbg_status *saver_links(const struct model *model, saver_link_list *out);
