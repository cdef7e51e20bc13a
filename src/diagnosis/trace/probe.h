// Runs a step's kernel again, apart from any session, on other inputs. This is how ops that have no rule of their own
// tell which elements they use.
#pragma once

#include "runtime/kernels/registry.h"
#include "src/diagnosis/trace/trace.h"

struct probe;

struct probe_options {
    enum dtype
        dtype; // unless it is DT_INVALID, the node is taken to work on this in place of its float or complex type
    bool
        may_draw; // a random op is repeated too. All new probes of it draw the same numbers, but not those that it did.
};

// `*out` is NULL if the step cannot be repeated: gdbg lacks the op or that dtype of it, it has effects, or an input was
// not kept.
MUST_USE gdbg_status *probe_new(const struct kernel_registry *registry, const struct trace_step *step,
                                struct probe_options options, struct probe **out);
void probe_free(struct probe *probe);
DEFINE_AUTO(probe, probe_free)

// The inputs of the next run, which start as the step's own. Change them with tensor_replace.
gdbg_tensor **probe_inputs(struct probe *probe);

// One tensor for each of the step's outputs that has one, of the same size, until the next run. NULL if the kernel
// fails.
gdbg_tensor *const *probe_run(struct probe *probe);
