#include "runtime/kernels/onnx/recurrent_attention/attention.h"

#include <math.h>

struct score_bias score_bias_of(const void *data, const struct shape *shape) {
    size_t steps[3] = {0};
    for (int i = 0, axis = shape->rank - 4; i < 3; i++, axis++) {
        if (axis >= 0 && shape->dims[axis] != 1) steps[i] = shape_span(shape, axis + 1, shape->rank);
    }
    return (struct score_bias){data, steps[0], steps[1], steps[2], shape_span(shape, 0, shape->rank)};
}

static struct shape scores_shape(const struct heads *queries, size_t keys) {
    return *SHAPE((int64_t)queries->batch, (int64_t)queries->count, (int64_t)queries->length, (int64_t)keys);
}

gdbg_status *score_bias_check(const struct kernel_call *call, int position, const struct heads *queries, size_t keys) {
    const gdbg_tensor *bias = onnx_input(call, position);
    if (!bias) return NULL;
    const struct shape *shape = &bias->shape;
    struct shape scores = scores_shape(queries, keys);
    bool fits = shape->rank >= 1 && shape->rank <= 4 && shape->dims[shape->rank - 1] == scores.dims[3];
    for (int axis = 0; fits && axis < shape->rank - 1; axis++)
        fits = shape->dims[axis] == 1 || shape->dims[axis] == scores.dims[axis + 4 - shape->rank];
    if (fits) return NULL;
    return INVALID(
        "%s has shape %s, which does not broadcast to the scores, whose batch, heads, queries and keys are %s",
        argument_name(call, position), SHAPE_TEXT(shape), SHAPE_TEXT(&scores));
}

gdbg_status *score_bias_read(const struct kernel_call *call, int position, const struct heads *queries, size_t keys,
                             struct score_bias *out) {
    const gdbg_tensor *bias = onnx_input(call, position);
    TRY(score_bias_check(call, position, queries, keys));
    if (!bias) return NULL;
    *out = score_bias_of(bias->data, &bias->shape);
    out->tensor = bias;
    return NULL;
}

gdbg_status *attention_output_scores(struct kernel_call *call, int position, size_t keys, struct attention *attention) {
    struct shape shape = scores_shape(&attention->queries, keys);
    return onnx_output(call, position, &shape, &attention->scores);
}

gdbg_status *key_spans_new(struct kernel_call *call, size_t batch, struct key_span span, struct key_span **out) {
    TRY(SCRATCH(call, *out, batch));
    for (size_t item = 0; item < batch; item++) (*out)[item] = span;
    return NULL;
}

double attention_scale(const struct node *node, const struct heads *queries) {
    float scale = attr_float(node, "scale");
    return scale != 0 ? scale : 1 / sqrt((double)MAX(queries->size, 1));
}

gdbg_status *attention_run(const struct core_env *env, const struct attention *attention) {
    const struct heads *out = &attention->out;
    if (!out->batch || !out->count || !out->length) return NULL;
    if (!out->size && !(attention->scores && attention->scores->count)) return NULL;
    if (env->device) return attention_launch(env, attention);
    return (out->dtype == DT_FLOAT64 ? attention_run_f64 : attention_run_f32)(env, attention);
}
