// Arranges for a model's variables to come from a checkpoint.
#pragma once

#include "runtime/graph/model.h"

struct restore_options {
    const char *prefix;
    struct edge path_input; // what to feed the prefix to, if there is a model->restore_op
    bool may_lack_keys;     // a key that the saver reads and the checkpoint lacks is a notice, not an error
};

// Checks the checkpoint's dtypes and shapes against the model. If the model's saver can read all that it wants, running
// it becomes a startup run; otherwise the variables that are there become model->stored_variables.
MUST_USE gdbg_status *restore_arrange(struct model *model, const struct restore_options *options);

bool restore_has_variables(const struct model *model);
