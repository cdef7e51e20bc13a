// What `--precision` does to a model that has just been loaded.
#pragma once

#include "runtime/graph/model.h"

// Retypes all of it (runtime/rewrite/retype.h) to the type of that name, but for an optimizer that it would narrow.
MUST_USE gdbg_status *model_set_precision(struct model *model, const char *name);
