// Attention.
#include "runtime/kernels/device/support.h"
#include "runtime/kernels/onnx/recurrent_attention/attention.h"
#include "runtime/tensor/convert.h"

#include <inttypes.h>
#include <math.h>

enum { IN_Q, IN_K, IN_V, IN_MASK, IN_PAST_KEY, IN_PAST_VALUE, IN_REAL_KEYS };
enum { OUT_Y, OUT_PRESENT_KEY, OUT_PRESENT_VALUE, OUT_SCORES };

// The parameters are the part of the description that attributes give.
static gdbg_status *attention_prepare(struct kernel_setup *setup) {
    const struct node *node = setup->node;
    struct attention *attention = NULL;
    TRY(KERNEL_PARAMS(setup, attention));
    TRY(attr_expect_within(node, "qk_matmul_output_mode", SCORES_SCALED, SCORES_WEIGHTS));
    attention->stage = (enum score_stage)attr_int(node, "qk_matmul_output_mode");
    attention->causal = attr_int(node, "is_causal");
    attention->softcap = attr_float(node, "softcap");
    return attr_float_dtype(node, "softmax_precision", &attention->softmax_dtype);
}

// Widens a row of the mask to all the keys. Booleans become 0 and -Inf, and keys past its end get -Inf.
static void read_mask_row(const gdbg_tensor *mask, size_t row, size_t keys, double *out) {
    size_t width = (size_t)mask->shape.dims[mask->shape.rank - 1];
    tensor_read_doubles(mask, row * width, width, out);
    if (mask->dtype == DT_BOOL) {
        for (size_t key = 0; key < width; key++) out[key] = out[key] != 0 ? 0 : -INFINITY;
    }
    for (size_t key = width; key < keys; key++) out[key] = -INFINITY;
}

static gdbg_status *read_mask(struct kernel_call *call, struct attention *attention) {
    const gdbg_tensor *mask = onnx_input(call, IN_MASK);
    if (!mask) return NULL;
    struct shape shape = mask->shape;
    size_t keys = attention->keys.length, width = shape.rank ? (size_t)shape.dims[shape.rank - 1] : keys;
    TRY(score_bias_check(call, IN_MASK, &attention->queries, MIN(width, keys)));
    enum dtype dtype = attention->queries.dtype;
    char *data = mask->data;
    if (!call->device && (mask->dtype != dtype || width < keys)) {
        shape.dims[shape.rank - 1] = (int64_t)keys;
        size_t count = 0;
        double *line = NULL;
        TRY(shape_count(&shape, &count));
        TRY(SCRATCH(call, line, count ? keys : 0));
        TRY(ALLOCATED(data = arena_alloc(call->scratch, count, dtype_size(dtype))));
        for (size_t row = 0; row * keys < count; row++) {
            read_mask_row(mask, row, keys, line);
            convert_elements(data + row * keys * dtype_size(dtype), dtype, line, DT_FLOAT64, keys);
        }
    }
    attention->biases[0] = score_bias_of(data, &shape);
    attention->biases[0].tensor = mask;
    return NULL;
}

// With a cache that is kept outside the op, the queries are the last of the keys that are not padding.
static gdbg_status *read_spans(struct kernel_call *call, size_t past, struct attention *attention) {
    size_t batch = attention->queries.batch, keys = attention->keys.length;
    struct key_span *spans = NULL;
    TRY(key_spans_new(call, batch, (struct key_span){keys, (int64_t)past}, &spans));
    attention->spans = spans;
    TRY(argument_expect_shape(call, IN_REAL_KEYS, SHAPE((int64_t)batch)));
    const int64_t *counts = argument_data(call, IN_REAL_KEYS);
    if (counts && onnx_input(call, IN_PAST_KEY)) return INVALID("nonpad_kv_seqlen cannot be given with past_key");
    for (size_t item = 0; counts && item < batch; item++) {
        if ((uint64_t)counts[item] > keys)
            return INVALID("nonpad_kv_seqlen[%zu] is %" PRId64 ", but there are %zu keys", item, counts[item], keys);
        spans[item] = (struct key_span){(size_t)counts[item], counts[item] - (int64_t)attention->queries.length};
    }
    return NULL;
}

static gdbg_status *attention_compute(struct kernel_call *call) {
    struct attention attention = *(const struct attention *)call->params;
    struct heads *queries = &attention.queries, *keys = &attention.keys, *values = &attention.values;
    int rank = call->in[IN_Q]->shape.rank;
    TRY(heads_of_input(call, IN_Q, "q_num_heads", queries));
    for (int i = IN_K; i <= IN_V; i++) TRY(kernel_expect_rank(call, i, rank));
    TRY(heads_of_input(call, IN_K, "kv_num_heads", keys));
    TRY(heads_of_input(call, IN_V, "kv_num_heads", values));
    TRY(heads_check(queries, keys, values));
    TRY(arguments_expect_pair(call, IN_PAST_KEY, IN_PAST_VALUE, "past_key and past_value"));
    size_t new_keys = keys->length;
    TRY(heads_extend_cache(call, IN_PAST_KEY, OUT_PRESENT_KEY, keys));
    TRY(heads_extend_cache(call, IN_PAST_VALUE, OUT_PRESENT_VALUE, values));
    TRY(heads_check(queries, keys, values));
    if (values->dtype != queries->dtype) TRY(heads_unshare(call, queries->dtype, values));

    TRY(heads_output(call, rank, queries, values->size, &attention.out));
    TRY(attention_output_scores(call, OUT_SCORES, keys->length, &attention));
    TRY(read_mask(call, &attention));
    TRY(read_spans(call, keys->length - new_keys, &attention));
    attention.scale = attention_scale(call->node, queries);
    return attention_run(CORE_ENV(call), &attention);
}

static bool device_attends(const struct node *node, struct kernel_choice choice) {
    int mask = node_input_at(node, IN_MASK);
    enum dtype of_mask = mask < 0 ? DT_BOOL : node->input_ports[mask].dtype, of_softmax = DT_INVALID;
    bool has_room_for_cache = node_input_at(node, IN_PAST_KEY) < 0 || (node_output_at(node, OUT_PRESENT_KEY) >= 0 &&
                                                                       node_output_at(node, OUT_PRESENT_VALUE) >= 0);
    if (!device_computes(node, choice) || !status_ok(attr_float_dtype(node, "softmax_precision", &of_softmax)))
        return false;
    return has_room_for_cache && (of_mask == DT_BOOL || of_mask == choice.dtype) &&
           node->input_ports[IN_V].dtype == choice.dtype &&
           (!of_softmax || dtype_size(of_softmax) >= dtype_size(choice.def->dtype)) &&
           node_input_at(node, IN_REAL_KEYS) < 0 && node_output_at(node, OUT_SCORES) < 0;
}

const struct kernel_def onnx_attention_kernels[] = {
    {"Attention", DT_FLOAT32, attention_compute, attention_prepare, ALL_OPSETS, ON_DEVICE(device_attends)},
    {"Attention", DT_FLOAT64, attention_compute, attention_prepare, ALL_OPSETS, ON_DEVICE(device_attends)},
    {0},
};
