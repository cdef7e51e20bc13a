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

// These take a bit for each lane. A lane without its bit is zero, and its memory is not touched.
static inline lanes load_lanes(const float *from, uint32_t bits) {
    return _mm512_maskz_loadu_ps((__mmask16)bits, from);
}
static inline lanes gather_lanes(const float *from, int step, uint32_t bits) {
    __m512i places = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    __m512i offsets = _mm512_mullo_epi32(places, _mm512_set1_epi32(step));
    return _mm512_mask_i32gather_ps(_mm512_setzero_ps(), (__mmask16)bits, offsets, from, sizeof(float));
}

static inline lanes choose_lanes(uint32_t bits, lanes with, lanes without) {
    return _mm512_mask_blend_ps((__mmask16)bits, without, with);
}
// `values` where they are NaN.
static inline lanes keep_nans(lanes values, lanes otherwise) {
    return _mm512_mask_blend_ps(_mm512_cmp_ps_mask(values, values, _CMP_UNORD_Q), otherwise, values);
}
// Every other lane of two vectors that are laid end to end.
static inline lanes even_lanes(lanes first, lanes second) {
    __m512i places = _mm512_setr_epi32(0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30);
    return _mm512_permutex2var_ps(first, places, second);
}
// In each lane one of the two has no bit set, and the result is the other.
static inline lanes merge_lanes(lanes a, lanes b) { return (lanes)((__m512i)a | (__m512i)b); }
// The other lanes are zero.
static inline lanes from_four(__m128 values) { return _mm512_zextps128_ps512(values); }
// The sum of the two halves.
static inline __m256 fold_to_eight(lanes values) {
    return _mm512_castps512_ps256(values) + (__m256)_mm512_extractf64x4_pd((__m512d)values, 1);
}

#else

typedef __m256 lanes;
#define LANES_CALL(name) _mm256_##name##_ps

static inline lanes load_some(const float *from, size_t count) { return load_up_to_eight(from, count); }
static inline void store_first(float *to, lanes values, size_t count) {
    _mm256_maskstore_ps(to, first_of_eight(count), values);
}

// The sign of each lane is its bit.
static inline __m256i signs_of(uint32_t bits) {
    return _mm256_sllv_epi32(_mm256_set1_epi32((int)bits), _mm256_setr_epi32(31, 30, 29, 28, 27, 26, 25, 24));
}
static inline lanes load_lanes(const float *from, uint32_t bits) { return _mm256_maskload_ps(from, signs_of(bits)); }
static inline lanes gather_lanes(const float *from, int step, uint32_t bits) {
    __m256i offsets = _mm256_mullo_epi32(_mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7), _mm256_set1_epi32(step));
    return _mm256_mask_i32gather_ps(_mm256_setzero_ps(), from, offsets, (lanes)signs_of(bits), sizeof(float));
}

static inline lanes choose_lanes(uint32_t bits, lanes with, lanes without) {
    return _mm256_blendv_ps(without, with, (lanes)signs_of(bits));
}
static inline lanes keep_nans(lanes values, lanes otherwise) {
    return _mm256_blendv_ps(otherwise, values, _mm256_cmp_ps(values, values, _CMP_UNORD_Q));
}
static inline lanes even_lanes(lanes first, lanes second) {
    return (lanes)_mm256_permute4x64_pd((__m256d)_mm256_shuffle_ps(first, second, 0x88), 0xd8);
}
static inline lanes merge_lanes(lanes a, lanes b) { return _mm256_or_ps(a, b); }
static inline lanes from_four(__m128 values) { return _mm256_zextps128_ps256(values); }
static inline __m256 fold_to_eight(lanes values) { return values; }

#endif

static inline lanes load_all(const float *from) { return LANES_CALL(loadu)(from); }
static inline lanes repeated(float value) { return LANES_CALL(set1)(value); }
static inline lanes multiply_add(lanes a, lanes b, lanes sum) { return LANES_CALL(fmadd)(a, b, sum); }
// `b` unless `a` is greater, so also where either is NaN.
static inline lanes greater_or(lanes a, lanes b) { return LANES_CALL(max)(a, b); }
// As x < low ? low : x, and then high < x ? high : x.
static inline lanes bounded(lanes x, lanes low, lanes high) { return LANES_CALL(min)(high, greater_or(low, x)); }
static inline void store_all(float *to, lanes values) { LANES_CALL(storeu)(to, values); }

static inline void store_some(float *to, lanes values, size_t count) {
    if (count >= LANES)
        store_all(to, values);
    else
        store_first(to, values, count);
}

// The sum of the lanes of each of four vectors.
static inline __m128 four_totals(const lanes values[4]) {
    __m256 halves = _mm256_hadd_ps(_mm256_hadd_ps(fold_to_eight(values[0]), fold_to_eight(values[1])),
                                   _mm256_hadd_ps(fold_to_eight(values[2]), fold_to_eight(values[3])));
    return _mm256_castps256_ps128(halves) + _mm256_extractf128_ps(halves, 1);
}
