// The NumPy-like language of `eval`, `inject`, filters and conditions. docs/expressions.md describes it.
#pragma once

#include "runtime/tensor/tensor.h"
#include "runtime/threads/pool.h"

struct expr;

// `variables` lists the bare names that the expression may use, and ends with NULL; it may be NULL. An error says
// where in the text it is. A variable called `shape` is a tuple, as an array's `.shape` is: it is compared as a whole.
MUST_USE gdbg_status *expr_parse(const char *text, const char *const *variables, struct expr **out);
void expr_free(struct expr *expr);
DEFINE_AUTO(expr, expr_free)

// Whether its text names variables[index].
bool expr_uses_variable(const struct expr *expr, size_t index);

// Where an expression's names get their values. Each callback gives one reference, and is asked only if the value is
// needed: `and` and `or` stop early on scalars.
struct expr_scope {
    gdbg_status *(*tensor)(void *context, const char *reference, gdbg_tensor **out); // the text between backquotes
    gdbg_status *(*variable)(void *context, size_t index, gdbg_tensor **out);        // an index into `variables`
    void *context;
    struct thread_pool *pool; // may be NULL
};

MUST_USE gdbg_status *expr_evaluate(const struct expr *expr, const struct expr_scope *scope, gdbg_tensor **out);

// Evaluates a condition. A result of several elements holds if any of them is nonzero, and an empty one does not.
MUST_USE gdbg_status *expr_test(const struct expr *expr, const struct expr_scope *scope, bool *holds);

// Applies subscripts as NumPy writes them: "[0, 2:8:2, ..., -1]", or several in a row.
MUST_USE gdbg_status *expr_slice(gdbg_tensor *tensor, const char *subscripts, gdbg_tensor **out);

// The names of the functions, family by family, for help and completion; NULL past the last.
const char *expr_function_name(size_t index);
