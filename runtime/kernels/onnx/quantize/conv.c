// ConvInteger and QLinearConv. The integers, less their zero points, are convolved as floats that are wide enough to
// hold every partial sum exactly.
#include "runtime/kernels/onnx/nn/conv.h"
#include "runtime/kernels/onnx/quantize/quantization.h"
#include "runtime/tensor/convert.h"

#include <math.h>

// The positions of the inputs.
struct integer_conv {
    int x, x_zero_point, w, w_zero_point;
};

// An optional input with one number, or one for each filter.
static gdbg_status *read_for_filters(struct kernel_call *call, int position, int64_t filters, float **out) {
    const gdbg_tensor *input = onnx_input(call, position);
    if (input && input->count != 1) TRY(argument_expect_shape(call, position, SHAPE(filters)));
    TRY(SCRATCH_ZEROED(call, *out, filters));
    for (size_t i = 0; input && i < (size_t)filters; i++) (*out)[i] = (float)tensor_double_at(input, i % input->count);
    return NULL;
}

CPU_CLONES static bool float32_is_exact(const gdbg_tensor *weights, size_t filter_size) {
    const float *values = weights->data;
    for (size_t at = 0; at < weights->count; at += filter_size) {
        int64_t sum = 0;
        for (size_t i = at; i < at + filter_size; i++) sum += (int32_t)fabsf(values[i]);
        if (sum * UINT8_MAX > 1 << 24) return false;
    }
    return true;
}

static gdbg_status *centred(struct kernel_call *call, const gdbg_tensor *codes, const struct quantization *how,
                            enum dtype dtype, gdbg_tensor **out) {
    TRY(tensor_new(dtype, &codes->shape, out));
    dequantize_run(call->pool, how, codes, *out);
    return NULL;
}

// Gives the sums as float32 or float64.
static gdbg_status *convolve(struct kernel_call *call, struct integer_conv in, const gdbg_tensor *bias,
                             gdbg_tensor **out) {
    struct conv conv;
    TRY(onnx_conv_describe(call->params, onnx_input(call, in.x), onnx_input(call, in.w), bias, &conv));
    const struct shape *filters = &conv.filter->shape;
    float *zeros = NULL;
    TRY(read_for_filters(call, in.w_zero_point, filters->dims[0], &zeros));
    struct quantization of_x, of_w = {NULL, zeros, (size_t)filters->dims[0], shape_span(filters, 1, filters->rank)};
    TRY(quantization_of_tensor(call, -1, in.x_zero_point, &of_x));

    AUTO(gdbg_tensor) x = NULL;
    AUTO(gdbg_tensor) narrow_w = NULL;
    AUTO(gdbg_tensor) w = NULL;
    AUTO(gdbg_tensor) sums = NULL;
    TRY(centred(call, conv.filter, &of_w, DT_FLOAT32, &narrow_w));
    enum dtype dtype = float32_is_exact(narrow_w, of_w.inner) ? DT_FLOAT32 : DT_FLOAT64;
    TRY(tensor_convert(narrow_w, dtype, &w));
    TRY(centred(call, conv.images, &of_x, dtype, &x));
    TRY(tensor_new(dtype, &conv.windows.out_shape, &sums));
    conv.images = x, conv.filter = w, conv.results = sums, conv.bias = NULL;
    TRY(conv_run(CORE_ENV(call), &conv));
    *out = STEAL(sums);
    return NULL;
}

static gdbg_status *conv_integer_compute(struct kernel_call *call) {
    AUTO(gdbg_tensor) sums = NULL;
    TRY(convolve(call, (struct integer_conv){.x = 0, .w = 1, .x_zero_point = 2, .w_zero_point = 3}, NULL, &sums));
    return tensor_convert(sums, DT_INT32, &call->out[0]);
}

enum { IN_X, IN_X_SCALE, IN_X_ZERO, IN_W, IN_W_SCALE, IN_W_ZERO, IN_Y_SCALE, IN_Y_ZERO, IN_BIAS };

struct conv_rescaling {
    const gdbg_tensor *sums;
    const int32_t *bias; // may be NULL
    const float *factors;
    size_t channels, pixels;
    float *out; // may be the sums
};

CPU_CLONES static void rescale_planes(void *context, struct tile tile) {
    const struct conv_rescaling *job = context;
    int32_t sums[512];
    for (size_t plane = tile.begin; plane < tile.end; plane++) {
        int32_t bias = job->bias ? job->bias[plane % job->channels] : 0;
        float factor = job->factors[plane % job->channels];
        for (size_t at = plane * job->pixels, end = at + job->pixels; at < end; at += ARRAY_SIZE(sums)) {
            size_t count = MIN(end - at, ARRAY_SIZE(sums));
            convert_elements(sums, DT_INT32, tensor_element(job->sums, at), job->sums->dtype, count);
            for (size_t i = 0; i < count; i++) job->out[at + i] = (float)(sums[i] + bias) * factor;
        }
    }
}

static gdbg_status *qlinear_conv_compute(struct kernel_call *call) {
    AUTO(gdbg_tensor) sums = NULL;
    AUTO(gdbg_tensor) scaled = NULL;
    TRY(convolve(call, (struct integer_conv){IN_X, IN_X_ZERO, IN_W, IN_W_ZERO}, onnx_input(call, IN_BIAS), &sums));
    const struct shape *shape = &sums->shape;
    struct quantization x, y;
    float *factors = NULL;
    TRY(quantization_of_tensor(call, IN_X_SCALE, IN_X_ZERO, &x));
    TRY(quantization_of_tensor(call, IN_Y_SCALE, IN_Y_ZERO, &y));
    TRY(read_for_filters(call, IN_W_SCALE, shape->dims[1], &factors));
    for (int64_t i = 0; i < shape->dims[1]; i++) factors[i] = *x.scales * factors[i] / *y.scales;
    TRY(tensor_convert(sums, DT_FLOAT32, &scaled));
    struct conv_rescaling job = {
        sums,        argument_data(call, IN_BIAS), factors, (size_t)shape->dims[1], shape_span(shape, 2, shape->rank),
        scaled->data};
    parallel_for(call->pool, sums->count ? sums->count / job.pixels : 0, parallel_grain(job.pixels), rescale_planes,
                 &job);
    return rounded_output(call, scaled, IN_Y_ZERO);
}

const struct kernel_def onnx_integer_conv_kernels[] = {
    {"ConvInteger", DT_ANY, conv_integer_compute, onnx_conv_prepare, ALL_OPSETS},
    {"QLinearConv", DT_ANY, qlinear_conv_compute, onnx_conv_prepare, ALL_OPSETS},
    {0},
};
