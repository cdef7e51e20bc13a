#include "runtime/kernels/cores/plane_strip.h"

enum { TAIL_AT_ONCE = LANES / 4 }; // pixels, as the registers allow

// A loop to a constant. The sums stay in registers only if every loop over them is unrolled early.
// NOLINTNEXTLINE(bugprone-macro-parentheses): `i` is declared
#define UNROLLED(i, count) _Pragma("GCC unroll 6") for (size_t i = 0; i < (count); i++)

// `vectors` is a constant, here and below, and so is `rows`. The last vector has `last` pixels.
static ALWAYS_INLINE void add_row(lanes sums[PANEL], const float *row, size_t last, size_t vectors) {
    UNROLLED(j, vectors) sums[j] += load_some(row + j * LANES, j + 1 < vectors ? LANES : last);
}

// Stores the sums of `pixels` pixels from `at` on.
static ALWAYS_INLINE void store_sums(const struct plane_strip *strip, lanes sums[STRIP][PANEL], size_t at,
                                     size_t pixels, size_t rows, size_t vectors) {
    __asm__ volatile("" : "+r"(at) : : "memory"); // or all the addresses are worked out before the sums, and spilled
    const float *bias = strip->bias, *addend = strip->addend;
    const struct epilogue *epilogue = strip->epilogue;
    lanes low = repeated(epilogue ? epilogue->low : 0), high = repeated(epilogue ? epilogue->high : 0);
    size_t last = pixels - (vectors - 1) * LANES, step = strip->out_step;
    float *out = strip->out;
    UNROLLED(i, rows) {
        if (bias) {
            UNROLLED(j, vectors) sums[i][j] += repeated(bias[i]);
        } else {
            add_row(sums[i], out + at, last, vectors);
        }
        if (addend) add_row(sums[i], addend + at, last, vectors);
        if (epilogue) {
            UNROLLED(j, vectors) sums[i][j] = bounded(sums[i][j], low, high);
        }
        UNROLLED(j, vectors) store_some(out + at + j * LANES, sums[i][j], j + 1 < vectors ? LANES : last);
        at += step;
    }
}

static ALWAYS_INLINE void add_step(lanes sums[STRIP][PANEL], const float *weights, size_t row_step, const float *packed,
                                   size_t rows, size_t vectors) {
    lanes values[PANEL];
    UNROLLED(j, vectors) values[j] = load_all(packed + j * LANES);
    UNROLLED(i, rows) {
        lanes weight = repeated(weights[i * row_step]);
        UNROLLED(j, vectors) sums[i][j] = multiply_add(weight, values[j], sums[i][j]);
    }
}

static ALWAYS_INLINE void prefetch_panel(const float *row, size_t step, bool writes, size_t rows, size_t vectors) {
    UNROLLED(i, rows) {
        UNROLLED(j, CEIL_DIV(vectors * LANES, CACHE_LINE)) {
            if (writes)
                __builtin_prefetch(row + j * CACHE_LINE, 1);
            else
                __builtin_prefetch(row + j * CACHE_LINE);
        }
        row += step;
    }
}

static ALWAYS_INLINE void multiply_panel(const struct plane_strip *strip, const float *packed, size_t at, size_t pixels,
                                         size_t rows, size_t vectors) {
    lanes sums[STRIP][PANEL];
    UNROLLED(i, rows) UNROLLED(j, vectors) sums[i][j] = repeated(0);
    prefetch_panel(strip->out + at, strip->out_step, true, rows, vectors);
    if (strip->addend) prefetch_panel(strip->addend + at, strip->out_step, false, rows, vectors);
    const float *weights = strip->weights;
    const size_t *offset = strip->offsets, *end = offset + strip->depth;
    size_t row_step = strip->row_step, k_step = strip->k_step;
    do {
        const size_t *pause = end;
        if (at == 0) {
            UNROLLED(i, rows) __builtin_prefetch(weights + strip->ahead + i * row_step);
            pause = MIN(offset + CACHE_LINE, end);
        }
#pragma GCC unroll 2
        for (; offset != pause; offset++, weights += k_step)
            add_step(sums, weights, row_step, packed + *offset, rows, vectors);
    } while (offset != end);
    store_sums(strip, sums, at, pixels, rows, vectors);
}

// Takes `count` steps from `k` on. `pixels` is a constant too, and may be more than the tail has.
static ALWAYS_INLINE void add_dots(lanes sums[STRIP][4], const struct plane_strip *strip, const struct plane_tail *tail,
                                   size_t k, size_t count, size_t rows, size_t pixels) {
    lanes values[TAIL_AT_ONCE];
    UNROLLED(j, pixels) values[j] = load_some(tail->values + j * tail->step + k, count);
    UNROLLED(i, rows) {
        lanes weights = load_some(strip->weights + i * strip->row_step + k, count);
        UNROLLED(j, pixels) sums[i][j] = multiply_add(weights, values[j], sums[i][j]);
    }
}

static ALWAYS_INLINE void multiply_tail(const struct plane_strip *strip, const struct plane_tail *tail, size_t at,
                                        size_t rows, size_t pixels) {
    lanes sums[STRIP][4], totals[STRIP][PANEL];
    UNROLLED(i, rows) UNROLLED(j, 4) sums[i][j] = repeated(0);
    size_t k = 0, depth = strip->depth;
    for (; k + LANES <= depth; k += LANES) add_dots(sums, strip, tail, k, LANES, rows, pixels);
    if (k < depth) add_dots(sums, strip, tail, k, depth - k, rows, pixels);
    UNROLLED(i, rows) totals[i][0] = from_four(four_totals(sums[i]));
    store_sums(strip, totals, at, tail->pixels, rows, 1);
}

// In a function of its own, each loop has the registers to itself.
typedef void panel_fn(const struct plane_strip *strip, const float *packed, size_t at, size_t pixels);
typedef void tail_fn(const struct plane_strip *strip, const struct plane_tail *tail, size_t at);
#define DEFINE_PANEL(rows, vectors)                                                                       \
    static void panel_##rows##x##vectors(const struct plane_strip *strip, const float *packed, size_t at, \
                                         size_t pixels) {                                                 \
        multiply_panel(strip, packed, at, pixels, rows, MIN(vectors, PANEL));                             \
    }
#define DEFINE_TAIL(rows)                                                                                \
    static void tail_##rows(const struct plane_strip *strip, const struct plane_tail *tail, size_t at) { \
        if (tail->pixels == 1)                                                                           \
            multiply_tail(strip, tail, at, rows, 1);                                                     \
        else                                                                                             \
            multiply_tail(strip, tail, at, rows, TAIL_AT_ONCE);                                          \
    }
// clang-format off
#define DEFINE_STRIP(n) DEFINE_PANEL(n, 1) DEFINE_PANEL(n, 2) DEFINE_PANEL(n, 3) DEFINE_PANEL(n, 4) DEFINE_TAIL(n)
DEFINE_STRIP(1) DEFINE_STRIP(2) DEFINE_STRIP(3) DEFINE_STRIP(4) DEFINE_STRIP(5) DEFINE_STRIP(6)
#define STRIP_LOOPS(rows) {{panel_##rows##x1, panel_##rows##x2, panel_##rows##x3, panel_##rows##x4}, tail_##rows}

static const struct strip_loops {
    panel_fn *panels[4];
    tail_fn *tail;
} strip_loops[STRIP] = {STRIP_LOOPS(1), STRIP_LOOPS(2), STRIP_LOOPS(3), STRIP_LOOPS(4), STRIP_LOOPS(5), STRIP_LOOPS(6)};
// clang-format on

// A narrow panel waits on its own sums, so the last ones share what is left.
static size_t panel_vectors(size_t left) {
    if (left <= PANEL) return left;
    return left % PANEL == 0 || left > (size_t)PANEL * (PANEL - 1) ? PANEL : PANEL - 1;
}

void FOR_ISA(plane_strip_multiply)(const struct plane_strip *strip, const float *packed, size_t pixels,
                                   const struct plane_tail *tail, size_t rows) {
    const struct strip_loops *loops = &strip_loops[rows - 1];
    for (size_t at = 0, taken = 0; at < pixels; at += taken * LANES) {
        taken = panel_vectors(CEIL_DIV(pixels - at, LANES));
        loops->panels[taken - 1](strip, packed + at, at, pixels - at);
    }
    for (size_t i = 0; i < tail->pixels; i += TAIL_AT_ONCE) {
        struct plane_tail part = {tail->values + i * tail->step, tail->step, MIN(tail->pixels - i, TAIL_AT_ONCE)};
        loops->tail(strip, &part, pixels + i);
    }
}
