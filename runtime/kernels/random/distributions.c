// Ops that fill a tensor of a given shape with independent random numbers.
//
// A block of the stream makes one group of outputs: two if they have 64 bits, and otherwise four. 16-bit floats are
// made as float32 and narrowed.
#include "runtime/kernels/device/launch.h"
#include "runtime/kernels/random/normal.h"
#include "runtime/kernels/random/stream.h"
#include "runtime/tensor/convert.h"

#include <inttypes.h>
#include <math.h>

enum { BATCH_BLOCKS = 256, BATCH_WORDS = BATCH_BLOCKS * PHILOX_BLOCK_WORDS };

// Random words, and the numbers that are made from them in the same place.
union sample_batch {
    uint32_t words[BATCH_WORDS];
    float floats[BATCH_WORDS];
    uint64_t longs[BATCH_WORDS / 2];
    double doubles[BATCH_WORDS / 2];
};

struct random_fill {
    const struct distribution *distribution;
    struct philox stream;
    gdbg_tensor *out;
    size_t group_size;
    uint64_t lowest, range; // of bounded integers
};

struct distribution {
    // Makes `count` groups, from the output's group `first` on.
    void (*draw)(const struct random_fill *fill, size_t first, size_t count, union sample_batch *batch);
    size_t cost; // of a group, for parallel_grain
    bool is_integer, is_bounded;
};

static bool is_wide(const struct random_fill *fill) { return fill->group_size == 2; }

static void draw_bits(const struct random_fill *fill, size_t first, size_t count, union sample_batch *batch) {
    philox_fill(philox_skip(fill->stream, first), batch->words, count);
}

static void draw_bounded(const struct random_fill *fill, size_t first, size_t count, union sample_batch *batch) {
    draw_bits(fill, first, count, batch);
    if (is_wide(fill)) {
        for (size_t i = 0; i < 2 * count; i++) batch->longs[i] = fill->lowest + batch->longs[i] % fill->range;
    } else {
        uint32_t lowest = (uint32_t)fill->lowest, range = (uint32_t)fill->range;
        for (size_t i = 0; i < 4 * count; i++) batch->words[i] = lowest + batch->words[i] % range;
    }
}

CPU_CLONES static void draw_uniform(const struct random_fill *fill, size_t first, size_t count,
                                    union sample_batch *batch) {
    draw_bits(fill, first, count, batch);
    if (is_wide(fill)) {
        for (size_t i = 0; i < 2 * count; i++)
            batch->doubles[i] = philox_double(batch->words[2 * i], batch->words[2 * i + 1]);
        return;
    }
    int unused = philox_unused_bits(fill->out->dtype);
    for (size_t i = 0; i < 4 * count; i++) batch->floats[i] = philox_float(batch->words[i] << unused);
}

static void draw_normal(const struct random_fill *fill, size_t first, size_t count, union sample_batch *batch) {
    union sample_batch bits;
    draw_bits(fill, first, count, &bits);
    if (is_wide(fill)) {
        for (size_t i = 0; i < count; i++) normal_doubles(&bits.words[4 * i], &batch->doubles[2 * i]);
    } else {
        for (size_t i = 0; i < 2 * count; i++) normal_floats(&bits.words[2 * i], &batch->floats[2 * i]);
    }
}

// Draws until `group_size` numbers lie within two standard deviations.
static void draw_truncated_group(const struct random_fill *fill, struct philox stream, size_t start,
                                 union sample_batch *batch) {
    for (size_t at = start, end = start + fill->group_size; at < end; stream = philox_skip(stream, 1)) {
        uint32_t words[PHILOX_BLOCK_WORDS];
        philox_fill(stream, words, 1);
        if (is_wide(fill)) {
            double pair[2];
            normal_doubles(words, pair);
            for (int i = 0; i < 2 && at < end; i++) {
                if (fabs(pair[i]) < 2) batch->doubles[at++] = pair[i];
            }
        } else {
            float pair[2];
            for (int i = 0; i < 4 && at < end; i++) {
                if (i % 2 == 0) normal_floats(&words[i], pair);
                if (fabsf(pair[i % 2]) < 2) batch->floats[at++] = pair[i % 2];
            }
        }
    }
}

// Groups use varying numbers of words, so each has a stretch of the stream to itself.
static void draw_truncated(const struct random_fill *fill, size_t first, size_t count, union sample_batch *batch) {
    size_t stretch = fill->group_size * BLOCKS_PER_OUTPUT / PHILOX_BLOCK_WORDS;
    for (size_t i = 0; i < count; i++)
        draw_truncated_group(fill, philox_skip(fill->stream, (first + i) * stretch), i * fill->group_size, batch);
}

static const struct distribution uniform = {draw_uniform, 8}, normal = {draw_normal, 64},
                                 truncated = {draw_truncated, 128}, all_integers = {draw_bits, 8, .is_integer = true},
                                 integers = {draw_bounded, 32, .is_integer = true, .is_bounded = true};

static void fill_tile(void *context, struct tile tile) {
    const struct random_fill *fill = context;
    gdbg_tensor *out = fill->out;
    size_t size = dtype_size(out->dtype);
    for (size_t group = tile.begin; group < tile.end; group += BATCH_BLOCKS) {
        union sample_batch batch;
        size_t groups = MIN(tile.end - group, BATCH_BLOCKS), start = group * fill->group_size;
        size_t count = MIN(groups * fill->group_size, out->count - start);
        fill->distribution->draw(fill, group, groups, &batch);
        char *to = (char *)out->data + start * size;
        if (size == 2)
            convert_elements(to, out->dtype, batch.floats, DT_FLOAT32, count);
        else
            memcpy(to, &batch, count * size);
    }
}

static gdbg_status *check_dtype(const struct distribution *distribution, enum dtype dtype) {
    bool fits = distribution->is_integer ? dtype_is_integer(dtype) && dtype_size(dtype) >= 4
                                         : dtype_is_float(dtype) && dtype_size(dtype) >= 2;
    return fits ? NULL : INVALID("this distribution cannot make %s numbers", dtype_name(dtype));
}

// The bounds are the last two inputs. They may be equal where no number is asked for.
static gdbg_status *read_bounds(const struct kernel_call *call, struct random_fill *fill) {
    int64_t bounds[2];
    for (int i = 0; i < 2; i++) {
        TRY(kernel_expect_rank(call, call->in_count - 2 + i, 0));
        TRY(kernel_int(call, call->in_count - 2 + i, &bounds[i]));
    }
    fill->lowest = (uint64_t)bounds[0];
    fill->range = (uint64_t)bounds[1] - fill->lowest;
    bool ordered = fill->out->dtype == DT_UINT64 ? fill->lowest < (uint64_t)bounds[1] : bounds[0] < bounds[1];
    if (ordered || fill->out->count == 0) return NULL;
    return INVALID("minval (%" PRId64 ") must be less than maxval (%" PRId64 ")", bounds[0], bounds[1]);
}

static gdbg_status *fill_compute(struct kernel_call *call) {
    const struct distribution *distribution = call->def->data;
    bool state_first = call->def->variant == STREAM_OF_VARIABLE;
    struct shape shape;
    TRY(check_dtype(distribution, call->out_ports[0].dtype));
    TRY(kernel_expect_rank(call, state_first ? 2 : 0, 1));
    TRY(kernel_shape(call, state_first ? 2 : 0, &shape));
    TRY(kernel_output(call, 0, &shape));
    gdbg_tensor *out = call->out[0];
    struct random_fill fill = {distribution, .out = out, .group_size = dtype_size(out->dtype) == 8 ? 2 : 4};
    if (distribution->is_bounded) TRY(read_bounds(call, &fill));
    TRY(stream_take(call, state_first ? 0 : 1, out->count * BLOCKS_PER_OUTPUT, &fill.stream));
    if (call->device) return launch_uniform(call->device, fill.stream, out);
    parallel_for(call->pool, CEIL_DIV(out->count, fill.group_size), parallel_grain(distribution->cost), fill_tile,
                 &fill);
    return NULL;
}

// A device's logarithms and sines differ in their last bits, so it draws only uniform numbers.
const struct kernel_def distribution_kernels[] = {
    {NODE_STREAM_ROW("RandomUniform", fill_compute), .data = &uniform, DEVICE_MOVES},
    {NODE_STREAM_ROW("RandomUniformInt", fill_compute), .data = &integers},
    {NODE_STREAM_ROW("RandomStandardNormal", fill_compute), .data = &normal},
    {NODE_STREAM_ROW("TruncatedNormal", fill_compute), .data = &truncated},
    {NODE_STREAM_ROW("NonDeterministicInts", fill_compute), .data = &all_integers},
    {SEED_STREAM_ROW("StatelessRandomUniform", fill_compute), .data = &uniform, DEVICE_MOVES},
    {SEED_STREAM_ROW("StatelessRandomUniformInt", fill_compute), .data = &integers},
    {SEED_STREAM_ROW("StatelessRandomUniformFullInt", fill_compute), .data = &all_integers},
    {SEED_STREAM_ROW("StatelessRandomNormal", fill_compute), .data = &normal},
    {SEED_STREAM_ROW("StatelessTruncatedNormal", fill_compute), .data = &truncated},
    {KEY_STREAM_ROW("StatelessRandomUniformV2", fill_compute), .data = &uniform, DEVICE_MOVES},
    {KEY_STREAM_ROW("StatelessRandomUniformIntV2", fill_compute), .data = &integers},
    {KEY_STREAM_ROW("StatelessRandomUniformFullIntV2", fill_compute), .data = &all_integers},
    {KEY_STREAM_ROW("StatelessRandomNormalV2", fill_compute), .data = &normal},
    {KEY_STREAM_ROW("StatelessTruncatedNormalV2", fill_compute), .data = &truncated},
    {VARIABLE_STREAM_ROW("StatefulUniform", fill_compute), .data = &uniform, DEVICE_MOVES},
    {VARIABLE_STREAM_ROW("StatefulUniformInt", fill_compute), .data = &integers},
    {VARIABLE_STREAM_ROW("StatefulUniformFullInt", fill_compute), .data = &all_integers},
    {VARIABLE_STREAM_ROW("StatefulStandardNormalV2", fill_compute), .data = &normal},
    {VARIABLE_STREAM_ROW("StatefulTruncatedNormal", fill_compute), .data = &truncated},
    {0},
};
