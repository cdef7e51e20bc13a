// Functions of corresponding elements, with broadcasting.
#pragma once

#include "src/expr/function.h"

// An elementwise function's `variant`: how its dtypes follow from the operands' common one. 0 keeps that throughout.
enum {
    COMPUTES_FLOAT = 1,   // integers become the narrowest float that holds them
    COMPUTES_FLOAT64 = 2, // integers become float64
    COMPUTES_NUMBER = 4,  // bools become int8
    GIVES_BOOL = 8,
    GIVES_REAL = 16,   // a complex result is cut to its real part
    TAKES_TRUTHS = 32, // every operand becomes a bool first
    SELECTS = 64,      // the first operand is a bool, and has no say in the dtype
};

// A function's `run`. It may write the result over an operand that nothing else refers to.
MUST_USE gdbg_status *elementwise(struct call *call);

// NOLINTBEGIN(bugprone-macro-parentheses): these take types

// These define a loop_fn from an expression of x, or of x and y.
#define UNARY(name, result_type, type, expression)                                             \
    static void name(void *restrict out, const union value_block *restrict in, size_t count) { \
        for (size_t i = 0; i < count; i++) {                                                   \
            type x = ((const type *)in)[i];                                                    \
            ((result_type *)out)[i] = expression;                                              \
        }                                                                                      \
    }
#define BINARY(name, result_type, type, expression)                                            \
    static void name(void *restrict out, const union value_block *restrict in, size_t count) { \
        for (size_t i = 0; i < count; i++) {                                                   \
            type x = ((const type *)&in[0])[i], y = ((const type *)&in[1])[i];                 \
            ((result_type *)out)[i] = expression;                                              \
        }                                                                                      \
    }

// NOLINTEND(bugprone-macro-parentheses)
