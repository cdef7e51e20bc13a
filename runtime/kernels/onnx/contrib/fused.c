// FusedMatMul, FusedGemm and FusedConv.
#include "runtime/kernels/cores/addend.h"
#include "runtime/kernels/cores/matmul.h"
#include "runtime/kernels/onnx/nn/conv.h"
#include "runtime/kernels/onnx/nn/support.h"
#include "runtime/kernels/onnx/recurrent_attention/arguments.h"
#include "runtime/kernels/onnx/recurrent_attention/named_activation.h"
#include "runtime/tensor/strided.h"

struct fused_attrs {
    bool activates;
    struct named_activation activation;
    struct onnx_conv_attrs conv;
};

static gdbg_status *fused_prepare(struct kernel_setup *setup) {
    const struct node *node = setup->node;
    struct fused_attrs *attrs = NULL;
    TRY(KERNEL_PARAMS(setup, attrs));
    if (node_attr(node, "group")) TRY(onnx_conv_read(node, &attrs->conv));
    struct bytes name = attr_string(node, "activation");
    attrs->activates = name.size > 0;
    if (!attrs->activates) return NULL;
    struct named_activation *activation = &attrs->activation;
    TRY(activation_named(name, activation));
    if (node_attr(node, "activation_alpha")) activation->alpha = attr_float(node, "activation_alpha");
    if (node_attr(node, "activation_beta")) activation->beta = attr_float(node, "activation_beta");
    const struct attr *listed = attr_list(node, "activation_params", ATTR_FLOAT);
    if (listed->count > 0) activation->alpha = listed->floats[0];
    if (listed->count > 1) activation->beta = listed->floats[1];
    return NULL;
}

static void activate_tile(void *context, struct tile tile) {
    const struct kernel_call *call = context;
    const struct fused_attrs *attrs = call->params;
    void *values = tensor_element(call->out[0], tile.begin);
    if (call->out[0]->dtype == DT_FLOAT32)
        activation_apply_f32(&attrs->activation, values, tile.end - tile.begin);
    else
        activation_apply_f64(&attrs->activation, values, tile.end - tile.begin);
}

// Scales the output, adds an optional input to it, and applies the activation.
static gdbg_status *finish(struct kernel_call *call, float alpha, int position, float beta) {
    gdbg_tensor *out = call->out[0];
    const gdbg_tensor *term = beta != 0 ? onnx_input(call, position) : NULL;
    if (term && !broadcasts_to(&term->shape, &out->shape)) {
        return INVALID("%s has shape %s, which does not broadcast to the result's, %s", argument_name(call, position),
                       SHAPE_TEXT(&term->shape), SHAPE_TEXT(&out->shape));
    }
    if (term || alpha != 1) TRY(addend_run(CORE_ENV(call), &(struct addend){out, term, NULL, alpha, term ? beta : 0}));
    const struct fused_attrs *attrs = call->params;
    if (attrs->activates) parallel_for(call->pool, out->count, parallel_grain(4), activate_tile, call);
    return NULL;
}

// The attribute says that an operand's rows lie along its first axis, before those of the batch.
static gdbg_status *matrices_of(const struct kernel_call *call, int input, const char *attr, gdbg_tensor **out) {
    bool moves = attr_int(call->node, attr);
    TRY(kernel_expect_min_rank(call, input, moves ? 3 : 1));
    int rank = call->in[input]->shape.rank, order[MAX_RANK];
    for (int i = 0; i < rank; i++) order[i] = moves && i < rank - 1 ? (i + 1) % (rank - 1) : i;
    return tensor_transpose_on(call->device, call->pool, call->in[input], order, out);
}

static gdbg_status *fused_matmul_compute(struct kernel_call *call) {
    const struct node *node = call->node;
    AUTO(gdbg_tensor) a = NULL;
    AUTO(gdbg_tensor) b = NULL;
    TRY(matrices_of(call, 0, "transBatchA", &a));
    TRY(matrices_of(call, 1, "transBatchB", &b));
    struct matmul matmul = {a, b, attr_int(node, "transA") && a->shape.rank > 1,
                            attr_int(node, "transB") && b->shape.rank > 1};
    struct shape shape;
    TRY(matmul_shape(&matmul, &shape));
    TRY(kernel_output(call, 0, &shape));
    TRY(matmul_run(CORE_ENV(call), &matmul, call->out[0]));
    return finish(call, attr_float(node, "alpha"), 2, attr_float(node, "beta"));
}

static gdbg_status *fused_gemm_compute(struct kernel_call *call) {
    for (int i = 0; i < 2; i++) TRY(kernel_expect_rank(call, i, 2));
    return fused_matmul_compute(call);
}

static gdbg_status *fused_conv_compute(struct kernel_call *call) {
    const struct fused_attrs *attrs = call->params;
    struct conv conv;
    TRY(onnx_conv_describe(&attrs->conv, call->in[0], call->in[1], onnx_input(call, 2), &conv));
    TRY(kernel_output(call, 0, &conv.windows.out_shape));
    conv.results = call->out[0];
    TRY(conv_run(CORE_ENV(call), &conv));
    return finish(call, 1, 3, 1);
}

static bool device_fuses(const struct node *node, struct kernel_choice choice) {
    return device_computes(node, choice) && attr_string(node, "activation").size == 0;
}

const struct kernel_def microsoft_fused_kernels[] = {
    FLOAT_ROWS("FusedConv", fused_conv_compute, fused_prepare, MICROSOFT_OP),
    FLOAT_ROWS("FusedGemm", fused_gemm_compute, fused_prepare, MICROSOFT_OP),
    FLOAT_ROWS("FusedMatMul", fused_matmul_compute, fused_prepare, MICROSOFT_OP, ON_DEVICE(device_fuses)),
    {0},
};
