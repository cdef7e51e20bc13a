// Resizing by the nearest pixel, and its gradient.
#include "runtime/kernels/array/combine.h"
#include "runtime/kernels/array/move.h"
#include "runtime/kernels/image/resize.h"

struct nearest {
    struct resize resize;
    const gdbg_tensor *original, *resized;
    size_t pixel_size;
    size_t *offsets; // in bytes, into an original row, for each pixel of a resized one
};

static gdbg_status *find_offsets(struct kernel_call *call, struct nearest *job) {
    job->pixel_size = job->resize.channels * dtype_size(job->original->dtype);
    TRY(SCRATCH(call, job->offsets, job->resize.x.resized));
    for (size_t x = 0; x < job->resize.x.resized; x++)
        job->offsets[x] = resize_nearest(&job->resize.x, x) * job->pixel_size;
    return NULL;
}

// Rows are numbered through the whole batch.
static char *original_row(const struct nearest *job, size_t resized_row) {
    const struct resize_axis *y = &job->resize.y;
    size_t row = resized_row / y->resized * y->original + resize_nearest(y, resized_row % y->resized);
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

static gdbg_status *nearest_compute(struct kernel_call *call) {
    struct nearest job = {.original = call->in[0]};
    struct shape shape;
    TRY(resize_read(call, &job.resize, &shape));
    TRY(kernel_output(call, 0, &shape));
    job.resized = call->out[0];
    if (job.resized->count == 0) return NULL;
    TRY(find_offsets(call, &job));
    parallel_for(call->pool, job.resize.batch * job.resize.y.resized, parallel_grain(shape_span(&shape, 2, 4)),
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

static gdbg_status *nearest_gradient_compute(struct kernel_call *call) {
    struct nearest job = {.resized = call->in[0]};
    struct shape shape;
    TRY(combine_check(COMBINE_ADD, job.resized->dtype));
    TRY(resize_read_gradient(call, &job.resize, &shape));
    TRY(kernel_output_zeros(call, 0, &shape));
    job.original = call->out[0];
    if (job.original->count == 0) return NULL;
    TRY(find_offsets(call, &job));
    parallel_for(call->pool, job.resize.batch, parallel_grain(job.resized->count / job.resize.batch), add_back, &job);
    return NULL;
}

const struct kernel_def image_nearest_kernels[] = {
    {"ResizeNearestNeighbor", DT_ANY, nearest_compute, resize_prepare, .variant = RESIZE_NEAREST},
    {"ResizeNearestNeighborGrad", DT_ANY, nearest_gradient_compute, resize_prepare, .variant = RESIZE_NEAREST},
    {0},
};
