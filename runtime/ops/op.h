// The op table: the inputs, outputs and attributes of each op, whether or not gdbg can run it.
//
// A row of signatures.inc has the op's name, three lists separated by spaces, and whether it touches state.
//   input or output   name:float32  name:T (a type attribute, or a list of types)  name:N*T (N of them)  name:&T (a
//   reference) attribute         name:kind, then any of  [] (a list)  >1 (least value or length)  {A|B} (allowed
//   strings)  =default
#pragma once

#include "runtime/ops/attr.h"

struct op_arg {
    const char *name;
    const char *count_attr, *type_attr; // NULL if there is just one, or if `dtype` is fixed
    enum dtype dtype;
    bool is_ref;
};

struct op_attr {
    struct attr fallback; // the name and kind, and the default unless `required`
    bool required, has_minimum;
    int64_t minimum;
    const char *choices; // "A|B", or NULL
};

struct op_def {
    const char *name;
    bool known; // if not, only the name is set
    bool stateful;
    const struct op_arg *inputs, *outputs;
    const struct op_attr *attrs;
    int input_count, output_count, attr_count;
};

// Looks `name` up in the table. An op that is not there gets a definition too, with `known` false.
MUST_USE gdbg_status *op_def_load(struct arena *arena, const char *name, struct op_def **out);

const struct op_attr *op_find_attr(const struct op_def *op, const char *name);

// Checks a node's attribute against its declaration. `attr` is NULL if the node lacks it.
MUST_USE gdbg_status *op_check_attr(const struct op_attr *declared, const struct attr *attr);

// The names in the table, in order; NULL past the last.
const char *op_name_at(size_t index);
