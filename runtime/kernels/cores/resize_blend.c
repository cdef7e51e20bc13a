// The methods of resizing that blend pixels.
#include "runtime/kernels/cores/resize_taps.h"
#include "runtime/kernels/cores/support.h"
#include "runtime/tensor/convert.h"

// Rows are numbered through the whole batch, and their sizes count floats.
struct blend {
    struct resize resize;
    const gdbg_tensor *images;
    float *out;
    size_t in_row, out_row;
    float *work; // `work_size` for each worker: an original row, then two rows that the method uses
    size_t work_size;
    struct between *columns;    // bilinear
    struct taps y_taps, x_taps; // the other methods
};

static const float *float_row(const struct blend *job, size_t row, float *buffer) {
    const void *elements = tensor_element(job->images, row * job->in_row);
    if (job->images->dtype == DT_FLOAT32) return elements;
    convert_elements(buffer, DT_FLOAT32, elements, job->images->dtype, job->in_row);
    return buffer;
}

static ALWAYS_INLINE void interpolate_pixels(const struct blend *job, const float *restrict from, float *restrict to,
                                             size_t channels) {
    for (size_t x = 0; x < job->resize.x.resized; x++, to += channels) {
        struct between column = job->columns[x];
        const float *left = from + column.lower * channels, *right = from + column.upper * channels;
        for (size_t c = 0; c < channels; c++) to[c] = interpolate(left[c], right[c], column.fraction);
    }
}

CPU_CLONES static void interpolate_across(const struct blend *job, const float *from, float *to) {
    switch (job->resize.channels) {
    case 1: interpolate_pixels(job, from, to, 1); break;
    case 3: interpolate_pixels(job, from, to, 3); break;
    default: interpolate_pixels(job, from, to, job->resize.channels);
    }
}

CPU_CLONES static void interpolate_down(const float *top, const float *bottom, float fraction, float *restrict to,
                                        size_t count) {
    for (size_t i = 0; i < count; i++) to[i] = interpolate(top[i], bottom[i], fraction);
}

// The latest even and odd rows are kept at their new width, since the next row of the result often needs them too.
static void bilinear_rows(void *context, struct tile tile) {
    const struct blend *job = context;
    const struct resize_axis *y = &job->resize.y;
    float *buffer = job->work + (size_t)tile.worker * job->work_size;
    float *kept[2] = {buffer + job->in_row, buffer + job->in_row + job->out_row};
    size_t kept_rows[2] = {SIZE_MAX, SIZE_MAX};
    for (size_t row = tile.begin; row < tile.end; row++) {
        struct between between = resize_bilinear(y, row % y->resized);
        size_t first = row / y->resized * y->original, top = first + between.lower, bottom = first + between.upper;
        for (size_t needed = top; needed <= bottom; needed++) {
            if (kept_rows[needed % 2] != needed)
                interpolate_across(job, float_row(job, needed, buffer), kept[needed % 2]);
            kept_rows[needed % 2] = needed;
        }
        interpolate_down(kept[top % 2], kept[bottom % 2], between.fraction, job->out + row * job->out_row,
                         job->out_row);
    }
}

static ALWAYS_INLINE void weigh_pixels(const struct blend *job, const float *restrict from, float *restrict to,
                                       size_t channels) {
    const struct taps *taps = &job->x_taps;
    for (size_t x = 0; x < job->resize.x.resized; x++, to += channels) {
        for (size_t c = 0; c < channels; c++) to[c] = 0;
        for (size_t i = taps->starts[x]; i < taps->starts[x + 1]; i++) {
            struct tap tap = taps->items[i];
            for (size_t c = 0; c < channels; c++) to[c] += from[tap.pixel * channels + c] * tap.weight;
        }
    }
}

// Weighs whole rows first, which vectorises, and then the pixels of their sum.
CPU_CLONES static void weighted_rows(void *context, struct tile tile) {
    const struct blend *job = context;
    float *buffer = job->work + (size_t)tile.worker * job->work_size, *sum = buffer + job->in_row;
    for (size_t row = tile.begin; row < tile.end; row++) {
        size_t y = row % job->resize.y.resized, first = row / job->resize.y.resized * job->resize.y.original;
        memory_clear(sum, job->in_row * sizeof *sum);
        for (size_t i = job->y_taps.starts[y]; i < job->y_taps.starts[y + 1]; i++) {
            struct tap tap = job->y_taps.items[i];
            const float *from = float_row(job, first + tap.pixel, buffer);
            for (size_t j = 0; j < job->in_row; j++) sum[j] += from[j] * tap.weight;
        }
        float *to = job->out + row * job->out_row;
        switch (job->resize.channels) {
        case 1: weigh_pixels(job, sum, to, 1); break;
        case 3: weigh_pixels(job, sum, to, 3); break;
        default: weigh_pixels(job, sum, to, job->resize.channels);
        }
    }
}

static gdbg_status *blend_rows(const struct core_env *env, const struct resize *resize, struct blend *job) {
    enum { LEAST_TILE_ROWS = 8 }; // so that the rows which a tile keeps get used again
    bool is_bilinear = resize->method == RESIZE_BILINEAR;
    if (is_bilinear) {
        TRY(SCRATCH(env, job->columns, resize->x.resized));
        for (size_t x = 0; x < resize->x.resized; x++) job->columns[x] = resize_bilinear(&resize->x, x);
    } else {
        TRY(resize_taps(env, resize, &resize->y, &job->y_taps));
        TRY(resize_taps(env, resize, &resize->x, &job->x_taps));
    }
    job->in_row = resize->x.original * resize->channels;
    job->out_row = resize->x.resized * resize->channels;
    job->work_size = job->in_row + 2 * MAX(job->in_row, job->out_row);
    TRY(SCRATCH(env, job->work, job->work_size * (size_t)thread_pool_size(env->pool)));
    parallel_for(env->pool, resize->batch * resize->y.resized, MAX(parallel_grain(job->out_row), LEAST_TILE_ROWS),
                 is_bilinear ? bilinear_rows : weighted_rows, job);
    return NULL;
}

gdbg_status *resize_run(const struct core_env *env, const struct resize *resize, const gdbg_tensor *images,
                        gdbg_tensor *resized) {
    if (resized->count == 0) return NULL;
    if (resize->method == RESIZE_NEAREST) return resize_pick(env, resize, images, resized);
    return blend_rows(env, resize, &(struct blend){*resize, images, resized->data});
}

// The gradient: each resized pixel hands its share back along its taps.
struct spread {
    struct resize resize;
    struct taps y_taps, x_taps;
    const float *gradients;
    const gdbg_tensor *sums; // float32 or float64
};

static ALWAYS_INLINE void spread_row(const struct spread *job, const float *from, float row_weight, void *to,
                                     bool wide) {
    size_t channels = job->resize.channels;
    for (size_t x = 0; x < job->resize.x.resized; x++, from += channels) {
        for (size_t i = job->x_taps.starts[x]; i < job->x_taps.starts[x + 1]; i++) {
            struct tap tap = job->x_taps.items[i];
            for (size_t c = 0; c < channels; c++) {
                float share = from[c] * row_weight * tap.weight;
                if (wide)
                    ((double *)to)[tap.pixel * channels + c] += share;
                else
                    ((float *)to)[tap.pixel * channels + c] += share;
            }
        }
    }
}

// A tile is a range of original rows, and takes only the taps that land in it.
CPU_CLONES static void spread_rows(void *context, struct tile tile) {
    const struct spread *job = context;
    const struct resize *resize = &job->resize;
    size_t height = resize->y.resized, end = CEIL_DIV(tile.end, resize->y.original) * height;
    for (size_t row = tile.begin / resize->y.original * height; row < end; row++) {
        const float *from = job->gradients + row * resize->x.resized * resize->channels;
        size_t y = row % height, first = row / height * resize->y.original;
        for (size_t i = job->y_taps.starts[y]; i < job->y_taps.starts[y + 1]; i++) {
            struct tap tap = job->y_taps.items[i];
            if (first + tap.pixel < tile.begin || first + tap.pixel >= tile.end) continue;
            void *to = tensor_element(job->sums, (first + tap.pixel) * resize->x.original * resize->channels);
            if (job->sums->dtype == DT_FLOAT64)
                spread_row(job, from, tap.weight, to, true);
            else
                spread_row(job, from, tap.weight, to, false);
        }
    }
}

gdbg_status *resize_gradient(const struct core_env *env, const struct resize *resize, const gdbg_tensor *resized_grad,
                             gdbg_tensor *images_grad) {
    enum { MOST_TILES_PER_IMAGE = 32 }; // each looks through all of its image's vertical taps
    if (images_grad->count == 0) return NULL;
    if (resize->method == RESIZE_NEAREST) return resize_add_back(env, resize, resized_grad, images_grad);
    struct spread job = {*resize, .gradients = resized_grad->data, .sums = images_grad};
    TRY(resize_taps(env, resize, &resize->y, &job.y_taps));
    TRY(resize_taps(env, resize, &resize->x, &job.x_taps));
    size_t rows = resize->batch * resize->y.original, grain = parallel_grain(resized_grad->count / rows);
    parallel_for(env->pool, rows, MAX(grain, resize->y.original / MOST_TILES_PER_IMAGE), spread_rows, &job);
    return NULL;
}
