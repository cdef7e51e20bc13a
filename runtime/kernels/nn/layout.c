#include "runtime/kernels/nn/layout.h"

#include "runtime/tensor/strided.h"

bool layout_is_channels_first(const struct node *node) {
    return strncmp(attr_string(node, "data_format").data, "NC", 2) == 0;
}

// The axis that becomes `axis` when the channels move to the end, or back from it.
static int source_axis(int axis, int rank, bool to_last) {
    if (axis == 0) return 0;
    if (to_last) return axis == rank - 1 ? 1 : axis + 1;
    return axis == 1 ? rank - 1 : axis - 1;
}

static struct shape moved_shape(const struct shape *shape, bool to_last) {
    struct shape moved = {.rank = shape->rank};
    for (int i = 0; i < shape->rank; i++) moved.dims[i] = shape->dims[source_axis(i, shape->rank, to_last)];
    return moved;
}

struct shape layout_channels_last(const struct shape *shape, bool channels_first) {
    return channels_first ? moved_shape(shape, true) : *shape;
}

struct shape layout_of_node(const struct shape *shape, bool channels_first) {
    return channels_first ? moved_shape(shape, false) : *shape;
}

static gdbg_status *move_channels(const struct kernel_call *call, gdbg_tensor **image, bool to_last) {
    int permutation[MAX_RANK], rank = (*image)->shape.rank;
    for (int i = 0; i < rank; i++) permutation[i] = source_axis(i, rank, to_last);
    gdbg_tensor *moved = NULL;
    TRY(tensor_transpose_on(call->device, call->pool, *image, permutation, &moved));
    tensor_replace(image, moved);
    return NULL;
}

static gdbg_status *compute_transposed(struct kernel_call call, gdbg_tensor **inputs, struct images images,
                                       channels_last_fn *compute, const void *geometry) {
    for (int i = 0; i < call.in_count; i++) {
        if (images.inputs >> i & 1) TRY(move_channels(&call, &inputs[i], true));
    }
    call.in = inputs;
    call.expiring = images.inputs; // only a fresh copy can be claimed, since `inputs` has references of its own
    TRY(compute(&call, geometry));
    for (int i = 0; i < call.out_count; i++) {
        if (images.outputs >> i & 1) TRY(move_channels(&call, &call.out[i], false));
    }
    return NULL;
}

gdbg_status *layout_compute(struct kernel_call *call, struct images images, channels_last_fn *compute,
                            const void *geometry) {
    if (!images.channels_first) return compute(call, geometry);
    gdbg_tensor **inputs = NULL;
    TRY(SCRATCH(call, inputs, call->in_count));
    for (int i = 0; i < call->in_count; i++) inputs[i] = tensor_retain(call->in[i]);
    gdbg_status *status = compute_transposed(*call, inputs, images, compute, geometry);
    for (int i = 0; i < call->in_count; i++) tensor_release(inputs[i]);
    return status;
}
