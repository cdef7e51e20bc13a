// Attention, QAttention and MultiHeadAttention.
#include "runtime/kernels/onnx/recurrent_attention/attention.h"

#include "runtime/kernels/cores/addend.h"
#include "runtime/kernels/cores/matmul.h"
#include "runtime/kernels/device/launch.h"
#include "runtime/kernels/onnx/quantize/integer_product.h"

#include <float.h>
#include <inttypes.h>

static gdbg_status *attention_prepare(struct kernel_setup *setup) {
    TRY(attr_expect_within(setup->node, "num_heads", 1, INT32_MAX));
    TRY(attr_refuse_if_set(setup->node, "do_rotary"));
    return attr_refuse_if_set(setup->node, "past_present_share_buffer");
}

// Masks. They add finite numbers, so a query that may see no key still weighs them all.

enum mask_form {
    MASK_NONE,
    MASK_ENDS,            // [batch]
    MASK_ENDS_AND_STARTS, // [2 * batch]
    MASK_OF_KEYS,         // [batch, keys]
    MASK_OF_PAIRS,        // [batch, queries, keys]
};

struct key_mask {
    enum mask_form form;
    const int32_t *values;
    size_t batch, queries, keys;
};

static gdbg_status *read_mask(const struct kernel_call *call, int position, struct key_mask *mask) {
    const gdbg_tensor *input = onnx_input(call, position);
    if (!input) return NULL;
    const struct shape *shape = &input->shape;
    int64_t batch = (int64_t)mask->batch, keys = (int64_t)mask->keys;
    mask->values = input->data;
    mask->form = shape_equal(shape, SHAPE(batch))                                 ? MASK_ENDS
                 : shape_equal(shape, SHAPE(2 * batch))                           ? MASK_ENDS_AND_STARTS
                 : shape_equal(shape, SHAPE(batch, keys))                         ? MASK_OF_KEYS
                 : shape_equal(shape, SHAPE(batch, (int64_t)mask->queries, keys)) ? MASK_OF_PAIRS
                                                                                  : MASK_NONE;
    // One value for all keys shifts their scores alike, which the softmax undoes.
    if (mask->form || shape_equal(shape, SHAPE(batch, 1)) || shape_equal(shape, SHAPE(1, 1))) return NULL;
    return INVALID("%s has shape %s, but gdbg takes only [batch], [2 * batch], [batch, keys] and "
                   "[batch, queries, keys], where the batch is %zu, with %zu queries and %zu keys",
                   argument_name(call, position), SHAPE_TEXT(shape), mask->batch, mask->queries, mask->keys);
}

static bool mask_admits(const struct key_mask *mask, size_t item, size_t query, size_t key) {
    const int32_t *values = mask->values;
    switch (mask->form) {
    case MASK_ENDS: return (int64_t)key < values[item];
    case MASK_ENDS_AND_STARTS: return (int64_t)key < values[item] && (int64_t)key >= values[mask->batch + item];
    case MASK_OF_KEYS: return values[item * mask->keys + key] > 0;
    case MASK_OF_PAIRS: return values[(item * mask->queries + query) * mask->keys + key] > 0;
    default: return true;
    }
}

static gdbg_status *mask_as_bias(struct kernel_call *call, int position, size_t past, struct attention *attention) {
    const struct node *node = call->node;
    struct key_mask mask = {MASK_NONE, NULL, attention->queries.batch, attention->queries.length,
                            attention->keys.length};
    TRY(read_mask(call, position, &mask));
    bool causal = attr_int(node, "unidirectional") && mask.queries > 1;
    if (!mask.form && !causal) return NULL;
    size_t items = mask.form ? mask.batch : 1, rows = causal || mask.form == MASK_OF_PAIRS ? mask.queries : 1,
           count = 0;
    struct shape shape = *SHAPE((int64_t)items, 1, (int64_t)rows, (int64_t)mask.keys);
    float *bias = NULL, filter = node_attr(node, "mask_filter_value") ? attr_float(node, "mask_filter_value") : -10000;
    TRY(shape_count(&shape, &count));
    TRY(SCRATCH(call, bias, count));
    attention->biases[0] = score_bias_of(bias, &shape);
    for (size_t row = 0; row * mask.keys < count; row++, bias += mask.keys) {
        size_t item = row / rows, query = row % rows;
        size_t reach = causal && query + 1 < mask.queries ? past + query + 1 : mask.keys; // the last query sees all
        for (size_t key = 0; key < mask.keys; key++)
            bias[key] = key >= reach ? -FLT_MAX : mask_admits(&mask, item, query, key) ? 0 : filter;
    }
    return NULL;
}

// Makes output 0 from a description that has its heads. The keys begin with `past` from a cache.
static gdbg_status *attend(struct kernel_call *call, int mask, int bias, size_t past, struct attention *attention) {
    const struct heads *queries = &attention->queries;
    size_t keys = attention->keys.length;
    struct key_span *spans = NULL;
    TRY(heads_check(queries, &attention->keys, &attention->values));
    TRY(heads_output(call, 3, queries, attention->values.size, &attention->out));
    if (bias >= 0) TRY(score_bias_read(call, bias, queries, keys, &attention->biases[1]));
    TRY(mask_as_bias(call, mask, past, attention));
    TRY(key_spans_new(call, queries->batch, (struct key_span){keys}, &spans));
    attention->spans = spans;
    attention->scale = attention_scale(call->node, queries);
    return attention_run(CORE_ENV(call), attention);
}

// Attention and QAttention, which project their input first.

enum { IN_INPUT, IN_WEIGHTS, IN_BIAS };

static gdbg_status *split_projection(const struct kernel_call *call, const gdbg_tensor *projected,
                                     struct attention *attention) {
    const struct attr *listed = attr_list(call->node, "qkv_hidden_sizes", ATTR_INT);
    if (listed->count != 0 && listed->count != 3) return INVALID("qkv_hidden_sizes has %d sizes, not 3", listed->count);
    struct heads *parts[] = {&attention->queries, &attention->keys, &attention->values};
    int64_t columns = projected->shape.dims[2], count = attr_int(call->node, "num_heads"), taken = 0;
    for (int i = 0; i < 3; i++) {
        int64_t width = listed->count ? listed->ints[i] : columns / 3;
        if (width <= 0 || width % count != 0 || width > columns - taken || (i == 2 && width != columns - taken)) {
            return INVALID("the %" PRId64
                           " columns of the weights do not split into queries, keys and values of %" PRId64 " heads%s",
                           columns, count, listed->count ? ", as qkv_hidden_sizes has them" : "");
        }
        *parts[i] = heads_in_rows(projected, (size_t)taken, (size_t)count, (size_t)(width / count));
        taken += width;
    }
    return NULL;
}

// The keys (0) or the values (1) of a cache that holds both.
static struct heads half_of_cache(const gdbg_tensor *cache, size_t half) {
    const int64_t *dims = cache->shape.dims;
    return heads_at(cache, half * (cache->count / 2), SHAPE(dims[1], dims[2], dims[3], dims[4]));
}

static gdbg_status *extend_cache(struct kernel_call *call, int position, struct attention *attention,
                                 gdbg_tensor **present) {
    const gdbg_tensor *past = onnx_input(call, position);
    struct heads *parts[] = {&attention->keys, &attention->values};
    if (!past && !onnx_wants(call, 1)) return NULL;
    if (parts[0]->size != parts[1]->size) return INVALID("keys and values of different sizes cannot share a cache");
    TRY(argument_expect_rank(call, position, 5));
    int64_t cached = past ? past->shape.dims[3] : 0;
    struct shape shape = *SHAPE(2, (int64_t)parts[0]->batch, (int64_t)parts[0]->count, cached, (int64_t)parts[0]->size);
    TRY(argument_expect_shape(call, position, &shape));
    shape.dims[3] += (int64_t)parts[0]->length;
    TRY(tensor_new_for(call->device, DT_FLOAT32, &shape, present));
    for (size_t half = 0; half < 2; half++) {
        struct heads joined = half_of_cache(*present, half),
                     earlier = past ? half_of_cache(past, half) : (struct heads){0};
        TRY(heads_copy(CORE_ENV(call), &joined, 0, &earlier));
        TRY(heads_copy(CORE_ENV(call), &joined, (size_t)cached, parts[half]));
        *parts[half] = joined;
    }
    if (onnx_wants(call, 1)) call->out[1] = tensor_retain(*present);
    return NULL;
}

static gdbg_status *attend_to_projection(struct kernel_call *call, gdbg_tensor *projected, int mask, int past,
                                         int score_bias) {
    const gdbg_tensor *bias = onnx_input(call, IN_BIAS);
    TRY(argument_expect_shape(call, IN_BIAS, SHAPE(projected->shape.dims[2])));
    if (bias) TRY(addend_run(CORE_ENV(call), &(struct addend){projected, bias, NULL, 1, 1}));
    struct attention attention = {0};
    AUTO(gdbg_tensor) present = NULL;
    TRY(split_projection(call, projected, &attention));
    TRY(extend_cache(call, past, &attention, &present));
    return attend(call, mask, score_bias, attention.keys.length - attention.queries.length, &attention);
}

static gdbg_status *check_projection(const struct kernel_call *call) {
    TRY(kernel_expect_rank(call, IN_INPUT, 3));
    return kernel_expect_rank(call, IN_WEIGHTS, 2);
}

static gdbg_status *attention_compute(struct kernel_call *call) {
    enum { IN_MASK = IN_BIAS + 1, IN_PAST, IN_SCORE_BIAS, IN_PAST_LENGTH };
    TRY(check_projection(call));
    TRY(argument_refuse(call, IN_PAST_LENGTH));
    struct matmul matmul = {call->in[IN_INPUT], call->in[IN_WEIGHTS]};
    struct shape shape;
    AUTO(gdbg_tensor) projected = NULL;
    TRY(matmul_shape(&matmul, &shape));
    TRY(tensor_new_for(call->device, DT_FLOAT32, &shape, &projected));
    TRY(matmul_run(CORE_ENV(call), &matmul, projected));
    return attend_to_projection(call, projected, IN_MASK, IN_PAST, IN_SCORE_BIAS);
}

static gdbg_status *quantized_attention_compute(struct kernel_call *call) {
    enum { IN_INPUT_SCALE = IN_BIAS + 1, IN_WEIGHT_SCALE, IN_MASK, IN_INPUT_ZERO, IN_WEIGHT_ZERO, IN_PAST };
    TRY(check_projection(call));
    struct integer_product product = {
        {call->in[IN_INPUT], call->in[IN_INPUT_SCALE], onnx_input(call, IN_INPUT_ZERO)},
        {call->in[IN_WEIGHTS], call->in[IN_WEIGHT_SCALE], onnx_input(call, IN_WEIGHT_ZERO)},
    };
    AUTO(gdbg_tensor) projected = NULL;
    TRY(integer_product_run(CORE_ENV(call), &product, DT_FLOAT32, &projected));
    return attend_to_projection(call, projected, IN_MASK, IN_PAST, -1);
}

// MultiHeadAttention

enum {
    MHA_QUERY,
    MHA_KEY,
    MHA_VALUE,
    MHA_BIAS,
    MHA_MASK,
    MHA_SCORE_BIAS,
    MHA_PAST_KEY,
    MHA_PAST_VALUE,
    MHA_PAST_LENGTH,
    MHA_INDIRECTION
};
enum { OUT_PRESENT_KEY = 1, OUT_PRESENT_VALUE, OUT_SCORES };

// From an input [batch, length, heads, count, size].
static gdbg_status *unpack_heads(const struct kernel_call *call, int position, int64_t count, struct heads **parts) {
    const gdbg_tensor *packed = call->in[position]; // no input before it is omitted
    const int64_t *dims = packed->shape.dims;
    int64_t heads = attr_int(call->node, "num_heads");
    TRY(argument_expect_rank(call, position, 5));
    TRY(argument_expect_shape(call, position, SHAPE(dims[0], dims[1], heads, count, dims[4])));
    for (int64_t i = 0; i < count; i++) {
        *parts[i] = heads_in_rows(packed, (size_t)(i * dims[4]), (size_t)heads, (size_t)dims[4]);
        parts[i]->head_step = (size_t)(count * dims[4]);
    }
    return NULL;
}

static gdbg_status *read_heads(const struct kernel_call *call, struct heads **parts) {
    bool has_key = onnx_input(call, MHA_KEY), has_value = onnx_input(call, MHA_VALUE);
    if (!has_key) return has_value ? INVALID("it has a value, but no key") : unpack_heads(call, MHA_QUERY, 3, parts);
    TRY(kernel_expect_rank(call, MHA_QUERY, 3));
    TRY(heads_of_input(call, MHA_QUERY, "num_heads", parts[0]));
    if (!has_value) return unpack_heads(call, MHA_KEY, 2, parts + 1);
    TRY(kernel_expect_rank(call, MHA_VALUE, call->in[MHA_KEY]->shape.rank));
    TRY(heads_of_input(call, MHA_KEY, "num_heads", parts[1]));
    return heads_of_input(call, MHA_VALUE, "num_heads", parts[2]);
}

static gdbg_status *add_bias(struct kernel_call *call, const float *bias, struct heads *heads) {
    TRY(heads_unshare(call, DT_FLOAT32, heads));
    float *values = heads->data;
    for (size_t row = 0; heads->size && row < heads->batch * heads->count * heads->length; row++) {
        const float *of_head = bias + row / heads->length % heads->count * heads->size;
        for (size_t i = 0; i < heads->size; i++) values[row * heads->size + i] += of_head[i];
    }
    return NULL;
}

// Keys and values of rank 4 come from a cache, and have had their bias.
static gdbg_status *add_biases(struct kernel_call *call, struct heads **parts) {
    const float *bias = argument_data(call, MHA_BIAS);
    const gdbg_tensor *key = onnx_input(call, MHA_KEY);
    size_t width = 0;
    for (int i = 0; i < 3; i++) width += parts[i]->count * parts[i]->size;
    TRY(argument_expect_shape(call, MHA_BIAS, SHAPE((int64_t)width)));
    for (int i = 0; bias && i < (key && key->shape.rank == 4 ? 1 : 3); i++) {
        TRY(add_bias(call, bias, parts[i]));
        bias += parts[i]->count * parts[i]->size;
    }
    return NULL;
}

static gdbg_status *multi_head_compute(struct kernel_call *call) {
    TRY(argument_refuse(call, MHA_PAST_LENGTH));
    TRY(argument_refuse(call, MHA_INDIRECTION));
    TRY(arguments_expect_pair(call, MHA_PAST_KEY, MHA_PAST_VALUE, "past_key and past_value"));
    int scores = onnx_output_slot(call, OUT_SCORES);
    if (scores >= 0 && call->out_ports[scores].dtype != DT_FLOAT32)
        return status_new(GDBG_UNIMPLEMENTED, "gdbg does not support an output qk of another dtype than the query");
    struct attention attention = {.stage = SCORES_BIASED};
    struct heads *parts[] = {&attention.queries, &attention.keys, &attention.values};
    TRY(read_heads(call, parts));
    TRY(add_biases(call, parts));
    size_t new_keys = attention.keys.length;
    TRY(heads_extend_cache(call, MHA_PAST_KEY, OUT_PRESENT_KEY, &attention.keys));
    TRY(heads_extend_cache(call, MHA_PAST_VALUE, OUT_PRESENT_VALUE, &attention.values));
    TRY(attention_output_scores(call, OUT_SCORES, attention.keys.length, &attention));
    return attend(call, MHA_MASK, MHA_SCORE_BIAS, attention.keys.length - new_keys, &attention);
}

static bool device_attends_to_heads(const struct node *node, struct kernel_choice choice) {
    bool has_room_for_cache = node_input_at(node, MHA_PAST_KEY) < 0 || (node_output_at(node, OUT_PRESENT_KEY) >= 0 &&
                                                                        node_output_at(node, OUT_PRESENT_VALUE) >= 0);
    return device_computes(node, choice) && has_room_for_cache && node_input_at(node, MHA_BIAS) < 0 &&
           node_output_at(node, OUT_SCORES) < 0;
}

const struct kernel_def microsoft_attention_kernels[] = {
    {"Attention", DT_FLOAT32, attention_compute, attention_prepare, MICROSOFT_OP, DEVICE_COMPUTES},
    {"MultiHeadAttention", DT_FLOAT32, multi_head_compute, attention_prepare, MICROSOFT_OP,
     ON_DEVICE(device_attends_to_heads)},
    {"QAttention", DT_FLOAT32, quantized_attention_compute, attention_prepare, .type_attr = "T3", MICROSOFT_OP},
    {0},
};
