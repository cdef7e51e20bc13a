// Builds a trace from a dump. A dump may leave out any node, and has no record of an op without outputs, so part of the
// trace is guessed: such a value has no tensor, and is as bad as its inputs.
#pragma once

#include "src/diagnosis/trace/trace.h"

// The dump must outlive the trace. If it names no fetches, the bad values that nothing used stand for them.
MUST_USE gdbg_status *dump_trace(const struct dump *dump, struct trace **out);
