// Walks the windows of a pooling op, and hands them in runs to the row's loop.
#include "runtime/kernels/nn/pooling.h"

#include "runtime/tensor/convert.h"

#include <inttypes.h>

enum { LIST_GAP = 64 }; // pixels between two workers' lists, so that prefetching stays clear

struct walk {
    const struct windows *windows;
    const struct pooling_params *params;
    pooling_fn *loop;
    size_t pixel_size;
    const char *images, *results_grad; // whichever the op has
    char *images_grad, *results;
    int64_t *argmax;
    size_t most_pixels; // of a window
    uint32_t *lists;    // for each worker, room for a window's pixels
};

static size_t list_pixels(const struct windows *windows, const struct window_cursor *cursor, uint32_t *pixels) {
    struct interval box[SPATIAL_AXES];
    for (int i = 0; i < SPATIAL_AXES; i++) {
        int64_t first = window_position(&windows->axes[i], cursor->at[i], 0);
        box[i] = (struct interval){MAX(first, 0), MIN(first + windows->axes[i].size, windows->axes[i].in)};
    }
    size_t count = 0;
    for (int64_t z = box[AXIS_DEPTH].begin; z < box[AXIS_DEPTH].end; z++) {
        for (int64_t y = box[AXIS_HEIGHT].begin; y < box[AXIS_HEIGHT].end; y++) {
            int64_t line = (z * windows->axes[AXIS_HEIGHT].in + y) * windows->axes[AXIS_WIDTH].in;
            for (int64_t x = box[AXIS_WIDTH].begin; x < box[AXIS_WIDTH].end; x++)
                pixels[count++] = (uint32_t)(line + x);
        }
    }
    return count;
}

// How many windows from the one at `at` have its shape. Only those that are clear of the padding count as alike.
static int64_t alike_windows(const struct window_axis *width, int64_t at) {
    int64_t first = window_position(width, at, 0), room = width->in - first - width->size;
    return first < 0 || room < 0 ? 1 : MIN(room / width->stride + 1, width->out - at);
}

static void walk_windows(void *context, struct tile tile) {
    const struct walk *walk = context;
    const struct windows *windows = walk->windows;
    const struct window_axis *width = &windows->axes[AXIS_WIDTH];
    uint32_t *pixels = walk->lists + (size_t)tile.worker * (walk->most_pixels + LIST_GAP);
    struct pooling_run run = {
        .pixels = pixels, .channels = windows->channels, .step = (size_t)width->stride, .lowest = walk->params->lowest};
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
        if (walk->argmax) run.argmax = walk->argmax + index * run.channels;
        if (walk->params->index_has_batch) run.first_index = first_pixel * run.channels;
        walk->loop(&run);
        window_cursor_advance(windows, &cursor, (int64_t)run.length);
    }
}

// Windows overlap, so a gradient's tile is whole images.
static void walk_images(void *context, struct tile tile) {
    const struct walk *walk = context;
    size_t image_size = walk->windows->in_pixels * walk->pixel_size, count = walk->windows->out_pixels;
    for (size_t image = tile.begin; image < tile.end; image++) {
        memory_clear(walk->images_grad + image * image_size, image_size);
        if (count) walk_windows(context, (struct tile){image * count, (image + 1) * count, tile.worker});
    }
}

static gdbg_status *walk_init(struct kernel_call *call, const struct pooling *pooling, struct walk *walk) {
    const struct pooling_loops *loops = call->def->data;
    const struct windows *windows = &pooling->windows;
    *walk = (struct walk){windows, call->params, pooling->across_channels ? loops->across_channels : loops->spatial,
                          .pixel_size = windows->channels * dtype_size(call->def->dtype), .most_pixels = 1};
    for (int i = 0; i < SPATIAL_AXES; i++) walk->most_pixels *= (size_t)MIN(windows->axes[i].size, windows->axes[i].in);
    return SCRATCH(call, walk->lists, (size_t)thread_pool_size(call->pool) * (walk->most_pixels + LIST_GAP));
}

// The loops are vectorised over the channels, and cost a little for each pixel besides.
static size_t window_cost(const struct walk *walk) {
    return (walk->most_pixels + 2) * (walk->windows->channels / 4 + 8);
}

static gdbg_status *pool_forward(struct kernel_call *call, const void *geometry) {
    const struct pooling *pooling = geometry;
    bool has_argmax = call->def->variant & POOLING_ARGMAX;
    TRY(kernel_output(call, 0, &pooling->out_shape));
    if (call->out[0]->count == 0) return has_argmax ? kernel_output(call, 1, &pooling->out_shape) : NULL;
    struct walk walk;
    TRY(walk_init(call, pooling, &walk));
    walk.images = call->in[0]->data;
    walk.results = call->out[0]->data;
    if (has_argmax) TRY(SCRATCH(call, walk.argmax, call->out[0]->count));
    parallel_for(call->pool, pooling->windows.batch * pooling->windows.out_pixels, parallel_grain(window_cost(&walk)),
                 walk_windows, &walk);
    return has_argmax ? kernel_output_ints(call, 1, &pooling->out_shape, walk.argmax) : NULL;
}

static gdbg_status *pool_backward(struct kernel_call *call, const void *geometry) {
    const struct pooling *pooling = geometry;
    TRY(kernel_output(call, 0, &pooling->windows.in_shape));
    if (call->out[0]->count == 0) return NULL;
    struct walk walk;
    TRY(walk_init(call, pooling, &walk));
    walk.images_grad = call->out[0]->data;
    AUTO(gdbg_tensor) images = NULL;
    AUTO(gdbg_tensor) results = NULL;
    if (call->def->variant & POOLING_AVERAGE) {
        walk.results_grad = call->in[1]->data;
    } else {
        // MaxPool3DGrad gives these a type attribute of their own, so they are not widened along with the gradient.
        TRY(tensor_convert(call->in[0], call->def->dtype, &images));
        TRY(tensor_convert(call->in[1], call->def->dtype, &results));
        walk.images = images->data;
        walk.results = results->data;
        walk.results_grad = call->in[2]->data;
    }
    parallel_for(call->pool, pooling->windows.batch, parallel_grain(pooling->windows.out_pixels * window_cost(&walk)),
                 walk_images, &walk);
    return NULL;
}

gdbg_status *pooling_compute(struct kernel_call *call) {
    struct pooling pooling;
    TRY(pooling_shapes(call, &pooling));
    return layout_compute(call, pooling.images, call->def->variant & POOLING_GRAD ? pool_backward : pool_forward,
                          &pooling);
}

gdbg_status *pooling_scatter_compute(struct kernel_call *call) {
    const struct pooling_params *params = call->params;
    struct pooling pooling;
    TRY(pooling_shapes(call, &pooling));
    const int64_t *indices = NULL;
    TRY(kernel_ints(call, 2, &indices));
    TRY(kernel_output_zeros(call, 0, &pooling.windows.in_shape));
    const gdbg_tensor *gradient = call->in[1], *out = call->out[0];
    if (gradient->count == 0) return NULL;
    size_t parts = params->index_has_batch ? 1 : pooling.windows.batch, size = dtype_size(out->dtype);
    size_t count = gradient->count / parts, limit = out->count / parts;
    for (size_t i = 0; i < gradient->count; i++) {
        if (indices[i] < 0 || (size_t)indices[i] >= limit)
            return INVALID("argmax has the index %" PRId64 ", which is not in [0, %zu)", indices[i], limit);
    }
    for (size_t part = 0; part < parts; part++) {
        ((pooling_scatter_fn *)call->def->loop)((char *)out->data + part * limit * size,
                                                (const char *)gradient->data + part * count * size,
                                                indices + part * count, count);
    }
    return NULL;
}
