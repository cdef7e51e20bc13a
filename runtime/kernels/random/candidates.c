// Sampling classes for a sampled softmax or a noise-contrastive loss.
#include "base/strmap.h"
#include "base/vec.h"
#include "runtime/kernels/move.h"
#include "runtime/kernels/random/stream.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

// The row's `data`: a distribution over the classes below `range`.
struct candidate_distribution {
    int64_t (*draw)(struct philox_reader *reader, int64_t range);
    float (*probability)(int64_t class_id, int64_t range);
};

// Draws that would favour the low classes are passed over.
static int64_t uniform_draw(struct philox_reader *reader, int64_t range) {
    uint64_t count = (uint64_t)range, least = (UINT64_MAX % count + 1) % count, bits = 0;
    do {
        bits = philox_read(reader);
        bits |= (uint64_t)philox_read(reader) << 32;
    } while (bits < least);
    return (int64_t)(bits % count);
}

static float uniform_probability(int64_t class_id, int64_t range) {
    (void)class_id;
    return (float)(1 / (double)range);
}

static int64_t log_uniform_draw(struct philox_reader *reader, int64_t range) {
    uint32_t first = philox_read(reader), second = philox_read(reader);
    return (int64_t)(((uint64_t)exp(philox_double(first, second) * log1p((double)range)) - 1) % (uint64_t)range);
}

static float log_uniform_probability(int64_t class_id, int64_t range) {
    return (float)(log(((double)class_id + 2) / ((double)class_id + 1)) / log1p((double)range));
}

static struct bytes key_of(const int64_t *class_id) { return (struct bytes){(const char *)class_id, sizeof *class_id}; }

struct sampler_params {
    struct node_stream stream;
    int64_t num_true, range_max, num_sampled;
    bool unique;
};

static gdbg_status *sampler_prepare(struct kernel_setup *setup) {
    struct sampler_params *params = NULL;
    TRY(KERNEL_PARAMS(setup, params));
    params->num_true = attr_int(setup->node, "num_true");
    params->range_max = attr_int(setup->node, "range_max");
    params->num_sampled = attr_int(setup->node, "num_sampled");
    params->unique = attr_bool(setup->node, "unique");
    return setup->def->data ? stream_init(setup, &params->stream) : NULL; // finding hits draws nothing
}

static gdbg_status *check_true_classes(const struct kernel_call *call) {
    const struct sampler_params *params = call->params;
    TRY(kernel_expect_rank(call, 0, 2));
    return kernel_expect_shape(call, 0, SHAPE(call->in[0]->shape.dims[0], params->num_true));
}

// How often each of `classes` is expected in the sample, which took `tries` draws.
static void expected_counts(const struct kernel_call *call, const gdbg_tensor *classes, size_t tries, float *out) {
    const struct sampler_params *params = call->params;
    const struct candidate_distribution *distribution = call->def->data;
    int64_t range = params->range_max;
    for (size_t i = 0; i < classes->count; i++) {
        float p = distribution->probability(((const int64_t *)classes->data)[i], range);
        out[i] = tries == call->out[0]->count ? p * (float)tries : -expm1f((float)tries * log1pf(-p));
    }
}

static gdbg_status *draw_classes(struct kernel_call *call, int64_t range, bool unique, size_t *tries) {
    enum { BLOCKS_PER_CLASS = 512 }; // as TensorFlow reserves
    const struct candidate_distribution *distribution = call->def->data;
    int64_t *classes = call->out[0]->data;
    struct philox_reader reader = {0};
    SCOPED(strmap) drawn = {0};
    TRY(stream_take(call, 1, call->out[0]->count * BLOCKS_PER_CLASS, &reader.stream));
    for (size_t count = 0; count < call->out[0]->count; ++*tries) {
        classes[count] = distribution->draw(&reader, range);
        if (unique && strmap_get(&drawn, key_of(&classes[count]))) continue;
        if (unique) TRY(strmap_put(&drawn, key_of(&classes[count]), &classes[count]));
        count++;
    }
    return NULL;
}

static gdbg_status *sampler_compute(struct kernel_call *call) {
    const struct sampler_params *params = call->params;
    int64_t count = params->num_sampled, range = params->range_max;
    bool unique = params->unique;
    TRY(check_true_classes(call));
    if (unique && count > range)
        return INVALID("cannot draw %" PRId64 " different classes from %" PRId64, count, range);
    for (size_t i = 0; i < call->in[0]->count; i++) {
        int64_t class_id = ((const int64_t *)call->in[0]->data)[i];
        if (class_id < 0 || class_id >= range)
            return INVALID("true_classes has %" PRId64 ", which is not in [0, %" PRId64 ")", class_id, range);
    }
    TRY(kernel_output(call, 0, SHAPE(count)));
    TRY(kernel_output(call, 1, &call->in[0]->shape));
    TRY(kernel_output(call, 2, SHAPE(count)));
    size_t tries = 0;
    TRY(draw_classes(call, range, unique, &tries));
    expected_counts(call, call->in[0], tries, call->out[1]->data);
    expected_counts(call, call->out[0], tries, call->out[2]->data);
    return NULL;
}

// For each true class that was sampled too: its row, its last place in the sample, and a weight that rules it out.
static gdbg_status *hits_compute(struct kernel_call *call) {
    int64_t *true_classes = call->in[0]->data, *sampled = call->in[1]->data;
    SCOPED(strmap) places = {0};
    AUTO_VEC(int64_t) rows = {0};
    AUTO_VEC(int64_t) hits = {0};
    TRY(check_true_classes(call));
    TRY(kernel_expect_rank(call, 1, 1));
    for (size_t i = 0; i < call->in[1]->count; i++) TRY(strmap_put(&places, key_of(&sampled[i]), &sampled[i]));
    for (size_t i = 0; i < call->in[0]->count; i++) {
        const int64_t *hit = strmap_get(&places, key_of(&true_classes[i]));
        if (!hit) continue;
        TRY(VEC_PUSH(&rows, (int64_t)i / call->in[0]->shape.dims[1]));
        TRY(VEC_PUSH(&hits, hit - sampled));
    }
    const struct shape *shape = SHAPE((int64_t)hits.count);
    TRY(kernel_output_ints(call, 0, shape, rows.items));
    TRY(kernel_output_ints(call, 1, shape, hits.items));
    TRY(kernel_output(call, 2, shape));
    for (size_t i = 0; i < hits.count; i++) ((float *)call->out[2]->data)[i] = -FLT_MAX;
    return NULL;
}

static const struct candidate_distribution uniform = {uniform_draw, uniform_probability},
                                           log_uniform = {log_uniform_draw, log_uniform_probability};

// Every class once.
static gdbg_status *all_classes_compute(struct kernel_call *call) {
    const struct sampler_params *params = call->params;
    TRY(check_true_classes(call));
    for (int slot = 0; slot < 3; slot++)
        TRY(move_output_filled(call, slot, slot == 1 ? &call->in[0]->shape : SHAPE(params->num_sampled),
                               slot ? &(float){1} : NULL));
    for (int64_t i = 0; i < params->num_sampled; i++) ((int64_t *)call->out[0]->data)[i] = i;
    return NULL;
}

const struct kernel_def candidate_kernels[] = {
    {"UniformCandidateSampler", DT_ANY, sampler_compute, sampler_prepare, .data = &uniform},
    {"LogUniformCandidateSampler", DT_ANY, sampler_compute, sampler_prepare, .data = &log_uniform},
    {"ComputeAccidentalHits", DT_ANY, hits_compute, sampler_prepare},
    {"AllCandidateSampler", DT_ANY, all_classes_compute, sampler_prepare},
    {0},
};
