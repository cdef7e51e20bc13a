// Follows bad elements back through a trace. Blame passes from an element to the bad operands that it was computed
// from: to NaN ones, and to infinite ones only if there are none. Where there are no such operands, it was made.
#pragma once

#include "runtime/kernels/registry.h"
#include "src/diagnosis/trace/trace.h"

// Blames the value's bad elements of those kinds. `toward` may be NULL.
MUST_USE gdbg_status *blame_all(struct trace_value *value, uint8_t kinds, uint8_t blame, struct trace_value *toward);
// Blames the bad elements that are blamed in `toward`, which has the same shape.
MUST_USE gdbg_status *blame_alike(struct trace_value *value, struct trace_value *toward);

// Passes all blame as far back as the trace goes. Afterwards `made` is set on the values where it ends.
MUST_USE gdbg_status *follow_trace(const struct kernel_registry *registry, struct trace *trace);

// The rest is for the files that follow one family each.

// Fills `elements`, if the tensor is at hand.
MUST_USE gdbg_status *value_classify(struct trace_value *value);

// These need `elements`, unless `index` is NO_INDEX.
void blame_element(struct trace_value *value, size_t index, uint8_t blame, struct trace_value *toward);
void blame_maker(struct trace_value *value, size_t index, uint8_t blame);

// Whether the blame on one of a step's outputs has yet to pass through its op.
static inline bool is_to_follow(const struct trace_value *output) {
    return output && output->blame && !output->copy_of && !output->injected;
}

// Which of the kinds among its operands an element of kind `own` is blamed on; 0 if none.
uint8_t kinds_to_blame(uint8_t own, uint8_t among_operands, bool selects);

// Each sets `*done` unless the step lacks what it needs, and whole tensors have to be blamed instead. The step's bad
// inputs and blamed outputs have been classified.
MUST_USE gdbg_status *follow_elementwise(const struct trace_step *step, bool *done);
MUST_USE gdbg_status *follow_groups(const struct trace_step *step, bool *done);
MUST_USE gdbg_status *follow_move(const struct kernel_registry *registry, const struct trace_step *step, bool *done);
MUST_USE gdbg_status *follow_by_trial(const struct kernel_registry *registry, const struct trace_step *step,
                                      bool *done);
MUST_USE gdbg_status *follow_container(struct trace *trace, const struct trace_step *step);
// For an output that has a delivery. Elements that were made before its trace began leave it a `lead`.
MUST_USE gdbg_status *follow_delivery(struct trace_value *value);
// Passes their blame into a trace of the lead's run. If that is NULL or lacks them, the blame ends at the value.
MUST_USE gdbg_status *follow_lead(struct trace_value *value, const struct trace *earlier);
// Once no step is pending. Sets `*found` if it has made some so.
MUST_USE gdbg_status *follow_hidden(struct trace *trace, bool *found);
// Where any element that came out of a container, bad or not, was put in. It must be at hand. No value if none is
// found.
struct element container_source(struct element element);
