#include "runtime/kernels/random/stream.h"

#include "runtime/kernels/variables/access.h"

#include <inttypes.h>

enum { ALGORITHM_PHILOX = 1, ALGORITHM_AUTOMATIC = 3 };
enum { STATE_WORDS = 3 }; // of a generator's variable: the counter's low and high halves, then the key

struct stream_position {
    struct object object;
    uint64_t blocks;
};

static void position_describe(const struct object *object, struct text *out) {
    text_printf(out, "%" PRIu64 " blocks used", ((const struct stream_position *)object)->blocks);
}

static const struct object_type position_type = {"random stream", sizeof(struct stream_position),
                                                 .describe = position_describe};

gdbg_status *stream_slot(struct store *store, const struct node *node, resource_id *out) {
    return store_slot_of_node(store, node, position_type.name, out);
}

gdbg_status *stream_init(const struct kernel_setup *setup, struct node_stream *stream) {
    stream->start = philox_for_node(setup->node, setup->env->seed);
    return stream_slot(setup->env->store, setup->node, &stream->position);
}

gdbg_status *stream_prepare(struct kernel_setup *setup) {
    struct node_stream *stream = NULL;
    TRY(KERNEL_PARAMS(setup, stream));
    return stream_init(setup, stream);
}

static gdbg_status *take_from_node(struct kernel_call *call, uint64_t blocks, struct philox *out) {
    const struct node_stream *stream = call->params;
    struct stream_position *position = NULL;
    TRY(store_edit_or_new(call->env->store, stream->position, &position_type, &position));
    *out = philox_skip(stream->start, position->blocks);
    position->blocks += blocks;
    return NULL;
}

// One block under a fixed key scrambles the seed, so that near seeds give unrelated streams.
static gdbg_status *take_from_seed(const struct kernel_call *call, int input, struct philox *out) {
    const int64_t *seed = NULL;
    TRY(kernel_expect_shape(call, input, SHAPE(2)));
    TRY(kernel_ints(call, input, &seed));
    uint32_t words[PHILOX_BLOCK_WORDS];
    philox_fill((struct philox){0x02461e293ec8f720, (uint64_t)seed[0], (uint64_t)seed[1]}, words, 1);
    *out = (struct philox){.key = (uint64_t)words[1] << 32 | words[0], .high = (uint64_t)words[3] << 32 | words[2]};
    return NULL;
}

static gdbg_status *expect_philox(const struct kernel_call *call, int input) {
    int64_t algorithm = 0;
    TRY(kernel_expect_rank(call, input, 0));
    TRY(kernel_int(call, input, &algorithm));
    if (algorithm == ALGORITHM_PHILOX || algorithm == ALGORITHM_AUTOMATIC) return NULL;
    return INVALID("random algorithm %" PRId64 " is not supported; Philox is %d", algorithm, ALGORITHM_PHILOX);
}

static gdbg_status *take_from_key(const struct kernel_call *call, int input, struct philox *out) {
    const gdbg_tensor *key = call->in[input], *counter = call->in[input + 1];
    TRY(expect_philox(call, input + 2));
    TRY(kernel_expect_shape(call, input, SHAPE(1)));
    if (counter->shape.rank != 1 || counter->count < 2)
        return INVALID("counter must be a vector of 2 or more, but has shape %s", SHAPE_TEXT(&counter->shape));
    const uint64_t *halves = counter->data;
    *out = (struct philox){*(const uint64_t *)key->data, halves[0], halves[1]};
    return NULL;
}

static gdbg_status *take_from_variable(struct kernel_call *call, int input, uint64_t blocks, struct philox *out) {
    struct variable_input variable;
    TRY(expect_philox(call, input + 1));
    TRY(variable_input_find(call, input, DT_INT64, &variable));
    if (variable.value->shape.rank != 1 || variable.value->count < STATE_WORDS) {
        return INVALID("a generator's state must be a vector of %d or more, but has shape %s", STATE_WORDS,
                       SHAPE_TEXT(&variable.value->shape));
    }
    TRY(variable_input_unshare(&variable));
    uint64_t *state = variable.value->data;
    *out = (struct philox){state[2], state[0], state[1]};
    struct philox next = philox_skip(*out, blocks);
    state[0] = next.low;
    state[1] = next.high;
    return NULL;
}

gdbg_status *stream_take(struct kernel_call *call, int input, uint64_t blocks, struct philox *out) {
    switch (call->def->variant) {
    case STREAM_OF_NODE: return take_from_node(call, blocks, out);
    case STREAM_OF_SEED: return take_from_seed(call, input, out);
    case STREAM_OF_KEY: return take_from_key(call, input, out);
    default: return take_from_variable(call, input, blocks, out);
    }
}

// Outputs the state from before the skip, if the op has an output.
static gdbg_status *skip_compute(struct kernel_call *call) {
    int64_t outputs = 0;
    TRY(kernel_expect_rank(call, 2, 0));
    TRY(kernel_int(call, 2, &outputs));
    if (call->out_count) TRY(kernel_output(call, 0, SHAPE(STATE_WORDS)));
    struct philox stream;
    TRY(stream_take(call, 0, (uint64_t)outputs * BLOCKS_PER_OUTPUT, &stream));
    const uint64_t state[STATE_WORDS] = {stream.low, stream.high, stream.key};
    if (call->out_count) memcpy(call->out[0]->data, state, sizeof state);
    return NULL;
}

static gdbg_status *algorithm_compute(struct kernel_call *call) {
    return kernel_output_ints(call, call->out_count - 1, SCALAR_SHAPE, &(int64_t){ALGORITHM_PHILOX});
}

static gdbg_status *key_counter_compute(struct kernel_call *call) {
    struct philox stream;
    TRY(stream_take(call, 0, 0, &stream));
    TRY(kernel_output_from(call, 0, SHAPE(1), &stream.key));
    TRY(kernel_output_from(call, 1, SHAPE(2), (uint64_t[]){stream.low, stream.high}));
    return call->out_count > 2 ? algorithm_compute(call) : NULL;
}

const struct kernel_def stream_kernels[] = {
    {VARIABLE_STREAM_ROW("RngReadAndSkip", skip_compute)},
    {VARIABLE_STREAM_ROW("RngSkip", skip_compute)},
    {SEED_STREAM_ROW("StatelessRandomGetKeyCounter", key_counter_compute)},
    {SEED_STREAM_ROW("StatelessRandomGetKeyCounterAlg", key_counter_compute)},
    {"StatelessRandomGetAlg", DT_ANY, algorithm_compute},
    {0},
};
