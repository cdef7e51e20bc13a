// Adds nodes to a model that is in use.
#pragma once

#include "runtime/graph/model.h"

// `graph_def` is binary or text, and its nodes may take inputs from the model's. What is there already neither moves
// nor changes, so plans and runs stay good. After a failure the model is as it was.
MUST_USE gdbg_status *model_extend(struct model *model, struct bytes graph_def);
