// Convolution as a product for each image and group: results[channel, pixel] = filter[channel, k] * windows[k, pixel],
// where k runs over the taps and the channels in the filter's own order. A block of the windows is packed straight from
// the planes and stays in the second-level cache, while each strip of 6 channels of the filter passes over it.
//
// Each result is a sum over blocks of k, which depend on the filter's size alone. So however the work is cut into
// tiles, the bits are the same, and the cut can suit the number of threads.
//
// A small plane, such as 7x7, may end with a few pixels that would leave most of a vector idle. That tail is computed
// as dot products, with the vectors along k.
#include "runtime/kernels/cores/plane_strip.h"

enum {
    BLOCK_SIZE = 4096 * LANES,   // in floats
    MOST_VECTORS = 32,           // of a block
    MOST_PIECES = 8192,          // likewise, unless one panel has more
    COPIED_ROWS = 16 * STRIP,    // of an HWIO filter, at once
    LEAST_TILE_WORK = 1 << 19,   // multiplications, some 10 microseconds' worth
    VECTORS_AHEAD = 48,          // while packing: another core may have written them
    MOST_VECTORS_WITH_TAIL = 32, // of a plane
    LEAST_TAIL_DEPTH = 64,       // less does not pay for adding up the lanes
};

// Part `index` of `parts` starts here, and they differ in size by no more than 1.
static size_t share(size_t whole, size_t parts, size_t index) { return whole * index / parts; }

struct plane_product_job {
    struct plane_reader reader;
    const struct conv *conv;
    bool is_pointwise;
    size_t channels, rows, depth;  // of a group: its channels in and out, and its range of k
    size_t channel_step, tap_step; // of k
    size_t blocks;                 // along k
    size_t tail;                   // in pixels; 0 if there is none
    size_t tiles_across, tiles_down;

    // For each worker.
    char *space;
    size_t packed_size, copy_size, space_size; // in bytes; the pieces come last
};

// Some rows and pixels of the results of one group of one image, and one block of k.
struct plane_block {
    const float *planes, *filter, *bias; // of the group
    const float *addend;                 // likewise; may be NULL
    float *results;
    size_t first_row, rows, first_vector, vectors, first_k, depth;
    float *packed; // [vector][k][lane]
    float *copy;
    struct piece *pieces;
};

// Packing.

static void pack_planes(const struct plane_product_job *job, const struct plane_block *block) {
    size_t pixels = job->reader.windows->in_pixels, first = block->first_vector * LANES;
    size_t last = block->vectors - 1, step = VECTOR_STEP;
    size_t ahead = CEIL_DIV(VECTORS_AHEAD, block->vectors) * pixels;
    for (size_t k = 0; k < block->depth; k++) {
        const float *from = block->planes + (block->first_k + k) * pixels + first;
        float *to = block->packed + k * LANES;
        for (size_t i = 0; i <= last * LANES + CACHE_LINE; i += CACHE_LINE) __builtin_prefetch(from + ahead + i);
        for (size_t i = 0; i < last; i++) store_all(to + i * step, load_all(from + i * LANES));
        store_all(to + last * step, load_some(from + last * LANES, pixels - first - last * LANES));
    }
}

// One tap of `count` planes.
struct tap_rows {
    const float *from;
    float *to;
    size_t from_step, to_step, count;
};

// `stride` is a constant if it is 1 or 2.
static ALWAYS_INLINE const struct piece *pack_tap(struct tap_rows rows, const struct piece *next, int64_t stride) {
    struct piece piece = *next++;
    for (size_t i = 0; i < rows.count; i++)
        store_all(rows.to + i * rows.to_step, load_piece(rows.from + i * rows.from_step, piece, stride));
    while (piece.more) {
        piece = *next++;
        for (size_t i = 0; i < rows.count; i++) {
            float *to = rows.to + i * rows.to_step;
            store_all(to, merge_lanes(load_all(to), load_piece(rows.from + i * rows.from_step, piece, stride)));
        }
    }
    return next;
}

static ALWAYS_INLINE void pack_vectors(const struct plane_product_job *job, const struct plane_block *block,
                                       int64_t stride) {
    size_t pixels = job->reader.windows->in_pixels, taps = job->reader.taps, step = job->channel_step;
    const struct piece *pieces[MOST_VECTORS];
    for (size_t i = 0; i < block->vectors; i++) pieces[i] = block->pieces + i * job->reader.most_pieces;
    for (size_t tap = 0; tap < taps; tap++) {
        int64_t first = (int64_t)(tap * job->tap_step) - (int64_t)block->first_k;
        struct interval channels = steps_within(first, (int64_t)step, (int64_t)job->channels, (int64_t)block->depth);
        struct tap_rows rows = {block->planes, block->packed, pixels, step * LANES};
        if (channels.begin < channels.end) {
            rows.from += (size_t)channels.begin * pixels;
            rows.to += (first + channels.begin * (int64_t)step) * LANES;
            rows.count = (size_t)(channels.end - channels.begin);
        }
        for (size_t i = 0; i < block->vectors; i++, rows.to += VECTOR_STEP)
            pieces[i] = pack_tap(rows, pieces[i], stride);
    }
}

static void pack_windows(const struct plane_product_job *job, const struct plane_block *block) {
    int64_t stride = job->reader.windows->axes[AXIS_WIDTH].stride;
    if (stride == 1)
        pack_vectors(job, block, 1);
    else if (stride == 2)
        pack_vectors(job, block, 2);
    else
        pack_vectors(job, block, stride);
}

static void list_vectors(const struct plane_product_job *job, const struct plane_block *block) {
    const struct windows *windows = job->reader.windows;
    struct window_cursor at = window_cursor_at(windows, block->first_vector * LANES);
    for (size_t i = 0; i < block->vectors; i++) {
        struct stretch stretches[LANES];
        size_t count = find_stretches(windows, block->first_vector + i, &at, stretches);
        list_pieces(&job->reader, stretches, count, block->pieces + i * job->reader.most_pieces);
    }
}

// Multiplying.

// A short strip waits on its own sums, so the last two share what is left.
static size_t strip_rows(size_t left) { return left <= STRIP ? left : left <= STRIP + 2 ? 4 : STRIP; }

static void pack_tail(const struct plane_block *block, struct plane_tail *tail) {
    const float *from = block->packed + (block->vectors - 1) * VECTOR_STEP;
    for (size_t i = 0; i < (tail->pixels == 1 ? 1 : LONGEST_TAIL); i++) {
        for (size_t k = 0; k < block->depth; k++) tail->values[i][k] = from[k * LANES + i];
    }
}

static size_t copy_step(size_t depth) { return (depth + 1) * STRIP; } // with room for the last store

// A strip of an HWIO filter takes a cache line for each k, so those from `first` to `end` are copied, as [k][STRIP].
static void copy_strips(const struct plane_product_job *job, const struct plane_block *block, size_t first,
                        size_t end) {
    enum { AHEAD = 8 };
    size_t k_step = job->conv->windows.out_channels, last = block->first_row + block->rows;
    size_t strip_step = copy_step(block->depth);
    for (size_t k = 0; k < block->depth; k++) {
        const float *from = block->filter + (block->first_k + k) * k_step;
        float *to = block->copy + k * STRIP;
        for (size_t row = first; row < end; row += CACHE_LINE) __builtin_prefetch(from + AHEAD * k_step + row);
        for (size_t row = first; row < end; row += strip_rows(last - row), to += strip_step)
            _mm256_storeu_ps(to, load_up_to_eight(from + row, last - row));
    }
}

static void multiply_block(const struct plane_product_job *job, const struct plane_block *block) {
    static const float no_bias[STRIP];
    size_t pixels = job->reader.windows->out_pixels, first = block->first_vector * LANES;
    size_t end = block->first_row + block->rows;
    bool copies = job->conv->filter_order == FILTER_HWIO;
    struct plane_strip strip = {.row_step = copies ? 1 : job->depth,
                                .k_step = copies ? STRIP : 1,
                                .out_step = pixels,
                                .depth = block->depth,
                                .epilogue = block->first_k + block->depth == job->depth ? job->conv->epilogue : NULL};
    struct plane_tail tail;
    tail.pixels = block->first_vector + block->vectors == job->reader.vectors ? job->tail : 0;
    if (tail.pixels) pack_tail(block, &tail);
    for (size_t row = block->first_row, copied = row, rows = 0; row < end; row += rows) {
        rows = strip_rows(end - row);
        if (!copies) {
            strip.weights = block->filter + row * job->depth + block->first_k;
            strip.ahead = row + rows < end
                              ? (ptrdiff_t)(rows * job->depth)
                              : (ptrdiff_t)block->depth - (ptrdiff_t)((row - block->first_row) * job->depth);
        } else if (row < copied) {
            strip.weights += copy_step(block->depth);
        } else {
            copied = MIN(row + COPIED_ROWS, end);
            copy_strips(job, block, row, copied);
            strip.weights = block->copy;
        }
        strip.bias = block->first_k ? NULL : block->bias ? block->bias + row : no_bias;
        strip.out = block->results + row * pixels + first;
        strip.addend = strip.epilogue && block->addend ? block->addend + row * pixels + first : NULL;
        FOR_ISA(plane_strip_multiply)
        (&strip, block->packed, MIN(block->vectors * LANES, pixels - first) - tail.pixels, &tail, rows);
    }
}

// Tiles.

static struct plane_block start_tile(const struct plane_product_job *job, size_t index, int worker) {
    const struct conv *conv = job->conv;
    const struct windows *windows = &conv->windows;
    size_t across = index % job->tiles_across, down = index / job->tiles_across % job->tiles_down;
    size_t item = index / job->tiles_across / job->tiles_down, first_row = item % conv->groups * job->rows;
    char *space = job->space + (size_t)worker * job->space_size;
    struct plane_block block = {
        .planes = (const float *)conv->images->data + item * job->channels * windows->in_pixels,
        .filter = (const float *)conv->filter->data + first_row * (conv->filter_order == FILTER_HWIO ? 1 : job->depth),
        .bias = conv->bias ? (const float *)conv->bias->data + first_row : NULL,
        .results = (float *)conv->results->data + item * job->rows * windows->out_pixels,
        .first_row = share(job->rows, job->tiles_down, down),
        .first_vector = share(job->reader.vectors, job->tiles_across, across),
        .packed = (float *)space,
        .copy = (float *)(space + job->packed_size),
        .pieces = (struct piece *)(space + job->packed_size + job->copy_size),
    };
    if (conv->epilogue && conv->epilogue->addend)
        block.addend = (const float *)conv->epilogue->addend->data + item * job->rows * windows->out_pixels;
    block.rows = share(job->rows, job->tiles_down, down + 1) - block.first_row;
    block.vectors = share(job->reader.vectors, job->tiles_across, across + 1) - block.first_vector;
    return block;
}

static void multiply_tiles(void *context, struct tile tile) {
    const struct plane_product_job *job = context;
    for (size_t index = tile.begin; index < tile.end; index++) {
        struct plane_block block = start_tile(job, index, tile.worker);
        if (!job->is_pointwise) list_vectors(job, &block);
        for (size_t i = 0; i < job->blocks; i++) {
            block.first_k = share(job->depth, job->blocks, i);
            block.depth = share(job->depth, job->blocks, i + 1) - block.first_k;
            (job->is_pointwise ? pack_planes : pack_windows)(job, &block);
            multiply_block(job, &block);
        }
    }
}

// A cut down repeats the packing, and one across the reading of the filter, so the longer side is cut. Returns the
// grain.
static size_t choose_tiles(struct plane_product_job *job, size_t items, size_t workers) {
    size_t vectors = job->reader.vectors, depth = CEIL_DIV(job->depth, job->blocks);
    size_t most = MIN(BLOCK_SIZE / LANES / depth, MOST_PIECES / job->reader.most_pieces);
    job->tiles_across = CEIL_DIV(vectors, MIN(MAX(most, PANEL), MOST_VECTORS));
    job->tiles_down = 1;
    for (;;) {
        size_t tiles = items * job->tiles_across * job->tiles_down;
        size_t rows = job->rows / job->tiles_down, pixels = vectors / job->tiles_across * LANES;
        size_t work = MAX(rows, STRIP) * pixels * job->depth;
        bool is_even = tiles % workers == 0 || tiles >= 8 * workers;
        bool cuts_across = pixels >= (size_t)2 * PANEL * LANES && (pixels > rows || job->tiles_across > workers);
        if (is_even || work / 2 < LEAST_TILE_WORK || (!cuts_across && rows / 2 < STRIP))
            return MAX(LEAST_TILE_WORK / work, 1);
        ++*(cuts_across ? &job->tiles_across : &job->tiles_down);
    }
}

static size_t choose_tail(const struct plane_product_job *job) {
    size_t left = job->reader.windows->out_pixels % LANES;
    bool pays = job->reader.vectors <= MOST_VECTORS_WITH_TAIL && job->depth >= LEAST_TAIL_DEPTH && left <= LONGEST_TAIL;
    return pays && job->conv->filter_order == FILTER_OIHW ? left : 0;
}

static size_t whole_lines(size_t bytes) { return CEIL_DIV(bytes, 64) * 64; }

gdbg_status *FOR_ISA(planes_multiply)(const struct core_env *env, const struct conv *conv) {
    const struct windows *windows = &conv->windows;
    struct plane_product_job job = {.conv = conv,
                                    windows_are_pixels(windows),
                                    windows->channels / conv->groups,
                                    windows->out_channels / conv->groups};
    TRY(plane_reader_init(&job.reader, env, windows));
    bool is_hwio = conv->filter_order == FILTER_HWIO;
    job.depth = job.channels * job.reader.taps;
    job.channel_step = is_hwio ? 1 : job.reader.taps;
    job.tap_step = is_hwio ? job.channels : 1;
    job.blocks = CEIL_DIV(job.depth, MOST_DEPTH);
    job.tail = choose_tail(&job);
    size_t items = windows->batch * conv->groups, workers = (size_t)thread_pool_size(env->pool);
    size_t grain = choose_tiles(&job, items, workers);
    size_t vectors = CEIL_DIV(job.reader.vectors, job.tiles_across), depth = CEIL_DIV(job.depth, job.blocks);
    job.packed_size = vectors * VECTOR_STEP * sizeof(float);
    job.copy_size = is_hwio ? whole_lines((COPIED_ROWS / STRIP + 1) * copy_step(depth) * sizeof(float)) : 0;
    job.space_size =
        job.packed_size + job.copy_size + whole_lines(vectors * job.reader.most_pieces * sizeof(struct piece));
    TRY(SCRATCH(env, job.space, workers * job.space_size));
    parallel_for(env->pool, items * job.tiles_across * job.tiles_down, grain, multiply_tiles, &job);
    return NULL;
}
