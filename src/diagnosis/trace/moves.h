// Where an op that only moves elements took each from. It is run on their serial numbers.
#pragma once

#include "runtime/kernels/registry.h"
#include "src/diagnosis/trace/trace.h"

struct moves;

// `*out` is NULL if that cannot be done.
MUST_USE gdbg_status *moves_new(const struct kernel_registry *registry, const struct trace_step *step,
                                struct moves **out);
void moves_free(struct moves *moves);
DEFINE_AUTO(moves, moves_free)

// The value is NULL for an element that is padding.
struct element moves_source(const struct moves *moves, int output, size_t index);
