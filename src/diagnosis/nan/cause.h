// Puts into words how a value came to be bad: the rule of arithmetic, the operands, and where the decisive one came
// from.
#pragma once

#include "src/diagnosis/nan/telling.h"

// Zeroed but for what its trail needs, it is empty.
struct cause {
    struct element element; // the first that was made bad here and did harm
    size_t first_bad;       // in its tensor; it may have done none
    struct operands operands, first_operands;
    struct text words; // "log of 0"
    bool overflows;
    const char *remedy;
    const struct node *forward; // the op that the origin is part of the gradient of, or NULL

    // The operand that decided the result, what is odd about it, and where it came from.
    struct operand_of decisive;
    enum trait trait;
    struct trail trail;
};
void cause_free(struct cause *cause);

MUST_USE gdbg_status *cause_find(struct trace_value *origin, struct cause *out);
// If the origin is a mask that covers a whole row of a softmax on the path, says so, and follows what chose the mask.
MUST_USE gdbg_status *cause_add_masked_row(struct cause *cause, const value_list *path);

// How an op makes a NaN of infinities: "0 * inf". NULL if there is no short way to say it.
const char *nan_from_infinity(const struct node *node, const struct trace_value *given);
