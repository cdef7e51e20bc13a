// A block of `b` is packed into panels a few vectors wide, which stay in the first-level cache while each strip of 6
// rows of `a` meets them. Their sums stay in registers. Compiled once for each number of LANES.
#include "runtime/blas/gemm_vector.h"

#include "runtime/blas/lanes.h"

enum {
    VECTORS = LANES / 4, // in a panel; with wider vectors come twice the registers
    PANEL = VECTORS * LANES,
    STRIP = 6,
    BLOCK_DEPTH = 128,
    BLOCK_SIZE = 64 * BLOCK_DEPTH, // elements of `b` that are packed at once
    SHALLOW_DEPTH = 96,
    WIDE_DEPTH = 256,
    WIDE_SIZE = 16 * LANES * WIDE_DEPTH, // for the second-level cache
    UNPACKED_DEPTH = 32,                 // few enough rows of `b` for the processor to follow each as a stream
    ONE_ROW_DEPTH = 16,                  // fewer still where there is nothing to do but wait for them
    SLACK = 2,                           // rows past a strip that are shared between two short strips
};

// Fetching ahead.
enum {
    CACHE_LINE = 16, // in floats
    FETCH_SIZE = 4 * LANES,
    STEPS_PER_FETCH = 16, // a pace that memory can keep
    PREFETCH_ROWS = 8,    // while packing
};

static size_t round_to_panels(size_t columns) { return CEIL_DIV(columns, PANEL) * PANEL; }

static size_t packed_space(const struct gemm *gemm) {
    return MIN(MIN(gemm->depth, WIDE_DEPTH) * round_to_panels(gemm->columns), WIDE_SIZE);
}

// Packing.

static void pack_rows(float *to, const float *from, size_t stride, size_t depth, size_t columns) {
    size_t whole = columns / PANEL * PANEL;
    for (size_t k = 0; k < depth; k++, from += stride, to += PANEL) {
        const float *ahead = k + PREFETCH_ROWS < depth ? from + PREFETCH_ROWS * stride : from;
        for (size_t j = 0; j < whole; j += PANEL) {
            for (size_t i = 0; i < PANEL; i += CACHE_LINE) __builtin_prefetch(ahead + j + i);
            for (size_t i = 0; i < PANEL; i += LANES) store_all(to + j * depth + i, load_all(from + j + i));
        }
        for (size_t j = whole; j < columns; j += LANES)
            store_all(to + whole * depth + j - whole, load_some(from + j, columns - j));
    }
}

// Turns 8 rows of 4 elements into 4 rows of 8 in a panel.
static inline void transpose_8x4(float *to, const float *from, size_t stride) {
    __m256 rows[4];
    for (size_t i = 0; i < 4; i++) rows[i] = _mm256_loadu2_m128(from + (i + 4) * stride, from + i * stride);
    for (size_t half = 0; half < 2; half++, to += 2 * (size_t)PANEL) {
        __m256 upper = half ? _mm256_unpackhi_ps(rows[0], rows[1]) : _mm256_unpacklo_ps(rows[0], rows[1]);
        __m256 lower = half ? _mm256_unpackhi_ps(rows[2], rows[3]) : _mm256_unpacklo_ps(rows[2], rows[3]);
        _mm256_storeu_ps(to, _mm256_shuffle_ps(upper, lower, 0x44));
        _mm256_storeu_ps(to + PANEL, _mm256_shuffle_ps(upper, lower, 0xee));
    }
}

static void pack_columns(float *packed, const float *from, size_t stride, size_t depth, size_t columns) {
    for (size_t j = 0; j < CEIL_DIV(columns, LANES) * LANES; j += 8) {
        float *to = packed + j / PANEL * PANEL * depth + j % PANEL;
        size_t k = 0;
        for (; j + 8 <= columns && k + 4 <= depth; k += 4) transpose_8x4(to + k * PANEL, from + j * stride + k, stride);
        for (; k < depth; k++) {
            for (size_t i = 0; i < 8; i++) to[k * PANEL + i] = j + i < columns ? from[(j + i) * stride + k] : 0;
        }
    }
}

// What is left to fetch of the block that will be packed next. A model's weights seldom fit in any cache, so that block
// is fetched a little at a time while this one is multiplied.
struct lookahead {
    const float *data;
    size_t stride, rows, columns;
    size_t row, column;
};

static struct lookahead lookahead_of(struct matrix b, struct matrix_block block) {
    const float *data = matrix_from(b, block.row, block.column, sizeof(float)).data;
    if (b.transposed) return (struct lookahead){data, b.stride, block.columns, block.rows};
    return (struct lookahead){data, b.stride, block.rows, block.columns};
}

// Returns whether there was anything left to fetch.
static inline bool look_ahead(struct lookahead *ahead) {
    if (ahead->row == ahead->rows) return false;
    const float *row = ahead->data + ahead->row * ahead->stride;
    size_t end = MIN(ahead->column + FETCH_SIZE, ahead->columns);
    for (size_t j = ahead->column; j < end; j += CACHE_LINE) __builtin_prefetch(row + j, 0, 2);
    if (end == ahead->columns) __builtin_prefetch(row + end - 1, 0, 2); // rows seldom start with a cache line
    ahead->column = end < ahead->columns ? end : 0;
    ahead->row += end == ahead->columns;
    return true;
}

// The arithmetic.

// One strip of `a` and a run of panels.
struct gemm_sweep {
    const float *a[STRIP], *b;
    const size_t *a_offsets; // for each step along the depth
    float *out;
    size_t b_step, panel_step, out_stride;
    size_t depth, columns;
    bool accumulate;
    struct lookahead *ahead;
};

// `rows` and `vectors` are constants, here and below.
static ALWAYS_INLINE void add_step(lanes sums[STRIP][VECTORS], const float *const a[STRIP], size_t a_offset,
                                   const float *b, size_t rows, size_t vectors) {
    lanes factors[VECTORS];
    for (size_t j = 0; j < vectors; j++) factors[j] = load_all(b + j * LANES);
    for (size_t i = 0; i < rows; i++) {
        lanes factor = repeated(a[i][a_offset]);
        for (size_t j = 0; j < vectors; j++) sums[i][j] = multiply_add(factor, factors[j], sums[i][j]);
    }
}

static ALWAYS_INLINE void multiply_panel(const struct gemm_sweep *sweep, const float *b, float *out, size_t columns,
                                         size_t rows, size_t vectors) {
    lanes sums[STRIP][VECTORS];
    for (size_t i = 0; i < rows; i++) {
        for (size_t j = 0; j < vectors; j++) sums[i][j] = repeated(0);
        for (size_t j = 0; j < vectors * LANES; j += CACHE_LINE) __builtin_prefetch(out + i * sweep->out_stride + j, 1);
    }
    const size_t *offset = sweep->a_offsets, *end = offset + sweep->depth;
    size_t b_step = sweep->b_step;
    while (offset < end) {
        const size_t *pause =
            look_ahead(sweep->ahead) && end - offset > STEPS_PER_FETCH ? offset + STEPS_PER_FETCH : end;
#pragma GCC unroll 2
        for (; offset != pause; offset++, b += b_step) add_step(sums, sweep->a, *offset, b, rows, vectors);
    }
    bool accumulate = sweep->accumulate;
    size_t out_stride = sweep->out_stride;
#pragma GCC unroll 6
    for (size_t i = 0; i < rows; i++, out += out_stride) {
#pragma GCC unroll 4
        for (size_t j = 0; j < vectors; j++) {
            size_t count = j + 1 < vectors ? LANES : columns - j * LANES;
            lanes sum = sums[i][j];
            if (accumulate) sum += load_some(out + j * LANES, count);
            store_some(out + j * LANES, sum, count);
        }
    }
}

static ALWAYS_INLINE void sweep_rows(const struct gemm_sweep *sweep, size_t rows) {
    const float *b = sweep->b;
    float *out = sweep->out;
    size_t left = sweep->columns;
    for (; left >= PANEL; left -= PANEL, b += sweep->panel_step, out += PANEL)
        multiply_panel(sweep, b, out, PANEL, rows, VECTORS);
#pragma GCC unroll 4
    for (size_t vectors = 1; vectors <= VECTORS; vectors++) {
        if (CEIL_DIV(left, LANES) == vectors) multiply_panel(sweep, b, out, left, rows, vectors);
    }
}

static void sweep_strip(const struct gemm_sweep *sweep, size_t rows) {
    switch (rows) {
    case 1: sweep_rows(sweep, 1); break;
    case 2: sweep_rows(sweep, 2); break;
    case 3: sweep_rows(sweep, 3); break;
    case 4: sweep_rows(sweep, 4); break;
    case 5: sweep_rows(sweep, 5); break;
    default: sweep_rows(sweep, STRIP); break;
    }
}

// A strip of fewer than four rows waits on its own sums, so the last two share what is left.
static size_t strip_rows(size_t left) { return left <= STRIP ? left : left <= STRIP + SLACK ? 4 : STRIP; }

// A strip that lies across the rows of memory takes a cache line for each step, so it is worth copying.
static bool copies_strips(const struct gemm *gemm, size_t columns) { return gemm->a.transposed && columns > PANEL; }

static void copy_strip(const struct gemm_sweep *sweep, size_t rows, float *copy) {
    for (size_t k = 0; k < sweep->depth; k++)
        _mm256_storeu_ps(copy + k * STRIP, load_up_to_eight(sweep->a[0] + sweep->a_offsets[k], rows));
}

static bool rows_are_neighbours(const struct gemm_sweep *sweep, size_t rows) {
    for (size_t i = 1; i < rows; i++) {
        if (sweep->a[i] != sweep->a[0] + i) return false;
    }
    return true;
}

static const size_t *multiples_of(size_t step, size_t count, size_t *multiples) {
    for (size_t k = 0, multiple = 0; k < count; k++, multiple += step) multiples[k] = multiple;
    return multiples;
}

// Multiplies all rows of `a`, from depth `k` on, by the panels of `sweep`.
static void sweep_block(const struct gemm *gemm, struct gemm_sweep sweep, size_t k) {
    struct matrix a = matrix_from(gemm->a, 0, k, sizeof(float));
    size_t own_offsets[WIDE_DEPTH], copy_offsets[WIDE_DEPTH], row_step = a.transposed ? 1 : a.stride;
    const size_t *offsets = a.column_offsets;
    if (!matrix_is_indexed(&a)) offsets = multiples_of(a.transposed ? a.stride : 1, sweep.depth, own_offsets);
    bool copying = copies_strips(gemm, sweep.columns);
    if (copying) multiples_of(STRIP, sweep.depth, copy_offsets);
    float copy[WIDE_DEPTH * STRIP + 8]; // with room for the last store
    for (size_t row = 0, count = 0; row < gemm->rows; row += count, sweep.out += count * sweep.out_stride) {
        count = strip_rows(gemm->rows - row);
        sweep.a_offsets = offsets;
        for (size_t i = 0; i < count; i++)
            sweep.a[i] = (const float *)a.data + (a.row_offsets ? a.row_offsets[row + i] : (row + i) * row_step);
        if (copying && rows_are_neighbours(&sweep, count)) {
            copy_strip(&sweep, count, copy);
            sweep.a_offsets = copy_offsets;
            for (size_t i = 0; i < count; i++) sweep.a[i] = copy + i;
        }
        sweep_strip(&sweep, count);
    }
}

// Blocks of equal depth, no more than `most`.
static size_t even_depth(size_t depth, size_t most) {
    size_t even = depth <= most ? depth : CEIL_DIV(depth, CEIL_DIV(depth, most));
    return MAX(even, 1);
}

// Computes `columns` columns, a whole number of vectors, straight from `b`.
static void multiply_unpacked(const struct gemm *gemm, size_t columns) {
    struct gemm_sweep sweep = {
        .out = gemm->out, .out_stride = gemm->out_stride, .columns = columns, .panel_step = PANEL};
    sweep.b_step = gemm->b.stride;
    sweep.ahead = &(struct lookahead){0};
    size_t most = gemm->rows == 1 ? ONE_ROW_DEPTH : UNPACKED_DEPTH;
    for (size_t k = 0; k < gemm->depth; k += most) {
        sweep.b = (const float *)gemm->b.data + k * gemm->b.stride;
        sweep.depth = MIN(gemm->depth - k, most);
        sweep.accumulate = k > 0;
        sweep_block(gemm, sweep, k);
    }
}

// The block of `b` at (row, column), no larger than `most`. It has no columns past the last one.
static struct matrix_block block_at(const struct gemm *gemm, struct matrix_block most, size_t row, size_t column) {
    return (struct matrix_block){row, MIN(gemm->depth - row, most.rows), column,
                                 MIN(gemm->columns - column, most.columns)};
}

// The strips of a transposed `a` are copied, which takes a wide block to pay for, or else need room in the cache.
static struct matrix_block largest_block(const struct gemm *gemm) {
    bool is_wide = copies_strips(gemm, gemm->columns);
    size_t most_depth = is_wide ? WIDE_DEPTH : gemm->a.transposed ? SHALLOW_DEPTH : BLOCK_DEPTH;
    size_t depth = even_depth(gemm->depth, most_depth), size = is_wide ? WIDE_SIZE : BLOCK_SIZE;
    return (struct matrix_block){.rows = depth, .columns = size / depth / PANEL * PANEL};
}

// Computes the columns from `first` on, going across `b` and then down.
static void multiply_packed(const struct gemm *gemm, size_t first, float *packed) {
    struct matrix_block most = largest_block(gemm);
    for (struct matrix_block block = block_at(gemm, most, 0, first), next; block.rows > 0; block = next) {
        size_t right = block.column + block.columns;
        next = right < gemm->columns ? block_at(gemm, most, block.row, right)
                                     : block_at(gemm, most, block.row + block.rows, first);
        struct lookahead ahead = next.rows > 0 ? lookahead_of(gemm->b, next) : (struct lookahead){0};
        struct matrix b = matrix_from(gemm->b, block.row, block.column, sizeof(float));
        (b.transposed ? pack_columns : pack_rows)(packed, b.data, b.stride, block.rows, block.columns);
        struct gemm_sweep sweep = {
            .b = packed,
            .out = (float *)gemm->out + block.column,
            .b_step = PANEL,
            .panel_step = PANEL * block.rows,
            .out_stride = gemm->out_stride,
            .depth = block.rows,
            .columns = block.columns,
            .accumulate = block.row > 0,
            .ahead = &ahead,
        };
        sweep_block(gemm, sweep, block.row);
    }
}

// Dot products. A few rows of `a` meet a transposed `b` where it lies, with the vectors along the depth.

enum {
    DOT_ROWS = LANES == 16 ? 4 : 2, // at once, as the registers allow
    DOT_COLUMNS = 4,
    LEAST_DOT_DEPTH = 32, // for each row; less does not pay for adding up the lanes
};

static bool suits_dots(const struct gemm *gemm) {
    return gemm->b.transposed && !gemm->a.transposed && !matrix_is_indexed(&gemm->a) && gemm->rows <= STRIP + SLACK &&
           gemm->depth >= LEAST_DOT_DEPTH * gemm->rows;
}

struct dot_block {
    const float *a, *b[DOT_COLUMNS];
    size_t a_stride;
    size_t ahead; // from each column to the one that the next block has in its place
};

// Takes `count` steps along the depth from `k` on.
static ALWAYS_INLINE void add_dots(lanes sums[DOT_ROWS][DOT_COLUMNS], const struct dot_block *block, size_t k,
                                   size_t count, size_t rows) {
    for (size_t j = 0; j < DOT_COLUMNS; j++) {
        lanes column = load_some(block->b[j] + k, count);
        __builtin_prefetch(block->b[j] + block->ahead + k);
        for (size_t i = 0; i < rows; i++)
            sums[i][j] = multiply_add(load_some(block->a + i * block->a_stride + k, count), column, sums[i][j]);
    }
}

// Past the last column, that one is done again.
static ALWAYS_INLINE void dot_rows(const struct gemm *gemm, size_t row, size_t column, size_t rows) {
    size_t columns = MIN(gemm->columns - column, DOT_COLUMNS), depth = gemm->depth, k = 0;
    struct dot_block block = {(const float *)gemm->a.data + row * gemm->a.stride, .a_stride = gemm->a.stride};
    for (size_t j = 0; j < DOT_COLUMNS; j++)
        block.b[j] = (const float *)gemm->b.data + (column + MIN(j, columns - 1)) * gemm->b.stride;
    block.ahead = MIN(gemm->columns - column - columns, DOT_COLUMNS) * gemm->b.stride;
    lanes sums[DOT_ROWS][DOT_COLUMNS];
    for (size_t i = 0; i < rows; i++) {
        for (size_t j = 0; j < DOT_COLUMNS; j++) sums[i][j] = repeated(0);
    }
    for (; k + LANES <= depth; k += LANES) add_dots(sums, &block, k, LANES, rows);
    if (k < depth) add_dots(sums, &block, k, depth - k, rows);
#pragma GCC unroll 4
    for (size_t i = 0; i < rows; i++) {
        float *out = (float *)gemm->out + (row + i) * gemm->out_stride + column;
        __m128 totals = four_totals(sums[i]);
        if (columns == DOT_COLUMNS)
            _mm_storeu_ps(out, totals);
        else
            memcpy(out, &totals, columns * sizeof(float));
    }
}

static void multiply_dots(const struct gemm *gemm) {
    for (size_t column = 0; column < gemm->columns; column += DOT_COLUMNS) {
        for (size_t row = 0; row < gemm->rows; row += DOT_ROWS) {
#pragma GCC unroll 4
            for (size_t rows = 1; rows <= DOT_ROWS; rows++) {
                if (MIN(gemm->rows - row, DOT_ROWS) == rows) dot_rows(gemm, row, column, rows);
            }
        }
    }
}

// One row by a large matrix takes as long as reading that. Memory gives the most to a single stream, fetched well
// ahead.

enum { LEAST_STREAM = 32768, LEAST_STREAM_ROW = 8 * LANES, STREAM_AHEAD = 1024 }; // in floats

static bool suits_streaming(const struct gemm *gemm) {
    size_t row = gemm->b.transposed ? gemm->depth : gemm->columns;
    return gemm->rows == 1 && !gemm->a.transposed && !matrix_is_indexed(&gemm->a) && row == gemm->b.stride &&
           row >= LEAST_STREAM_ROW && gemm->depth * gemm->columns >= LEAST_STREAM;
}

static inline lanes load_streaming(const float *from) {
    __builtin_prefetch(from + STREAM_AHEAD);
    return load_all(from);
}

static void stream_rows(const struct gemm *gemm) {
    const float *a = gemm->a.data, *b = gemm->b.data;
    float *out = gemm->out;
    size_t depth = gemm->depth, columns = gemm->columns, whole = columns / LANES * LANES, left = columns - whole;
    memset(out, 0, columns * sizeof *out);
    for (size_t k = 0; k < depth; k++, b += columns) {
        lanes factor = repeated(a[k]);
#pragma GCC unroll 4
        for (size_t j = 0; j < whole; j += LANES)
            store_all(out + j, multiply_add(factor, load_streaming(b + j), load_all(out + j)));
        if (left)
            store_some(out + whole, multiply_add(factor, load_some(b + whole, left), load_some(out + whole, left)),
                       left);
    }
}

static void stream_columns(const struct gemm *gemm) {
    const float *a = gemm->a.data, *b = gemm->b.data;
    size_t depth = gemm->depth;
    for (size_t column = 0; column < gemm->columns; column++, b += depth) {
        lanes sums[4] = {0};
        size_t k = 0;
        for (; k + ARRAY_SIZE(sums) * LANES <= depth; k += ARRAY_SIZE(sums) * LANES) {
#pragma GCC unroll 4
            for (size_t i = 0; i < ARRAY_SIZE(sums); i++)
                sums[i] = multiply_add(load_all(a + k + i * LANES), load_streaming(b + k + i * LANES), sums[i]);
        }
        for (; k < depth; k += LANES)
            sums[0] = multiply_add(load_some(a + k, depth - k), load_some(b + k, depth - k), sums[0]);
        __m128 totals = four_totals(sums);
        ((float *)gemm->out)[column] = (totals[0] + totals[1]) + (totals[2] + totals[3]);
    }
}

static void multiply(const struct gemm *gemm, float *space) {
    if (suits_streaming(gemm)) {
        (gemm->b.transposed ? stream_columns : stream_rows)(gemm);
        return;
    }
    if (suits_dots(gemm)) {
        multiply_dots(gemm);
        return;
    }
    // Packing does not pay for a strip or two.
    size_t unpacked = gemm->rows <= STRIP + SLACK && !gemm->b.transposed ? gemm->columns / LANES * LANES : 0;
    if (unpacked > 0) multiply_unpacked(gemm, unpacked);
    if (unpacked < gemm->columns) multiply_packed(gemm, unpacked, space);
}

const struct gemm_kernel KERNEL = {packed_space, multiply, suits_dots};
