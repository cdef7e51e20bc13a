// RandomIndexShuffle: where an index goes in a permutation that is never made. The index is enciphered until it is
// within range again, with a few rounds of Simon (Beaulieu et al., 2013) on a block just wide enough.
#include "runtime/kernels/move.h"
#include "runtime/tensor/convert.h"

#include <inttypes.h>
#include <math.h>

enum { KEY_WORDS = 3, LEAST_WORD_BITS = 8, MOST_ROUNDS = 1000 };

struct cipher {
    int bits, rounds; // a block is two words of `bits`
    uint64_t mask, keys[MOST_ROUNDS];
};

static uint64_t rotate_left(const struct cipher *cipher, uint64_t word, int by) {
    return (word << by | word >> (cipher->bits - by)) & cipher->mask;
}

static void set_up(struct cipher *cipher, const int64_t seed[KEY_WORDS], uint64_t highest) {
    cipher->bits = MAX((int)ceil(log2((double)MAX(highest, 1)) / 2), LEAST_WORD_BITS);
    cipher->mask = (UINT64_C(1) << cipher->bits) - 1;
    uint64_t *keys = cipher->keys, sequence = 0x7369f885192c0ef5 & cipher->mask;
    for (int i = 0; i < KEY_WORDS; i++) keys[i] = (uint64_t)seed[i] & cipher->mask;
    for (int i = KEY_WORDS; i < cipher->rounds; i++, sequence >>= 1) {
        keys[i] = (cipher->mask - 3) ^ (sequence & 1) ^ keys[i - KEY_WORDS] ^
                  rotate_left(cipher, keys[i - 1], cipher->bits - 3) ^
                  rotate_left(cipher, keys[i - 1], cipher->bits - 4);
    }
}

static uint64_t encipher(const struct cipher *cipher, uint64_t block) {
    uint64_t words[2] = {block >> cipher->bits & cipher->mask, block & cipher->mask};
    for (int i = 0; i < cipher->rounds; i++) {
        uint64_t other = words[1 - i % 2];
        words[i % 2] ^= (rotate_left(cipher, other, 1) & rotate_left(cipher, other, 8)) ^
                        rotate_left(cipher, other, 2) ^ cipher->keys[i];
    }
    return words[0] << cipher->bits | words[1];
}

static gdbg_status *index_shuffle_compute(struct kernel_call *call) {
    int64_t rounds = *(const int64_t *)call->params, *results = NULL;
    if (rounds < 4 || rounds > MOST_ROUNDS || rounds % 2)
        return INVALID("rounds must be even and from 4 to %d, but is %" PRId64, MOST_ROUNDS, rounds);
    int64_t count = (int64_t)MAX(MAX(call->in[0]->count, call->in[2]->count), call->in[1]->count / KEY_WORDS);
    const int64_t *values[3];
    bool varies[3];
    for (int i = 0; i < 3; i++) {
        varies[i] = call->in[i]->shape.rank > (i == 1);
        if (i == 1) TRY(kernel_expect_shape(call, i, varies[i] ? SHAPE(count, KEY_WORDS) : SHAPE(KEY_WORDS)));
        if (i != 1 && varies[i]) TRY(kernel_expect_shape(call, i, SHAPE(count)));
        TRY(kernel_ints(call, i, &values[i]));
    }
    TRY(SCRATCH(call, results, count));
    struct cipher cipher = {.rounds = (int)rounds};
    for (int64_t i = 0; i < count; i++) {
        int64_t index = values[0][varies[0] * i], highest = values[2][varies[2] * i];
        if ((call->in[0]->dtype != DT_UINT64 && (index < 0 || highest < 0)) || (uint64_t)index > (uint64_t)highest)
            return INVALID("the index %" PRId64 " is not from 0 to max_index, %" PRId64, index, highest);
        set_up(&cipher, values[1] + varies[1] * i * KEY_WORDS, (uint64_t)highest);
        uint64_t block = encipher(&cipher, (uint64_t)index);
        while (block > (uint64_t)highest) block = encipher(&cipher, block);
        results[i] = (int64_t)block;
    }
    return kernel_output_ints(call, 0, varies[0] || varies[1] || varies[2] ? SHAPE(count) : SCALAR_SHAPE, results);
}

const struct kernel_def index_shuffle_kernels[] = {
    {"RandomIndexShuffle", DT_ANY, index_shuffle_compute, move_prepare_int, .data = "rounds"},
    {0},
};
