#include "runtime/kernels/nn/fractional.h"

#include "runtime/kernels/random/stream.h"

#include <inttypes.h>
#include <math.h>

struct fractional_params {
    struct node_stream stream;
    const float *ratios; // for each axis of the images
    bool pseudo_random, overlapping, deterministic;
};

gdbg_status *fractional_prepare(struct kernel_setup *setup) {
    const struct node *node = setup->node;
    struct fractional_params *params = NULL;
    TRY(KERNEL_PARAMS(setup, params));
    params->overlapping = attr_bool(node, "overlapping");
    if (node->output_count == 1) return NULL; // a gradient is told the cuts
    const struct attr *ratios = attr_list(node, "pooling_ratio", ATTR_FLOAT);
    if (ratios->count != 4) return INVALID("pooling_ratio must have 4 values, but has %d", ratios->count);
    for (int i = 0; i < 4; i++) {
        if (!(ratios->floats[i] >= 1)) return INVALID("pooling_ratio has %g, but must be 1 or more", ratios->floats[i]);
    }
    if (ratios->floats[0] != 1 || ratios->floats[3] != 1)
        return status_new(GDBG_UNIMPLEMENTED, "pooling_ratio must be 1 for the batch and the channels");
    params->ratios = ratios->floats;
    params->pseudo_random = attr_bool(node, "pseudo_random");
    params->deterministic = attr_bool(node, "deterministic");
    if (!params->deterministic && (attr_int(node, "seed") || attr_int(node, "seed2")))
        return INVALID("seed and seed2 must be 0 unless deterministic is true");
    return stream_init(setup, &params->stream);
}

// Evenly spaced from a random start, which is bounded so that the cells at the ends have one of the two sizes too.
static void cut_evenly(struct philox *stream, int64_t length, int64_t count, int64_t *cuts) {
    uint32_t words[PHILOX_BLOCK_WORDS];
    philox_fill(*stream, words, 1);
    *stream = philox_skip(*stream, 1);
    int64_t size = length / count;
    double ratio = (double)length / (double)count;
    double latest = fmin((double)(size + 2) / ratio - 1, (double)(length + 1 - size) / ratio - (double)(count - 1));
    double start = philox_double(words[0], words[1]) * latest;
    for (int64_t i = 1; i < count; i++) cuts[i] = (int64_t)ceil(ratio * ((double)i + start)) - 1;
    cuts[count] = length;
}

static void cut_by_shuffling(struct philox *stream, int64_t length, int64_t count, int64_t *cuts) {
    struct philox_reader reader = {*stream};
    *stream = philox_skip(*stream, (uint64_t)CEIL_DIV(count, PHILOX_BLOCK_WORDS));
    int64_t *sizes = cuts + 1;
    for (int64_t i = 0; i < count; i++) sizes[i] = length / count + (i < length % count);
    for (int64_t i = 0; i < count; i++) {
        int64_t chosen = i + philox_read(&reader) % (count - i), size = sizes[chosen];
        sizes[chosen] = sizes[i];
        cuts[i + 1] = cuts[i] + size;
    }
}

gdbg_status *fractional_draw(struct kernel_call *call, struct fractional_cells *out) {
    const struct fractional_params *params = call->params;
    const struct shape *images = &call->in[0]->shape;
    TRY(kernel_expect_rank(call, 0, 4));
    *out = (struct fractional_cells){*images, *images, .overlapping = params->overlapping};
    for (int axis = 0; axis < 4; axis++) {
        int64_t length = images->dims[axis];
        if ((float)length < params->ratios[axis])
            return INVALID("axis %d of %s is shorter than its pooling_ratio, %g", axis, SHAPE_TEXT(images),
                           params->ratios[axis]);
        if (params->ratios[axis] != 1) out->out_shape.dims[axis] = (int64_t)((float)length / params->ratios[axis]);
    }
    const int64_t *counts = out->out_shape.dims + 1;
    TRY(kernel_output(call, 0, &out->out_shape));
    for (int axis = 0; axis < 2; axis++) TRY(kernel_output_zeros(call, 1 + axis, SHAPE(counts[axis] + 1)));
    struct philox stream = params->stream.start;
    if (!params->deterministic) TRY(stream_take(call, 0, (uint64_t)(counts[0] + counts[1]), &stream));
    for (int axis = 0; axis < 2; axis++) {
        int64_t *cuts = call->out[1 + axis]->data;
        (params->pseudo_random ? cut_evenly : cut_by_shuffling)(&stream, images->dims[1 + axis], counts[axis], cuts);
        out->cuts[axis] = cuts;
    }
    return NULL;
}

gdbg_status *fractional_read(const struct kernel_call *call, const struct shape *images, struct fractional_cells *out) {
    const struct fractional_params *params = call->params;
    int gradient = call->in_count - 3;
    TRY(kernel_expect_rank(call, gradient, 4));
    const int64_t *counts = call->in[gradient]->shape.dims + 1;
    *out = (struct fractional_cells){*images, *SHAPE(images->dims[0], counts[0], counts[1], images->dims[3]),
                                     .overlapping = params->overlapping};
    TRY(kernel_expect_shape(call, gradient, &out->out_shape));
    for (int axis = 0; axis < 2; axis++) {
        int input = gradient + 1 + axis;
        const int64_t *cuts = out->cuts[axis] = call->in[input]->data;
        int64_t length = images->dims[1 + axis];
        bool valid = (int64_t)call->in[input]->count > counts[axis];
        for (int64_t i = 0; valid && i < counts[axis]; i++)
            valid = cuts[i] >= 0 && cuts[i] < cuts[i + 1] && cuts[i + 1] <= length;
        if (!valid) {
            return INVALID("%s must rise, in %" PRId64 " steps, within the images' %" PRId64 " pixels",
                           kernel_input_name(call, input), counts[axis], length);
        }
    }
    return NULL;
}
