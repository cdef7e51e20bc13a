#include "runtime/blas/product.h"

enum axis { ROWS, COLUMNS, DEPTH, AXIS_COUNT };

enum {
    LEAST_TILE_WORK = 1 << 19, // multiplications, some 10 microseconds' worth
    LEAST_COUNTED_ROWS = 6,    // fewer rows take as long, since `b` must still be read
    LEAST_COUNTED_COLUMNS = 16,
    WIDEST_PANEL = 64,         // of a kernel, which is slower on what is left over
    LONGEST_WHOLE_ROW = 16384, // whose sums stay in a near cache
};

// The cuts to try, cheapest first. Each halves the tiles along an axis for as long as they stay `least` long and
// number fewer than `enough`. A tile packs its part of `b`, which short ones cannot pay for; a cut of the depth needs
// partial sums. Halving gives tiles of equal size, in numbers that threads share evenly.
static const struct cut {
    enum axis axis;
    size_t least, enough;
} cuts[] = {
    {ROWS, 384, 1024}, {COLUMNS, 256, 64}, {ROWS, 192, 16},  {COLUMNS, 128, 16}, {COLUMNS, 64, 4},
    {ROWS, 96, 8},     {DEPTH, 1024, 8},   {COLUMNS, 32, 2}, {ROWS, 24, 2},      {DEPTH, 128, 2},
};

// For one row, whose partial sums are small. It takes as long as reading `b`, which is quickest in whole rows.
static const struct cut one_row_cut = {DEPTH, 128, 8};

// The multiples that the kernels work in.
static const size_t units[AXIS_COUNT] = {6, 16, 16};

struct tiling {
    const struct product *product;
    struct multiplier multiplier;
    size_t sizes[AXIS_COUNT], counts[AXIS_COUNT]; // of tiles
    char *partial_sums;                           // a dense matrix for each product and each depth but the first
};

static double tile_work(const size_t sizes[AXIS_COUNT]) {
    return (double)MAX(sizes[ROWS], LEAST_COUNTED_ROWS) * (double)MAX(sizes[COLUMNS], LEAST_COUNTED_COLUMNS) *
           (double)sizes[DEPTH];
}

static size_t round_up(size_t size, size_t unit) { return CEIL_DIV(size, unit) * unit; }

static bool fills_panels(size_t columns) { return round_up(columns, WIDEST_PANEL) <= columns + columns / 16; }

// Returns the new number of tiles.
static size_t apply_cut(const struct cut *cut, size_t sizes[AXIS_COUNT], size_t tiles) {
    while (sizes[cut->axis] >= 2 * cut->least && tiles < cut->enough && tile_work(sizes) >= 2 * LEAST_TILE_WORK) {
        size_t half = CEIL_DIV(sizes[cut->axis], 2);
        if (cut->axis == COLUMNS && tiles > 1 && half / WIDEST_PANEL < 4 && fills_panels(sizes[COLUMNS]) &&
            !fills_panels(half))
            break;
        sizes[cut->axis] = half;
        tiles *= 2;
    }
    return tiles;
}

static void choose_tiles(struct tiling *tiling) {
    const struct gemm *gemm = &tiling->product->gemm;
    const size_t whole[AXIS_COUNT] = {gemm->rows, gemm->columns, gemm->depth};
    size_t *sizes = tiling->sizes, tiles = tiling->product->count;
    memcpy(sizes, whole, sizeof whole);
    if (gemm->rows == 1 && !gemm->b.transposed) tiles = apply_cut(&one_row_cut, sizes, tiles);
    bool keeps_rows_whole = sizes[DEPTH] <= gemm->depth / 4 && gemm->columns <= LONGEST_WHOLE_ROW;
    for (size_t i = 0; i < ARRAY_SIZE(cuts) && !keeps_rows_whole; i++) tiles = apply_cut(&cuts[i], sizes, tiles);
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        tiling->counts[axis] = 1;
        if (sizes[axis] == whole[axis]) continue;
        sizes[axis] = round_up(sizes[axis], axis == COLUMNS && fills_panels(sizes[axis]) ? WIDEST_PANEL : units[axis]);
        tiling->counts[axis] = CEIL_DIV(whole[axis], sizes[axis]);
    }
}

static struct gemm batch_item(const struct product *product, size_t item) {
    struct product_place step = product->step;
    struct product_place place =
        product->places ? product->places[item] : (struct product_place){item * step.a, item * step.b, item * step.out};
    size_t size = dtype_size(product->dtype);
    struct gemm gemm = product->gemm;
    gemm.a.data = (const char *)gemm.a.data + place.a * size;
    gemm.b.data = (const char *)gemm.b.data + place.b * size;
    gemm.out = (char *)gemm.out + place.out * size;
    return gemm;
}

static char *partial_sum(const struct tiling *tiling, size_t item, size_t layer) {
    const struct product *product = tiling->product;
    size_t index = item * (tiling->counts[DEPTH] - 1) + layer - 1;
    return tiling->partial_sums + index * product->gemm.rows * product->gemm.columns * dtype_size(product->dtype);
}

static void multiply_tiles(void *context, struct tile tile) {
    const struct tiling *tiling = context;
    size_t size = dtype_size(tiling->product->dtype);
    for (size_t index = tile.begin; index < tile.end; index++) {
        size_t item = index, place[AXIS_COUNT];
        for (int axis = AXIS_COUNT - 1; axis >= 0; axis--) {
            place[axis] = item % tiling->counts[axis];
            item /= tiling->counts[axis];
        }
        size_t row = place[ROWS] * tiling->sizes[ROWS], column = place[COLUMNS] * tiling->sizes[COLUMNS];
        size_t k = place[DEPTH] * tiling->sizes[DEPTH];
        struct gemm gemm = batch_item(tiling->product, item);
        if (k > 0) {
            gemm.out = partial_sum(tiling, item, place[DEPTH]);
            gemm.out_stride = gemm.columns;
        }
        gemm.rows = MIN(gemm.rows - row, tiling->sizes[ROWS]);
        gemm.columns = MIN(gemm.columns - column, tiling->sizes[COLUMNS]);
        gemm.depth = MIN(gemm.depth - k, tiling->sizes[DEPTH]);
        gemm.a = matrix_from(gemm.a, row, k, size);
        gemm.b = matrix_from(gemm.b, k, column, size);
        gemm.out = (char *)gemm.out + (row * gemm.out_stride + column) * size;
        multiplier_run(&tiling->multiplier, tile.worker, &gemm);
    }
}

// The depth is cut only when the output is small, so one thread will do.
static void add_partial_sums(const struct tiling *tiling, size_t item) {
    struct gemm gemm = batch_item(tiling->product, item);
    struct row_pairs pairs = {gemm.out, NULL, gemm.out_stride, gemm.columns, gemm.rows, gemm.columns};
    for (size_t layer = 1; layer < tiling->counts[DEPTH]; layer++) {
        pairs.from = partial_sum(tiling, item, layer);
        tiling->multiplier.loops->add(&pairs);
    }
}

static void clear_outputs(const struct product *product) {
    size_t size = dtype_size(product->dtype);
    for (size_t item = 0; item < product->count; item++) {
        struct gemm gemm = batch_item(product, item);
        for (size_t row = 0; row < gemm.rows; row++)
            memory_clear((char *)gemm.out + row * gemm.out_stride * size, gemm.columns * size);
    }
}

gdbg_status *product_run(const struct product *product, struct thread_pool *pool, struct arena *arena) {
    const struct gemm *gemm = &product->gemm;
    if (product->count == 0 || gemm->rows == 0 || gemm->columns == 0) return NULL;
    if (gemm->depth == 0) {
        clear_outputs(product);
        return NULL;
    }
    struct tiling tiling = {.product = product};
    choose_tiles(&tiling);
    size_t count = product->count * tiling.counts[ROWS] * tiling.counts[COLUMNS] * tiling.counts[DEPTH];
    size_t grain = (size_t)MAX(LEAST_TILE_WORK / tile_work(tiling.sizes), 1);
    TRY(multiplier_init(&tiling.multiplier, product->dtype, gemm, count > grain ? pool : NULL, arena));
    size_t partial_count = product->count * (tiling.counts[DEPTH] - 1);
    if (partial_count > 0) {
        size_t matrix_size = gemm->rows * gemm->columns * dtype_size(product->dtype);
        TRY(ALLOCATED(tiling.partial_sums = arena_alloc(arena, partial_count, matrix_size)));
    }
    TRY(parallel_try(pool, count, grain, multiply_tiles, &tiling));
    for (size_t item = 0; partial_count > 0 && item < product->count; item++) add_partial_sums(&tiling, item);
    return NULL;
}
