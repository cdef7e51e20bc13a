// Builds a trace from the executions of live runs. It keeps every bad tensor and the operands around it, and of the
// others only the latest few hundred megabytes.
#pragma once

#include "runtime/exec/session.h"
#include "src/diagnosis/trace/trace.h"

struct tracer;

// The trace must outlive the tracer. Steps belong to the trace's `last_run` at the time.
MUST_USE gdbg_status *tracer_new(struct trace *trace, struct session *session, struct tracer **out);
void tracer_free(struct tracer *tracer);
DEFINE_AUTO(tracer, tracer_free)

MUST_USE gdbg_status *tracer_before(struct tracer *tracer, size_t thread, const struct execution *execution);
MUST_USE gdbg_status *tracer_after(struct tracer *tracer, size_t thread, const struct execution *execution);
// The last step of that node, if its output `slot` was the user's and not its own.
void tracer_note_injection(struct tracer *tracer, size_t thread, const struct node *node, int slot);

// Lists the variables as they are now. Done at the start, it lets a value that the user injects be told from an old
// one.
MUST_USE gdbg_status *tracer_variables(struct tracer *tracer);

// Fills in the trace's variables, and its fetches or else the step at which `thread` stands. `run` is that thread's;
// `fetches` is NULL unless it has finished.
MUST_USE gdbg_status *tracer_end(struct tracer *tracer, size_t thread, const struct run *run, const edge_list *fetches);
