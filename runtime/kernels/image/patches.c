// ExtractImagePatches: lays the pixels under each position of a sliding window end to end, as one pixel's channels.
#include "runtime/kernels/array/move.h"
#include "runtime/kernels/array/pad.h"

#include <inttypes.h>

// Each array is for the height and then the width.
struct patch_params {
    int64_t sizes[2], strides[2], rates[2];
    bool pads;
};

static gdbg_status *read_pair(const struct node *node, const char *name, int64_t out[2]) {
    const struct attr *list = attr_list(node, name, ATTR_INT);
    if (list->count != 4) return INVALID("%s must have 4 elements, but has %d", name, list->count);
    if (list->ints[0] != 1 || list->ints[3] != 1) {
        return status_new(GDBG_UNIMPLEMENTED,
                          "%s must be 1 for the batch and the channels, but is %" PRId64 " and %" PRId64, name,
                          list->ints[0], list->ints[3]);
    }
    for (int i = 0; i < 2; i++) {
        out[i] = list->ints[i + 1];
        if (out[i] < 1 || out[i] > INT32_MAX) {
            return status_new(GDBG_OUT_OF_RANGE, "%s[%d] must be a positive int32, but is %" PRId64, name, i + 1,
                              out[i]);
        }
    }
    return NULL;
}

static gdbg_status *patches_prepare(struct kernel_setup *setup) {
    struct patch_params *params = NULL;
    TRY(KERNEL_PARAMS(setup, params));
    params->pads = bytes_is(attr_string(setup->node, "padding"), "SAME");
    TRY(read_pair(setup->node, "ksizes", params->sizes));
    TRY(read_pair(setup->node, "strides", params->strides));
    return read_pair(setup->node, "rates", params->rates);
}

// Gives the output's shape, and where the first window starts: at 0, or in the padding before it.
static gdbg_status *patches_shape(const struct kernel_call *call, struct shape *shape, int64_t starts[2]) {
    const struct patch_params *params = call->params;
    TRY(kernel_expect_rank(call, 0, 4));
    *shape = call->in[0]->shape;
    for (int i = 0; i < 2; i++) {
        int64_t size = shape->dims[i + 1], stride = params->strides[i],
                span = (params->sizes[i] - 1) * params->rates[i] + 1;
        int64_t count = shape->dims[i + 1] = params->pads ? CEIL_DIV(size, stride) : (size - span + stride) / stride;
        if (count < 0) return INVALID("a window that spans %" PRId64 " does not fit in a size of %" PRId64, span, size);
        starts[i] = params->pads ? -(MAX((count - 1) * stride + span - size, 0) / 2) : 0;
    }
    if (!__builtin_mul_overflow(shape->dims[3], params->sizes[0] * params->sizes[1], &shape->dims[3])) return NULL;
    return INVALID("patches of %" PRId64 " by %" PRId64 " are too large", params->sizes[0], params->sizes[1]);
}

// Copies one pixel of every patch: the one at `place` in the window.
static void copy_place(struct kernel_call *call, const int64_t starts[2], int64_t place) {
    const struct patch_params *params = call->params;
    const gdbg_tensor *in = call->in[0], *out = call->out[0];
    int64_t in_steps[MAX_RANK], out_steps[MAX_RANK], from = 0, to = place * in->shape.dims[3];
    const int64_t at[2] = {place / params->sizes[1], place % params->sizes[1]};
    strided_dense_steps(&in->shape, in_steps);
    strided_dense_steps(&out->shape, out_steps);
    struct strided_box box = {4,
                              {[0] = {in->shape.dims[0], out_steps[0], in_steps[0]}, [3] = {in->shape.dims[3], 1, 1}}};
    for (int i = 0; i < 2; i++) {
        int64_t start = starts[i] + at[i] * params->rates[i], stride = params->strides[i];
        struct overlap overlap = overlap_of(start, stride, out->shape.dims[i + 1], in->shape.dims[i + 1]);
        if (overlap.count == 0) return;
        box.axes[i + 1] = (struct strided_axis){overlap.count, out_steps[i + 1], stride * in_steps[i + 1]};
        to += overlap.first * out_steps[i + 1];
        from += (start + overlap.first * stride) * in_steps[i + 1];
    }
    strided_copy(call->pool, tensor_element(out, (size_t)to), tensor_element(in, (size_t)from), dtype_size(in->dtype),
                 &box);
}

static gdbg_status *patches_compute(struct kernel_call *call) {
    const struct patch_params *params = call->params;
    struct shape shape;
    int64_t starts[2];
    TRY(patches_shape(call, &shape, starts));
    TRY(params->pads ? kernel_output_zeros(call, 0, &shape) : kernel_output(call, 0, &shape));
    if (call->out[0]->count == 0) return NULL;
    for (int64_t place = 0; place < params->sizes[0] * params->sizes[1]; place++) copy_place(call, starts, place);
    return NULL;
}

const struct kernel_def image_patch_kernels[] = {
    {"ExtractImagePatches", DT_ANY, patches_compute, patches_prepare},
    {0},
};
