#include "runtime/kernels/onnx/control/flex_attention.h"

#include "runtime/graph/bodies.h"
#include "runtime/kernels/calls.h"
#include "runtime/kernels/containers/elements.h"
#include "runtime/kernels/cores/matmul.h"
#include "runtime/kernels/cores/softmax.h"
#include "runtime/kernels/onnx/onnx.h"
#include "runtime/tensor/convert.h"

#include <math.h>

enum { BATCH, HEADS, LENGTH, WIDTH, RANK };
enum { QUERIES, KEYS, VALUES, OWN_INPUTS };

const struct graph *flex_modifier(const struct node *node, enum flex_stage stage) {
    if (stage != FLEX_SCORES && stage != FLEX_WEIGHTS) return NULL;
    return node_subgraph(node, stage == FLEX_SCORES ? "score_mod" : "prob_mod");
}

// The arithmetic

// The heads of `rows` that share one of `other` are multiplied by it as one matrix. `*rows` becomes the product.
static gdbg_status *multiply_by_heads(const struct core_env *env, gdbg_tensor **rows, const gdbg_tensor *other,
                                      bool are_keys) {
    const int64_t *left = (*rows)->shape.dims, *right = other->shape.dims;
    if ((*rows)->shape.rank != RANK || other->shape.rank != RANK || left[BATCH] != right[BATCH] || right[HEADS] == 0 ||
        left[HEADS] % right[HEADS] != 0 || left[WIDTH] != right[are_keys ? WIDTH : LENGTH]) {
        return INVALID("%s of shape %s does not fit %s of shape %s", are_keys ? "K" : "V", SHAPE_TEXT(&other->shape),
                       are_keys ? "Q" : "weights", SHAPE_TEXT(&(*rows)->shape));
    }
    struct shape grouped = *SHAPE(left[BATCH], right[HEADS], left[HEADS] / right[HEADS] * left[LENGTH], left[WIDTH]);
    struct shape shape = *SHAPE(left[BATCH], left[HEADS], left[LENGTH], right[are_keys ? LENGTH : WIDTH]);
    AUTO(gdbg_tensor) operand = NULL;
    AUTO(gdbg_tensor) product = NULL;
    gdbg_tensor *result = NULL;
    TRY(tensor_view(*rows, (*rows)->dtype, &grouped, 0, &operand));
    grouped.dims[WIDTH] = shape.dims[WIDTH];
    TRY(tensor_new(operand->dtype, &grouped, &product));
    TRY(matmul_run(env, &(struct matmul){operand, other, .b_transposed = are_keys}, product));
    TRY(tensor_view(product, product->dtype, &shape, 0, &result));
    tensor_replace(rows, result);
    return NULL;
}

static gdbg_status *scale_queries(const struct node *node, gdbg_tensor **queries) {
    double width = (*queries)->shape.rank == RANK ? (double)(*queries)->shape.dims[WIDTH] : 1;
    double scale = node_attr(node, "scale") ? attr_float(node, "scale") : 1 / sqrt(width);
    TRY(tensor_unshare(queries));
    size_t count = (*queries)->count;
    for (size_t i = 0; (*queries)->dtype == DT_FLOAT32 && i < count; i++)
        ((float *)(*queries)->data)[i] *= (float)scale;
    for (size_t i = 0; (*queries)->dtype == DT_FLOAT64 && i < count; i++) ((double *)(*queries)->data)[i] *= scale;
    return NULL;
}

static gdbg_status *normalise(const struct core_env *env, gdbg_tensor **scores) {
    if ((*scores)->shape.rank != RANK) return INVALID("the scores have shape %s", SHAPE_TEXT(&(*scores)->shape));
    AUTO(gdbg_tensor) weights = NULL;
    TRY(tensor_new((*scores)->dtype, &(*scores)->shape, &weights));
    TRY(softmax_run(env, &(struct softmax){*scores, weights, WIDTH, RANK}));
    tensor_replace(scores, STEAL(weights));
    return NULL;
}

gdbg_status *flex_advance(const struct kernel_call *call, const struct flex_stretch *stretch, gdbg_tensor **out) {
    enum { ONNX_DOUBLE = 11 };
    const struct core_env env = {call->pool, call->scratch};
    bool is_wide = stretch->value->dtype == DT_FLOAT64 || attr_int(call->node, "softmax_precision") == ONNX_DOUBLE;
    AUTO(gdbg_tensor) value = NULL;
    TRY(tensor_fetch(stretch->value));
    TRY(tensor_convert(stretch->value, is_wide ? DT_FLOAT64 : DT_FLOAT32, &value));
    if (stretch->from == FLEX_QUERIES) {
        TRY(scale_queries(call->node, &value));
        TRY(multiply_by_heads(&env, &value, stretch->keys, true));
    }
    if (stretch->from < FLEX_WEIGHTS && stretch->to >= FLEX_WEIGHTS) TRY(normalise(&env, &value));
    if (stretch->to == FLEX_OUTPUT) TRY(multiply_by_heads(&env, &value, stretch->values, false));
    TRY(tensor_convert(value, stretch->dtype, out));
    return tensor_seal(*out);
}

// The kernel

struct flex_progress {
    struct object object;
    enum flex_stage stage;
    struct tensor_vector arguments; // the first is what is at hand, and the others are the outer values
};

static gdbg_status *progress_copy(struct object *to, const struct object *from) {
    const struct flex_progress *progress = (const struct flex_progress *)from;
    struct flex_progress *copy = (struct flex_progress *)to;
    copy->stage = progress->stage;
    return tensor_vector_extend(&copy->arguments, progress->arguments.items, progress->arguments.count);
}

static void progress_destroy(struct object *object) {
    tensor_vector_free(&((struct flex_progress *)object)->arguments);
}

static const struct object_type progress_type = {"attention", sizeof(struct flex_progress), progress_copy,
                                                 progress_destroy};

// A reply is kept before anything is computed, since Ctrl-C may cut that short.
static gdbg_status *resume(struct kernel_call *call, struct flex_progress **out) {
    struct object **kept = call->calls->progress;
    bool is_new = !*kept;
    TRY(is_new ? ALLOCATED(*kept = object_new(&progress_type)) : object_unshare(kept));
    struct flex_progress *progress = *out = (struct flex_progress *)*kept;
    if (is_new) {
        TRY(tensor_vector_extend(&progress->arguments, &call->in[QUERIES], 1));
        TRY(tensor_vector_extend(&progress->arguments, call->in + OWN_INPUTS, (size_t)call->in_count - OWN_INPUTS));
    }
    if (!call->calls->reply) return NULL;
    gdbg_tensor **value = &progress->arguments.items[0], *changed = call->calls->reply->results[0];
    if (!shape_equal(&changed->shape, &(*value)->shape)) {
        return INVALID("'%s' must keep the shape %s, but gives %s", flex_modifier(call->node, progress->stage)->name,
                       SHAPE_TEXT(&(*value)->shape), SHAPE_TEXT(&changed->shape));
    }
    tensor_replace(value, tensor_retain(changed));
    return NULL;
}

static gdbg_status *check_inputs(const struct kernel_call *call) {
    for (int i = 0; i < OWN_INPUTS; i++) TRY(kernel_expect_rank(call, i, RANK));
    const struct shape *keys = &call->in[KEYS]->shape;
    return kernel_expect_shape(
        call, VALUES,
        SHAPE(keys->dims[BATCH], keys->dims[HEADS], keys->dims[LENGTH], call->in[VALUES]->shape.dims[WIDTH]));
}

static gdbg_status *flex_attention_compute(struct kernel_call *call) {
    const struct node *node = call->node;
    struct flex_stretch stretch = {FLEX_QUERIES,   FLEX_OUTPUT,      call->in[QUERIES],
                                   call->in[KEYS], call->in[VALUES], call->out_ports[0].dtype};
    TRY(check_inputs(call));
    if (!flex_modifier(node, FLEX_SCORES) && !flex_modifier(node, FLEX_WEIGHTS))
        return flex_advance(call, &stretch, &call->out[0]);

    struct flex_progress *progress = NULL;
    TRY(resume(call, &progress));
    stretch.from = progress->stage;
    stretch.value = progress->arguments.items[0];
    for (stretch.to = stretch.from + 1; stretch.to < FLEX_OUTPUT && !flex_modifier(node, stretch.to);) stretch.to++;
    const struct graph *modifier = flex_modifier(node, stretch.to);
    if (!modifier) return flex_advance(call, &stretch, &call->out[0]);

    gdbg_tensor *value = NULL;
    stretch.dtype = modifier->args.items[0]->outputs[0].dtype;
    TRY(flex_advance(call, &stretch, &value));
    tensor_replace(&progress->arguments.items[0], value);
    progress->stage = stretch.to;
    return kernel_request_call(
        call, (struct call_request){modifier, progress->arguments.items, progress->arguments.count, -1});
}

const struct kernel_def onnx_flex_attention_kernels[] = {
    {"FlexAttention", DT_ANY, flex_attention_compute, ALL_OPSETS},
    {0},
};
