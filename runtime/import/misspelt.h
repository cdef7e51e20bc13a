// Catches slips in the names of attributes, which would leave the op's default in force without a word.
#pragma once

#include "runtime/graph/model.h"

// Fails if a node has an attribute that its op lacks, named nearly as one that it has. Other unknown attributes pass,
// as they do in TensorFlow: they may be a later version's.
MUST_USE gdbg_status *refuse_misspelt_attrs(const struct model *model);
