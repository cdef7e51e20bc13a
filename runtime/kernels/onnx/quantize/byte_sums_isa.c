// The sums of a strip of rows and a few vectors of columns stay in registers. Compiled once for each number of LANES.
#include "runtime/kernels/onnx/quantize/byte_sums.h"

#include <immintrin.h>

#if LANES == 16

enum { STRIP = 6, VECTORS = 4 };
typedef __m512i words;

static inline words load_words(const uint32_t *from) { return _mm512_loadu_si512(from); }
static inline void store_words(int32_t *to, words values) { _mm512_storeu_si512(to, values); }
static inline words repeated_word(uint32_t word) { return _mm512_set1_epi32((int)word); }
static inline words add_products(words sums, words a, words b) { return _mm512_dpbusd_epi32(sums, a, b); }

#else

enum { STRIP = 4, VECTORS = 2 };
typedef __m256i words;

static inline words load_words(const uint32_t *from) { return _mm256_loadu_si256((const words *)from); }
static inline void store_words(int32_t *to, words values) { _mm256_storeu_si256((words *)to, values); }
static inline words repeated_word(uint32_t word) { return _mm256_set1_epi32((int)word); }

// The bytes are widened first, because AVX2's own product of bytes saturates.
static inline words add_products(words sums, words a, words b) {
    words a_even = _mm256_and_si256(a, _mm256_set1_epi16(0xff)), b_even = _mm256_srai_epi16(_mm256_slli_epi16(b, 8), 8);
    words odd = _mm256_madd_epi16(_mm256_srli_epi16(a, 8), _mm256_srai_epi16(b, 8));
    return _mm256_add_epi32(sums, _mm256_add_epi32(_mm256_madd_epi16(a_even, b_even), odd));
}

#endif

// `rows` is a constant.
static ALWAYS_INLINE void sum_strip(const uint32_t *a, size_t rows, size_t quads, const uint32_t *panel, int32_t *out) {
    for (size_t column = 0; column < BYTE_PANEL; column += (size_t)VECTORS * LANES) {
        words sums[STRIP][VECTORS] = {0};
        for (size_t k = 0; k < quads; k++) {
            const uint32_t *b = panel + k * BYTE_PANEL + column;
#pragma GCC unroll 6
            for (size_t i = 0; i < rows; i++) {
                words factor = repeated_word(a[i * quads + k]);
#pragma GCC unroll 4
                for (size_t j = 0; j < VECTORS; j++)
                    sums[i][j] = add_products(sums[i][j], factor, load_words(b + j * LANES));
            }
        }
#pragma GCC unroll 6
        for (size_t i = 0; i < rows; i++) {
#pragma GCC unroll 4
            for (size_t j = 0; j < VECTORS; j++) store_words(out + i * BYTE_PANEL + column + j * LANES, sums[i][j]);
        }
    }
}

void BYTE_SUMS(const uint32_t *a, size_t rows, size_t quads, const uint32_t *panel, int32_t *sums) {
    size_t i = 0;
    for (; i + STRIP <= rows; i += STRIP) sum_strip(a + i * quads, STRIP, quads, panel, sums + i * BYTE_PANEL);
    for (; i + 2 <= rows; i += 2) sum_strip(a + i * quads, 2, quads, panel, sums + i * BYTE_PANEL);
    if (i < rows) sum_strip(a + i * quads, 1, quads, panel, sums + i * BYTE_PANEL);
}
