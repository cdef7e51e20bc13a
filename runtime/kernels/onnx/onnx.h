// What ONNX's kernels add to the contract in kernel.h.
//
// A row's dtype is that of the node's first input, or of its first output if it has none. A row with a `type_attr`
// goes by that type variable of the signature instead. When a narrow dtype runs on a wider one's row, every input and
// output of that dtype is widened, and so each result is rounded once.
//
// An optional attribute with no default is NULL to node_attr, and zero or empty to attr_int and its like.
#pragma once

#include "runtime/kernels/kernel.h"

// One of these is in every row, and says which versions of the op it is for.
#define ALL_OPSETS .dialect = DIALECT_ONNX
#define SINCE_OPSET(first) .dialect = DIALECT_ONNX, .since = (first)
#define OPSETS(first, last) .dialect = DIALECT_ONNX, .since = (first), .until = (last)
#define MICROSOFT_OP .dialect = DIALECT_MICROSOFT

// The version of its domain that the model imports.
static inline int onnx_opset(const struct node *node) { return node->op->opset.version; }

// call->in and call->out hold only what the node has, so past the first optional argument a position in the op's
// definition need not be an index into them. These take the position.

// The index for call->in and for kernel_int and its like, or -1 if the input is omitted.
static inline int onnx_input_index(const struct kernel_call *call, int position) {
    return node_input_at(call->node, position);
}
// NULL if it is omitted.
static inline gdbg_tensor *onnx_input(const struct kernel_call *call, int position) {
    int index = onnx_input_index(call, position);
    return index < 0 ? NULL : call->in[index];
}

// The slot for kernel_output and its like, or -1 if the output is not wanted.
static inline int onnx_output_slot(const struct kernel_call *call, int position) {
    return node_output_at(call->node, position);
}
static inline bool onnx_wants(const struct kernel_call *call, int position) {
    return onnx_output_slot(call, position) >= 0;
}
// Makes the output if it is wanted. `*out` is that tensor, borrowed, or else NULL.
static inline MUST_USE gdbg_status *onnx_output(struct kernel_call *call, int position, const struct shape *shape,
                                                gdbg_tensor **out) {
    int slot = onnx_output_slot(call, position);
    if (slot >= 0) TRY(kernel_output(call, slot, shape));
    *out = slot < 0 ? NULL : call->out[slot];
    return NULL;
}
