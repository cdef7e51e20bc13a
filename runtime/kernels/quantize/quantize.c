// QuantizeV2 and Dequantize: between floats and the integer codes that stand for a range of them.
#include "runtime/kernels/quantize/channels.h"
#include "runtime/tensor/convert.h"

#include <float.h>
#include <math.h>

enum quantize_mode { MIN_COMBINED, MIN_FIRST, SCALED };

struct quantize_params {
    enum quantize_mode mode;
    enum dtype code_type;
    double lowest, highest; // of the code type
    int64_t axis;
    bool narrow, ties_to_even;
    float least_range;
};

static gdbg_status *quantize_prepare(struct kernel_setup *setup) {
    struct quantize_params *params = NULL;
    TRY(KERNEL_PARAMS(setup, params));
    const struct node *node = setup->node;
    enum dtype dtype = params->code_type = attr_type(node, "T");
    if (!dtype_is_integer(dtype) || dtype_size(dtype) > 4)
        return INVALID("%s is not a quantized type", dtype_name(dtype));
    double codes = ldexp(1, 8 * (int)dtype_size(dtype));
    params->lowest = dtype_kind(dtype) == KIND_SIGNED ? -codes / 2 : 0;
    params->highest = params->lowest + codes - 1;
    struct bytes mode = attr_string(node, "mode");
    params->mode = bytes_is(mode, "SCALED") ? SCALED : bytes_is(mode, "MIN_FIRST") ? MIN_FIRST : MIN_COMBINED;
    params->axis = attr_int(node, "axis");
    params->narrow = attr_bool(node, "narrow_range");
    params->ties_to_even = bytes_is(attr_string(node, "round_mode"), "HALF_TO_EVEN");
    params->least_range = attr_float(node, "ensure_minimum_range");
    if (attr_type(node, "dtype") == DT_BFLOAT16 && params->mode != MIN_COMBINED) {
        return INVALID("bfloat16 results need mode MIN_COMBINED, not %s", mode.data);
    }
    if (!params->ties_to_even || params->mode == SCALED) return NULL;
    return INVALID("round_mode HALF_TO_EVEN needs mode SCALED, not %s", mode.data);
}

static gdbg_status *read_channels(const struct kernel_call *call, struct channels *channels) {
    const struct quantize_params *params = call->params;
    TRY(channels_along(&call->in[0]->shape, params->axis, channels));
    TRY(channels_expect_ranges(call, 1, params->axis, *channels));
    if (params->mode != MIN_FIRST || channels->count == 1) return NULL;
    return status_new(GDBG_UNIMPLEMENTED, "mode MIN_FIRST takes one range, not %zu", channels->count);
}

// What `scale`, `shift` and `base` mean depends on the mode.
struct coding {
    const struct quantize_params *params;
    float min, max, scale, shift, base;
};

// The range is first widened to hold 0 and not to be too narrow.
static struct coding encoding_for(const struct quantize_params *params, float min, float max) {
    float least = fmaxf(1, fmaxf(fabsf(min), fabsf(max))) * params->least_range;
    min = min < 0 ? min : 0;
    max = fmaxf(0, fmaxf(max, min + least));
    struct coding coding = {params, min, max, (float)((params->highest - params->lowest) / (max - min))};
    if (params->mode == MIN_FIRST) {
        if (max == min) coding.scale = 0;
        coding.shift = roundf(min * coding.scale) - (float)params->lowest;
    } else if (params->mode == SCALED) {
        float lowest = (float)(params->lowest + params->narrow), highest = (float)params->highest;
        coding.scale = fminf(lowest * min > 0 ? lowest / min : FLT_MAX, highest * max > 0 ? highest / max : FLT_MAX);
        coding.min = lowest / coding.scale;
        coding.max = highest / coding.scale;
    }
    return coding;
}

static float encode_one(const struct coding *coding, float x) {
    const struct quantize_params *params = coding->params;
    float lowest = (float)params->lowest;
    if (params->mode == MIN_FIRST) {
        const float below_int32_limit = 0x1.fffffep30F;
        float code = roundf(x * coding->scale) - coding->shift,
              highest = MIN((float)params->highest, below_int32_limit);
        return CLAMP_TO_RANGE(code, lowest, highest);
    }
    x = CLAMP_TO_RANGE(x, coding->min, coding->max);
    if (params->mode == SCALED) return params->ties_to_even ? rintf(x * coding->scale) : roundf(x * coding->scale);
    float height = (x - coding->min) * coding->scale;
    return lowest < 0 ? roundf(height + lowest) : height + 0.5F;
}

static void encode(const void *record, const void *in, void *out, size_t count) {
    const struct coding *coding = record;
    enum dtype dtype = coding->params->code_type;
    float codes[256];
    for (size_t done = 0; done < count; done += ARRAY_SIZE(codes)) {
        size_t part = MIN(count - done, ARRAY_SIZE(codes));
        for (size_t i = 0; i < part; i++) codes[i] = encode_one(coding, ((const float *)in)[done + i]);
        convert_elements((char *)out + done * dtype_size(dtype), dtype, codes, DT_FLOAT32, part);
    }
}

static gdbg_status *quantize_compute(struct kernel_call *call) {
    struct channels channels;
    struct coding *codings = NULL;
    TRY(read_channels(call, &channels));
    TRY(SCRATCH(call, codings, channels.count));
    TRY(kernel_output(call, 0, &call->in[0]->shape));
    for (int slot = 1; slot <= 2; slot++) {
        TRY(kernel_output(call, slot, channels.count == 1 ? SCALAR_SHAPE : &call->in[1]->shape));
    }
    const float *min = call->in[1]->data, *max = call->in[2]->data;
    for (size_t i = 0; i < channels.count; i++) {
        if (max[i] < min[i]) return INVALID("max_range (%g) must not be below min_range (%g)", max[i], min[i]);
        codings[i] = encoding_for(call->params, min[i], max[i]);
        ((float *)call->out[1]->data)[i] = codings[i].min;
        ((float *)call->out[2]->data)[i] = codings[i].max;
    }
    channels_map(call->pool, channels, encode, codings, sizeof *codings, call->in[0], call->out[0]);
    return NULL;
}

// In every mode a code stands for (code + shift) * scale + base.
static struct coding decoding_for(const struct quantize_params *params, float min, float max) {
    float lowest = (float)params->lowest, highest = (float)params->highest;
    struct coding coding = {params, .scale = (max - min) / (highest - lowest)};
    if (params->mode == MIN_COMBINED) {
        coding.shift = -lowest;
        coding.base = min;
    } else if (params->mode == MIN_FIRST) {
        coding.base = (max == min ? min : roundf(min / coding.scale) * coding.scale) - lowest * coding.scale;
    } else {
        float from_min = min / (float)(params->lowest + params->narrow), from_max = max / highest;
        coding.scale = lowest == 0 ? from_max : MAX(from_max, from_min);
    }
    return coding;
}

static void decode(const void *record, const void *in, void *out, size_t count) {
    const struct coding coding = *(const struct coding *)record;
    float *values = out;
    convert_elements(values, DT_FLOAT32, in, coding.params->code_type, count);
    for (size_t i = 0; i < count; i++) values[i] = (values[i] + coding.shift) * coding.scale + coding.base;
}

static gdbg_status *dequantize_compute(struct kernel_call *call) {
    struct channels channels;
    struct coding *codings = NULL;
    TRY(read_channels(call, &channels));
    TRY(SCRATCH(call, codings, channels.count));
    const float *min = call->in[1]->data, *max = call->in[2]->data;
    for (size_t i = 0; i < channels.count; i++) codings[i] = decoding_for(call->params, min[i], max[i]);
    AUTO(gdbg_tensor) values = NULL;
    TRY(tensor_new(DT_FLOAT32, &call->in[0]->shape, &values));
    channels_map(call->pool, channels, decode, codings, sizeof *codings, call->in[0], values);
    return tensor_convert(values, call->out_ports[0].dtype, &call->out[0]);
}

const struct kernel_def array_quantize_kernels[] = {
    {"QuantizeV2", DT_ANY, quantize_compute, quantize_prepare},
    {"Dequantize", DT_ANY, dequantize_compute, quantize_prepare},
    {0},
};
