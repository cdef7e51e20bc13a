// How the elements of an op's outputs depend on those of its inputs.
#pragma once

#include "runtime/graph/model.h"

enum family {
    FAMILY_OTHER,       // found out by trial, with the op's own kernel
    FAMILY_PRODUCT,     // likewise, but every input element is known to count
    FAMILY_COPY,        // output i is input i, or for an op of one output, input `data`
    FAMILY_ELEMENTWISE, // with broadcasting
    FAMILY_MOVE,        // each output element is some input element, whatever their values
    FAMILY_REDUCTION,   // over the axes in input 1
    FAMILY_ROWS,        // along the last axis
    FAMILY_PUT,         // into a list, array, stack, optional or queue
    FAMILY_TAKE,        // out of one
};

struct op_role {
    enum family family;
    bool selects;     // its result is one of the operands, chosen by value
    bool keeps_order; // of FAMILY_MOVE: only the shape changes
    bool by_rows;     // each row of the tensor put or taken is one item
    int data;         // of FAMILY_COPY
    int positions;    // the input that says where the items are; 0 for their row numbers if `by_rows`; else -1
};

struct op_role op_role(const struct node *node);

// The functions that a node may call: a While's condition and body, an If's branches. NULL past the last.
const struct graph *node_callee(const struct node *node, int index);
bool node_calls(const struct node *node, const struct graph *function);
// The input of a call that becomes the callee's first argument.
int call_first_argument(const struct node *node);
// The place of an _Arg among its function's.
size_t argument_index(const struct node *node);
// The body of a While; NULL for any other node.
const struct graph *loop_body(const struct node *node);

// `ops` are separated by spaces, and listed without "Ref" or "Resource" before the name and without a version after it.
bool op_is_one_of(const struct node *node, const char *ops);
