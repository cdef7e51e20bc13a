// Walks the windows of a pooling, and hands them in runs to a typed loop.
#include "runtime/kernels/cores/pooling.h"

#include "runtime/kernels/cores/layout.h"
#include "runtime/kernels/cores/planes.h"
#include "runtime/kernels/cores/pooling_loops.h"
#include "runtime/kernels/cores/support.h"

enum { LIST_GAP = 64 }; // pixels between two workers' lists, so that prefetching stays clear

struct pool_walk {
    const struct windows *windows;
    const struct pooling *pooling;
    pooling_fn *loop;
    size_t pixel_size;
    const char *images, *results_grad; // whichever the op has
    char *images_grad, *results;
    size_t most_pixels; // of a window
    uint32_t *lists;    // for each worker, room for a window's pixels
};

static size_t list_pixels(const struct windows *windows, const struct window_cursor *cursor, uint32_t *pixels) {
    const struct window_axis *depth = &windows->axes[AXIS_DEPTH], *height = depth + 1, *width = depth + 2;
    struct interval box[SPATIAL_AXES];
    for (int i = 0; i < SPATIAL_AXES; i++) {
        const struct window_axis *axis = &windows->axes[i];
        int64_t first = window_position(axis, cursor->at[i], 0);
        box[i] = (struct interval){first, MIN(first + axis->size * axis->dilation, axis->in)};
        if (first < 0) box[i].begin = axis->dilation == 1 ? 0 : axis->dilation - 1 - (-first - 1) % axis->dilation;
    }
    size_t count = 0;
    for (int64_t z = box[AXIS_DEPTH].begin; z < box[AXIS_DEPTH].end; z += depth->dilation) {
        for (int64_t y = box[AXIS_HEIGHT].begin; y < box[AXIS_HEIGHT].end; y += height->dilation) {
            int64_t line = (z * height->in + y) * width->in;
            for (int64_t x = box[AXIS_WIDTH].begin; x < box[AXIS_WIDTH].end; x += width->dilation)
                pixels[count++] = (uint32_t)(line + x);
        }
    }
    return count;
}

static double padded_pixels(const struct windows *windows, const struct window_cursor *cursor) {
    double count = 1;
    for (int i = 0; i < SPATIAL_AXES; i++)
        count *= (double)window_padded_taps(&windows->axes[i], windows->after[i], cursor->at[i]);
    return count;
}

// How many windows from the one at `at` have its shape. Only those that are clear of the padding count as alike.
static int64_t alike_windows(const struct window_axis *width, int64_t at) {
    int64_t first = window_position(width, at, 0), room = width->in - 1 - window_position(width, at, width->size - 1);
    return first < 0 || room < 0 ? 1 : MIN(room / width->stride + 1, width->out - at);
}

static void walk_windows(void *context, struct tile tile) {
    const struct pool_walk *walk = context;
    const struct windows *windows = walk->windows;
    const struct pooling *pooling = walk->pooling;
    const struct window_axis *width = &windows->axes[AXIS_WIDTH];
    uint32_t *pixels = walk->lists + (size_t)tile.worker * (walk->most_pixels + LIST_GAP);
    struct window_run run = {
        .pixels = pixels, .channels = windows->channels, .step = (size_t)width->stride, .lowest = pooling->lowest};
    struct window_cursor cursor = window_cursor_at(windows, tile.begin);
    for (size_t index = tile.begin; index < tile.end; index += run.length) {
        size_t first_pixel = cursor.image * windows->in_pixels;
        size_t image_at = first_pixel * walk->pixel_size, result_at = index * walk->pixel_size;
        run.pixel_count = list_pixels(windows, &cursor, pixels);
        run.length = MIN((size_t)alike_windows(width, cursor.at[AXIS_WIDTH]), tile.end - index);
        if (walk->images) run.image = walk->images + image_at;
        if (walk->images_grad) run.image_grad = walk->images_grad + image_at;
        if (walk->results) run.result = walk->results + result_at;
        if (walk->results_grad) run.result_grad = walk->results_grad + result_at;
        if (pooling->argmax) run.argmax = pooling->argmax + index * run.channels;
        if (!pooling->argmax_within_image) run.first_index = first_pixel * run.channels;
        run.divisor = pooling->counts_padding ? padded_pixels(windows, &cursor) : (double)run.pixel_count;
        walk->loop(&run);
        window_cursor_advance(windows, &cursor, (int64_t)run.length);
    }
}

// Windows overlap, so a gradient's tile is whole images.
static void walk_images(void *context, struct tile tile) {
    const struct pool_walk *walk = context;
    size_t image_size = walk->windows->in_pixels * walk->pixel_size, count = walk->windows->out_pixels;
    for (size_t image = tile.begin; image < tile.end; image++) {
        memory_clear(walk->images_grad + image * image_size, image_size);
        if (count) walk_windows(context, (struct tile){image * count, (image + 1) * count, tile.worker});
    }
}

static const struct pooling_loops *const loops[DT_COUNT] = {[DT_FLOAT32] = &pooling_loops_f32,
                                                            [DT_FLOAT64] = &pooling_loops_f64,
                                                            [DT_INT32] = &pooling_loops_i32,
                                                            [DT_INT64] = &pooling_loops_i64,
                                                            [DT_UINT64] = &pooling_loops_u64};

static gdbg_status *walk_init(const struct core_env *env, const struct pooling *pooling, enum dtype dtype,
                              struct pool_walk *walk) {
    const struct windows *windows = &pooling->windows;
    *walk = (struct pool_walk){windows, pooling, .pixel_size = windows->channels * dtype_size(dtype), .most_pixels = 1};
    if (pooling->images) walk->images = pooling->images->data;
    if (pooling->results) walk->results = pooling->results->data;
    for (int i = 0; i < SPATIAL_AXES; i++) walk->most_pixels *= (size_t)MIN(windows->axes[i].size, windows->axes[i].in);
    return SCRATCH(env, walk->lists, (size_t)thread_pool_size(env->pool) * (walk->most_pixels + LIST_GAP));
}

// The loops are vectorised over the channels, and cost a little for each pixel besides.
static size_t window_cost(const struct pool_walk *walk) {
    return (walk->most_pixels + 2) * (walk->windows->channels / 4 + 8);
}

// A gradient if there is a `results_grad`.
static gdbg_status *launch(const struct core_env *env, const struct pooling *pooling, const gdbg_tensor *results_grad,
                           gdbg_tensor *out) {
    const struct windows *windows = &pooling->windows;
    struct device_job job = {results_grad ? JOB_POOL_GRAD : JOB_POOL, out->dtype, out->count,
                             .pool = {pooling->kind, pooling->counts_padding, windows->channels, pooling->lowest}};
    if (windows->channels_first) job.pool.channels = 1; // each plane counts as an image
    memcpy(job.pool.axes, windows->axes, sizeof windows->axes);
    memcpy(job.pool.after, windows->after, sizeof windows->after);
    if (!results_grad || pooling->kind != POOL_AVERAGE) TRY(ADDRESS(env, pooling->images, job.pool.images));
    if (results_grad) TRY(ADDRESS(env, results_grad, job.pool.results_grad));
    TRY(ADDRESS(env, out, job.pool.out));
    return device_launch(env->device, &job);
}

static gdbg_status *pool_channels_last(const struct core_env *env, const struct pooling *pooling) {
    struct pool_walk walk;
    TRY(walk_init(env, pooling, pooling->results->dtype, &walk));
    walk.loop = loops[pooling->results->dtype]->forward[pooling->kind];
    parallel_for(env->pool, pooling->windows.batch * pooling->windows.out_pixels, parallel_grain(window_cost(&walk)),
                 walk_windows, &walk);
    return NULL;
}

static gdbg_status *pool_channels_first(const struct core_env *env, struct pooling pooling) {
    SCOPED(reordering) reordering = {env};
    if (pooling.argmax) { // each plane counts as an image, which leaves the indices as they are
        pooling.windows.batch *= pooling.windows.channels;
        pooling.windows.channels = 1;
    } else {
        TRY(reordering_swap(&reordering, REORDER_IMAGES, false, &pooling.images));
        TRY(reordering_swap(&reordering, REORDER_IMAGES, true, &pooling.results));
    }
    TRY(pool_channels_last(env, &pooling));
    return reordering_finish(&reordering);
}

static gdbg_status *check_windows(const struct pooling *pooling) {
    const struct windows *windows = &pooling->windows;
    if (windows->in_pixels > UINT32_MAX)
        return INVALID("images of shape %s are too large", SHAPE_TEXT(&windows->in_shape));
    for (int i = 0; i < SPATIAL_AXES && pooling->kind == POOL_MAX_FROM_FIRST; i++) {
        for (int64_t at = 0; at < windows->axes[i].out; at++) {
            struct interval taps = window_taps(&windows->axes[i], at);
            if (taps.begin >= taps.end)
                return INVALID("a window has no pixel of the images, of shape %s", SHAPE_TEXT(&windows->in_shape));
        }
    }
    return NULL;
}

gdbg_status *pooling_run(const struct core_env *env, const struct pooling *pooling) {
    if (pooling->results->count == 0) return NULL;
    TRY(check_windows(pooling));
    if (env->device) return launch(env, pooling, NULL, pooling->results);
    plane_pooling_fn *on_planes = plane_pooling_for(env, pooling);
    if (on_planes) return on_planes(env, pooling);
    return pooling->windows.channels_first ? pool_channels_first(env, *pooling) : pool_channels_last(env, pooling);
}

static gdbg_status *spread_channels_last(const struct core_env *env, const struct pooling *pooling,
                                         const gdbg_tensor *results_grad, const gdbg_tensor *images_grad) {
    struct pool_walk walk;
    TRY(walk_init(env, pooling, images_grad->dtype, &walk));
    walk.loop = loops[images_grad->dtype]->gradient[pooling->kind];
    walk.results_grad = results_grad->data;
    walk.images_grad = images_grad->data;
    parallel_for(env->pool, pooling->windows.batch, parallel_grain(pooling->windows.out_pixels * window_cost(&walk)),
                 walk_images, &walk);
    return NULL;
}

static gdbg_status *spread_channels_first(const struct core_env *env, struct pooling pooling, gdbg_tensor *results_grad,
                                          gdbg_tensor *images_grad) {
    SCOPED(reordering) reordering = {env};
    if (pooling.kind != POOL_AVERAGE) TRY(reordering_swap(&reordering, REORDER_IMAGES, false, &pooling.images));
    if (pooling.kind == POOL_MAX_TO_LAST) TRY(reordering_swap(&reordering, REORDER_IMAGES, false, &pooling.results));
    TRY(reordering_swap(&reordering, REORDER_IMAGES, false, &results_grad));
    TRY(reordering_swap(&reordering, REORDER_IMAGES, true, &images_grad));
    TRY(spread_channels_last(env, &pooling, results_grad, images_grad));
    return reordering_finish(&reordering);
}

gdbg_status *pooling_gradient(const struct core_env *env, const struct pooling *pooling, gdbg_tensor *results_grad,
                              gdbg_tensor *images_grad) {
    if (images_grad->count == 0) return NULL;
    TRY(check_windows(pooling));
    if (env->device) return launch(env, pooling, results_grad, images_grad);
    if (pooling->windows.channels_first) return spread_channels_first(env, *pooling, results_grad, images_grad);
    return spread_channels_last(env, pooling, results_grad, images_grad);
}
