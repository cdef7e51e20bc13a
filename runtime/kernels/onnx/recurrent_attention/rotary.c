// RotaryEmbedding, and the parts of it that other ops use.
#include "runtime/kernels/onnx/recurrent_attention/rotary.h"
#include "runtime/kernels/device/launch.h"

#include <inttypes.h>

gdbg_status *rotation_read_tables(const struct kernel_call *call, int cosines, int64_t elements,
                                  struct rotation *rotation) {
    const gdbg_tensor *table = onnx_input(call, cosines);
    const struct shape *shape = &table->shape;
    size_t size = rotation->in.size, turned = elements ? (size_t)elements : size;
    if (turned > size || turned % 2 != 0) {
        return INVALID("cannot rotate %" PRId64 " elements in pairs, in heads of size %zu", (int64_t)turned, size);
    }
    TRY(kernel_expect_min_rank(call, onnx_input_index(call, cosines), 2));
    TRY(argument_expect_shape(call, cosines + 1, shape));
    rotation->cosines = table;
    rotation->sines = onnx_input(call, cosines + 1);
    rotation->table_rows = shape_span(shape, 0, shape->rank - 1);
    rotation->table_width = (size_t)shape->dims[shape->rank - 1];
    rotation->pairs = turned / 2;
    if (rotation->table_width == rotation->pairs || rotation->table_width == size / 2) return NULL;
    return INVALID("%s has shape %s, but its last axis must have %zu angles: one for each pair that is rotated",
                   argument_name(call, cosines), SHAPE_TEXT(shape), rotation->pairs);
}

gdbg_status *rotation_read_rows(struct kernel_call *call, int position, bool counts_on, struct rotation *rotation) {
    size_t batch = rotation->in.batch, length = rotation->in.length;
    rotation->rows = argument_data(call, position);
    if (!counts_on) return argument_expect_shape(call, position, SHAPE((int64_t)batch, (int64_t)length));
    int64_t first = rotation->rows ? rotation->rows[0] : 0, *rows = NULL;
    TRY(SCRATCH(call, rows, batch * length));
    for (size_t i = 0; i < batch * length; i++) rows[i] = first + (int64_t)(i % length);
    rotation->rows = rows;
    return NULL;
}

// The two of pair i are at i * step and `gap` after that.
static ALWAYS_INLINE void turn_pairs(float *out, const float *in, const float *cosines, const float *sines,
                                     size_t pairs, size_t step, size_t gap) {
    INDEPENDENT_ITERATIONS for (size_t i = 0; i < pairs; i++) {
        float x = in[i * step], y = in[i * step + gap];
        out[i * step] = cosines[i] * x - sines[i] * y;
        out[i * step + gap] = sines[i] * x + cosines[i] * y;
    }
}

CPU_CLONES static void rotate_positions(void *context, struct tile tile) {
    const struct rotation *rotation = context;
    size_t pairs = rotation->pairs, length = rotation->in.length;
    for (size_t at = tile.begin; at < tile.end; at++) {
        size_t angles = (size_t)rotation->rows[at] * rotation->table_width;
        const float *cosines = tensor_element(rotation->cosines, angles),
                    *sines = tensor_element(rotation->sines, angles);
        for (size_t head = 0; head < rotation->in.count; head++) {
            const float *in = heads_vector(&rotation->in, at / length, head, at % length);
            float *out = heads_vector(&rotation->out, at / length, head, at % length);
            if (rotation->interleaved)
                turn_pairs(out, in, cosines, sines, pairs, 2, 1);
            else
                turn_pairs(out, in, cosines, sines, pairs, 1, pairs);
            for (size_t i = 2 * pairs; i < rotation->in.size; i++) out[i] = in[i];
        }
    }
}

static gdbg_status *launch(const struct core_env *env, const struct rotation *rotation) {
    const struct heads *in = &rotation->in;
    struct device_job job = {JOB_ROTATION, DT_FLOAT32, in->batch * in->count * in->length * in->size,
                             .rotation = {rotation->interleaved,
                                          in->count,
                                          in->length,
                                          in->size,
                                          rotation->pairs,
                                          rotation->table_width,
                                          {in->batch_step, in->head_step, in->position_step},
                                          .rows = rotation->rows}};
    AUTO(gdbg_tensor) rows = NULL;
    TRY(UPLOAD(env, DT_INT64, in->batch * in->length, job.rotation.rows, &rows));
    TRY(ADDRESS_AT(env, in->tensor, in->first, job.rotation.in));
    TRY(ADDRESS_AT(env, rotation->out.tensor, rotation->out.first, job.rotation.out));
    TRY(ADDRESS(env, rotation->cosines, job.rotation.cosines));
    TRY(ADDRESS(env, rotation->sines, job.rotation.sines));
    return device_launch(env->device, &job);
}

gdbg_status *rotation_run(const struct core_env *env, const struct rotation *rotation) {
    size_t positions = rotation->in.batch * rotation->in.length, width = rotation->in.count * rotation->in.size;
    if (width == 0) return NULL;
    for (size_t at = 0; at < positions; at++) {
        if ((uint64_t)rotation->rows[at] < rotation->table_rows) continue;
        return INVALID("the position %" PRId64 " is not in cos_cache, which has %zu rows", rotation->rows[at],
                       rotation->table_rows);
    }
    if (env->device) return launch(env, rotation);
    parallel_for(env->pool, positions, parallel_grain(width), rotate_positions, (void *)rotation);
    return NULL;
}

enum { IN_X, IN_COSINES, IN_SINES, IN_POSITIONS };

// Without position_ids the tables have a row for each position, and perhaps for each item of the batch.
static gdbg_status *use_rows_in_order(struct kernel_call *call, struct rotation *rotation) {
    const struct shape *tables = &call->in[IN_COSINES]->shape;
    int64_t batch = (int64_t)rotation->in.batch, length = (int64_t)rotation->in.length, *rows = NULL;
    bool is_shared = tables->dims[0] == 1;
    TRY(kernel_expect_shape(call, IN_COSINES, SHAPE(is_shared ? 1 : batch, length, (int64_t)rotation->table_width)));
    if (call->in[IN_X]->count == 0) return NULL;
    TRY(SCRATCH(call, rows, batch * length));
    for (int64_t i = 0; i < batch * length; i++) rows[i] = is_shared ? i % length : i;
    rotation->rows = rows;
    return NULL;
}

static gdbg_status *rotary_compute(struct kernel_call *call) {
    struct rotation rotation = {.interleaved = attr_int(call->node, "interleaved")};
    TRY(heads_of_input(call, IN_X, "num_heads", &rotation.in));
    TRY(rotation_read_tables(call, IN_COSINES, attr_int(call->node, "rotary_embedding_dim"), &rotation));
    if (onnx_input(call, IN_POSITIONS)) {
        TRY(kernel_expect_rank(call, IN_COSINES, 2));
        TRY(rotation_read_rows(call, IN_POSITIONS, false, &rotation));
    } else {
        TRY(use_rows_in_order(call, &rotation));
    }
    TRY(heads_output(call, call->in[IN_X]->shape.rank, &rotation.in, rotation.in.size, &rotation.out));
    return rotation.rows ? rotation_run(CORE_ENV(call), &rotation) : NULL;
}

const struct kernel_def onnx_rotary_kernels[] = {
    {"RotaryEmbedding", DT_FLOAT32, rotary_compute, ALL_OPSETS, DEVICE_COMPUTES},
    {0},
};
