#include "runtime/kernels/onnx/quantize/quantization.h"

#include "runtime/elements/integers.h"
#include "runtime/kernels/onnx/elementwise/cast.h"
#include "runtime/tensor/convert.h"

#include <math.h>

enum { CHUNK = 512, COST = 2 };

// Writes the scale or the zero point of each of `count` elements, from element `at` on.
static ALWAYS_INLINE void spread(const struct quantization *how, const float *values, float usual, size_t at,
                                 size_t count, float *out) {
    for (size_t run = 0; count > 0; at += run, out += run, count -= run) {
        const float *from = values ? values : &usual;
        bool varies = false;
        run = count;
        if (values && how->size) {
            size_t within = at % how->inner, place = at / how->inner % how->size, block = how->block;
            run = MIN(run, how->inner > 1 ? how->inner - within : how->size - place);
            if (block && how->inner == 1) run = MIN(run, block - place % block);
            size_t line = at / how->inner / how->size;
            from += block ? (line * CEIL_DIV(how->size, block) + place / block) * how->inner + within : place;
            varies = block ? how->inner > 1 : how->inner == 1;
        }
        if (varies) {
            memcpy(out, from, run * sizeof(float));
        } else {
            float value = *from;
            for (size_t i = 0; i < run; i++) out[i] = value;
        }
    }
}

struct quantize_job {
    const struct quantization *how;
    const gdbg_tensor *from;
    gdbg_tensor *to;
};

struct quantize_chunk {
    size_t at, count;
    float values[CHUNK], scales[CHUNK], zeros[CHUNK];
};

// Moves on to the next chunk of a tile, and returns whether there is one.
static ALWAYS_INLINE bool next_chunk(const struct quantize_job *job, struct tile tile, struct quantize_chunk *chunk) {
    chunk->at += chunk->count;
    chunk->count = MIN(tile.end - chunk->at, CHUNK);
    if (chunk->count == 0) return false;
    convert_elements(chunk->values, DT_FLOAT32, tensor_element(job->from, chunk->at), job->from->dtype, chunk->count);
    if (job->how->size == 0 && chunk->at > tile.begin) return true;
    spread(job->how, job->how->scales, 1, chunk->at, chunk->count, chunk->scales);
    spread(job->how, job->how->zeros, 0, chunk->at, chunk->count, chunk->zeros);
    return true;
}

static double rounded_to(enum dtype dtype, double value) {
    double narrow = 0;
    convert_elements(&narrow, dtype, &value, DT_FLOAT64, 1);
    convert_elements(&value, DT_FLOAT64, &narrow, dtype, 1);
    return value;
}

// For integer codes it rounds too, before float32 can move a quotient onto a tie.
static void divide_in_precision(const struct quantize_job *job, struct quantize_chunk *chunk) {
    enum dtype dtype = job->how->precision;
    for (size_t i = 0; i < chunk->count; i++) {
        double value = rounded_to(dtype, tensor_double_at(job->from, chunk->at + i));
        value = rounded_to(dtype, value / rounded_to(dtype, chunk->scales[i]));
        chunk->values[i] = (float)(dtype_is_integer(job->to->dtype) ? nearbyint(value) : value);
    }
}

static ALWAYS_INLINE void store_integers(const struct quantize_chunk *chunk, gdbg_tensor *codes) {
    const float tie_breaker = 0x1.8p23F; // a sum with this has no room for a fraction
    int span = 1 << dtype_bits(codes->dtype), lowest = dtype_kind(codes->dtype) == KIND_SIGNED ? -span / 2 : 0;
    float low = (float)lowest, high = (float)(lowest + span - 1);
    int32_t whole[CHUNK];
    for (size_t i = 0; i < chunk->count; i++) {
        float code = chunk->values[i] + tie_breaker - tie_breaker + chunk->zeros[i];
        code = code > low ? code : low;
        whole[i] = (int32_t)(code < high ? code : high);
    }
    convert_elements(tensor_element(codes, chunk->at), codes->dtype, whole, DT_INT32, chunk->count);
}

CPU_CLONES static void quantize_tile(void *context, struct tile tile) {
    const struct quantize_job *job = context;
    struct quantize_chunk chunk;
    for (chunk.at = tile.begin, chunk.count = 0; next_chunk(job, tile, &chunk);) {
        if (job->how->precision) {
            divide_in_precision(job, &chunk);
        } else if (job->how->scales) {
            for (size_t i = 0; i < chunk.count; i++) chunk.values[i] /= chunk.scales[i];
        }
        if (dtype_is_integer(job->to->dtype)) {
            store_integers(&chunk, job->to);
            continue;
        }
        for (size_t i = 0; i < chunk.count; i++) {
            if (chunk.zeros[i] != 0) chunk.values[i] += chunk.zeros[i]; // -0 keeps its sign
        }
        cast_elements(tensor_element(job->to, chunk.at), job->to->dtype, chunk.values, DT_FLOAT32, chunk.count,
                      (struct cast_rules){.saturates = !job->how->overflows});
    }
}

CPU_CLONES static void dequantize_tile(void *context, struct tile tile) {
    const struct quantize_job *job = context;
    struct quantize_chunk chunk;
    for (chunk.at = tile.begin, chunk.count = 0; next_chunk(job, tile, &chunk);) {
        for (size_t i = 0; i < chunk.count; i++) chunk.values[i] = (chunk.values[i] - chunk.zeros[i]) * chunk.scales[i];
        convert_elements(tensor_element(job->to, chunk.at), job->to->dtype, chunk.values, DT_FLOAT32, chunk.count);
    }
}

void quantize_run(struct thread_pool *pool, const struct quantization *how, const gdbg_tensor *reals,
                  gdbg_tensor *codes) {
    parallel_for(pool, reals->count, parallel_grain(COST), quantize_tile, &(struct quantize_job){how, reals, codes});
}

void dequantize_run(struct thread_pool *pool, const struct quantization *how, const gdbg_tensor *codes,
                    gdbg_tensor *reals) {
    parallel_for(pool, codes->count, parallel_grain(COST), dequantize_tile, &(struct quantize_job){how, codes, reals});
}

// Dynamic quantisation

enum { RANGE_GRAIN = 1 << 16, RANGE_LANES = 16 };

struct real_range {
    float low, high;
};

struct range_job {
    const float *reals;
    struct real_range *ranges; // of each tile
};

CPU_CLONES static void find_range(void *context, struct tile tile) {
    const struct range_job *job = context;
    const float *reals = job->reals;
    float lows[RANGE_LANES] = {0}, highs[RANGE_LANES] = {0};
    size_t i = tile.begin;
    for (; i + RANGE_LANES <= tile.end; i += RANGE_LANES) {
#pragma GCC unroll 1 // unrolled, it would not be vectorised
        for (size_t j = 0; j < RANGE_LANES; j++) range_take_in(&lows[j], &highs[j], reals[i + j], reals[i + j]);
    }
    struct real_range range = {0};
    for (; i < tile.end; i++) range_take_in(&range.low, &range.high, reals[i], reals[i]);
    for (size_t j = 0; j < RANGE_LANES; j++) range_take_in(&range.low, &range.high, lows[j], highs[j]);
    job->ranges[tile.begin / RANGE_GRAIN] = range;
}

gdbg_status *quantize_dynamically(const struct core_env *env, const gdbg_tensor *reals, gdbg_tensor *codes,
                                  gdbg_tensor *scale, gdbg_tensor *zero_point) {
    struct range_job job = {reals->data};
    size_t tiles = CEIL_DIV(reals->count, RANGE_GRAIN);
    TRY(SCRATCH(env, job.ranges, tiles));
    parallel_for(env->pool, reals->count, RANGE_GRAIN, find_range, &job);
    float low = 0, high = 0;
    for (size_t i = 0; i < tiles; i++) range_take_in(&low, &high, job.ranges[i].low, job.ranges[i].high);
    float step = 0, zero = 0;
    range_calibrate(low, high, &step, &zero);
    *(float *)scale->data = step;
    *(uint8_t *)zero_point->data = (uint8_t)zero;
    quantize_run(env->pool, &(struct quantization){&step, &zero}, reals, codes);
    return NULL;
}

// Arguments

static gdbg_status *read_single(struct kernel_call *call, int position, const float **out) {
    const gdbg_tensor *input = position < 0 ? NULL : onnx_input(call, position);
    if (input && input->count != 1) {
        return INVALID("%s must be one number, but has shape %s", argument_name(call, position),
                       SHAPE_TEXT(&input->shape));
    }
    return floats_of(call->scratch, input, out);
}

gdbg_status *quantization_of_tensor(struct kernel_call *call, int scale, int zero_point, struct quantization *out) {
    *out = (struct quantization){0};
    TRY(read_single(call, scale, &out->scales));
    return read_single(call, zero_point, &out->zeros);
}

gdbg_status *dequantized_input(struct kernel_call *call, int codes, gdbg_tensor **out) {
    struct quantization how;
    const gdbg_tensor *input = onnx_input(call, codes);
    TRY(quantization_of_tensor(call, codes + 1, codes + 2, &how));
    TRY(tensor_new(DT_FLOAT32, &input->shape, out));
    dequantize_run(call->pool, &how, input, *out);
    return NULL;
}

static gdbg_status *output_codes(struct kernel_call *call, const gdbg_tensor *reals, int scale, int zero_point) {
    struct quantization how;
    TRY(quantization_of_tensor(call, scale, zero_point, &how));
    TRY(kernel_output(call, 0, &reals->shape));
    quantize_run(call->pool, &how, reals, call->out[0]);
    return NULL;
}

gdbg_status *quantized_output(struct kernel_call *call, const gdbg_tensor *reals, int scale) {
    return output_codes(call, reals, scale, scale + 1);
}

gdbg_status *rounded_output(struct kernel_call *call, const gdbg_tensor *scaled, int zero_point) {
    return output_codes(call, scaled, -1, zero_point);
}
