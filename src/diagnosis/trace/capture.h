// Builds a trace from the executions of live runs. It keeps every bad tensor and the operands around it, and of the
// others only the latest few hundred megabytes.
#pragma once

#include "runtime/exec/session.h"
#include "src/diagnosis/trace/trace.h"

struct capture;

// The trace must outlive the capture. Steps belong to the trace's `last_run` at the time.
MUST_USE gdbg_status *capture_new(struct trace *trace, struct session *session, struct capture **out);
void capture_free(struct capture *capture);
DEFINE_AUTO(capture, capture_free)

MUST_USE gdbg_status *capture_before(struct capture *capture, size_t thread, const struct execution *execution);
MUST_USE gdbg_status *capture_after(struct capture *capture, size_t thread, const struct execution *execution);
// The last step of that node, if its output `slot` was the user's and not its own.
void capture_note_injection(struct capture *capture, size_t thread, const struct node *node, int slot);

// Lists the variables as they are now. Done at the start, it lets a value that the user injects be told from an old
// one.
MUST_USE gdbg_status *capture_variables(struct capture *capture);

// Fills in the trace's variables, and its fetches or else the step at which `thread` stands. `run` is that thread's;
// `fetches` is NULL unless it has finished.
MUST_USE gdbg_status *capture_end(struct capture *capture, size_t thread, const struct run *run,
                                  const edge_list *fetches);
