// What tracer.c and tracer_handovers.c share.
#pragma once

#include "src/diagnosis/trace/tracer.h"

struct node_record {
    struct trace_step *begun, *latest;
};

struct traced_thread {
    struct node_record *nodes;      // by id
    VEC(struct trace_step *) calls; // that are under way, by depth
};

struct tracer {
    struct trace *trace;
    struct session *session;
    struct traced_thread *threads; // the main thread's, then the runners'
    size_t thread_count;
    value_list versions[2]; // the present value of each variable, by slot: the session's, then the run's own
    value_list held;        // the oldest first
    size_t first_held, held_bytes;
    struct strmap items; // a tensor's address to the value as which it went into an ONNX sequence or optional
};

// tracer.c

// `step` and `copy_of` may be NULL.
MUST_USE gdbg_status *tracer_value(struct tracer *tracer, struct trace_step *step, struct edge name,
                                   gdbg_tensor *tensor, struct trace_value *copy_of, struct trace_value **out);
// Adds a step whose outputs are set to the trace.
MUST_USE gdbg_status *tracer_step(struct tracer *tracer, struct trace_step *step);

// tracer_handovers.c

// For ONNX's subgraphs and containers: sets `*source` if it finds the value that an output of `step` is a copy of,
// which may be that of a proxy (handover.h).
MUST_USE gdbg_status *tracer_handover(struct tracer *tracer, const struct traced_thread *thread,
                                      const struct trace_step *step, const struct execution *execution, int slot,
                                      struct trace_value **source);
