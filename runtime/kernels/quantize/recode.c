// Ops on one quantized tensor at a time: changing its range, cutting it off, reshaping and joining.
#include "runtime/kernels/array/join.h"
#include "runtime/kernels/array/reshape.h"
#include "runtime/kernels/quantize/codes.h"
#include "runtime/tensor/convert.h"

#include <math.h>

// The range of qint32 input 0.
static gdbg_status *read_wide_range(const struct kernel_call *call, struct code_range *out) {
    if (call->in[0]->dtype == DT_QINT32) return code_range_read(call, 0, 1, 2, out);
    return INVALID("input must be qint32, not %s", dtype_name(call->in[0]->dtype));
}

// The part of the range that the codes use, reaching down to 0 at least.
static struct code_range used_range(const gdbg_tensor *codes, struct code_range range) {
    int32_t least = INT32_MAX, most = INT32_MIN;
    for (const int32_t *code = codes->data, *end = code + codes->count; code < end; code++) {
        least = MIN(least, *code);
        most = MAX(most, *code);
    }
    return (struct code_range){fminf(0, code_value(range, least)), code_value(range, most)};
}

static gdbg_status *used_range_compute(struct kernel_call *call) {
    struct code_range range;
    TRY(read_wide_range(call, &range));
    return code_range_output(call, used_range(call->in[0], range));
}

// From qint32 to quint8, in fixed point with 16 bits of fraction.
static gdbg_status *output_narrowed(struct kernel_call *call, struct code_range from, struct code_range to) {
    enum { ONE = 1 << 16 };
    if (call->out_ports[0].dtype != DT_QUINT8)
        return INVALID("out_type must be quint8, not %s", dtype_name(call->out_ports[0].dtype));
    TRY(kernel_output(call, 0, &call->in[0]->shape));
    float span = to.max - to.min, middle = (from.min + from.max) / 2;
    int64_t scale = 0, offset = ONE / 2;
    if (span != 0) {
        scale = llround(trunc(255.0 * ONE * (from.max - from.min) / span));
        offset += llroundf(truncf(middle * (float)(255.0 / span) * ONE)) - llround(ONE * (to.min * 255.0) / span);
    }
    const int32_t *in = call->in[0]->data;
    uint8_t *out = call->out[0]->data;
    for (size_t i = 0; i < call->in[0]->count; i++) {
        int64_t code = ((in[i] * scale >> 32) + offset) >> 16;
        out[i] = (uint8_t)MAX(MIN(code, UINT8_MAX), 0);
    }
    return code_range_output(call, to);
}

static gdbg_status *shrink_compute(struct kernel_call *call) {
    struct code_range from;
    TRY(read_wide_range(call, &from));
    return output_narrowed(call, from, used_range(call->in[0], from));
}

static gdbg_status *requantize_compute(struct kernel_call *call) {
    struct code_range from, to;
    TRY(read_wide_range(call, &from));
    TRY(code_range_read(call, 0, 3, 4, &to));
    if (!(to.min <= 0 && to.max >= to.min))
        return INVALID("the requested range, %g to %g, must start at 0 or below, and not fall", to.min, to.max);
    return output_narrowed(call, from, to);
}

// The row's `variant` is the most that it lets through, or 0 for no limit.
static gdbg_status *relu_compute(struct kernel_call *call) {
    struct code_range range;
    AUTO(gdbg_tensor) codes = NULL;
    TRY(code_range_read(call, 0, 1, 2, &range));
    TRY(codes_widen(call->in[0], &codes));
    struct code_range kept = {.lowest = code_clamped(range, code_of(range, 0)), .highest = range.highest};
    if (call->def->variant) kept.highest = code_clamped(range, code_of(range, (float)call->def->variant));
    int32_t *values = codes->data;
    for (size_t i = 0; i < codes->count; i++) values[i] = (int32_t)code_clamped(kept, values[i]);
    return codes_output(call, codes, range);
}

static gdbg_status *reshape_compute(struct kernel_call *call) {
    struct code_range range;
    struct shape shape;
    TRY(code_range_read(call, 0, 2, 3, &range));
    TRY(kernel_shape(call, 1, &shape));
    TRY(reshape_infer(&call->in[0]->shape, &shape));
    TRY(kernel_output_reshaped(call, 0, call->in[0], &shape));
    return code_range_output(call, range);
}

// The range covers those of the parts, and 0. For signed codes it is symmetric.
static gdbg_status *join_in_one_range(struct kernel_call *call, int count, gdbg_tensor **parts) {
    struct code_range *ranges = NULL, whole = {0};
    TRY(SCRATCH(call, ranges, count));
    for (int i = 0; i < count; i++) {
        TRY(code_range_read(call, 1 + i, 1 + count + i, 1 + 2 * count + i, &ranges[i]));
        whole =
            (struct code_range){fminf(whole.min, ranges[i].min), i ? fmaxf(whole.max, ranges[i].max) : ranges[i].max,
                                ranges[i].lowest, ranges[i].highest};
    }
    if (whole.lowest < 0) {
        whole.max = fmaxf(-whole.min, fabsf(whole.max));
        whole.min = -whole.max;
    }
    for (int i = 0; i < count; i++) {
        AUTO(gdbg_tensor) codes = NULL;
        TRY(codes_widen(call->in[1 + i], &codes));
        int32_t *values = codes->data;
        bool moves = ranges[i].min != whole.min || ranges[i].max != whole.max;
        for (size_t j = 0; moves && j < codes->count; j++) values[j] = (int32_t)code_moved(ranges[i], whole, values[j]);
        TRY(tensor_convert(codes, call->out_ports[0].dtype, &parts[i]));
    }
    TRY(join_along_input(call, parts, count, 0));
    return code_range_output(call, whole);
}

static gdbg_status *concat_compute(struct kernel_call *call) {
    int count = call->in_count / 3;
    gdbg_tensor **parts = NULL;
    TRY(SCRATCH_ZEROED(call, parts, count));
    gdbg_status *status = join_in_one_range(call, count, parts);
    for (int i = 0; i < count; i++) tensor_release(parts[i]);
    return status;
}

const struct kernel_def quantized_recode_kernels[] = {
    {"RequantizationRange", DT_ANY, used_range_compute},
    {"QuantizeDownAndShrinkRange", DT_ANY, shrink_compute},
    {"Requantize", DT_ANY, requantize_compute},
    {"QuantizedRelu", DT_ANY, relu_compute},
    {"QuantizedRelu6", DT_ANY, relu_compute, .variant = 6},
    {"QuantizedReshape", DT_ANY, reshape_compute},
    {"QuantizedConcat", DT_ANY, concat_compute},
    {0},
};
