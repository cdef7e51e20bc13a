#include "runtime/kernels/nn/fusion.h"

#include "runtime/kernels/cores/addend.h"
#include "runtime/kernels/cores/batch_norm.h"

#include <math.h>

// A NaN passes through each.
static double leaky(double x, double slope) { return x < 0 ? (slope == 0 ? 0 : x * slope) : x; }
static double leaky_to_six(double x, double slope) { return x > 6 ? 6 : leaky(x, slope); }

#define ACTIVATION(name, expression)             \
    static double name(double x, double slope) { \
        (void)slope;                             \
        return expression;                       \
    }
ACTIVATION(exponential, x < 0 ? expm1(x) : x)
ACTIVATION(hyperbolic, tanh(x))
ACTIVATION(logistic, 1 / (1 + exp(-x)))
ACTIVATION(gelu, 0.5 * erfc(-M_SQRT1_2 * x) * x)
ACTIVATION(rough_gelu, 0.5 * (1 + tanh(M_2_SQRTPI * M_SQRT1_2 * (x + 0.044715 * x * x * x))) * x)

enum fused_kind { FUSED_NOTHING, FUSED_BIAS, FUSED_NORM, FUSED_SUM, FUSED_ACTIVATION, FUSED_LEAK };

static const struct fused_step {
    const char *name;
    enum fused_kind kind;
    double (*activation)(double x, double slope);
} steps[] = {
    {"Identity", FUSED_NOTHING},
    {"BiasAdd", FUSED_BIAS},
    {"FusedBatchNorm", FUSED_NORM},
    {"Add", FUSED_SUM},
    {"Relu", FUSED_ACTIVATION, leaky},
    {"Relu6", FUSED_ACTIVATION, leaky_to_six},
    {"LeakyRelu", FUSED_LEAK, leaky},
    {"Elu", FUSED_ACTIVATION, exponential},
    {"Tanh", FUSED_ACTIVATION, hyperbolic},
    {"Sigmoid", FUSED_ACTIVATION, logistic},
    {"GeluExact", FUSED_ACTIVATION, gelu},
    {"GeluApproximate", FUSED_ACTIVATION, rough_gelu},
};

static enum fused_kind last_step(const struct fusion *fusion) {
    if (fusion->activation) return FUSED_LEAK;
    if (fusion->adds_tensor) return FUSED_SUM;
    return fusion->normalises ? FUSED_NORM : fusion->adds_bias ? FUSED_BIAS : FUSED_NOTHING;
}

gdbg_status *fusion_add_step(struct fusion *fusion, struct bytes name) {
    for (const struct fused_step *step = steps; step < steps + ARRAY_SIZE(steps); step++) {
        if (!bytes_is(name, step->name) || (step->kind && step->kind <= last_step(fusion))) continue;
        fusion->adds_bias |= step->kind == FUSED_BIAS;
        fusion->normalises |= step->kind == FUSED_NORM;
        fusion->adds_tensor |= step->kind == FUSED_SUM;
        if (step->activation) fusion->activation = step->activation;
        if (step->kind == FUSED_ACTIVATION) fusion->slope = 0;
        return NULL;
    }
    return status_new(GDBG_UNIMPLEMENTED, "gdbg cannot fuse '%.*s' there", BYTES_ARGS(name));
}

gdbg_status *fusion_read(const struct node *node, int first, struct fusion *out) {
    *out = (struct fusion){.epsilon = attr_float(node, "epsilon"), .slope = attr_float(node, "leakyrelu_alpha")};
    if (!op_find_attr(node->op, "fused_ops")) return NULL;
    const struct attr *names = attr_list(node, "fused_ops", ATTR_STRING);
    if (names->count == 0) return INVALID("fused_ops must not be empty");
    for (int i = 0; i < names->count; i++) TRY(fusion_add_step(out, names->strings[i]));
    int needed = out->adds_bias + 4 * out->normalises + out->adds_tensor;
    if (node->input_count - first == needed) return NULL;
    return INVALID("its fused_ops take %d arguments, but it has %d", needed, node->input_count - first);
}

struct activation_job {
    const struct fusion *fusion;
    gdbg_tensor *values;
};

static void activate_tile(void *context, struct tile tile) {
    const struct activation_job *job = context;
    const struct fusion *fusion = job->fusion;
    float *floats = job->values->data;
    double *doubles = job->values->data;
    for (size_t i = tile.begin; i < tile.end; i++) {
        if (job->values->dtype == DT_FLOAT32)
            floats[i] = (float)fusion->activation(floats[i], fusion->slope);
        else
            doubles[i] = fusion->activation(doubles[i], fusion->slope);
    }
}

gdbg_status *fusion_apply(struct kernel_call *call, const struct fusion *fusion, int first, int channel_axis) {
    gdbg_tensor *out = call->out[0], *const *next = call->in + first;
    const int64_t channels = out->shape.dims[channel_axis];
    for (int i = 0; i < fusion->adds_bias + 4 * fusion->normalises; i++) {
        if (next[i]->count != (size_t)channels) TRY(kernel_expect_shape(call, first + i, SHAPE(channels)));
    }
    if (fusion->adds_bias) {
        struct shape along = {1, {channels}};
        while (along.rank < out->shape.rank - channel_axis) along.dims[along.rank++] = 1;
        TRY(addend_run(CORE_ENV(call), &(struct addend){out, *next++, &along, 1, 1}));
    }
    if (fusion->normalises) {
        struct batch_norm norm = batch_norm_of(out, channel_axis);
        norm.epsilon = fusion->epsilon;
        norm.scale = *next++;
        norm.offset = *next++;
        norm.mean = *next++;
        norm.variance = *next++;
        TRY(batch_norm_apply(CORE_ENV(call), &norm, out));
    }
    if (fusion->adds_tensor) {
        TRY(kernel_expect_shape(call, (int)(next - call->in), &out->shape));
        TRY(addend_run(CORE_ENV(call), &(struct addend){out, *next, NULL, 1, 1}));
    }
    if (fusion->activation)
        parallel_for(call->pool, out->count, parallel_grain(8), activate_tile, &(struct activation_job){fusion, out});
    return NULL;
}
