// Philox4x32-10 (Salmon et al., 2011), the generator under all of TensorFlow's random ops. It maps a key and a counter
// to a block of four words, so any part of a stream can be computed without the rest.
#pragma once

#include "runtime/graph/graph.h"

enum { PHILOX_BLOCK_WORDS = 4 };

struct philox {
    uint64_t key;
    uint64_t low, high; // the counter of the next block
};

// The stream of a node with `seed` and `seed2` attributes. If both are 0, or if an ONNX node has no `seed`, it comes
// from `session_seed` and from where the node is in the model.
struct philox philox_for_node(const struct node *node, uint64_t session_seed);

static inline struct philox philox_skip(struct philox stream, uint64_t blocks) {
    stream.high += __builtin_add_overflow(stream.low, blocks, &stream.low);
    return stream;
}

// Writes the next `blocks` blocks.
void philox_fill(struct philox stream, uint32_t *words, size_t blocks);

// Gives a stream's words one at a time. Start with `{stream}`.
struct philox_reader {
    struct philox stream;
    uint32_t block[PHILOX_BLOCK_WORDS];
    int unread;
};
uint32_t philox_read(struct philox_reader *reader);

// Numbers from 0 up to but excluding 1, with the low bits of the words as their fraction.
static inline float philox_float(uint32_t word) { return (float)(int32_t)(word & 0x7fffff) * 0x1p-23F; }
static inline double philox_double(uint32_t first, uint32_t second) {
    return (double)(int32_t)(first & 0xfffff) * 0x1p-20 + (double)second * 0x1p-52;
}
