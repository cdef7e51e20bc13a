// QuantizeAndDequantize: rounding floats to multiples of a step, which is chosen so that the codes cover a range.
#include "runtime/elements/elem.h"
#include "runtime/kernels/quantize/channels.h"

#include <inttypes.h>

struct round_trip_params {
    int64_t bits, axis;
    bool is_signed, narrow, range_given, ties_up;
};

static gdbg_status *round_trip_prepare(struct kernel_setup *setup) {
    struct round_trip_params *params = NULL;
    TRY(KERNEL_PARAMS(setup, params));
    const struct node *node = setup->node;
    params->bits = attr_int(node, "num_bits");
    params->axis = attr_int(node, "axis");
    params->is_signed = attr_bool(node, "signed_input");
    params->narrow = attr_bool(node, "narrow_range");
    params->range_given = attr_bool(node, "range_given");
    params->ties_up = bytes_is(attr_string(node, "round_mode"), "HALF_UP");
    return NULL;
}

struct rounding {
    elem min, max, scale, step;
    bool ties_up;
};

static void measure_ranges(const gdbg_tensor *in, struct channels channels, struct rounding *roundings) {
    for (size_t i = 0; i < channels.count; i++) roundings[i] = (struct rounding){.min = INFINITY, .max = -INFINITY};
    for (const elem *x = in->data, *end = x + in->count; x < end;) {
        for (struct rounding *range = roundings; range < roundings + channels.count; range++) {
            for (size_t i = 0; i < channels.run; i++, x++) {
                range->min = MIN(*x, range->min);
                range->max = MAX(*x, range->max);
            }
        }
    }
}

static gdbg_status *read_ranges(const struct kernel_call *call, struct channels channels, struct rounding *roundings) {
    int64_t axis = ((const struct round_trip_params *)call->params)->axis;
    TRY(channels_expect_ranges(call, 1, axis, channels));
    const elem *min = call->in[1]->data, *max = call->in[2]->data;
    if (axis == NO_CHANNEL_AXIS && !(*min <= *max)) {
        return INVALID("input_min (%g) must not be above input_max (%g)", *min, *max);
    }
    for (size_t i = 0; i < channels.count; i++) roundings[i] = (struct rounding){.min = min[i], .max = max[i]};
    return NULL;
}

// The end of the range that needs the larger step sets it, and the other end moves out to the last code.
static void choose_step(const struct round_trip_params *params, int64_t bits, struct rounding *rounding) {
    int64_t codes_above = (INT64_C(1) << (bits - params->is_signed)) - 1;
    elem highest = (elem)codes_above, lowest = params->is_signed ? (elem)(params->narrow - codes_above - 1) : 0;
    elem from_min = lowest * rounding->min > 0 ? lowest / rounding->min : ELEM_HIGHEST;
    elem from_max = highest * rounding->max > 0 ? highest / rounding->max : ELEM_HIGHEST;
    bool min_decides = from_min < from_max;
    rounding->scale = min_decides ? from_min : from_max;
    rounding->step = min_decides ? rounding->min / lowest : rounding->max / highest;
    if (!params->range_given) {
        rounding->min = -INFINITY;
        rounding->max = INFINITY;
    } else if (min_decides) {
        rounding->max = highest * rounding->step;
    } else {
        rounding->min = lowest * rounding->step;
    }
    rounding->ties_up = params->ties_up;
}

CPU_CLONES static void round_to_steps(const void *record, const void *in, void *out, size_t count) {
    const struct rounding rounding = *(const struct rounding *)record;
    const elem *x = in;
    elem *y = out;
    for (size_t i = 0; i < count; i++) {
        elem code = CLAMP_TO_RANGE(x[i], rounding.min, rounding.max) * rounding.scale;
        y[i] = (rounding.ties_up ? MATH(floor)(code + (elem)0.5) : MATH(rint)(code)) * rounding.step;
    }
}

static gdbg_status *round_trip_compute(struct kernel_call *call) {
    const struct round_trip_params *params = call->params;
    int64_t bits = params->bits, most_bits = 62 - params->is_signed;
    if (call->in_count > 3) TRY(kernel_int(call, 3, &bits));
    if (bits < 1 || bits > most_bits) {
        return INVALID("num_bits must be from 1 to %" PRId64 ", but is %" PRId64, most_bits, bits);
    }
    struct channels channels;
    struct rounding *roundings = NULL;
    TRY(channels_along(&call->in[0]->shape, params->axis, &channels));
    TRY(SCRATCH(call, roundings, channels.count));
    if (params->range_given)
        TRY(read_ranges(call, channels, roundings));
    else
        measure_ranges(call->in[0], channels, roundings);
    for (size_t i = 0; i < channels.count; i++) choose_step(params, bits, &roundings[i]);
    TRY(kernel_output_in_place(call, 0, &call->in[0]->shape, 1));
    channels_map(call->pool, channels, round_to_steps, roundings, sizeof *roundings, call->in[0], call->out[0]);
    return NULL;
}

// The gradient passes where the input is within its range. The ranges get none.
static gdbg_status *gradient_compute(struct kernel_call *call) {
    int64_t axis = ((const struct round_trip_params *)call->params)->axis;
    struct channels channels;
    TRY(kernel_expect_same_shape(call, 0, 1));
    TRY(channels_along(&call->in[1]->shape, axis, &channels));
    TRY(channels_expect_ranges(call, 2, axis, channels));
    for (int slot = 0; slot < 3; slot++) TRY(kernel_output_zeros(call, slot, &call->in[slot + 1]->shape));
    const elem *gradient = call->in[0]->data, *x = call->in[1]->data, *min = call->in[2]->data,
               *max = call->in[3]->data;
    for (size_t i = 0; i < call->in[0]->count; i++) {
        size_t channel = i / channels.run % channels.count;
        ((elem *)call->out[0]->data)[i] = gradient[i] * (elem)(x[i] >= min[channel] && x[i] <= max[channel]);
    }
    return NULL;
}

const struct kernel_def TYPED(array_round_trip_kernels)[] = {
    {"QuantizeAndDequantizeV2", ELEM_DTYPE, round_trip_compute, round_trip_prepare},
    {"QuantizeAndDequantizeV3", ELEM_DTYPE, round_trip_compute, round_trip_prepare},
    {"QuantizeAndDequantizeV4", ELEM_DTYPE, round_trip_compute, round_trip_prepare},
    {"QuantizeAndDequantizeV4Grad", ELEM_DTYPE, gradient_compute, round_trip_prepare},
    {0},
};
