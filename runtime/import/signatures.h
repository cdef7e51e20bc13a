// A MetaGraph's signatures.
#pragma once

#include "proto/meta_graph.pb-c.h"
#include "runtime/graph/model.h"

// Fills model->signatures, in order of key. One that names a tensor which the graph lacks is left out, with a notice.
MUST_USE gdbg_status *signatures_import(struct model *model, const Pb__MetaGraphDef *meta_graph);

// The name of the node that TensorFlow 2 records as a signature of its own, to be run after restoring; or NULL.
const char *signatures_init_op(const Pb__MetaGraphDef *meta_graph);

// Sets model->signature to the one called `key`; if that is NULL, to serving_default, or else the first, if any.
MUST_USE gdbg_status *signatures_choose(struct model *model, const char *key);
