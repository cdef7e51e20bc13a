// One-line definitions of row loops, and their table rows, for `*_typed.c` files.
#pragma once

#include "runtime/elements/elem.h"
#include "runtime/kernels/math/elementwise.h"
#include "runtime/kernels/math/vector_math.h"

// Only the dtypes that hold a model's bulk are worth a second build of each loop.
#if ELEM_IS_FLOAT || (ELEM_IS_SIGNED && ELEM_BITS == 32)
#define HOT CPU_CLONES
#else
#define HOT
#endif

// NOLINTBEGIN(bugprone-macro-parentheses): `result` is a type

// The names that an expression can use: arrays x, y and z, `parameter` and `second_parameter`.
#define ROW_OPERANDS(result)                                                              \
    result *out = row->out;                                                               \
    __attribute__((unused)) const elem *x = row->in[0], *y = row->in[1], *z = row->in[2]; \
    __attribute__((unused)) const real parameter = (real)row->parameter;                  \
    __attribute__((unused)) const real second_parameter = (real)row->second_parameter;    \
    const size_t count = row->count

// Defines name_row, which sets each out[i] to `expression`.
#define ROW_LOOP(name, result, expression)                                                       \
    static void name##_row(const struct element_row *row) {                                      \
        ROW_OPERANDS(result);                                                                    \
        INDEPENDENT_ITERATIONS for (size_t i = 0; i < count; i++) out[i] = (result)(expression); \
    }

// The same, where `expression` can also use `mapped`: a function of vector_math.h applied to operand[i].
#define MAPPED_ROW_LOOP(name, function, operand, expression)           \
    static void name##_row(const struct element_row *row) {            \
        ROW_OPERANDS(elem);                                            \
        elem block[256];                                               \
        for (size_t at = 0; at < count; at += ARRAY_SIZE(block)) {     \
            size_t end = MIN(at + ARRAY_SIZE(block), count);           \
            TYPED(vector_##function)(block, operand + at, end - at);   \
            INDEPENDENT_ITERATIONS for (size_t i = at; i < end; i++) { \
                elem mapped = block[i - at];                           \
                out[i] = expression;                                   \
            }                                                          \
        }                                                              \
    }

// NOLINTEND(bugprone-macro-parentheses)

#define UNARY_LOOP(formula) ROW_LOOP(formula, elem, formula(x[i]))
#define BINARY_LOOP(formula) ROW_LOOP(formula, elem, formula(x[i], y[i]))

// The start of a table row for an op that broadcasts.
#define ELEMENTWISE(op, name) op, ELEM_DTYPE, elementwise_compute, ROW(name)
#define VECTOR_MATH(op, name) ELEMENTWISE(op, name), .variant = COST_VECTOR_MATH
#define SCALAR_MATH(op, name) ELEMENTWISE(op, name), .variant = COST_SCALAR_MATH
