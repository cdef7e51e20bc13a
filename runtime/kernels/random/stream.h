// Where a random op gets its Philox stream.
#pragma once

#include "runtime/kernels/kernel.h"
#include "runtime/kernels/random/philox.h"

// The `variant` of a random op's row.
enum stream_source {
    STREAM_OF_NODE,     // seeds in attributes, and a position that the store keeps from run to run
    STREAM_OF_SEED,     // an input of two integers
    STREAM_OF_KEY,      // three inputs: key, counter and algorithm
    STREAM_OF_VARIABLE, // two inputs: a variable that holds counter and key, and algorithm
};

// A stream that has state moves on by this much for each output, whatever the output used.
enum { BLOCKS_PER_OUTPUT = 256 };

// The params of rows with STREAM_OF_NODE start with this.
struct node_stream {
    struct philox start;
    resource_id position;
};
// The slot that holds the position of a node's stream, and is empty at its start.
MUST_USE gdbg_status *stream_slot(struct store *store, const struct node *node, resource_id *out);
MUST_USE gdbg_status *stream_init(const struct kernel_setup *setup, struct node_stream *stream);
// The `prepare` of those that need no more.
MUST_USE gdbg_status *stream_prepare(struct kernel_setup *setup);

// The stream for this call, from the inputs that start at `input`. One that has state moves on by `blocks`, so this
// must be the last step that can fail.
MUST_USE gdbg_status *stream_take(struct kernel_call *call, int input, uint64_t blocks, struct philox *out);

// The first fields of a row, for each source.
#define NODE_STREAM_ROW(op, compute) op, DT_ANY, compute, stream_prepare
#define SEED_STREAM_ROW(op, compute) op, DT_ANY, compute, .variant = STREAM_OF_SEED
#define KEY_STREAM_ROW(op, compute) op, DT_ANY, compute, .variant = STREAM_OF_KEY
#define VARIABLE_STREAM_ROW(op, compute) op, DT_ANY, compute, .variant = STREAM_OF_VARIABLE
