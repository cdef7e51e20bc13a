// Traces of a live session's runs, made by doing them again. All of these move the driver, so they belong on a side
// trip, which began at `origin`.
#pragma once

#include "src/diagnosis/history/earlier_runs.h"
#include "src/diagnosis/trace/trace.h"

// The earliest run that can be traced: 0, the initialisers', unless it was not gdbg that ran them.
uint64_t replay_earliest_run(const struct debugger *debugger);

// Makes a session that has kept no history able to go back, by starting it again.
MUST_USE gdbg_status *replay_recover_history(struct debugger *debugger);

// The runs from `first` to `last` on all threads, each as far as it went the first time.
MUST_USE gdbg_status *replay_trace(struct debugger *debugger, struct mark origin, uint64_t first, uint64_t last,
                                   struct trace **out);

// What a variable held at the start of a run, borrowed until the driver next moves. NULL if it had no value.
MUST_USE gdbg_status *replay_variable(struct debugger *debugger, uint64_t run, resource_id variable, gdbg_tensor **out);

// A trace of nothing but the step at which the driver stands. This one moves nothing.
MUST_USE gdbg_status *trace_next_step(struct debugger *debugger, struct trace **out);

// Whether the current run has failed at a node that still has its inputs.
bool stands_at_failed_node(const struct debugger *debugger);
// Then, on a side trip of its own: calls `study` with a trace of that run and of some earlier ones. It does not if the
// failure cannot be repeated. A session that keeps no history is started again, unless that `*is_too_far`.
MUST_USE gdbg_status *study_failed_run(struct debugger *debugger, uint64_t earlier_runs,
                                       gdbg_status *(*study)(const struct trace *trace, void *context), void *context,
                                       bool *is_too_far);
