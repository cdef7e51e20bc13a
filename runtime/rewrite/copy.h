// A second model to rewrite (edit.h) while the first stays in use.
#pragma once

#include "runtime/graph/model.h"

// The copy has nodes, edges and ports of its own, with the same ids. It borrows names, ops, attributes and tensors, so
// `model` must outlive it, and an attribute is changed only with node_set_attr.
MUST_USE gdbg_status *model_copy(const struct model *model, struct model **out);
