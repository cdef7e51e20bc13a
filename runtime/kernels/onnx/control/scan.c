// Scan. That of opset 8 has a batch axis before all others, and scans each row of the batch by itself.
#include "runtime/graph/names.h"
#include "runtime/kernels/calls.h"
#include "runtime/kernels/device/support.h"
#include "runtime/kernels/onnx/control/passes.h"
#include "runtime/kernels/onnx/control/pieces.h"
#include "runtime/tensor/convert.h"

#include <inttypes.h>

static gdbg_status *check_list(const struct node *node, const char *name, int count, bool of_directions) {
    const struct attr *list = node_attr(node, name);
    if (list && list->count != count) return INVALID("%s must have %d values, but has %d", name, count, list->count);
    for (int i = 0; list && of_directions && i < count; i++) {
        if (list->ints[i] != 0 && list->ints[i] != 1)
            return INVALID("%s[%d] must be 0 or 1, but is %" PRId64, name, i, list->ints[i]);
    }
    return NULL;
}

static gdbg_status *scan_prepare(struct kernel_setup *setup) {
    TRY(passes_prepare(setup));
    const struct body_layout *layout = setup->params;
    if (layout->divided == 0) return INVALID("it has nothing to scan");
    TRY(check_list(setup->node, "directions", layout->divided, true));
    TRY(check_list(setup->node, "scan_input_directions", layout->divided, true));
    TRY(check_list(setup->node, "scan_input_axes", layout->divided, false));
    TRY(check_list(setup->node, "scan_output_directions", layout->gathered, true));
    return check_list(setup->node, "scan_output_axes", layout->gathered, false);
}

// The size that inputs from `first` to before `end` must share. A negative `axis` stands for each one's scanned axis.
static gdbg_status *shared_size(const struct kernel_call *call, int first, int end, int axis, int64_t *out) {
    for (int i = first; i < end; i++) {
        const struct shape *shape = &call->in[i]->shape;
        int own = 0;
        TRY(status_prefix(shape_axis(axis < 0 ? divided_axis(call->node, i - first).axis : axis, shape->rank, &own),
                          "its input '%s%s'", EDGE_ARGS(call->node->inputs[i])));
        if (i > first && shape->dims[own] != *out) {
            return INVALID("'%s%s' has %" PRId64 " slices along axis %d, but '%s%s' has %" PRId64,
                           EDGE_ARGS(call->node->inputs[i]), shape->dims[own], own,
                           EDGE_ARGS(call->node->inputs[first]), *out);
        }
        *out = shape->dims[own];
    }
    return NULL;
}

static gdbg_status *cut_slice(const struct kernel_call *call, gdbg_tensor *whole, int axis, int64_t at,
                              gdbg_tensor **out) {
    return piece_cut(call, whole, (struct tensor_piece){axis, at, 1, true}, out);
}

static gdbg_status *start_pass(struct kernel_call *call, struct passes *passes, int64_t length) {
    const struct body_layout *layout = call->params;
    for (int i = 0; i < layout->divided; i++) {
        gdbg_tensor *whole = call->in[layout->first_input + layout->carried + i], *slice = NULL;
        AUTO(gdbg_tensor) row = NULL;
        if (layout->is_batched) TRY(cut_slice(call, whole, 0, passes->row, &row));
        struct pass_axis way = divided_axis(call->node, i);
        int axis = (int)(way.axis < 0 ? way.axis + whole->shape.rank : way.axis);
        TRY(cut_slice(call, row ? row : whole, axis, way.is_reversed ? length - 1 - passes->done : passes->done,
                      &slice));
        passes_give(passes, layout->carried + i, slice);
    }
    return passes_request(call, passes);
}

static gdbg_status *scan_compute(struct kernel_call *call) {
    const struct body_layout *layout = call->params;
    struct passes *passes = NULL;
    int64_t length = 0;
    TRY(shared_size(call, layout->carried, layout->carried + layout->divided, -1, &length));
    TRY(passes_resume(call, &passes));
    if (passes->done < length) return start_pass(call, passes, length);
    for (int i = 0; i < layout->carried; i++) {
        if (onnx_wants(call, i)) kernel_forward(call, onnx_output_slot(call, i), passes->arguments[i]);
    }
    return passes_output_stacks(call, passes);
}

// Opset 8

struct scan_batch {
    int64_t rows, longest;
    const gdbg_tensor *lengths; // may be NULL
};

static int64_t length_of_row(const struct scan_batch *batch, int64_t row) {
    return batch->lengths ? tensor_int_at(batch->lengths, (size_t)row) : batch->longest;
}

static gdbg_status *measure_batch(const struct kernel_call *call, struct scan_batch *out) {
    const struct body_layout *layout = call->params;
    int first_divided = layout->first_input + layout->carried;
    TRY(shared_size(call, layout->first_input, first_divided + layout->divided, 0, &out->rows));
    TRY(shared_size(call, first_divided, first_divided + layout->divided, 1, &out->longest));
    out->lengths = onnx_input(call, 0);
    if (!out->lengths || call->calls->reply) return NULL;
    TRY(kernel_expect_shape(call, 0, SHAPE(out->rows)));
    for (int64_t row = 0; row < out->rows; row++) {
        int64_t length = length_of_row(out, row);
        if (length < 0 || length > out->longest)
            return INVALID("sequence_lens[%" PRId64 "] must be from 0 to %" PRId64 ", but is %" PRId64, row,
                           out->longest, length);
    }
    return NULL;
}

// The parts of each row are followed by zeros, up to the longest.
static gdbg_status *output_padded(struct kernel_call *call, const struct scan_batch *batch, const struct passes *passes,
                                  int gathered) {
    const struct body_layout *layout = call->params;
    const struct tensor_vector *parts = &passes->parts[layout->carried + gathered];
    int slot = onnx_output_slot(call, layout->carried + gathered);
    struct shape part = parts->count ? parts->items[0]->shape : passes_declared_shape(layout, gathered);
    struct shape shape = *SHAPE(batch->rows, batch->longest);
    TRY(shape_append_span(&shape, &part, 0, part.rank));
    TRY(kernel_output_zeros(call, slot, &shape));
    gdbg_tensor *const *next = parts->items;
    for (int64_t row = 0; parts->count && row < batch->rows; row++) {
        for (int64_t at = 0; at < length_of_row(batch, row); at++, next++) {
            TRY(tensor_fetch(*next));
            memory_copy(tensor_element(call->out[slot], (size_t)(row * batch->longest + at) * (*next)->count),
                        (*next)->data, tensor_size(*next));
        }
    }
    return NULL;
}

static gdbg_status *output_batch(struct kernel_call *call, const struct scan_batch *batch,
                                 const struct passes *passes) {
    const struct body_layout *layout = call->params;
    for (int position = 0; position < layout->carried + layout->gathered; position++) {
        int slot = onnx_output_slot(call, position);
        const struct tensor_vector *parts = &passes->parts[position];
        if (slot < 0) continue;
        if (position >= layout->carried)
            TRY(output_padded(call, batch, passes, position - layout->carried));
        else if (parts->count)
            TRY(pieces_join(call, &(struct joining){parts->items, parts->count, .is_new_axis = true},
                            &call->out[slot]));
        else
            kernel_forward(call, slot, call->in[layout->first_input + position]);
    }
    return NULL;
}

static gdbg_status *batched_scan_compute(struct kernel_call *call) {
    const struct body_layout *layout = call->params;
    struct scan_batch batch = {0};
    struct passes *passes = NULL;
    TRY(measure_batch(call, &batch));
    TRY(passes_resume(call, &passes));
    if (batch.longest == 0) passes->row = batch.rows;
    for (; passes->row < batch.rows; passes->row++, passes->done = 0) {
        for (int i = 0; passes->done == 0 && i < layout->carried; i++) {
            gdbg_tensor *state = NULL;
            TRY(cut_slice(call, call->in[layout->first_input + i], 0, passes->row, &state));
            passes_give(passes, i, state);
        }
        if (passes->done < length_of_row(&batch, passes->row))
            return start_pass(call, passes, length_of_row(&batch, passes->row));
        for (int i = 0; i < layout->carried; i++)
            TRY(tensor_vector_extend(&passes->parts[i], &passes->arguments[i], 1));
    }
    return output_batch(call, &batch, passes);
}

const struct kernel_def onnx_scan_kernels[] = {
    {"Scan", DT_ANY, batched_scan_compute, scan_prepare, OPSETS(8, 8)},
    {"Scan", DT_ANY, scan_compute, scan_prepare, SINCE_OPSET(9), DEVICE_PASSES_ON},
    {0},
};
