// GatherBlockQuantized.
#include "runtime/kernels/onnx/contrib/packed_codes.h"
#include "runtime/kernels/onnx/nn/support.h"
#include "runtime/kernels/onnx/recurrent_attention/arguments.h"

enum { IN_DATA, IN_INDICES, IN_SCALES, IN_ZERO_POINTS };

struct block_gather {
    const gdbg_tensor *data, *scales, *zeros; // the last may be NULL
    size_t bits;                              // of the codes that uint8 data and zero points pack; otherwise 0
    struct shape shape, blocks;               // of the codes, and with blocks in their place
    int axis, block_axis;
    size_t block_size;

    const int64_t *indices;
    size_t index_count, slice; // and the elements that each one picks
    gdbg_tensor *out;
};

static float zero_of(const struct block_gather *job, size_t block) {
    if (!job->zeros) return job->bits ? middle_code(job->bits) : 0;
    if (!job->bits) return (float)tensor_double_at(job->zeros, block);
    size_t width = (size_t)job->blocks.dims[job->blocks.rank - 1];
    const uint8_t *row = tensor_element(job->zeros, block / width * CEIL_DIV(width * job->bits, 8));
    return (float)packed_code(row, block % width, job->bits);
}

// Dequantises up to `count` codes from `at` on, as far as they are in one block, and returns how many.
static size_t read_run(const struct block_gather *job, size_t at, size_t count, float *out) {
    size_t inner = shape_span(&job->shape, job->block_axis + 1, job->shape.rank);
    size_t size = (size_t)job->shape.dims[job->block_axis], place = at / inner % size;
    size_t line = at / inner / size, blocks = (size_t)job->blocks.dims[job->block_axis];
    size_t block = (line * blocks + place / job->block_size) * inner + at % inner;
    size_t rest = MIN(job->block_size - place % job->block_size, size - place), run = inner > 1 ? 1 : MIN(count, rest);
    if (job->bits) {
        for (size_t i = 0; i < run; i++) out[i] = (float)packed_code(job->data->data, at + i, job->bits);
    } else {
        convert_elements(out, DT_FLOAT32, tensor_element(job->data, at), job->data->dtype, run);
    }
    float scale = (float)tensor_double_at(job->scales, shape_broadcast_index(&job->scales->shape, &job->blocks, block));
    float zero = zero_of(job, block);
    for (size_t i = 0; i < run; i++) out[i] = (out[i] - zero) * scale;
    return run;
}

// An index that is out of range gives zeros.
static void gather_slices(void *context, struct tile tile) {
    const struct block_gather *job = context;
    int64_t size = job->shape.dims[job->axis];
    float values[256];
    for (size_t slice = tile.begin; slice < tile.end; slice++) {
        int64_t index = job->indices[slice % job->index_count];
        if (index < -size || index >= size) continue;
        size_t first =
            (slice / job->index_count * (size_t)size + (size_t)(index < 0 ? index + size : index)) * job->slice;
        for (size_t done = 0, run = 0; done < job->slice; done += run) {
            run = read_run(job, first + done, MIN(job->slice - done, ARRAY_SIZE(values)), values);
            convert_elements(tensor_element(job->out, slice * job->slice + done), job->out->dtype, values, DT_FLOAT32,
                             run);
        }
    }
}

static gdbg_status *read_blocks(const struct kernel_call *call, struct block_gather *job) {
    const struct node *node = call->node;
    int last = job->shape.rank - 1;
    TRY(shape_axis(attr_int(node, "gather_axis"), job->shape.rank, &job->axis));
    TRY(shape_axis(attr_int(node, "quantize_axis"), job->shape.rank, &job->block_axis));
    TRY(attr_expect_within(node, "block_size", 0, INT32_MAX));
    if (job->data->dtype == DT_UINT8) {
        TRY(packed_bits_attr(node, &job->bits));
        job->shape.dims[last] *= (int64_t)(8 / job->bits);
    }
    int64_t size = job->shape.dims[job->block_axis], given = attr_int(node, "block_size");
    int64_t block_size = given ? given : MAX(size, 1);
    job->block_size = (size_t)block_size;
    job->blocks = job->shape;
    job->blocks.dims[job->block_axis] = CEIL_DIV(size, block_size);
    TRY(kernel_expect_rank(call, IN_SCALES, job->shape.rank));
    if (!dtype_is_float(job->data->dtype) || !broadcasts_to(&job->scales->shape, &job->blocks))
        TRY(kernel_expect_shape(call, IN_SCALES, &job->blocks));
    struct shape zeros = job->blocks;
    if (job->bits) zeros.dims[last] = CEIL_DIV(zeros.dims[last] * (int64_t)job->bits, 8);
    return argument_expect_shape(call, IN_ZERO_POINTS, &zeros);
}

static gdbg_status *gather_blocks_compute(struct kernel_call *call) {
    const gdbg_tensor *data = call->in[IN_DATA], *indices = call->in[IN_INDICES];
    struct block_gather job = {data, call->in[IN_SCALES], onnx_input(call, IN_ZERO_POINTS), .shape = data->shape};
    TRY(read_blocks(call, &job));
    TRY(kernel_ints(call, IN_INDICES, &job.indices));
    struct shape shape = {0};
    TRY(shape_append_span(&shape, &job.shape, 0, job.axis));
    TRY(shape_append_span(&shape, &indices->shape, 0, indices->shape.rank));
    TRY(shape_append_span(&shape, &job.shape, job.axis + 1, job.shape.rank));
    TRY(kernel_output_zeros(call, 0, &shape));
    job.out = call->out[0];
    job.index_count = indices->count;
    job.slice = shape_span(&job.shape, job.axis + 1, job.shape.rank);
    if (job.out->count == 0) return NULL;
    parallel_for(call->pool, job.out->count / job.slice, parallel_grain(4 * job.slice), gather_slices, &job);
    return NULL;
}

const struct kernel_def microsoft_gather_blocks_kernels[] = {
    {"GatherBlockQuantized", DT_ANY, gather_blocks_compute, MICROSOFT_OP},
    {0},
};
