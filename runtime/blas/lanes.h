// The widest vector of floats that this file is being compiled for: AVX-512, or AVX2 with FMA.
#pragma once

#include "base/compiler.h"

#include <immintrin.h>

// Lanes from `count` on are zero, and their memory is not touched.
static inline __m256i first_of_eight(size_t count) {
    return _mm256_cmpgt_epi32(_mm256_set1_epi32((int)count), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
}
static inline __m256 load_up_to_eight(const float *from, size_t count) {
    return count >= 8 ? _mm256_loadu_ps(from) : _mm256_maskload_ps(from, first_of_eight(count));
}

#if LANES == 16

typedef __m512 lanes;
#define LANES_CALL(name) _mm512_##name##_ps

static inline __mmask16 first_lanes(size_t count) { return (__mmask16)((1U << count) - 1); }
static inline lanes load_some(const float *from, size_t count) {
    return count >= LANES ? _mm512_loadu_ps(from) : _mm512_maskz_loadu_ps(first_lanes(count), from);
}
static inline void store_first(float *to, lanes values, size_t count) {
    _mm512_mask_storeu_ps(to, first_lanes(count), values);
}

#else

typedef __m256 lanes;
#define LANES_CALL(name) _mm256_##name##_ps

static inline lanes load_some(const float *from, size_t count) { return load_up_to_eight(from, count); }
static inline void store_first(float *to, lanes values, size_t count) {
    _mm256_maskstore_ps(to, first_of_eight(count), values);
}

#endif

static inline lanes load_all(const float *from) { return LANES_CALL(loadu)(from); }
static inline lanes repeated(float value) { return LANES_CALL(set1)(value); }
static inline lanes multiply_add(lanes a, lanes b, lanes sum) { return LANES_CALL(fmadd)(a, b, sum); }
static inline void store_all(float *to, lanes values) { LANES_CALL(storeu)(to, values); }

static inline void store_some(float *to, lanes values, size_t count) {
    if (count >= LANES)
        store_all(to, values);
    else
        store_first(to, values, count);
}
