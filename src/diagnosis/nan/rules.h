// What is known of how each op makes NaN or Inf from finite operands, and what is done about it.
#pragma once

#include "src/diagnosis/nan/remedies.h"

struct rule {
    enum op_math maths[5]; // the functions that it is for, and then MATH_NONE
    int kinds;             // BAD_* bits of the result
    int input;             // the telling operand
    enum trait trait;
    const char *words;
    const struct remedy *remedy;
    bool exponential; // the operand is too large by being above the logarithm of the largest number
};

// The rule after `previous` (which may be NULL) for a result of those kinds, or NULL.
const struct rule *next_rule(const struct node *node, uint8_t kinds, const struct rule *previous);

// Better words and a better remedy for a division by 0 in the gradient of that op, which may be NULL. Or NULL.
const struct rule *find_slope_rule(const struct node *forward);

// For the ops that bring a value in.
struct source_rule {
    const char *words; // they go on with "NaN" or "inf"
    const struct remedy *remedy;
};
const struct source_rule *find_source_rule(const struct node *node, bool fed);
// For a weight that a capture feeds.
const struct source_rule *find_weight_rule(void);
// For what a pipeline has read, or has padded with.
const struct source_rule *find_delivery_rule(void);

// For an op whose rule takes working out. Returns false if it has none, or that is not what happened.
bool explain_by_own_rule(const struct trace_step *step, struct cause *cause);
