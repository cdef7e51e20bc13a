// Normal distributions with any bounds, by Robert's rejection samplers (1995). All the samples come from one stream in
// turn, which is what TensorFlow does on one thread.
#include "runtime/elements/elem.h"
#include "runtime/kernels/random/normal.h"
#include "runtime/kernels/random/parameters.h"
#include "runtime/kernels/random/stream.h"

enum { MEAN, DEVIATION, LOW, HIGH, PARAMETERS };
enum { PER_BLOCK = PHILOX_BLOCK_WORDS * 32 / ELEM_BITS, MOST_TRIES = 1000, SHARED_BATCH = 100 };

// The bounds count deviations from the mean. The deviation is negative if the distribution has been mirrored.
struct truncated {
    elem mean, deviation, low, high;
    elem rate; // of the exponential proposal
    enum { PROPOSE_NORMAL, PROPOSE_UNIFORM, PROPOSE_EXPONENTIAL } proposal;
};

static gdbg_status *truncated_of(const elem given[PARAMETERS], struct truncated *out) {
    elem mean = given[MEAN], deviation = given[DEVIATION], low = given[LOW], high = given[HIGH];
    if (!(deviation > 0)) return INVALID("a standard deviation must be positive, but is %g", deviation);
    if (!(low < high) || (isinf(low) && isinf(high)))
        return INVALID("the bounds are %g and %g, but must rise, and one must be finite", low, high);
    bool mirrored = isinf(low) || high < mean;
    if (mirrored) deviation = -deviation;
    low = (given[mirrored ? HIGH : LOW] - mean) / deviation;
    high = (given[mirrored ? LOW : HIGH] - mean) / deviation;
    elem root = MATH(sqrt)(low * low + 4), far = (elem)1.3;
    elem widest_uniform = 2 * MATH(exp)((elem)0.5 + low * (low - root) / 4) / (low + root);
    *out = (struct truncated){mean, deviation, low, high, (low + root) / 2, PROPOSE_EXPONENTIAL};
    if (high - low < widest_uniform) out->proposal = PROPOSE_UNIFORM;
    if ((low < -far && high >= 0) || (high > far && low <= 0)) out->proposal = PROPOSE_NORMAL;
    return NULL;
}

struct truncated_stream {
    struct philox at;
    int unused_bits; // of a word, since a narrow float takes only as many low bits as its fraction has
};

static gdbg_status *open_stream(struct kernel_call *call, struct truncated_stream *out) {
    enum dtype dtype = call->node->outputs[0].dtype;
    out->unused_bits = dtype == DT_FLOAT16 ? 13 : dtype == DT_BFLOAT16 ? 16 : 0;
    return stream_take(call, 1, 0, &out->at);
}

static void draw_block(struct truncated_stream *stream, bool normal, elem numbers[PER_BLOCK]) {
    uint32_t words[PHILOX_BLOCK_WORDS];
    philox_fill(stream->at, words, 1);
    stream->at = philox_skip(stream->at, 1);
#if ELEM_BITS == 32
    for (int i = 0; i < PER_BLOCK; i++) numbers[i] = philox_float(words[i] << stream->unused_bits);
    for (int i = 0; normal && i < PER_BLOCK; i += 2) normal_floats(&words[i], &numbers[i]);
#else
    for (size_t i = 0; i < PER_BLOCK; i++) numbers[i] = philox_double(words[2 * i], words[2 * i + 1]);
    if (normal) normal_doubles(words, numbers);
#endif
}

// One round of proposals. Returns how many it has accepted.
static int propose(const struct truncated *t, struct truncated_stream *stream, elem accepted[PER_BLOCK]) {
    elem first[PER_BLOCK], second[PER_BLOCK] = {0};
    draw_block(stream, t->proposal == PROPOSE_NORMAL, first);
    if (t->proposal == PROPOSE_UNIFORM) draw_block(stream, false, second);
    int count = 0;
    for (int i = 0; i < PER_BLOCK; i += t->proposal == PROPOSE_EXPONENTIAL ? 2 : 1) {
        elem z = first[i];
        bool accepts = z >= t->low && z <= t->high;
        if (t->proposal == PROPOSE_UNIFORM) {
            z = z * (t->high - t->low) + t->low;
            accepts = second[i] <= MATH(exp)(((t->low < 0 ? 0 : t->low * t->low) - z * z) / 2);
        } else if (t->proposal == PROPOSE_EXPONENTIAL) {
            z = -MATH(log)(z) / t->rate + t->low;
            elem gap = t->low < t->rate ? t->rate - z : t->low - t->rate;
            accepts = first[i + 1] <= MATH(exp)(-gap * gap / 2) && z < t->high;
        }
        if (accepts) accepted[count++] = z * t->deviation + t->mean;
    }
    return count;
}

// Writes `count` samples, `step` apart.
static gdbg_status *sample(const elem given[PARAMETERS], struct truncated_stream *stream, elem *out, size_t count,
                           size_t step) {
    struct truncated truncated;
    TRY(truncated_of(given, &truncated));
    for (size_t made = 0, tries = 0; made < count; tries++) {
        elem accepted[PER_BLOCK];
        int fresh = propose(&truncated, stream, accepted);
        for (int i = 0; i < fresh && made < count; i++) out[made++ * step] = accepted[i];
        if (fresh) tries = 0;
        if (tries == MOST_TRIES) {
            return status_new(GDBG_INTERNAL, "no sample with mean %g and standard deviation %g falls from %g to %g",
                              given[MEAN], given[DEVIATION], given[LOW], given[HIGH]);
        }
    }
    return NULL;
}

// Each row along the first axis is a member of the batch. With one set of parameters, the rows have a fixed length.
static gdbg_status *stateful_compute(struct kernel_call *call) {
    gdbg_tensor *const *parameters = call->in + 1;
    struct shape shape;
    TRY(kernel_expect_rank(call, 0, 1));
    TRY(kernel_shape(call, 0, &shape));
    if (shape.rank == 0) return INVALID("shape must not be empty");
    TRY(kernel_output(call, 0, &shape));
    bool shared = true;
    for (int i = 0; i < PARAMETERS; i++) {
        const gdbg_tensor *given = parameters[i];
        if (given->shape.rank > 1 || given->count != 1) TRY(kernel_expect_shape(call, 1 + i, SHAPE(shape.dims[0])));
        shared &= i < LOW ? given->count == 1 : given->shape.rank == 0;
    }
    size_t count = call->out[0]->count, length = shared ? SHARED_BATCH : shape_span(&shape, 1, shape.rank);
    size_t members = shared ? CEIL_DIV(count, length) : (size_t)shape.dims[0];
    struct truncated_stream stream;
    TRY(open_stream(call, &stream));
    for (size_t member = 0; member * length < count; member++) {
        elem given[PARAMETERS];
        for (int i = 0; i < PARAMETERS; i++)
            given[i] = ((const elem *)parameters[i]->data)[parameters[i]->count == 1 ? 0 : member];
        TRY(sample(given, &stream, tensor_element(call->out[0], member * length), MIN(length, count - member * length),
                   1));
    }
    return stream_take(call, 0, members * 2 * MOST_TRIES * (length + 3) / PHILOX_BLOCK_WORDS, &stream.at);
}

static gdbg_status *stateless_compute(struct kernel_call *call) {
    struct sample_layout layout;
    struct truncated_stream stream;
    TRY(sample_layout_read(call, 0, 2, false, &layout));
    TRY(kernel_output(call, 0, &layout.shape));
    TRY(open_stream(call, &stream));
    for (size_t member = 0; member < layout.members && layout.samples; member++) {
        elem given[PARAMETERS];
        for (int i = 0; i < PARAMETERS; i++) given[i] = (elem)sample_parameter(&layout, call->in[2 + i], member);
        TRY(sample(given, &stream, tensor_element(call->out[0], member), layout.samples, layout.members));
    }
    return NULL;
}

const struct kernel_def TYPED(truncated_normal_kernels)[] = {
    {"ParameterizedTruncatedNormal", ELEM_DTYPE, stateful_compute, stream_prepare, .type_attr = "dtype"},
    {"StatelessParameterizedTruncatedNormal", ELEM_DTYPE, stateless_compute, .type_attr = "dtype",
     .variant = STREAM_OF_SEED},
    {0},
};
