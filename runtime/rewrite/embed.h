// Makes a TensorFlow model independent of its checkpoint.
#pragma once

#include "runtime/graph/model.h"

// Turns its stored variables into constants and assignments. Its startup runs become one, with a single target that
// does those assignments too; none may be a restore. Node ids change.
MUST_USE gdbg_status *model_embed_variables(struct model *model);
