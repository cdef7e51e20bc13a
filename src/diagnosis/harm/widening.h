// What the infinities of a trace stand for. An overflow stands for the number that float64 gives; a mask or a bound for
// itself; any other for the largest number that there is.
#pragma once

#include "src/diagnosis/trace/probe.h"

// Sets `born` and `wide` on the step's bad inputs and outputs. It must have been done for the steps before.
MUST_USE gdbg_status *widen_step(const struct kernel_registry *registry, struct trace_step *step);
// Lets go of all `wide` tensors.
void forget_widened(struct trace *trace);

// A probe of the step in float64, if it has a kernel for that. With `widened`, the infinities among its inputs are what
// they stand for, as far as the probe's dtype holds that. `*out` is NULL if the step cannot be repeated.
MUST_USE gdbg_status *wide_probe_new(const struct kernel_registry *registry, const struct trace_step *step,
                                     bool widened, struct probe **out);

// Whether no float that was fed, stored or taken from a container goes into the value, as far as a short search shows.
bool is_built_from_constants(struct trace_value *value);
