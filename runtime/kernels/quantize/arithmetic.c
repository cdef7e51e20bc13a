// Sums, products, convolutions and pooling of 8-bit codes. Each operand is recoded as int32, so that code 0 stands for
// 0, and then the plain cores do the work.
#include "runtime/kernels/combine.h"
#include "runtime/kernels/cores/conv.h"
#include "runtime/kernels/cores/matmul.h"
#include "runtime/kernels/cores/pooling.h"
#include "runtime/kernels/nn/window_attrs.h"
#include "runtime/kernels/quantize/codes.h"
#include "runtime/tensor/convert.h"
#include "runtime/tensor/strided.h"

#include <math.h>

enum { BYTE_CODES = 256 };

struct recoded_pair {
    gdbg_tensor *codes[2];
    struct code_range ranges[2], result;
};

static void recoded_pair_free(struct recoded_pair *pair) {
    for (int i = 0; i < 2; i++) tensor_release(pair->codes[i]);
}

// Inputs 0 and 1, whose ranges follow them.
static gdbg_status *read_pair(const struct kernel_call *call, struct recoded_pair *pair) {
    if (call->out_ports[0].dtype != DT_QINT32)
        return INVALID("the result must be qint32, not %s", dtype_name(call->out_ports[0].dtype));
    for (int i = 0; i < 2; i++) {
        TRY(code_range_read(call, i, 2 + 2 * i, 3 + 2 * i, &pair->ranges[i]));
        if (dtype_size(call->in[i]->dtype) != 1)
            return INVALID("%s must have 8 bits, but is %s", kernel_input_name(call, i),
                           dtype_name(call->in[i]->dtype));
        TRY(codes_widen(call->in[i], &pair->codes[i]));
    }
    return NULL;
}

static gdbg_status *expect_rising_ranges(const struct kernel_call *call, const struct recoded_pair *pair) {
    for (int i = 0; i < 2; i++) {
        if (pair->ranges[i].max > pair->ranges[i].min) continue;
        return INVALID("the range of %s must rise, but is from %g to %g", kernel_input_name(call, i),
                       pair->ranges[i].min, pair->ranges[i].max);
    }
    return NULL;
}

// For products: one step of the result is a step of each operand.
static gdbg_status *read_factors(const struct kernel_call *call, struct recoded_pair *pair) {
    TRY(read_pair(call, pair));
    float step = 1;
    for (int i = 0; i < 2; i++) {
        int32_t zero = (int32_t)code_of(pair->ranges[i], 0), *codes = pair->codes[i]->data;
        for (size_t j = 0; j < pair->codes[i]->count; j++) codes[j] -= zero;
        step *= (pair->ranges[i].max - pair->ranges[i].min) / (BYTE_CODES - 1);
    }
    return code_range_of(DT_QINT32, step * (float)INT32_MIN, step * (float)INT32_MAX, &pair->result);
}

// For sums: the result's range is symmetric, and `headroom` times as wide as the operands need.
static gdbg_status *read_terms(const struct kernel_call *call, float headroom, struct recoded_pair *pair) {
    TRY(read_pair(call, pair));
    const struct code_range *ranges = pair->ranges;
    float reach = fmaxf(fmaxf(ranges[0].max, -ranges[0].min), fmaxf(ranges[1].max, -ranges[1].min)) * headroom;
    return code_range_of(DT_QINT32, -reach, reach, &pair->result);
}

// The table starts at the range's lowest code.
static void recode(struct recoded_pair *pair, int operand, const int64_t table[BYTE_CODES]) {
    int32_t *codes = pair->codes[operand]->data;
    int64_t lowest = pair->ranges[operand].lowest;
    for (size_t i = 0; i < pair->codes[operand]->count; i++) codes[i] = (int32_t)table[codes[i] - lowest];
}

static gdbg_status *output_combined(struct kernel_call *call, struct recoded_pair *pair, enum combine how) {
    struct shape shape;
    TRY(shape_broadcast(&pair->codes[0]->shape, &pair->codes[1]->shape, &shape));
    for (int i = 0; i < 2; i++) {
        gdbg_tensor *stretched = NULL;
        TRY(tensor_broadcast(call->pool, pair->codes[i], &shape, &stretched));
        tensor_replace(&pair->codes[i], stretched);
    }
    TRY(tensor_unshare(&pair->codes[0]));
    combine_tensors(call->pool, how, pair->codes[0], pair->codes[1]);
    return codes_output(call, pair->codes[0], pair->result);
}

static gdbg_status *multiply_compute(struct kernel_call *call) {
    SCOPED(recoded_pair) pair = {0};
    TRY(read_factors(call, &pair));
    TRY(expect_rising_ranges(call, &pair));
    return output_combined(call, &pair, COMBINE_MUL);
}

// A single code is converted by itself. Many lie on the line through the first two.
static gdbg_status *add_compute(struct kernel_call *call) {
    SCOPED(recoded_pair) pair = {0};
    TRY(read_terms(call, 0x1p14F, &pair));
    TRY(expect_rising_ranges(call, &pair));
    int single = pair.codes[0]->count == 1 ? 0 : pair.codes[1]->count == 1 ? 1 : -1;
    for (int i = 0; i < 2; i++) {
        int64_t table[BYTE_CODES];
        for (int code = 0; code < BYTE_CODES; code++) {
            table[code] = code < 2 || i == single
                              ? code_of(pair.result, code_value(pair.ranges[i], pair.ranges[i].lowest + code))
                              : table[0] + code * (table[1] - table[0]);
        }
        recode(&pair, i, table);
    }
    return output_combined(call, &pair, COMBINE_ADD);
}

static gdbg_status *bias_add_compute(struct kernel_call *call) {
    SCOPED(recoded_pair) pair = {0};
    TRY(read_terms(call, 0x1p17F, &pair));
    TRY(kernel_expect_min_rank(call, 0, 2));
    TRY(kernel_expect_shape(call, 1, SHAPE(call->in[0]->shape.dims[call->in[0]->shape.rank - 1])));
    for (int i = 0; i < 2; i++) {
        int64_t table[BYTE_CODES], zero = i == 1 ? code_of(pair.result, 0) : 0;
        for (int code = 0; code < BYTE_CODES; code++)
            table[code] = code_moved(pair.ranges[i], pair.result, pair.ranges[i].lowest + code) + zero;
        recode(&pair, i, table);
    }
    return output_combined(call, &pair, COMBINE_ADD);
}

static gdbg_status *matmul_prepare(struct kernel_setup *setup) {
    struct matmul *matmul = NULL;
    TRY(KERNEL_PARAMS(setup, matmul));
    matmul->a_transposed = attr_bool(setup->node, "transpose_a");
    matmul->b_transposed = attr_bool(setup->node, "transpose_b");
    return NULL;
}

static gdbg_status *matmul_compute(struct kernel_call *call) {
    SCOPED(recoded_pair) pair = {0};
    AUTO(gdbg_tensor) product = NULL;
    struct matmul matmul = *(const struct matmul *)call->params;
    struct shape shape;
    for (int i = 0; i < 2; i++) TRY(kernel_expect_rank(call, i, 2));
    TRY(read_factors(call, &pair));
    TRY(expect_rising_ranges(call, &pair));
    matmul.a = pair.codes[0];
    matmul.b = pair.codes[1];
    TRY(matmul_shape(&matmul, &shape));
    TRY(tensor_new(DT_INT32, &shape, &product));
    TRY(matmul_run(CORE_ENV(call), &matmul, product));
    return codes_output(call, product, pair.result);
}

static gdbg_status *conv_prepare(struct kernel_setup *setup) {
    return window_plan_prepare(setup, 4, NULL, "dilations");
}

static gdbg_status *conv_compute(struct kernel_call *call) {
    SCOPED(recoded_pair) pair = {0};
    AUTO(gdbg_tensor) results = NULL;
    struct window_plan plan = *(const struct window_plan *)call->params;
    const struct shape *images = &call->in[0]->shape, *filter = &call->in[1]->shape;
    for (int i = 0; i < 2; i++) TRY(kernel_expect_rank(call, i, 4));
    TRY(kernel_expect_shape(call, 1, SHAPE(filter->dims[0], filter->dims[1], images->dims[3], filter->dims[3])));
    TRY(window_plan_take_filter(&plan, filter));
    TRY(read_factors(call, &pair));
    struct conv conv = {GOAL_RESULTS, FILTER_HWIO, 1, .images = pair.codes[0], .filter = pair.codes[1]};
    TRY(windows_place(&plan, images, filter->dims[3], &conv.windows));
    TRY(tensor_new(DT_INT32, &conv.windows.out_shape, &results));
    conv.results = results;
    TRY(conv_run(CORE_ENV(call), &conv));
    return codes_output(call, results, pair.result);
}

static gdbg_status *pool_prepare(struct kernel_setup *setup) { return window_plan_prepare(setup, 4, "ksize", NULL); }

// In float64, where sums of codes are exact. An average is rounded towards 0.
static gdbg_status *pool_compute(struct kernel_call *call) {
    AUTO(gdbg_tensor) images = NULL;
    AUTO(gdbg_tensor) results = NULL;
    struct pooling pooling = {(enum pool_kind)call->def->variant};
    struct code_range range;
    TRY(code_range_read(call, 0, 1, 2, &range));
    TRY(kernel_expect_rank(call, 0, 4));
    TRY(windows_place(call->params, &call->in[0]->shape, call->in[0]->shape.dims[3], &pooling.windows));
    TRY(tensor_convert(call->in[0], DT_FLOAT64, &images));
    TRY(tensor_new(DT_FLOAT64, &pooling.windows.out_shape, &results));
    pooling.images = images;
    pooling.results = results;
    TRY(pooling_run(CORE_ENV(call), &pooling));
    double *values = results->data;
    for (size_t i = 0; i < results->count; i++) values[i] *= 1 + 0x1p-48; // a whole average may be just short
    return codes_output(call, results, range);
}

const struct kernel_def quantized_arithmetic_kernels[] = {
    {"QuantizedMul", DT_ANY, multiply_compute},
    {"QuantizedAdd", DT_ANY, add_compute},
    {"QuantizedBiasAdd", DT_ANY, bias_add_compute},
    {"QuantizedMatMul", DT_ANY, matmul_compute, matmul_prepare},
    {"QuantizedConv2D", DT_ANY, conv_compute, conv_prepare},
    {"QuantizedMaxPool", DT_ANY, pool_compute, pool_prepare, .variant = POOL_MAX_OF_NUMBERS},
    {"QuantizedAvgPool", DT_ANY, pool_compute, pool_prepare, .variant = POOL_AVERAGE},
    {0},
};
