// MurmurHash64A, with TensorFlow's seed. Trained models and saved tables depend on every bit of it.
#pragma once

#include "base/bytes.h"

static const uint64_t murmur_factor = 0xc6a4a7935bd1e995;

// Up to 8 bytes from `at`, the first one lowest.
static inline uint64_t bytes_word_at(struct bytes string, size_t at) {
    uint64_t word = 0;
    if (at < string.size) memcpy(&word, string.data + at, MIN(string.size - at, sizeof word));
    return word;
}

static inline uint64_t murmur_shift(uint64_t x) { return x ^ x >> 47; }
static inline uint64_t murmur_add(uint64_t hash, uint64_t word) {
    return (hash ^ murmur_shift(word * murmur_factor) * murmur_factor) * murmur_factor;
}
static inline uint64_t murmur_finish(uint64_t hash) { return murmur_shift(murmur_shift(hash) * murmur_factor); }

static inline uint64_t murmur_hash(struct bytes string) {
    uint64_t hash = 0xdecafcaffe ^ string.size * murmur_factor;
    size_t at = 0;
    for (; at + 8 <= string.size; at += 8) hash = murmur_add(hash, bytes_word_at(string, at));
    return murmur_finish(at < string.size ? (hash ^ bytes_word_at(string, at)) * murmur_factor : hash);
}
