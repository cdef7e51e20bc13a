// Which input elements one output element is computed from, for the families where shapes alone say so.
#pragma once

#include "runtime/kernels/registry.h"
#include "src/diagnosis/trace.h"

// The element of an input that an elementwise op uses for element `index` of an output of that shape. NO_INDEX if the
// input is not at hand or does not fit.
size_t operand_index(const struct trace_step *step, int input, const struct shape *output, size_t index);

// The elements that a reduction or an op on rows takes together.
struct groups {
    struct shape whole, kept; // of the input, and of that with each reduced axis cut to 1
    size_t count;
};
bool groups_of(const struct trace_step *step, struct op_role role, struct groups *out);
size_t group_of_input(const struct groups *groups, size_t index);
size_t group_of_output(const struct groups *groups, const gdbg_tensor *output, size_t index);

// Where an op that only moves elements took each from. It is run on their serial numbers.
struct moves;
// `*out` is NULL if that cannot be done.
MUST_USE gdbg_status *moves_new(const struct kernel_registry *registry, const struct trace_step *step,
                                struct moves **out);
// The value is NULL for an element that is padding.
struct element moves_source(const struct moves *moves, int output, size_t index);
void moves_free(struct moves *moves);
DEFINE_AUTO(moves, moves_free)
