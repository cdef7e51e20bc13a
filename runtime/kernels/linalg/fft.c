// FFT, IFFT, RFFT and IRFFT, over the last one, two or three axes.
#include "runtime/kernels/linalg/fourier.h"
#include "runtime/kernels/move.h"
#include "runtime/tensor/convert.h"

#include <inttypes.h>

// A row's `data`.
struct transform {
    enum fourier_kind kind;
    int rank;
};

// The shapes of one transform: what is read from the start of each axis of the input, and its lengths.
struct fft_geometry {
    struct shape taken, lengths, output;
};

static gdbg_status *read_lengths(const struct kernel_call *call, int rank, struct shape *out) {
    const struct shape *input = &call->in[0]->shape;
    if (call->in_count == 1) return shape_append_span(out, input, input->rank - rank, input->rank);
    size_t count = 0;
    TRY(kernel_expect_shape(call, 1, SHAPE(rank)));
    TRY(kernel_shape(call, 1, out));
    return status_prefix(shape_count(out, &count), "fft_length");
}

static gdbg_status *read_geometry(const struct kernel_call *call, struct fft_geometry *out) {
    const struct transform *transform = call->def->data;
    const struct shape *input = &call->in[0]->shape;
    int rank = transform->rank, outer = input->rank - rank;
    *out = (struct fft_geometry){.output = *input};
    TRY(kernel_expect_min_rank(call, 0, rank));
    TRY(read_lengths(call, rank, &out->lengths));
    out->taken = out->lengths;
    int64_t last = out->lengths.dims[rank - 1];
    if (transform->kind == FOURIER_TO_REAL) out->taken.dims[rank - 1] = last / 2 + 1;
    for (int i = 0; i < rank; i++) {
        int64_t size = input->dims[outer + i];
        if (size != 0 && size < out->taken.dims[i]) {
            return INVALID("axis %d of shape %s is too short for fft_length %s, which needs %" PRId64, outer + i,
                           SHAPE_TEXT(input), SHAPE_TEXT(&out->lengths), out->taken.dims[i]);
        }
        out->output.dims[outer + i] = out->lengths.dims[i];
    }
    if (transform->kind == FOURIER_FROM_REAL && last != 0) out->output.dims[input->rank - 1] = last / 2 + 1;
    return NULL;
}

static gdbg_status *check_dtypes(const struct kernel_call *call) {
    enum fourier_kind kind = ((const struct transform *)call->def->data)->kind;
    enum dtype from = call->in[0]->dtype, to = call->out_ports[0].dtype;
    if (dtype_kind(from) == (kind == FOURIER_FROM_REAL ? KIND_FLOAT : KIND_COMPLEX) &&
        dtype_kind(to) == (kind == FOURIER_TO_REAL ? KIND_FLOAT : KIND_COMPLEX))
        return NULL;
    return INVALID("this transform cannot turn %s into %s", dtype_name(from), dtype_name(to));
}

struct fft {
    const gdbg_tensor *in, *out;
    const struct fourier *fourier;
    struct fft_geometry geometry;
};

static enum dtype widest(enum dtype dtype) { return dtype_is_complex(dtype) ? DT_COMPLEX128 : DT_FLOAT64; }

// Packs the part that is taken of the block of input whose first element is `start`. Returns the end of what it wrote.
static char *load(const struct fft *fft, int axis, size_t start, char *to) {
    const struct shape *taken = &fft->geometry.taken, *whole = &fft->in->shape;
    size_t count = (size_t)taken->dims[axis];
    if (axis == taken->rank - 1) {
        convert_elements(to, widest(fft->in->dtype), tensor_element(fft->in, start), fft->in->dtype, count);
        return to + count * dtype_size(widest(fft->in->dtype));
    }
    size_t step = shape_span(whole, whole->rank - taken->rank + axis + 1, whole->rank);
    for (size_t i = 0; i < count; i++) to = load(fft, axis + 1, start + i * step, to);
    return to;
}

static void fft_tile(void *context, struct tile tile) {
    const struct fft *fft = context;
    const struct shape *lengths = &fft->geometry.lengths;
    int rank = fft->in->shape.rank, outer = rank - lengths->rank;
    size_t in_count = shape_span(&fft->in->shape, outer, rank), out_count = shape_span(&fft->out->shape, outer, rank);
    bool is_inverse = fft->fourier->kind == FOURIER_BACKWARD || fft->fourier->kind == FOURIER_TO_REAL;
    size_t scaled = is_inverse ? out_count * (dtype_is_complex(fft->out->dtype) ? 2 : 1) : 0;
    double scale = 1 / (double)out_count;
    for (size_t index = tile.begin; index < tile.end; index++) {
        load(fft, 0, index * in_count, fourier_input(fft->fourier, tile.worker));
        double *result = fourier_run(fft->fourier, tile.worker);
        for (size_t i = 0; i < scaled; i++) result[i] *= scale;
        convert_elements(tensor_element(fft->out, index * out_count), fft->out->dtype, result, widest(fft->out->dtype),
                         out_count);
    }
}

static gdbg_status *fft_compute(struct kernel_call *call) {
    const struct transform *transform = call->def->data;
    SCOPED(fourier) fourier = {0};
    struct fft fft = {.in = call->in[0], .fourier = &fourier};
    TRY(check_dtypes(call));
    TRY(read_geometry(call, &fft.geometry));
    if (fft.in->count == 0) return kernel_output_zeros(call, 0, &fft.geometry.output);
    TRY(kernel_output(call, 0, &fft.geometry.output));
    fft.out = call->out[0];
    if (fft.out->count == 0) return NULL;
    size_t count = shape_span(&fft.in->shape, 0, fft.in->shape.rank - transform->rank);
    struct thread_pool *pool = count > 1 ? call->pool : NULL;
    TRY(fourier_init(&fourier, call, transform->kind, &fft.geometry.lengths, thread_pool_size(pool)));
    parallel_for(pool, count, parallel_grain(8 * (fft.out->count / count)), fft_tile, &fft);
    return NULL;
}

// clang-format off
#define ROW(op, kind, rank) {op, DT_ANY, fft_compute, .data = &(const struct transform){kind, rank}}
// clang-format on
#define EVERY_RANK(op, kind) ROW(op, kind, 1), ROW(op "2D", kind, 2), ROW(op "3D", kind, 3)

const struct kernel_def fft_kernels[] = {
    EVERY_RANK("FFT", FOURIER_FORWARD),
    EVERY_RANK("IFFT", FOURIER_BACKWARD),
    EVERY_RANK("RFFT", FOURIER_FROM_REAL),
    EVERY_RANK("IRFFT", FOURIER_TO_REAL),
    {0},
};
