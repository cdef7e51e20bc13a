#include "runtime/kernels/random/philox.h"

#include <xxhash.h>

struct philox philox_for_node(const struct node *node, uint64_t session_seed) {
    uint64_t seed = (uint64_t)attr_int(node, "seed"), seed2 = (uint64_t)attr_int(node, "seed2");
    if (seed == 0 && seed2 == 0) {
        const char *function = node->graph->name ? node->graph->name : "";
        seed = XXH3_64bits_withSeed(node->name, strlen(node->name), session_seed);
        seed2 = XXH3_64bits_withSeed(function, strlen(function), session_seed);
    }
    return (struct philox){.key = seed, .high = seed2};
}

// `first` is the counter's lowest word, apart from the rest so that a loop can vary it alone.
static ALWAYS_INLINE void scramble(struct philox stream, uint32_t first, uint32_t block[PHILOX_BLOCK_WORDS]) {
    uint32_t a = first, b = (uint32_t)(stream.low >> 32), c = (uint32_t)stream.high, d = (uint32_t)(stream.high >> 32);
    uint32_t key_low = (uint32_t)stream.key, key_high = (uint32_t)(stream.key >> 32);
#pragma GCC unroll 10
    for (int round = 0; round < 10; round++) {
        uint64_t left = (uint64_t)a * 0xD2511F53U, right = (uint64_t)c * 0xCD9E8D57U;
        a = (uint32_t)(right >> 32) ^ b ^ key_low;
        b = (uint32_t)right;
        c = (uint32_t)(left >> 32) ^ d ^ key_high;
        d = (uint32_t)left;
        key_low += 0x9E3779B9U;
        key_high += 0xBB67AE85U;
    }
    block[0] = a, block[1] = b, block[2] = c, block[3] = d;
}

CPU_CLONES static void fill_without_carry(struct philox stream, uint32_t *words, size_t blocks) {
    uint32_t first = (uint32_t)stream.low;
    for (size_t i = 0; i < blocks; i++) scramble(stream, first++, words + i * PHILOX_BLOCK_WORDS);
}

void philox_fill(struct philox stream, uint32_t *words, size_t blocks) {
    while (blocks) {
        size_t run = MIN(blocks, ((uint64_t)1 << 32) - (uint32_t)stream.low);
        fill_without_carry(stream, words, run);
        stream = philox_skip(stream, run);
        words += run * PHILOX_BLOCK_WORDS;
        blocks -= run;
    }
}

uint32_t philox_read(struct philox_reader *reader) {
    if (reader->unread == 0) {
        scramble(reader->stream, (uint32_t)reader->stream.low, reader->block);
        reader->stream = philox_skip(reader->stream, 1);
        reader->unread = PHILOX_BLOCK_WORDS;
    }
    return reader->block[PHILOX_BLOCK_WORDS - reader->unread--];
}
