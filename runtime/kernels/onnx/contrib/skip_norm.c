// SkipLayerNormalization and SkipSimplifiedLayerNormalization.
#include "runtime/kernels/cores/addend.h"
#include "runtime/kernels/onnx/nn/layer_norm.h"
#include "runtime/kernels/onnx/nn/support.h"
#include "runtime/kernels/onnx/recurrent_attention/arguments.h"

enum { IN_INPUT, IN_SKIP, IN_GAMMA, IN_BETA };
enum { OUT_OUTPUT, OUT_MEAN, OUT_INVERSE_DEVIATION, OUT_SUM };
enum { CENTRED, SIMPLIFIED };

struct skip_sum {
    const float *input, *skip, *bias; // the last may be NULL
    size_t width, skip_rows;
    float *out;
};

CPU_CLONES static void add_rows(void *context, struct tile tile) {
    const struct skip_sum job = *(const struct skip_sum *)context;
    for (size_t row = tile.begin; row < tile.end; row++) {
        const float *input = job.input + row * job.width, *skip = job.skip + row % job.skip_rows * job.width;
        float *out = job.out + row * job.width;
        for (size_t i = 0; i < job.width; i++) out[i] = input[i] + skip[i];
        for (size_t i = 0; i < (job.bias ? job.width : 0); i++) out[i] += job.bias[i];
    }
}

static gdbg_status *add_skip(const struct kernel_call *call, const gdbg_tensor *bias, gdbg_tensor *sum) {
    const gdbg_tensor *input = call->in[IN_INPUT], *skip = call->in[IN_SKIP];
    if (call->device) {
        const struct shape *shapes[] = {&input->shape, &skip->shape};
        TRY(launch_map(call->device, MAP_AddV2, sum, (struct map_operands){{input, skip}, shapes, 2}));
        return addend_run(CORE_ENV(call), &(struct addend){sum, bias, NULL, 1, 1});
    }
    size_t width = (size_t)input->shape.dims[input->shape.rank - 1];
    struct skip_sum job = {input->data, skip->data, bias ? bias->data : NULL, width, skip->count / width, sum->data};
    parallel_for(call->pool, input->count / width, parallel_grain(width), add_rows, &job);
    return NULL;
}

static gdbg_status *skip_norm_compute(struct kernel_call *call) {
    bool is_rms = call->def->variant == SIMPLIFIED;
    int bias = is_rms ? IN_BETA : IN_BETA + 1;
    const gdbg_tensor *input = call->in[IN_INPUT], *skip = call->in[IN_SKIP];
    TRY(kernel_expect_min_rank(call, IN_INPUT, 2));
    const struct shape *shape = &input->shape;
    int64_t width = shape->dims[shape->rank - 1];
    bool is_shared = shape->rank == 3 && broadcasts_to(&skip->shape, shape) && skip->shape.rank >= 2 &&
                     skip->count == shape_span(shape, 1, 3) && (skip->shape.rank == 2 || skip->shape.dims[0] == 1);
    if (!is_shared) TRY(kernel_expect_same_shape(call, IN_INPUT, IN_SKIP));
    for (int position = IN_GAMMA; position <= bias; position++)
        TRY(argument_expect_shape(call, position, SHAPE(width)));
    if (width == 0) return INVALID("the input has shape %s, so its rows are empty", SHAPE_TEXT(shape));

    struct layer_norm norm = {.width = (size_t)width, .epsilon = attr_float(call->node, "epsilon"), .is_rms = is_rms};
    norm.scale = call->in[IN_GAMMA];
    norm.bias = is_rms ? NULL : onnx_input(call, IN_BETA);
    struct shape rows = *shape;
    rows.dims[rows.rank - 1] = 1;
    gdbg_tensor *sum = NULL;
    TRY(kernel_output(call, OUT_OUTPUT, shape));
    TRY(onnx_output(call, OUT_MEAN, &rows, &norm.mean));
    TRY(onnx_output(call, OUT_INVERSE_DEVIATION, &rows, &norm.inverse_deviation));
    TRY(onnx_output(call, OUT_SUM, shape, &sum));
    if (input->count == 0) return NULL;
    norm.out = call->out[OUT_OUTPUT];
    norm.x = sum ? sum : norm.out;
    TRY(add_skip(call, onnx_input(call, bias), sum ? sum : norm.out));
    return layer_norm_run(CORE_ENV(call), &norm);
}

const struct kernel_def microsoft_skip_norm_kernels[] = {
    {"SkipLayerNormalization", DT_FLOAT32, skip_norm_compute, .variant = CENTRED, MICROSOFT_OP, DEVICE_COMPUTES},
    {"SkipSimplifiedLayerNormalization", DT_FLOAT32, skip_norm_compute, .variant = SIMPLIFIED, MICROSOFT_OP,
     DEVICE_COMPUTES},
    {0},
};
