// The additions with shape rules of their own: AddN and BiasAdd.
#include "runtime/kernels/math/add.h"
#include "runtime/kernels/device/launch.h"
#include "runtime/kernels/math/elementwise.h"
#include "runtime/kernels/move.h"

#include <stdalign.h>

// Sums grow in a block that stays in cache. Only the last addition writes the output, which may be any of the inputs.
static void add_n_tile(void *context, struct tile tile) {
    const struct kernel_call *call = context;
    alignas(64) char sums[4096];
    size_t block = sizeof sums / dtype_size(call->out[0]->dtype);
    for (size_t at = tile.begin; at < tile.end; at += block) {
        struct element_row row = {sums, {tensor_element(call->in[0], at)}, MIN(block, tile.end - at)};
        for (int i = 1; i < call->in_count; i++) {
            if (i == call->in_count - 1) row.out = tensor_element(call->out[0], at);
            row.in[1] = tensor_element(call->in[i], at);
            ((row_loop *)call->def->loop)(&row);
            row.in[0] = sums;
        }
    }
}

gdbg_status *add_n_compute(struct kernel_call *call) {
    if (call->in_count == 1) {
        kernel_forward(call, 0, call->in[0]);
        return NULL;
    }
    for (int i = 1; i < call->in_count; i++) TRY(kernel_expect_same_shape(call, 0, i));
    if (call->device) return launch_add_n(call);
    TRY(kernel_output_in_place(call, 0, &call->in[0]->shape, UINT32_MAX));
    parallel_for(call->pool, call->out[0]->count, parallel_grain(2), add_n_tile, call);
    return NULL;
}

struct bias_params {
    struct elementwise_params elementwise;
    bool channels_first;
};

gdbg_status *bias_add_prepare(struct kernel_setup *setup) {
    struct bias_params *params = NULL;
    TRY(KERNEL_PARAMS(setup, params));
    params->channels_first = bytes_is(attr_string(setup->node, "data_format"), "NCHW");
    return NULL;
}

gdbg_status *bias_add_compute(struct kernel_call *call) {
    const struct bias_params *params = call->params;
    const struct shape *shape = &call->in[0]->shape;
    struct shape bias_shape;
    TRY(kernel_expect_min_rank(call, 0, 2));
    TRY(broadcast_along(call, 1, 0, params->channels_first ? 1 : shape->rank - 1, &bias_shape));
    return elementwise_reshaped(call, (row_loop *)call->def->loop, (const struct shape *[]){shape, &bias_shape});
}
