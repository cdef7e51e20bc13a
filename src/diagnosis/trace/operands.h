// Which input elements one output element is computed from, for the families where shapes alone say so.
#pragma once

#include "src/diagnosis/trace/trace.h"

// The element of an input that an elementwise op uses for element `index` of an output of that shape. NO_INDEX if the
// input is not at hand or does not fit.
size_t operand_index(const struct trace_step *step, int input, const struct shape *output, size_t index);

// The axes that it works along, in a first input of that rank.
bool step_axes(const struct trace_step *step, int rank, struct axis_list *out);

// The elements that a reduction or an op on rows takes together.
struct groups {
    struct shape whole, kept; // of the input, and of that with each reduced axis cut to 1
    size_t count;
};
bool groups_of(const struct trace_step *step, struct groups *out);
size_t group_of_input(const struct groups *groups, size_t index);
size_t group_of_output(const struct groups *groups, const gdbg_tensor *output, size_t index);

// The products that a matrix product or an einsum adds up for one element. A step along one of the axes that it sums
// over moves `step` elements on in each input, starting from `first`.
struct operand_terms {
    size_t count, first[2];
    int axis_count;
    struct summed_axis {
        size_t size, step[2];
    } axes[2 * MAX_RANK];
};
// Returns false for any other op, or if the inputs are not at hand.
bool terms_of(const struct trace_step *step, const struct shape *output, size_t index, struct operand_terms *out);
// The element of input 0 or 1 that is a factor of a term.
size_t term_factor(const struct operand_terms *terms, size_t term, int input);
