// LinearAttention, a position at a time. `chunk_size` is only a hint for other ways to compute the same.
#include "base/interrupt.h"
#include "runtime/kernels/onnx/recurrent_attention/attention.h"
#include "runtime/tensor/convert.h"

#include <math.h>

enum { IN_QUERY, IN_KEY, IN_VALUE, IN_PAST_STATE, IN_DECAY, IN_BETA };

static gdbg_status *expect_input_if(const struct node *node, int position, const char *name, bool needed) {
    if ((node_input_at(node, position) >= 0) == needed) return NULL;
    return INVALID("update_rule %.*s %s the input %s", BYTES_ARGS(attr_string(node, "update_rule")),
                   needed ? "needs" : "has no use for", name);
}

// Afterwards the inputs that are there say what the rule is.
static gdbg_status *linear_attention_prepare(struct kernel_setup *setup) {
    struct bytes rule = attr_string(setup->node, "update_rule");
    bool both = bytes_is(rule, "gated_delta");
    bool gated = both || bytes_is(rule, "gated"), delta = both || bytes_is(rule, "delta");
    if (!gated && !delta && !bytes_is(rule, "linear"))
        return INVALID("update_rule is \"%.*s\", not linear, gated, delta or gated_delta", BYTES_ARGS(rule));
    TRY(expect_input_if(setup->node, IN_DECAY, "decay", gated));
    return expect_input_if(setup->node, IN_BETA, "beta", delta);
}

struct linear_attention {
    struct heads queries, keys, values, out;
    struct heads decays, rates; // their data may be NULL
    float scale;
    float *states;  // a matrix [key size, value size] for each item of the batch and each head of keys
    float *updates; // a vector of the values' size for each of those
};

// out = the sum of the state's rows, each times its weight.
static ALWAYS_INLINE void read_state(float *restrict out, const float *state, const float *weights, size_t rows,
                                     size_t columns) {
    for (size_t j = 0; j < columns; j++) out[j] = 0;
    for (size_t i = 0; i < rows; i++) {
        for (size_t j = 0; j < columns; j++) out[j] += weights[i] * state[i * columns + j];
    }
}

CPU_CLONES static void advance(const struct linear_attention *job, size_t index, size_t position) {
    size_t item = index / job->keys.count, head = index % job->keys.count;
    size_t rows = job->keys.size, columns = job->values.size, group = job->queries.count / job->keys.count;
    float *restrict state = job->states + index * rows * columns, *update = job->updates + index * columns;
    const float *key = heads_vector(&job->keys, item, head, position);
    const float *value = heads_vector(&job->values, item, head, position);
    if (job->decays.data) {
        const float *decay = heads_vector(&job->decays, item, head, position);
        float kept = 1;
        for (size_t i = 0; i < rows; i++) {
            if (i < job->decays.size) kept = expf(decay[i]);
            for (size_t j = 0; j < columns; j++) state[i * columns + j] *= kept;
        }
    }
    if (job->rates.data) {
        float rate = *(const float *)heads_vector(&job->rates, item, head, position);
        read_state(update, state, key, rows, columns);
        for (size_t j = 0; j < columns; j++) update[j] = rate * (value[j] - update[j]);
        value = update;
    }
    for (size_t i = 0; i < rows; i++) {
        for (size_t j = 0; j < columns; j++) state[i * columns + j] += key[i] * value[j];
    }
    for (size_t reader = head * group; reader < (head + 1) * group; reader++) {
        float *out = heads_vector(&job->out, item, reader, position);
        read_state(out, state, heads_vector(&job->queries, item, reader, position), rows, columns);
        for (size_t j = 0; j < columns; j++) out[j] *= job->scale;
    }
}

static void run_heads(void *context, struct tile tile) {
    const struct linear_attention *job = context;
    for (size_t index = tile.begin; index < tile.end; index++) {
        for (size_t at = 0; at < job->keys.length && !interrupt_is_pending(); at++) advance(job, index, at);
    }
}

// An optional input whose rows have one element for each head of keys, or else `other_width`.
static gdbg_status *read_gate(const struct kernel_call *call, int position, const struct heads *keys,
                              size_t other_width, struct heads *out) {
    const gdbg_tensor *gate = onnx_input(call, position);
    if (!gate) return NULL;
    TRY(argument_expect_rank(call, position, 3));
    size_t width = (size_t)gate->shape.dims[2] == other_width ? other_width : keys->count;
    TRY(argument_expect_shape(call, position, SHAPE((int64_t)keys->batch, (int64_t)keys->length, (int64_t)width)));
    *out = heads_in_rows(gate, 0, keys->count, width / keys->count);
    return NULL;
}

static gdbg_status *linear_attention_compute(struct kernel_call *call) {
    struct linear_attention job = {0};
    const struct heads *keys = &job.keys;
    for (int i = IN_QUERY; i <= IN_VALUE; i++) TRY(kernel_expect_rank(call, i, 3));
    TRY(heads_of_input(call, IN_QUERY, "q_num_heads", &job.queries));
    TRY(heads_of_input(call, IN_KEY, "kv_num_heads", &job.keys));
    TRY(heads_of_input(call, IN_VALUE, "kv_num_heads", &job.values));
    TRY(heads_check(&job.queries, keys, &job.values));
    if (job.queries.length != keys->length)
        return INVALID("there are %zu queries in a sequence, but %zu keys", job.queries.length, keys->length);
    TRY(read_gate(call, IN_DECAY, keys, keys->count * keys->size, &job.decays));
    TRY(read_gate(call, IN_BETA, keys, 1, &job.rates));
    struct shape shape =
        *SHAPE((int64_t)keys->batch, (int64_t)keys->count, (int64_t)keys->size, (int64_t)job.values.size);
    TRY(argument_expect_shape(call, IN_PAST_STATE, &shape));
    job.scale = (float)attention_scale(call->node, &job.queries);

    TRY(heads_output(call, 3, &job.queries, job.values.size, &job.out));
    TRY(kernel_output(call, 1, &shape));
    const gdbg_tensor *past = onnx_input(call, IN_PAST_STATE), *present = call->out[1];
    size_t states = call->out[0]->count ? keys->batch * keys->count : 0;
    TRY(SCRATCH_ZEROED(call, job.states, present->count));
    TRY(SCRATCH(call, job.updates, states * job.values.size));
    if (past) convert_elements(job.states, DT_FLOAT32, past->data, past->dtype, past->count);
    TRY(parallel_try(call->pool, states, parallel_grain(keys->length * keys->size * job.values.size), run_heads, &job));
    convert_elements(present->data, present->dtype, job.states, DT_FLOAT32, present->count);
    return NULL;
}

const struct kernel_def onnx_linear_attention_kernels[] = {
    {"LinearAttention", DT_FLOAT32, linear_attention_compute, linear_attention_prepare, ALL_OPSETS},
    {0},
};
