// What is known of how each op makes NaN or Inf from finite operands, and what is done about it.
#pragma once

#include "src/diagnosis/nan/cause.h"

struct rule {
    enum op_math maths[5]; // the functions that it is for, and then MATH_NONE
    uint8_t kinds;         // BAD_* bits of the result
    int16_t input;         // the telling operand
    enum trait trait;
    const char *words, *remedy;
    bool if_empty;    // it applies if that input has no elements
    bool exponential; // the operand is too large by being above the logarithm of the largest number
};

// The rule after `previous` (which may be NULL) for a result of those kinds, or NULL.
const struct rule *next_rule(const struct node *node, uint8_t kinds, const struct rule *previous);

// For the ops that bring a value in.
struct source_rule {
    const char *words, *remedy; // the words go on with "NaN" or "inf"
};
const struct source_rule *find_source_rule(const struct node *node, bool fed);

const char *overflow_remedy(enum dtype dtype);
