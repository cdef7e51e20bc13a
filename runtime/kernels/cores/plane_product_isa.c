// Convolution as a product for each image and group: results[channel, pixel] = filter[channel, k] * windows[k, pixel],
// where k runs over the channels and then the taps. A block of the windows is packed straight from the planes and stays
// in the second-level cache, while each strip of 6 channels of the filter passes over it.
//
// Each result is a sum over blocks of k, which depend on the filter's size alone. So however the work is cut into
// tiles, the bits are the same, and the cut can suit the number of threads.
//
// A small plane, such as 7x7, may end with a few pixels that would leave most of a vector idle. That tail is computed
// as dot products, with the vectors along k.
#include "runtime/kernels/cores/plane_pack.h"
#include "runtime/kernels/cores/plane_strip.h"

enum {
    MOST_DEPTH = 72 * LANES,     // of a block, unless one channel has more taps
    VECTOR_UNIT = 16 / LANES,    // of a tile: a panel of one vector is slow, and AVX2 has no other narrow one
    COPIED_ROWS = 16 * STRIP,    // of an HWIO filter, at once
    LEAST_TILE_WORK = 1 << 19,   // multiplications, some 10 microseconds' worth
    MOST_VECTORS_WITH_TAIL = 32, // of a plane
    LEAST_TAIL_DEPTH = 64,       // less does not pay for adding up the lanes
};

// Part `index` of `parts` starts here, and they differ in size by no more than 1.
static size_t share(size_t whole, size_t parts, size_t index) { return whole * index / parts; }

struct plane_product_job {
    struct plane_packer packer;
    const struct conv *conv;
    size_t channels, rows; // of a group: its channels in and out
    size_t taps, depth;    // of a window, and the range of k
    size_t vectors;        // of a plane of the result
    size_t tail;           // in pixels; 0 if there is none
    size_t tiles_across, tiles_down;

    struct worker_rooms rooms;
    size_t packed_size, tail_size; // of the first parts of a room, in bytes

    size_t first_channel, block_channels; // of the block in hand
    struct plane_block *held;             // by each worker
};

// Some pixels of one group of one image, packed for one block of k.
struct plane_block {
    size_t place;               // counts across each group of each image
    const float *filter, *bias; // of the group
    const float *addend;        // likewise; may be NULL
    float *results;
    size_t first_k, depth; // which is 0 until something is packed
    struct plane_region region;
    struct packed_windows windows;
    struct plane_tail tail;
    float *copy;
    char gap[64]; // keeps those of two workers out of one cache line
};

// Multiplying.

// A short strip waits on its own sums, so the last two share what is left.
static size_t strip_rows(size_t left) { return left <= STRIP ? left : left <= STRIP + 2 ? 4 : STRIP; }

static void pack_tail(const struct plane_block *block) {
    const float *from = block->windows.rows + (block->region.vectors - 1) * LANES;
    for (size_t i = 0; i < (block->tail.pixels == 1 ? 1 : LONGEST_TAIL); i++) {
        float *to = block->tail.values + i * block->tail.step;
        for (size_t k = 0; k < block->depth; k++) to[k] = from[block->windows.offsets[k] + i];
    }
}

static size_t copy_step(size_t depth) { return (depth + 1) * STRIP; } // with room for the last store

// A strip of an HWIO filter takes a cache line for each k, so those from `first` to `end` are copied, as [k][STRIP].
// The strips go on to `last`.
static void copy_strips(const struct plane_product_job *job, const struct plane_block *block, size_t first, size_t end,
                        size_t last) {
    enum { AHEAD = 8 };
    size_t k_step = job->conv->windows.out_channels;
    size_t strip_step = copy_step(block->depth), ahead = CEIL_DIV(AHEAD, job->taps) * k_step;
    for (size_t k = 0, channel = block->first_k / job->taps; k < block->depth; channel++) {
        for (size_t tap = 0; tap < job->taps; tap++, k++) {
            const float *from = block->filter + (tap * job->channels + channel) * k_step;
            float *to = block->copy + k * STRIP;
            for (size_t row = first; row < end; row += CACHE_LINE) __builtin_prefetch(from + ahead + row);
            for (size_t row = first; row < end; row += strip_rows(last - row), to += strip_step)
                _mm256_storeu_ps(to, load_up_to_eight(from + row, last - row));
        }
    }
}

static void multiply_block(const struct plane_product_job *job, const struct plane_block *block, size_t first_row,
                           size_t end) {
    static const float no_bias[STRIP];
    size_t pixels = job->conv->windows.out_pixels, first = block->region.first_vector * LANES;
    size_t before_tail = MIN(block->region.vectors * LANES, pixels - first) - block->tail.pixels;
    bool copies = job->conv->filter_order == FILTER_HWIO;
    struct plane_strip strip = {.offsets = block->windows.offsets,
                                .row_step = copies ? 1 : job->depth,
                                .k_step = copies ? STRIP : 1,
                                .out_step = pixels,
                                .depth = block->depth,
                                .epilogue = block->first_k + block->depth == job->depth ? job->conv->epilogue : NULL};
    for (size_t row = first_row, copied = row, rows = 0; row < end; row += rows) {
        rows = strip_rows(end - row);
        if (!copies) {
            strip.weights = block->filter + row * job->depth + block->first_k;
            strip.ahead = rows * job->depth;
        } else if (row < copied) {
            strip.weights += copy_step(block->depth);
        } else {
            copied = MIN(row + COPIED_ROWS, end);
            copy_strips(job, block, row, copied, end);
            strip.weights = block->copy;
        }
        strip.bias = block->first_k ? NULL : block->bias ? block->bias + row : no_bias;
        strip.out = block->results + row * pixels + first;
        strip.addend = strip.epilogue && block->addend ? block->addend + row * pixels + first : NULL;
        FOR_ISA(plane_strip_multiply)(&strip, block->windows.rows, before_tail, &block->tail, rows);
    }
}

// Tiles.

// Where a tile starts, in vectors.
static size_t first_vector_of(const struct plane_product_job *job, size_t across) {
    if (across == job->tiles_across) return job->vectors;
    return share(job->vectors / VECTOR_UNIT, job->tiles_across, across) * VECTOR_UNIT;
}

static void pack_block(const struct plane_product_job *job, size_t place, char *room, struct plane_block *block) {
    const struct conv *conv = job->conv;
    const struct windows *windows = &conv->windows;
    size_t across = place % job->tiles_across, item = place / job->tiles_across;
    size_t first_row = item % conv->groups * job->rows;
    size_t first_vector = first_vector_of(job, across);
    size_t end_vector = first_vector_of(job, across + 1);
    const float *planes =
        (const float *)conv->images->data + (item * job->channels + job->first_channel) * windows->in_pixels;
    *block = (struct plane_block){
        .place = place,
        .filter = (const float *)conv->filter->data + first_row * (conv->filter_order == FILTER_HWIO ? 1 : job->depth),
        .bias = conv->bias ? (const float *)conv->bias->data + first_row : NULL,
        .results = (float *)conv->results->data + item * job->rows * windows->out_pixels,
        .first_k = job->first_channel * job->taps,
        .depth = job->block_channels * job->taps,
        .region = {planes, job->block_channels, first_vector, end_vector - first_vector},
        .tail = {(float *)(room + job->packed_size), job->tail_size / LONGEST_TAIL / sizeof(float),
                 end_vector == job->vectors ? job->tail : 0},
        .copy = (float *)(room + job->packed_size + job->tail_size),
    };
    if (conv->epilogue && conv->epilogue->addend)
        block->addend = (const float *)conv->epilogue->addend->data + item * job->rows * windows->out_pixels;
    block->windows = FOR_ISA(plane_packer_pack)(&job->packer, &block->region, room);
    if (block->tail.pixels) pack_tail(block);
}

// The tiles go down and then across, so a worker has most often packed its pixels for the tile before.
static void multiply_tiles(void *context, struct tile tile) {
    const struct plane_product_job *job = context;
    struct plane_block *block = &job->held[tile.worker];
    size_t strips = CEIL_DIV(job->rows, STRIP);
    for (size_t index = tile.begin; index < tile.end; index++) {
        size_t place = index / job->tiles_down, down = index % job->tiles_down;
        if (!block->depth || block->place != place || block->first_k != job->first_channel * job->taps)
            pack_block(job, place, worker_room(&job->rooms, tile.worker), block);
        multiply_block(job, block, share(strips, job->tiles_down, down) * STRIP,
                       MIN(share(strips, job->tiles_down, down + 1) * STRIP, job->rows));
    }
}

// Workers that share pixels each pack them, and those that share channels each read the filter, so the longer side is
// shared out. Tiles are short, so that a quick core can help a slow one. Returns the grain.
static size_t choose_tiles(struct plane_product_job *job, size_t items, size_t workers) {
    size_t across = CEIL_DIV(MAX(job->vectors / VECTOR_UNIT, 1), job->packer.longest / VECTOR_UNIT);
    size_t depth = job->packer.channels * job->taps;
    for (; items * across % workers && items * across < 8 * workers; across++) {
        size_t pixels = job->vectors / across * LANES;
        if (pixels < (size_t)2 * PANEL * LANES || (pixels <= job->rows && across == 1)) break;
    }
    size_t strip_work = STRIP * (job->vectors / across * LANES) * depth, strips = CEIL_DIV(job->rows, STRIP);
    size_t least =
        MAX(LEAST_TILE_WORK / strip_work, job->conv->filter_order == FILTER_HWIO ? COPIED_ROWS / STRIP / 2 : 2);
    job->tiles_across = across;
    job->tiles_down = MAX(strips / least, 1);
    return MAX(LEAST_TILE_WORK / (strips * strip_work), 1);
}

static size_t choose_tail(const struct plane_product_job *job) {
    size_t left = job->conv->windows.out_pixels % LANES;
    bool pays = job->vectors <= MOST_VECTORS_WITH_TAIL && job->depth >= LEAST_TAIL_DEPTH && left <= LONGEST_TAIL;
    return pays && job->conv->filter_order == FILTER_OIHW ? left : 0;
}

static gdbg_status *make_room(struct plane_product_job *job, const struct core_env *env) {
    size_t depth = job->packer.channels * job->taps;
    size_t vectors = job->vectors - first_vector_of(job, job->tiles_across - 1); // the last tile is the longest
    job->packed_size = FOR_ISA(plane_packer_room)(&job->packer, vectors);
    job->tail_size = job->tail ? LONGEST_TAIL * whole_lines(depth * sizeof(float)) : 0;
    size_t copied = job->conv->filter_order == FILTER_HWIO ? (COPIED_ROWS / STRIP + 1) * copy_step(depth) : 0;
    TRY(SCRATCH_ZEROED(env, job->held, thread_pool_size(env->pool)));
    return worker_rooms_init(&job->rooms, env->pool, env->scratch,
                             job->packed_size + job->tail_size + copied * sizeof(float));
}

gdbg_status *FOR_ISA(planes_multiply)(const struct core_env *env, const struct conv *conv) {
    const struct windows *windows = &conv->windows;
    struct plane_product_job job = {
        .conv = conv, windows->channels / conv->groups, windows->out_channels / conv->groups, windows_taps(windows, 0)};
    job.depth = job.channels * job.taps;
    job.vectors = CEIL_DIV(windows->out_pixels, LANES);
    size_t blocks = CEIL_DIV(job.channels, MAX(MOST_DEPTH / job.taps, 1));
    job.tail = choose_tail(&job);
    size_t channels = CEIL_DIV(job.channels, blocks), items = windows->batch * conv->groups;
    TRY(FOR_ISA(plane_packer_init)(&job.packer, env, windows, channels));
    size_t grain = choose_tiles(&job, items, (size_t)thread_pool_size(env->pool));
    TRY(make_room(&job, env));
    for (size_t block = 1; block <= blocks; block++, job.first_channel += job.block_channels) {
        job.block_channels = share(job.channels, blocks, block) - job.first_channel;
        parallel_for(env->pool, items * job.tiles_across * job.tiles_down, grain, multiply_tiles, &job);
    }
    return NULL;
}
