// MatMulNBits. A few columns of the weights are made float32 at a time, whatever less `accuracy_level` would allow.
#include "runtime/blas/gemm.h"
#include "runtime/kernels/cores/addend.h"
#include "runtime/kernels/cores/matmul.h"
#include "runtime/kernels/device/launch.h"
#include "runtime/kernels/onnx/contrib/packed_codes.h"
#include "runtime/kernels/onnx/recurrent_attention/arguments.h"

enum { IN_A, IN_B, IN_SCALES, IN_ZERO_POINTS, IN_GROUPS, IN_BIAS };

enum {
    TILE_COLUMNS = 64,
    FEW_ROWS = 4, // for which dot products with one column at a time are quicker
    DOT_LANES = 32,
};

struct n_bits_job {
    size_t columns, depth, bits, block_size;
    size_t blocks, padded_depth; // of a column

    size_t rows;
    const float *a, *scales;
    const uint8_t *codes;
    const uint8_t *packed_zeros; // at most one of these two is not NULL
    const float *zeros;
    const int32_t *groups; // NULL, or the block whose scale each element of a column has
    float *out;
    struct multiplier multiplier;
    float *space; // for each worker, the columns of a tile
};

// The parameters are the part of the job that attributes give.
static gdbg_status *n_bits_prepare(struct kernel_setup *setup) {
    const struct node *node = setup->node;
    struct n_bits_job *job = NULL;
    TRY(KERNEL_PARAMS(setup, job));
    TRY(attr_refuse_if_set(node, "weight_prepacked"));
    TRY(attr_expect_within(node, "K", 1, INT32_MAX));
    TRY(attr_expect_within(node, "N", 1, INT32_MAX));
    TRY(attr_expect_within(node, "block_size", 16, INT32_MAX));
    TRY(packed_bits_attr(node, &job->bits));
    job->columns = (size_t)attr_int(node, "N");
    job->depth = (size_t)attr_int(node, "K");
    job->block_size = (size_t)attr_int(node, "block_size");
    if (job->block_size & (job->block_size - 1)) return INVALID("block_size is %zu, not a power of 2", job->block_size);
    job->blocks = CEIL_DIV(job->depth, job->block_size);
    job->padded_depth = job->blocks * job->block_size;
    return NULL;
}

static ALWAYS_INLINE float zero_of(const struct n_bits_job *job, size_t column, size_t block) {
    if (job->zeros) return job->zeros[column * job->blocks + block];
    if (!job->packed_zeros) return middle_code(job->bits);
    return (float)packed_code(job->packed_zeros + column * CEIL_DIV(job->blocks * job->bits, 8), block, job->bits);
}

// `bits` is a constant.
static ALWAYS_INLINE void unpack(uint8_t *restrict to, const uint8_t *bytes, size_t count, size_t bits) {
    for (size_t i = 0; i < count * bits / 8; i++) {
        for (size_t j = 0; j < 8 / bits; j++) to[i * (8 / bits) + j] = (uint8_t)packed_code(bytes + i, j, bits);
    }
}

// Writes all of a column's blocks. `spare` has room for a byte for each element.
CPU_CLONES static void read_column(const struct n_bits_job *job, size_t column, uint8_t *spare, float *restrict out) {
    size_t depth = job->padded_depth, size = job->block_size;
    const uint8_t *codes = job->codes + column * (depth * job->bits / 8);
    const float *scales = job->scales + column * job->blocks;
    if (job->bits == 2) unpack(spare, codes, depth, 2);
    if (job->bits == 4) unpack(spare, codes, depth, 4);
    if (job->bits != 8) codes = spare;
    for (size_t k = 0; k < depth; k++) out[k] = codes[k];
    if (job->groups) {
        for (size_t k = 0; k < job->depth; k++)
            out[k] = (out[k] - zero_of(job, column, (size_t)job->groups[k])) * scales[job->groups[k]];
        return;
    }
    for (size_t block = 0; block < job->blocks; block++) {
        float zero = zero_of(job, column, block), scale = scales[block];
        for (const float *end = out + size; out < end; out += 16) {
#pragma GCC unroll 1 // unrolled, it would not be vectorised
            for (size_t k = 0; k < 16; k++) out[k] = (out[k] - zero) * scale;
        }
    }
}

CPU_CLONES static float dot(const float *a, const float *b, size_t count) {
    float lanes[DOT_LANES] = {0}, sum = 0;
    size_t i = 0;
    for (; i + DOT_LANES <= count; i += DOT_LANES) {
        for (size_t j = 0; j < DOT_LANES; j++) lanes[j] += a[i + j] * b[i + j];
    }
    for (; i < count; i++) sum += a[i] * b[i];
    for (size_t j = 0; j < DOT_LANES; j++) sum += lanes[j];
    return sum;
}

static void multiply_columns(void *context, struct tile tile) {
    const struct n_bits_job *job = context;
    size_t stride = job->padded_depth;
    float *weights = job->space + (size_t)tile.worker * (TILE_COLUMNS + 1) * stride;
    uint8_t *spare = (uint8_t *)(weights + TILE_COLUMNS * stride);
    bool by_dots = job->rows <= FEW_ROWS;
    for (size_t column = tile.begin; column < tile.end; column++) {
        read_column(job, column, spare, by_dots ? weights : weights + (column - tile.begin) * stride);
        for (size_t row = 0; by_dots && row < job->rows; row++)
            job->out[row * job->columns + column] = dot(job->a + row * job->depth, weights, job->depth);
    }
    if (by_dots) return;
    struct gemm gemm = {job->rows,
                        tile.end - tile.begin,
                        job->depth,
                        {job->a, job->depth},
                        {weights, stride, true},
                        job->out + tile.begin,
                        job->columns};
    multiplier_run(&job->multiplier, tile.worker, &gemm);
}

// Older quantisers flatten these inputs.
static gdbg_status *expect_elements(const struct kernel_call *call, int position, size_t rows, size_t each) {
    const gdbg_tensor *input = onnx_input(call, position);
    if (!input || input->count == rows * each) return NULL;
    return INVALID("%s has shape %s, but K, N, bits and block_size call for %zu by %zu elements",
                   argument_name(call, position), SHAPE_TEXT(&input->shape), rows, each);
}

static gdbg_status *read_weights(struct kernel_call *call, struct n_bits_job *job) {
    const gdbg_tensor *zeros = onnx_input(call, IN_ZERO_POINTS);
    bool are_packed = zeros && zeros->dtype == DT_UINT8;
    TRY(expect_elements(call, IN_B, job->columns, job->padded_depth * job->bits / 8));
    TRY(expect_elements(call, IN_SCALES, job->columns, job->blocks));
    TRY(expect_elements(call, IN_ZERO_POINTS, job->columns,
                        are_packed ? CEIL_DIV(job->blocks * job->bits, 8) : job->blocks));
    job->codes = call->in[IN_B]->data;
    job->scales = call->in[IN_SCALES]->data;
    job->packed_zeros = are_packed ? zeros->data : NULL;
    TRY(floats_of(call->scratch, are_packed ? NULL : zeros, &job->zeros));
    job->groups = argument_data(call, IN_GROUPS);
    if (!job->groups) return NULL;
    if (onnx_input(call, IN_GROUPS)->count != job->padded_depth) TRY(expect_elements(call, IN_GROUPS, 1, job->depth));
    for (size_t k = 0; k < job->depth; k++) {
        if (job->groups[k] < 0 || (size_t)job->groups[k] >= job->blocks)
            return INVALID("g_idx[%zu] is %" PRId32 ", but there are %zu blocks", k, job->groups[k], job->blocks);
    }
    return NULL;
}

// A device unpacks all the weights at once.
static gdbg_status *launch(struct kernel_call *call, const struct n_bits_job *sizes) {
    const gdbg_tensor *zeros = onnx_input(call, IN_ZERO_POINTS);
    AUTO(gdbg_tensor) weights = NULL;
    TRY(tensor_new_on(call->device, DT_FLOAT32, SHAPE((int64_t)sizes->columns, (int64_t)sizes->depth), &weights));
    struct device_job job = {JOB_UNPACK, DT_FLOAT32, weights->count,
                             .unpack = {sizes->bits, sizes->depth, sizes->block_size, sizes->blocks}};
    TRY(ADDRESS(call, weights, job.unpack.out));
    TRY(ADDRESS(call, call->in[IN_B], job.unpack.codes));
    TRY(ADDRESS(call, call->in[IN_SCALES], job.unpack.scales));
    if (zeros)
        TRY(zeros->dtype == DT_UINT8 ? ADDRESS(call, zeros, job.unpack.packed_zeros)
                                     : ADDRESS(call, zeros, job.unpack.zeros));
    TRY(device_launch(call->device, &job));
    return matmul_run(CORE_ENV(call), &(struct matmul){call->in[IN_A], weights, .b_transposed = true}, call->out[0]);
}

static gdbg_status *multiply(struct kernel_call *call, struct n_bits_job *job) {
    TRY(read_weights(call, job));
    if (call->device) return launch(call, job);
    job->a = call->in[IN_A]->data;
    job->out = call->out[0]->data;
    job->rows = call->in[IN_A]->count / job->depth;
    int workers = thread_pool_size(call->pool);
    struct gemm largest = {job->rows, TILE_COLUMNS, job->depth};
    TRY(multiplier_init(&job->multiplier, DT_FLOAT32, &largest, call->pool, call->scratch));
    TRY(SCRATCH(call, job->space, (size_t)workers * (TILE_COLUMNS + 1) * job->padded_depth));
    return parallel_try(call->pool, job->columns, TILE_COLUMNS, multiply_columns, job);
}

// Empty weights stand for zeros.
static gdbg_status *n_bits_compute(struct kernel_call *call) {
    struct n_bits_job job = *(const struct n_bits_job *)call->params;
    TRY(kernel_expect_min_rank(call, IN_A, 1));
    struct shape shape = call->in[IN_A]->shape;
    if ((size_t)shape.dims[shape.rank - 1] != job.depth)
        return INVALID("A has shape %s, but its last axis must have the size K=%zu", SHAPE_TEXT(&shape), job.depth);
    shape.dims[shape.rank - 1] = (int64_t)job.columns;
    TRY(argument_expect_shape(call, IN_BIAS, SHAPE((int64_t)job.columns)));
    bool is_zero = call->in[IN_B]->count == 0;
    TRY((is_zero ? kernel_output_zeros : kernel_output)(call, 0, &shape));
    if (!is_zero) TRY(multiply(call, &job));
    const gdbg_tensor *bias = onnx_input(call, IN_BIAS);
    return bias ? addend_run(CORE_ENV(call), &(struct addend){call->out[0], bias, NULL, 1, 1}) : NULL;
}

static bool device_unpacks(const struct node *node, struct kernel_choice choice) {
    int zeros = node_input_at(node, IN_ZERO_POINTS);
    enum dtype of_zeros = zeros < 0 ? DT_UINT8 : node->input_ports[zeros].dtype;
    return device_computes(node, choice) && node_input_at(node, IN_GROUPS) < 0 &&
           (of_zeros == DT_UINT8 || of_zeros == choice.dtype);
}

const struct kernel_def microsoft_n_bits_kernels[] = {
    {"MatMulNBits", DT_FLOAT32, n_bits_compute, n_bits_prepare, MICROSOFT_OP, ON_DEVICE(device_unpacks)},
    {0},
};
