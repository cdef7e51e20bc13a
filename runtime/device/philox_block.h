// Philox4x32-10 (Salmon et al., 2011), the generator under all of TensorFlow's random ops. It maps a key and a counter
// to a block of four words, so any part of a stream can be computed without the rest, on any device.
#pragma once

#include "runtime/elements/dtype.h"

enum { PHILOX_BLOCK_WORDS = 4, PHILOX_ROUNDS = 10 };

struct philox {
    uint64_t key;
    uint64_t low, high; // the counter of the next block
};

FORMULA struct philox philox_skip(struct philox stream, uint64_t blocks) {
    stream.low += blocks;
    stream.high += stream.low < blocks;
    return stream;
}

FORMULA uint32_t philox_multiplier(int half) { return half ? 0xCD9E8D57 : 0xD2511F53; }

FORMULA uint32_t philox_round_key(uint64_t key, int half, uint32_t round) {
    return (uint32_t)(key >> 32 * half) + round * (half ? 0xBB67AE85 : 0x9E3779B9);
}

FORMULA void philox_block(struct philox stream, uint32_t block[PHILOX_BLOCK_WORDS]) {
    uint32_t a = (uint32_t)stream.low, b = (uint32_t)(stream.low >> 32);
    uint32_t c = (uint32_t)stream.high, d = (uint32_t)(stream.high >> 32);
    for (uint32_t round = 0; round < PHILOX_ROUNDS; round++) {
        uint64_t left = (uint64_t)a * philox_multiplier(0), right = (uint64_t)c * philox_multiplier(1);
        a = (uint32_t)(right >> 32) ^ b ^ philox_round_key(stream.key, 0, round);
        b = (uint32_t)right;
        c = (uint32_t)(left >> 32) ^ d ^ philox_round_key(stream.key, 1, round);
        d = (uint32_t)left;
    }
    block[0] = a, block[1] = b, block[2] = c, block[3] = d;
}

// Numbers from 0 up to but excluding 1, with the low bits of the words as their fraction.
FORMULA float philox_float(uint32_t word) { return (float)(int32_t)(word & 0x7fffff) * 0x1p-23F; }
FORMULA double philox_double(uint32_t first, uint32_t second) {
    return (double)(int32_t)(first & 0xfffff) * 0x1p-20 + (double)second * 0x1p-52;
}

// A float narrower than 32 bits takes only as many low bits as its fraction has. This shifts the others out of a word.
FORMULA int philox_unused_bits(enum dtype dtype) { return dtype == DT_FLOAT16 ? 13 : dtype == DT_BFLOAT16 ? 16 : 0; }
