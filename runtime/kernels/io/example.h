// Parsing the features of Examples, which the context of a SequenceExample has too.
#pragma once

#include "runtime/kernels/containers/elements.h"
#include "runtime/kernels/io/feature.h"

// How many features of each kind, numbered in that order.
struct feature_counts {
    int sparse, dense, ragged;
};

static inline int feature_total(struct feature_counts counts) { return counts.sparse + counts.dense + counts.ragged; }

// The outputs start with sparse indices, sparse values, sparse shapes, dense values, ragged values and ragged splits.
struct example_layout {
    struct feature_counts counts;
    const struct shape *dense_shapes;
};

static inline int example_values_slot(struct feature_counts counts, int key) {
    return key < counts.sparse ? counts.sparse + key : 2 * counts.sparse + key;
}

// Checks the shapes, and the dtypes of the outputs, of which there must be enough.
MUST_USE gdbg_status *example_layout_check(const struct port *outputs, const struct example_layout *layout);
MUST_USE gdbg_status *feature_expect_dtype(enum dtype dtype);
// The same of a feature that was found under `key`.
MUST_USE gdbg_status *feature_expect(struct bytes key, const struct feature *feature, enum dtype dtype);

// The examples in input 0.
struct example_batch {
    const struct example_layout *layout;
    const struct bytes *keys;
    gdbg_tensor *const *defaults; // of the dense features
    const gdbg_tensor *names;     // for messages: NULL, or one for each example
    bool batched;                 // otherwise there is one, and the outputs have no axis for it
    bool is_context;              // of a SequenceExample, whose unused splits are then scalars
};

// Makes the layout's outputs.
MUST_USE gdbg_status *example_parse(struct kernel_call *call, const struct example_batch *batch);

// Says which example a failure is in. NULL passes through.
gdbg_status *example_prefix(const struct example_batch *batch, size_t row, gdbg_status *status);

// Keys are attributes, scalar inputs, or an input for each kind. These append them to `*keys`, and move that on.
MUST_USE gdbg_status *keys_from_attr(const struct node *node, const char *name, int count, struct bytes **keys);
MUST_USE gdbg_status *keys_from_scalars(const struct kernel_call *call, int first, int count, struct bytes **keys);
MUST_USE gdbg_status *keys_from_vectors(const struct kernel_call *call, int first, struct feature_counts counts,
                                        struct bytes **keys);

// Parses all the strings as one batch, for a node that has its keys and types as attributes, and a default for each
// dense feature. Fills the empty `outputs` with sealed tensors. `keys` are in the call's scratch space.
MUST_USE gdbg_status *examples_parse(const struct kernel_call *call, const struct node *node, gdbg_tensor *examples,
                                     gdbg_tensor *const *defaults, struct feature_counts *counts, struct bytes **keys,
                                     struct tensor_vector *outputs);
