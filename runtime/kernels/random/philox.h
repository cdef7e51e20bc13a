// Streams of random words, on the CPU.
#pragma once

#include "runtime/device/philox_block.h"
#include "runtime/graph/graph.h"

// The stream of a node with `seed` and `seed2` attributes. If both are 0, or if an ONNX node has no `seed`, it comes
// from `session_seed` and from where the node is in the model.
struct philox philox_for_node(const struct node *node, uint64_t session_seed);

// Writes the next `blocks` blocks.
void philox_fill(struct philox stream, uint32_t *words, size_t blocks);

// Gives a stream's words one at a time. Start with `{stream}`.
struct philox_reader {
    struct philox stream;
    uint32_t block[PHILOX_BLOCK_WORDS];
    int unread;
};
uint32_t philox_read(struct philox_reader *reader);
