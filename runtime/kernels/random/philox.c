#include "runtime/kernels/random/philox.h"

#include <xxhash.h>

struct philox philox_for_node(const struct node *node, uint64_t session_seed) {
    uint64_t seed = (uint64_t)attr_int(node, "seed"), seed2 = (uint64_t)attr_int(node, "seed2");
    const struct attr *given = node->op->opset.dialect == DIALECT_TENSORFLOW ? NULL : node_attr(node, "seed");
    if (given && given->kind == ATTR_FLOAT) seed = XXH3_64bits(given->floats, sizeof *given->floats);
    if (!given && seed == 0 && seed2 == 0) {
        const char *function = node->graph->name ? node->graph->name : "";
        seed = XXH3_64bits_withSeed(node->name, strlen(node->name), session_seed);
        seed2 = XXH3_64bits_withSeed(function, strlen(function), session_seed);
    }
    return (struct philox){.key = seed, .high = seed2};
}

#ifdef __x86_64__
// Four blocks side by side, each word in the low half of a 64-bit lane. The compiler's own vectorisation spends all its
// gain on shuffles; this takes a third of the time.
typedef uint64_t lanes __attribute__((vector_size(32)));
typedef int halves __attribute__((vector_size(32)));

__attribute__((target("avx2"))) static inline lanes multiply_low_halves(lanes x, uint32_t factor) {
    return (lanes)__builtin_ia32_pmuludq256((halves)x, (halves)((lanes){0} + factor));
}

// Returns how many blocks it wrote. It stops short of a carry into the counter's high half.
__attribute__((target("avx2"))) static size_t fill_by_fours(struct philox stream, uint32_t *words, size_t blocks) {
    size_t count = MIN(blocks, UINT64_MAX - stream.low) / 4 * 4;
    for (size_t i = 0; i < count; i += 4) {
        lanes a = (lanes){0, 1, 2, 3} + (stream.low + i), b = a >> 32, c = (lanes){0} + stream.high, d = c >> 32;
        for (uint32_t round = 0; round < PHILOX_ROUNDS; round++) {
            lanes left = multiply_low_halves(a, philox_multiplier(0)),
                  right = multiply_low_halves(c, philox_multiplier(1));
            a = right >> 32 ^ b ^ philox_round_key(stream.key, 0, round);
            b = right;
            c = left >> 32 ^ d ^ philox_round_key(stream.key, 1, round);
            d = left;
        }
        lanes ab = (a & UINT32_MAX) | b << 32, cd = (c & UINT32_MAX) | d << 32;
        lanes pairs[2] = {{ab[0], cd[0], ab[1], cd[1]}, {ab[2], cd[2], ab[3], cd[3]}};
        memcpy(words + i * PHILOX_BLOCK_WORDS, pairs, sizeof pairs);
    }
    return count;
}
#endif

void philox_fill(struct philox stream, uint32_t *words, size_t blocks) {
    size_t done = 0;
#ifdef __x86_64__
    if (blocks >= 4 && __builtin_cpu_supports("avx2")) done = fill_by_fours(stream, words, blocks);
#endif
    for (; done < blocks; done++) philox_block(philox_skip(stream, done), words + done * PHILOX_BLOCK_WORDS);
}

uint32_t philox_read(struct philox_reader *reader) {
    if (reader->unread == 0) {
        philox_block(reader->stream, reader->block);
        reader->stream = philox_skip(reader->stream, 1);
        reader->unread = PHILOX_BLOCK_WORDS;
    }
    return reader->block[PHILOX_BLOCK_WORDS - reader->unread--];
}
