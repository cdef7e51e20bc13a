// GroupQueryAttention, and RotaryEmbedding, which it can also do.
#include "runtime/kernels/onnx/recurrent_attention/attention.h"
#include "runtime/kernels/onnx/recurrent_attention/rotary.h"
#include "runtime/tensor/convert.h"

#include <inttypes.h>

// clang-format off
enum {
    IN_QUERY, IN_KEY, IN_VALUE, IN_PAST_KEY, IN_PAST_VALUE, IN_LAST_KEYS, IN_TOTAL, IN_COSINES, IN_SINES, IN_POSITIONS,
    IN_SCORE_BIAS, IN_SINKS, IN_KEY_SCALE, IN_VALUE_SCALE, IN_QUERY_NORM, IN_KEY_NORM, IN_QUERY_LENGTHS,
};
// clang-format on
enum { OUT_OUTPUT, OUT_PRESENT_KEY, OUT_PRESENT_VALUE, OUT_SCORES };

// The parameters are the part of the description that attributes give.
static gdbg_status *group_query_prepare(struct kernel_setup *setup) {
    const struct node *node = setup->node;
    TRY(attr_expect_within(node, "num_heads", 1, INT32_MAX));
    TRY(attr_expect_within(node, "kv_num_heads", 1, INT32_MAX));
    TRY(attr_expect_within(node, "qk_output", 0, 2));
    TRY(attr_refuse_if_set(node, "sliding_window_cache"));
    if (!bytes_is(attr_string(node, "k_quant_type"), "NONE") || !bytes_is(attr_string(node, "v_quant_type"), "NONE"))
        return status_new(GDBG_UNIMPLEMENTED, "gdbg does not support a quantised cache (k_quant_type, v_quant_type)");
    int64_t window = attr_int(node, "local_window_size");
    if (window != -1) TRY(attr_expect_within(node, "local_window_size", 1, INT64_MAX));
    struct attention *attention = NULL;
    TRY(KERNEL_PARAMS(setup, attention));
    attention->causal = attr_int(node, "causal");
    attention->window = (size_t)MAX(window, 0);
    attention->skips_hidden = true;
    attention->softcap = attr_float(node, "softcap");
    attention->stage = attr_int(node, "qk_output") == 2 ? SCORES_WEIGHTS : SCORES_BIASED;
    return attention->window && !attention->causal ? INVALID("local_window_size needs causal=1") : NULL;
}

static gdbg_status *read_heads(const struct kernel_call *call, struct attention *attention) {
    TRY(arguments_expect_pair(call, IN_KEY, IN_VALUE, "key and value"));
    for (int position = IN_QUERY; position <= IN_VALUE; position++) TRY(argument_expect_rank(call, position, 3));
    if (onnx_input(call, IN_KEY)) {
        TRY(heads_of_input(call, IN_QUERY, "num_heads", &attention->queries));
        TRY(heads_of_input(call, IN_KEY, "kv_num_heads", &attention->keys));
        TRY(kernel_expect_same_shape(call, IN_KEY, IN_VALUE));
        TRY(heads_of_input(call, IN_VALUE, "kv_num_heads", &attention->values));
        if (attention->keys.length == attention->queries.length || attention->keys.length == 0) return NULL;
        return INVALID("there are %zu queries in a sequence, but %zu new keys", attention->queries.length,
                       attention->keys.length);
    }
    const gdbg_tensor *packed = call->in[IN_QUERY];
    size_t count = (size_t)attr_int(call->node, "num_heads"), shared = (size_t)attr_int(call->node, "kv_num_heads");
    size_t width = (size_t)packed->shape.dims[2], size = width / (count + 2 * shared);
    if (width % (count + 2 * shared) != 0) {
        return INVALID("query has shape %s, whose last axis does not split into %zu heads of queries, and %zu each of "
                       "keys and values",
                       SHAPE_TEXT(&packed->shape), count, shared);
    }
    attention->queries = heads_in_rows(packed, 0, count, size);
    attention->keys = heads_in_rows(packed, count * size, shared, size);
    attention->values = heads_in_rows(packed, (count + shared) * size, shared, size);
    return NULL;
}

// The sizes of the caches.
struct cache_sizes {
    size_t past, total;
    bool is_prompt; // nothing is cached yet, and a sequence may have padding after it
};

static gdbg_status *read_cache_sizes(const struct kernel_call *call, const struct attention *attention,
                                     struct cache_sizes *out) {
    const struct heads *keys = &attention->keys;
    const gdbg_tensor *past = onnx_input(call, IN_PAST_KEY);
    int64_t total = 0;
    TRY(kernel_int(call, onnx_input_index(call, IN_TOTAL), &total));
    if (total < 0) return INVALID("total_sequence_length is %" PRId64 ", which is negative", total);
    TRY(arguments_expect_pair(call, IN_PAST_KEY, IN_PAST_VALUE, "past_key and past_value"));
    TRY(argument_expect_rank(call, IN_PAST_KEY, 4));
    if (past && past->dtype != keys->dtype)
        return status_new(GDBG_UNIMPLEMENTED, "gdbg does not support a cache of another dtype than the query");
    struct shape shape =
        *SHAPE((int64_t)keys->batch, (int64_t)keys->count, past ? past->shape.dims[2] : 0, (int64_t)keys->size);
    TRY(argument_expect_shape(call, IN_PAST_KEY, &shape));
    TRY(argument_expect_shape(call, IN_PAST_VALUE, &shape));
    *out = (struct cache_sizes){(size_t)shape.dims[2], (size_t)total, (size_t)total == keys->length};
    return NULL;
}

static gdbg_status *read_spans(struct kernel_call *call, struct cache_sizes sizes, struct attention *attention) {
    size_t batch = attention->keys.batch;
    if (onnx_input(call, IN_LAST_KEYS)->count != batch)
        TRY(argument_expect_shape(call, IN_LAST_KEYS, SHAPE((int64_t)batch)));
    const int32_t *last_keys = argument_data(call, IN_LAST_KEYS);
    struct key_span *spans = NULL;
    TRY(SCRATCH(call, spans, batch));
    for (size_t item = 0; item < batch; item++) {
        int64_t count = (int64_t)last_keys[item] + 1;
        int64_t cached = sizes.is_prompt ? 0 : count - (int64_t)attention->keys.length;
        if ((uint64_t)count > sizes.total || (uint64_t)cached > sizes.past) {
            return INVALID("seqlens_k[%zu] is %" PRId32 ", which means %" PRId64 " keys, but there are %zu new ones, "
                           "the cache holds %zu, and total_sequence_length is %zu",
                           item, last_keys[item], count, attention->keys.length, sizes.past, sizes.total);
        }
        spans[item] =
            (struct key_span){(size_t)count, sizes.is_prompt ? 0 : count - (int64_t)attention->queries.length};
    }
    attention->spans = spans;
    return NULL;
}

static gdbg_status *read_positions(struct kernel_call *call, const struct attention *attention, bool is_prompt,
                                   struct rotation *rotation) {
    const gdbg_tensor *given = onnx_input(call, IN_POSITIONS);
    if (given) return rotation_read_rows(call, IN_POSITIONS, is_prompt && given->count > 0, rotation);
    size_t length = attention->queries.length, count = attention->queries.batch * length;
    int64_t *rows = NULL;
    TRY(SCRATCH(call, rows, count));
    for (size_t i = 0; i < count; i++) {
        struct key_span span = attention->spans[i / length];
        int64_t position = span.first_query + (int64_t)(i % length);
        rows[i] = position < (int64_t)span.count ? position : 1; // for padding, as in ONNX Runtime
    }
    rotation->rows = rows;
    return NULL;
}

static gdbg_status *rotate(struct kernel_call *call, bool is_prompt, struct attention *attention) {
    const gdbg_tensor *table = onnx_input(call, IN_COSINES);
    if (!table || !onnx_input(call, IN_SINES)) return INVALID("do_rotary needs cos_cache and sin_cache");
    TRY(argument_expect_rank(call, IN_COSINES, 2));
    struct rotation rotation = {attention->queries, .interleaved = attr_int(call->node, "rotary_interleaved")};
    TRY(rotation_read_tables(call, IN_COSINES, 2 * table->shape.dims[1], &rotation));
    TRY(read_positions(call, attention, is_prompt, &rotation));
    struct heads *parts[] = {&attention->queries, &attention->keys};
    for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
        TRY(heads_unshare(call, DT_FLOAT32, parts[i]));
        rotation.in = rotation.out = *parts[i];
        TRY(rotation_run(CORE_ENV(call), &rotation));
    }
    return NULL;
}

static struct heads item_of(struct heads heads, size_t item, size_t length) {
    heads.data = heads_vector(&heads, item, 0, 0);
    heads.batch = 1;
    heads.length = length;
    return heads;
}

// Puts the new keys or values straight after those that each sequence has cached, and zeros after that.
static gdbg_status *extend_cache(struct kernel_call *call, int which, struct cache_sizes sizes,
                                 struct attention *attention, gdbg_tensor **present) {
    struct heads *fresh = which ? &attention->values : &attention->keys;
    const gdbg_tensor *past = onnx_input(call, IN_PAST_KEY + which);
    int64_t room = (int64_t)MAX(sizes.past, sizes.total);
    TRY(tensor_zeros(DT_FLOAT32, SHAPE((int64_t)fresh->batch, (int64_t)fresh->count, room, (int64_t)fresh->size),
                     present));
    struct heads joined = heads_in_planes(*present);
    for (size_t item = 0; item < fresh->batch; item++) {
        size_t cached = sizes.is_prompt ? 0 : attention->spans[item].count - fresh->length;
        struct heads to = item_of(joined, item, joined.length), added = item_of(*fresh, item, fresh->length);
        struct heads kept = past ? item_of(heads_in_planes(past), item, cached) : (struct heads){0};
        TRY(heads_copy(CORE_ENV(call), &to, 0, &kept));
        TRY(heads_copy(CORE_ENV(call), &to, cached, &added));
    }
    *fresh = joined;
    int slot = onnx_output_slot(call, OUT_PRESENT_KEY + which);
    return slot < 0 ? NULL : tensor_convert(*present, call->out_ports[slot].dtype, &call->out[slot]);
}

static gdbg_status *read_score_terms(struct kernel_call *call, size_t total, struct attention *attention) {
    const gdbg_tensor *bias = onnx_input(call, IN_SCORE_BIAS);
    TRY(argument_expect_rank(call, IN_SCORE_BIAS, 4));
    size_t width = bias ? MAX((size_t)bias->shape.dims[3], total) : total;
    TRY(score_bias_read(call, IN_SCORE_BIAS, &attention->queries, width, &attention->biases[0]));
    TRY(argument_expect_shape(call, IN_SINKS, SHAPE((int64_t)attention->queries.count)));
    attention->sinks = argument_data(call, IN_SINKS);
    if (attention->sinks || attr_int(call->node, "smooth_softmax") != 1) return NULL;
    return ALLOCATED(attention->sinks = arena_zeroed(call->scratch, attention->queries.count, sizeof(float)));
}

static gdbg_status *group_query_compute(struct kernel_call *call) {
    for (int position = IN_KEY_SCALE; position <= IN_QUERY_LENGTHS; position++) TRY(argument_refuse(call, position));
    if (onnx_wants(call, OUT_SCORES) && !attr_int(call->node, "qk_output"))
        return INVALID("it has the output output_qk, but qk_output is 0");
    struct attention attention = *(const struct attention *)call->params;
    struct cache_sizes sizes = {0};
    TRY(read_heads(call, &attention));
    TRY(heads_check(&attention.queries, &attention.keys, &attention.values));
    TRY(read_cache_sizes(call, &attention, &sizes));
    TRY(read_spans(call, sizes, &attention));
    TRY(read_score_terms(call, sizes.total, &attention));
    TRY(heads_output(call, 3, &attention.queries, attention.values.size, &attention.out));
    if (attr_int(call->node, "do_rotary")) TRY(rotate(call, sizes.is_prompt, &attention));

    AUTO(gdbg_tensor) keys = NULL;
    AUTO(gdbg_tensor) values = NULL;
    TRY(extend_cache(call, 0, sizes, &attention, &keys));
    TRY(extend_cache(call, 1, sizes, &attention, &values));
    TRY(attention_output_scores(call, OUT_SCORES, sizes.total, &attention));
    attention.scale = attention_scale(call->node, &attention.queries);
    return attention_run(CORE_ENV(call), &attention);
}

// RotaryEmbedding

// `is_packed_batching` only lifts a limit on the length that gdbg does not have.
static gdbg_status *rotary_compute(struct kernel_call *call) {
    enum { IN_X, IN_ROWS, IN_TABLES };
    const struct node *node = call->node;
    const gdbg_tensor *x = call->in[IN_X];
    if (node_attr(node, "scale") && attr_float(node, "scale") != 1)
        return status_new(GDBG_UNIMPLEMENTED, "gdbg does not support scale=%g", attr_float(node, "scale"));
    TRY(kernel_expect_rank(call, IN_TABLES, 2));
    struct rotation rotation = {.interleaved = attr_int(node, "interleaved")};
    int64_t elements = attr_int(node, "rotary_embedding_dim"), size = 2 * call->in[IN_TABLES]->shape.dims[1];
    if (x->shape.rank == 3 && !elements && size > 0 && x->shape.dims[2] % size == 0)
        rotation.in = heads_in_rows(x, 0, (size_t)(x->shape.dims[2] / size), (size_t)size);
    else
        TRY(heads_of_input(call, IN_X, "num_heads", &rotation.in));
    TRY(rotation_read_tables(call, IN_TABLES, elements, &rotation));
    TRY(heads_output(call, x->shape.rank, &rotation.in, rotation.in.size, &rotation.out));
    if (x->count == 0) return NULL;
    TRY(rotation_read_rows(call, IN_ROWS, call->in[IN_ROWS]->count == 1, &rotation));
    return rotation_run(CORE_ENV(call), &rotation);
}

const struct kernel_def microsoft_group_query_kernels[] = {
    {"GroupQueryAttention", DT_FLOAT32, group_query_compute, group_query_prepare, MICROSOFT_OP},
    {"RotaryEmbedding", DT_FLOAT32, rotary_compute, MICROSOFT_OP},
    {0},
};
