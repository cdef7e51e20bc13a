// Imports an encoded GraphDef.
#pragma once

#include "base/file.h"
#include "runtime/graph/model.h"

// Adds the nodes to model->main, and the library's functions unless the model has them already. The caller then calls
// model_link. Nothing is borrowed from the message. If it lies in `file`, which may be NULL, its pages are given back
// as they are read, so that the model is never in memory twice.
MUST_USE gdbg_status *graph_def_import(struct model *model, struct bytes message, const struct mapped_file *file);
