// Writes the body of a function from formulas such as "Mul(g, Cos(x))".
//
// An operand is a name that has been bound, a formula with perhaps ":1" after it, an int32 such as 0, or a float such
// as 0.5. Attributes are written `keep_dims=true`, or `DstT=@x` for the dtype of an operand, and `*` takes all others
// from the node `like`. Types and counts follow from the operands. A formula that is written twice makes one node.
#pragma once

#include "runtime/graph/builder.h"

// A tensor of the function.
struct formula_term {
    const char *name; // as an input; NULL if there is none
    enum dtype dtype;
};

struct function_writer {
    struct model *model;
    struct graph *function;
    struct arena arena;
    int result_count;

    // writer_begin sets these.
    const char *scope; // of the names of new nodes
    const struct node *like;
    enum dtype real; // of floats in formulas
    struct strmap terms;
};
void function_writer_free(struct function_writer *writer);

// Forgets the names that have been bound. `like` may be NULL.
void writer_begin(struct function_writer *writer, const char *scope, const struct node *like, enum dtype real);

MUST_USE PRINTF_LIKE(3) gdbg_status *writer_bind(struct function_writer *writer, struct formula_term term,
                                                 const char *name, ...);
// Adds an argument, and binds its name.
MUST_USE PRINTF_LIKE(4) gdbg_status *writer_arg(struct function_writer *writer, enum dtype dtype,
                                                struct formula_term *out, const char *name, ...);
MUST_USE PRINTF_LIKE(3) gdbg_status *writer_formula(struct function_writer *writer, struct formula_term *out,
                                                    const char *format, ...);
MUST_USE gdbg_status *writer_result(struct function_writer *writer, struct formula_term term);

// A node that no formula describes. `attrs` are copied, but not their values.
MUST_USE gdbg_status *writer_node(struct function_writer *writer, const char *op, const struct formula_term *inputs,
                                  size_t input_count, const struct attr *attrs, size_t attr_count, const char **name);
MUST_USE gdbg_status *writer_output(struct function_writer *writer, const char *node, int slot, enum dtype dtype,
                                    struct formula_term *out);

// Attributes whose values are in the model's arena.
MUST_USE gdbg_status *attr_of_function(struct model *model, const char *name, const char *function, struct attr *out);
MUST_USE gdbg_status *attr_of_dtypes(struct model *model, const char *name, const struct formula_term *terms,
                                     size_t count, struct attr *out);
