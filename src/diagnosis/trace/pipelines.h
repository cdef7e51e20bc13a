// How the values of a replayed run hang together across a tf.data pipeline. Each element carries its lineage, which
// names the call that made it or the tensor that it was cut from; the trace keeps the values of those.
#pragma once

#include "runtime/exec/run.h"
#include "runtime/kernels/data/lineage.h"
#include "src/diagnosis/trace/trace.h"

// For capture.c.

// Sets the `subject` of a step that is about to run. `reader` is the step, if any, of the node that has asked for the
// innermost call.
MUST_USE gdbg_status *pipeline_begin_step(struct trace *trace, struct trace_step *step, const struct run *run,
                                          const struct trace_step *reader);
// Keeps what later elements may be made from, once the step has its outputs.
MUST_USE gdbg_status *pipeline_end_step(struct trace *trace, struct trace_step *step,
                                        const struct execution *execution);
// How an output came out of a pipeline; no lineage if it did not.
MUST_USE gdbg_status *pipeline_delivery(struct trace *trace, const struct trace_step *step, const struct run *run,
                                        int slot, struct delivery *out);
// The value that all of it may be a copy of, or NULL.
struct trace_value *delivery_source(const struct trace *trace, struct delivery delivery);

// For those who follow elements. These take one of a value that has a delivery and is at hand.

// Where it leads in the pipeline.
struct lineage_place pipeline_place(struct element element);
// The element of `trace` that it is. No value if that is not there, or it is padding or was read from a file.
struct element pipeline_source(const struct trace *trace, struct element element);
// The same for the first bad element of any value, in its own trace; NULL if there is none.
struct trace_value *pipeline_bad_source(struct trace_value *value);
