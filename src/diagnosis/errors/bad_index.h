// Traces an index or a label that is out of range back to the feed, the table or the op that made it.
#pragma once

#include "src/debugger/debugger.h"
#include "src/diagnosis/nan/data_source.h"

// As explain_shape_error. Only the rows of `source` outlast the call.
MUST_USE gdbg_status *explain_bad_index(struct debugger *debugger, gdbg_status *error, struct data_source *source);
