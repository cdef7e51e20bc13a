// Samplers whose inputs hold a batch of parameters. The output has the shape of the samples, then that of the batch.
#pragma once

#include "runtime/kernels/kernel.h"
#include "runtime/tensor/convert.h"

struct sample_layout {
    struct shape shape, batch;
    size_t samples, members; // for each member of the batch, and of the batch
};

// The inputs from `first` on are the parameters, which broadcast. With `appends` the input `shape` is that of the
// samples alone; otherwise it is the output's.
static inline MUST_USE gdbg_status *sample_layout_read(const struct kernel_call *call, int shape, int first,
                                                       bool appends, struct sample_layout *out) {
    *out = (struct sample_layout){0};
    for (int i = first; i < call->in_count; i++) TRY(shape_broadcast(&out->batch, &call->in[i]->shape, &out->batch));
    TRY(kernel_expect_rank(call, shape, 1));
    TRY(kernel_shape(call, shape, &out->shape));
    if (appends) TRY(shape_append_span(&out->shape, &out->batch, 0, out->batch.rank));
    int leading = out->shape.rank - out->batch.rank;
    if (leading < 0 ||
        memcmp(out->shape.dims + leading, out->batch.dims, (size_t)out->batch.rank * sizeof(int64_t)) != 0) {
        return INVALID("the shape %s must end with that of the parameters, %s", SHAPE_TEXT(&out->shape),
                       SHAPE_TEXT(&out->batch));
    }
    TRY(shape_count(&out->shape, &(size_t){0}));
    out->samples = shape_span(&out->shape, 0, leading);
    out->members = shape_span(&out->batch, 0, out->batch.rank);
    return NULL;
}

static inline double sample_parameter(const struct sample_layout *layout, const gdbg_tensor *input, size_t member) {
    return tensor_double_at(input, shape_broadcast_index(&input->shape, &layout->batch, member));
}
