// What Loop, Scan and SequenceMap share. Each asks for one call of its body in each pass (kernels/calls.h), and none
// gives up for Ctrl-C, which the executor heeds between the body's nodes.
#pragma once

#include "runtime/graph/bodies.h"
#include "runtime/kernels/containers/elements.h"
#include "runtime/kernels/onnx/onnx.h"

struct passes {
    struct object object;
    int64_t done;
    int64_t row;                 // of a batched Scan
    struct tensor_vector *parts; // what has been gathered for each output
    size_t part_count;

    // For the next pass. What is carried is only borrowed from the last, so that the body can change it in place.
    gdbg_tensor **arguments;
    struct tensor_vector made; // those that nothing else holds
};

MUST_USE gdbg_status *passes_read_layout(const struct node *node, struct body_layout *out);
// Its params are the node's `struct body_layout`.
MUST_USE gdbg_status *passes_prepare(struct kernel_setup *setup);

// The kernel's progress, to change. If a pass has just ended, it is counted and its parts are gathered. The carried
// arguments are what that pass gave, or at first the node's inputs.
MUST_USE gdbg_status *passes_resume(struct kernel_call *call, struct passes **out);

// Sets an argument to a tensor that the caller gives up.
static inline void passes_give(struct passes *passes, int argument, gdbg_tensor *tensor) {
    tensor_replace(&passes->made.items[argument], tensor);
    passes->arguments[argument] = tensor;
}

// Adds the outer values to the arguments, and asks for the pass.
MUST_USE gdbg_status *passes_request(struct kernel_call *call, struct passes *passes);

// The shape that the file declares for one pass's part of a gathered output, with 0 for what it leaves open.
struct shape passes_declared_shape(const struct body_layout *layout, int gathered);

// Makes each gathered output of its parts, along a new axis.
MUST_USE gdbg_status *passes_output_stacks(struct kernel_call *call, const struct passes *passes);
