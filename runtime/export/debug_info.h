// Encodes the stacks of a model's nodes.
#pragma once

#include "base/text.h"
#include "runtime/graph/model.h"

// Appends a GraphDef's field `debug_info`, if any node has a stack. The text remembers failure.
void debug_info_export(const struct model *model, struct text *out);
