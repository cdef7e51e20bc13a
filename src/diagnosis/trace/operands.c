#include "src/diagnosis/trace/operands.h"

size_t operand_index(const struct trace_step *step, int input, const struct shape *output, size_t index) {
    const gdbg_tensor *tensor = value_tensor(step->inputs[input]);
    if (!tensor) return NO_INDEX;
    if (tensor->count == 1) return 0;
    if (shape_equal(&tensor->shape, output)) return index;
    struct shape shape = tensor->shape;
    int channels = input == 1 && shape.rank == 1 ? node_channel_axis(step->node, output->rank) : -1;
    while (channels >= 0 && shape.rank < output->rank - channels) shape.dims[shape.rank++] = 1;
    return shape_broadcast_index(&shape, output, index);
}

bool step_axes(const struct trace_step *step, int rank, struct axis_list *out) {
    int input = node_axes_input(step->node);
    return node_axes(step->node, rank, input < 0 ? NULL : value_tensor(step->inputs[input]), out);
}

bool groups_of(const struct trace_step *step, struct groups *out) {
    const gdbg_tensor *data = step->input_count ? value_tensor(step->inputs[0]) : NULL;
    struct axis_list axes;
    if (!data || data->count == 0 || !step_axes(step, data->shape.rank, &axes)) return false;
    *out = (struct groups){data->shape, data->shape};
    for (int i = 0; i < axes.count; i++) out->kept.dims[axes.axes[i]] = 1;
    out->count = shape_span(&out->kept, 0, out->kept.rank);
    return true;
}

size_t group_of_input(const struct groups *groups, size_t index) {
    return groups->count == 1 ? 0 : shape_broadcast_index(&groups->kept, &groups->whole, index);
}

size_t group_of_output(const struct groups *groups, const gdbg_tensor *output, size_t index) {
    if (shape_equal(&output->shape, &groups->whole)) return group_of_input(groups, index);
    return MIN(index / MAX(output->count / groups->count, 1), groups->count - 1);
}

// One operand of a matrix product, as a batch of matrices. Its `outer` axis is the one that the result keeps.
struct factor {
    struct shape batch;
    size_t outer, depth, outer_step, depth_step;
};

static bool factor_of(const struct trace_step *step, int input, struct factor *out) {
    const gdbg_tensor *tensor = input < step->input_count ? value_tensor(step->inputs[input]) : NULL;
    if (!tensor || tensor->shape.rank == 0 || tensor->count == 0) return false;
    int rank = tensor->shape.rank;
    size_t rows = rank > 1 ? (size_t)tensor->shape.dims[rank - 2] : 1, columns = (size_t)tensor->shape.dims[rank - 1];
    bool depth_is_last = rank == 1 || node_transposes(step->node, input) == (input == 1);
    *out = depth_is_last ? (struct factor){tensor->shape, rows, columns, columns, 1}
                         : (struct factor){tensor->shape, columns, rows, 1, columns};
    out->batch.rank = MAX(rank - 2, 0);
    return true;
}

bool terms_of(const struct trace_step *step, const struct shape *output, size_t index, struct terms *out) {
    struct factor factors[2];
    if (!factor_of(step, 0, &factors[0]) || !factor_of(step, 1, &factors[1]) || factors[0].depth != factors[1].depth)
        return false;
    struct shape batch = *output;
    batch.rank = MIN(MAX(factors[0].batch.rank, factors[1].batch.rank), output->rank);
    size_t place[] = {index / factors[1].outer % factors[0].outer, index % factors[1].outer};
    out->count = factors[0].depth;
    for (int i = 0; i < 2; i++) {
        size_t matrix = shape_broadcast_index(&factors[i].batch, &batch, index / factors[1].outer / factors[0].outer);
        if (matrix == NO_INDEX) return false;
        out->first[i] = matrix * factors[i].outer * factors[i].depth + place[i] * factors[i].outer_step;
        out->step[i] = factors[i].depth_step;
    }
    return true;
}
