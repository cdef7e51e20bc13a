// The operands of one element of a result. Where an op combines many elements of an input, the telling one stands for
// them: the one that has most of a trait, or a factor of the largest term.
#pragma once

#include "src/diagnosis/nan/trail.h"

enum { MOST_OPERANDS = 12 };

struct operands {
    struct operand_of {
        struct element element;
        int input;
        bool is_guess; // it is the most telling of its whole tensor, and may have no part in the result
    } items[MOST_OPERANDS];
    size_t count;
    bool exact; // the op is elementwise
};

// Greater for a number that has more of the trait.
double trait_strength(double number, enum trait trait);

void find_operands(const struct trace_step *step, struct element output, enum trait trait, struct operands *out);
// Replaces each guess with the most telling element that does go into the output's, and drops it if none does.
MUST_USE gdbg_status *check_guesses(const struct kernel_registry *registry, struct element output, enum trait trait,
                                    struct operands *operands);
// For an op that gives one of the many elements that it takes together: makes that one the operand.
void find_chosen_operands(const struct trace_step *step, struct element output, struct operands *operands);

// The operand from that input; without a value if there is none.
struct element operand_at(const struct operands *operands, int input);
