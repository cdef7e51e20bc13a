// Recurrent layers on a device: one product for the inputs of all steps, and then a product and a cell for each step.
#include "base/interrupt.h"
#include "runtime/kernels/cores/matmul.h"
#include "runtime/kernels/cores/support.h"
#include "runtime/kernels/onnx/recurrent_attention/recurrent.h"

// Where a direction's rows lie in initial_h, Y_h and their like.
static size_t state_start(const struct recurrent_layer *layer, size_t direction) {
    return direction * (layer->attrs->batch_first ? 1 : layer->batch) * layer->hidden_size;
}
static size_t state_step(const struct recurrent_layer *layer) {
    return (layer->attrs->batch_first ? layer->attrs->directions : 1) * layer->hidden_size;
}

static gdbg_status *start_state(const struct core_env *env, const struct recurrent_layer *layer, size_t direction,
                                int position, gdbg_tensor **out) {
    const gdbg_tensor *initial = onnx_input(layer->call, position);
    int64_t batch = (int64_t)layer->batch, size = (int64_t)layer->hidden_size;
    TRY(tensor_new_on(env->device, layer->call->in[RNN_X]->dtype, SHAPE(batch, size), out));
    if (!initial) return core_clear(env, *out);
    struct strided_box box = {2, {{batch, size, (int64_t)state_step(layer)}, {size, 1, 1}}};
    return transfer_box(env->device, *out, 0, initial, state_start(layer, direction), &box);
}

static gdbg_status *weights_of(const struct recurrent_layer *layer, size_t direction, int position, gdbg_tensor **out) {
    gdbg_tensor *all = layer->call->in[position];
    size_t each = tensor_size(all) / layer->attrs->directions;
    return tensor_view(all, all->dtype, SHAPE(all->shape.dims[1], all->shape.dims[2]), direction * each, out);
}

// All but the arrays that a direction makes for itself.
static gdbg_status *describe_cell(const struct core_env *env, const struct recurrent_layer *layer, size_t direction,
                                  struct cell_job *cell) {
    const struct recurrent_attrs *attrs = layer->attrs;
    size_t size = layer->hidden_size, width = attrs->cell * size;
    size_t time_rows = attrs->batch_first ? 1 : layer->batch, item_rows = attrs->batch_first ? layer->steps : 1;
    *cell = (struct cell_job){attrs->cell,
                              attrs->reversed || direction == 1,
                              .steps = layer->steps,
                              size,
                              .input_time = time_rows * width,
                              item_rows * width,
                              time_rows * attrs->directions * size,
                              item_rows * state_step(layer),
                              state_step(layer)};
    TRY(ADDRESS_AT(env, onnx_input(layer->call, RNN_LENGTHS), 0, cell->lengths));
    TRY(ADDRESS_AT(env, onnx_input(layer->call, RNN_B), direction * 2 * width, cell->biases));
    TRY(ADDRESS_AT(env, layer->y, state_start(layer, direction), cell->y));
    TRY(ADDRESS_AT(env, layer->y_h, state_start(layer, direction), cell->y_h));
    return ADDRESS_AT(env, layer->y_c, state_start(layer, direction), cell->y_c);
}

static gdbg_status *take_steps(const struct core_env *env, const struct recurrent_layer *layer, size_t direction,
                               const gdbg_tensor *inputs) {
    AUTO(gdbg_tensor) weights = NULL;
    AUTO(gdbg_tensor) products = NULL;
    AUTO(gdbg_tensor) h = NULL;
    AUTO(gdbg_tensor) c = NULL;
    TRY(weights_of(layer, direction, RNN_R, &weights));
    TRY(tensor_new_on(env->device, inputs->dtype, SHAPE((int64_t)layer->batch, weights->shape.dims[0]), &products));
    TRY(start_state(env, layer, direction, RNN_INITIAL_H, &h));
    TRY(start_state(env, layer, direction, RNN_INITIAL_C, &c));
    struct device_job job = {JOB_CELL, inputs->dtype, h->count};
    TRY(describe_cell(env, layer, direction, &job.cell));
    TRY(ADDRESS(env, inputs, job.cell.inputs));
    TRY(ADDRESS(env, products, job.cell.products));
    TRY(ADDRESS(env, h, job.cell.h));
    TRY(ADDRESS(env, c, job.cell.c));
    for (; job.cell.step < layer->steps; job.cell.step++) {
        TRY(interrupt_check());
        TRY(matmul_run(env, &(struct matmul){h, weights, .b_transposed = true}, products));
        TRY(device_launch(env->device, &job));
    }
    return NULL;
}

gdbg_status *recurrent_launch(const struct core_env *env, const struct recurrent_layer *layer) {
    const gdbg_tensor *x = layer->call->in[RNN_X];
    AUTO(gdbg_tensor) inputs = NULL;
    int64_t width = layer->call->in[RNN_W]->shape.dims[1];
    TRY(tensor_new_on(env->device, x->dtype, SHAPE(x->shape.dims[0], x->shape.dims[1], width), &inputs));
    for (size_t direction = 0; direction < layer->attrs->directions; direction++) {
        AUTO(gdbg_tensor) weights = NULL;
        TRY(weights_of(layer, direction, RNN_W, &weights));
        TRY(matmul_run(env, &(struct matmul){x, weights, .b_transposed = true}, inputs));
        TRY(take_steps(env, layer, direction, inputs));
    }
    return NULL;
}
