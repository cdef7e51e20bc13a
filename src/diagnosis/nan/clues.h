// Finds the operand that made a result bad, and follows it back to where it became zero, negative or huge.
#pragma once

#include "src/diagnosis/nan/cause.h"

// Greater for a number that has more of the trait.
double trait_strength(double number, enum trait trait);
// The float operands of an output's element. Of many in one tensor, the one that has most of the trait.
void find_operands(const struct trace_step *step, struct element output, enum trait trait, struct operands *out);
// Follows the decisive operand back.
MUST_USE gdbg_status *find_clues(const struct kernel_registry *registry, struct element operand, struct cause *cause);
