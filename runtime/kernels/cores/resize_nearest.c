// Resizing by the nearest pixel, and its gradient.
#include "runtime/kernels/combine.h"
#include "runtime/kernels/cores/resize_taps.h"
#include "runtime/kernels/cores/support.h"

struct nearest {
    struct resize resize;
    const gdbg_tensor *original, *resized;
    size_t pixel_size;
    size_t *offsets; // in bytes, into an original row, for each pixel of a resized one
};

static gdbg_status *find_offsets(const struct core_env *env, struct nearest *job) {
    job->pixel_size = job->resize.channels * dtype_size(job->original->dtype);
    TRY(SCRATCH(env, job->offsets, job->resize.x.resized));
    for (size_t x = 0; x < job->resize.x.resized; x++)
        job->offsets[x] = resize_nearest(&job->resize.x, job->resize.rounding, x) * job->pixel_size;
    return NULL;
}

// Rows are numbered through the whole batch.
static char *original_row(const struct nearest *job, size_t resized_row) {
    const struct resize_axis *y = &job->resize.y;
    size_t row =
        resized_row / y->resized * y->original + resize_nearest(y, job->resize.rounding, resized_row % y->resized);
    return (char *)job->original->data + row * job->resize.x.original * job->pixel_size;
}

static ALWAYS_INLINE void pick_pixels(char *to, const char *from, const size_t *offsets, size_t count, size_t size) {
    for (size_t x = 0; x < count; x++) memcpy(to + x * size, from + offsets[x], size);
}

static void pick_rows(void *context, struct tile tile) {
    const struct nearest *job = context;
    size_t width = job->resize.x.resized, row_size = width * job->pixel_size;
    const char *previous = NULL;
    for (size_t row = tile.begin; row < tile.end; row++) {
        char *to = (char *)job->resized->data + row * row_size;
        const char *from = original_row(job, row);
        if (from == previous) {
            memcpy(to, to - row_size, row_size);
            continue;
        }
        switch (job->pixel_size) { // grey and RGB, in bytes and in floats
        case 1: pick_pixels(to, from, job->offsets, width, 1); break;
        case 3: pick_pixels(to, from, job->offsets, width, 3); break;
        case 4: pick_pixels(to, from, job->offsets, width, 4); break;
        case 12: pick_pixels(to, from, job->offsets, width, 12); break;
        default: pick_pixels(to, from, job->offsets, width, job->pixel_size);
        }
        previous = from;
    }
}

gdbg_status *resize_pick(const struct core_env *env, const struct resize *resize, const gdbg_tensor *images,
                         gdbg_tensor *resized) {
    struct nearest job = {*resize, images, resized};
    TRY(find_offsets(env, &job));
    parallel_for(env->pool, resize->batch * resize->y.resized, parallel_grain(resize->x.resized * resize->channels),
                 pick_rows, &job);
    return NULL;
}

// A tile is a range of images.
static void add_back(void *context, struct tile tile) {
    const struct nearest *job = context;
    size_t height = job->resize.y.resized, width = job->resize.x.resized;
    for (size_t row = tile.begin * height; row < tile.end * height; row++) {
        char *to = original_row(job, row);
        const char *from = (const char *)job->resized->data + row * width * job->pixel_size;
        for (size_t x = 0; x < width; x++) {
            combine_elements(COMBINE_ADD, job->original->dtype, to + job->offsets[x], from + x * job->pixel_size,
                             job->resize.channels);
        }
    }
}

gdbg_status *resize_add_back(const struct core_env *env, const struct resize *resize, const gdbg_tensor *resized_grad,
                             gdbg_tensor *images_grad) {
    struct nearest job = {*resize, images_grad, resized_grad};
    TRY(find_offsets(env, &job));
    parallel_for(env->pool, resize->batch, parallel_grain(resized_grad->count / resize->batch), add_back, &job);
    return NULL;
}
