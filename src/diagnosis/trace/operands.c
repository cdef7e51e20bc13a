#include "src/diagnosis/trace/operands.h"

#include "runtime/kernels/cores/equation.h"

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

static bool terms_of_matmul(const struct trace_step *step, const struct shape *output, size_t index,
                            struct operand_terms *out) {
    struct factor factors[2];
    if (!factor_of(step, 0, &factors[0]) || !factor_of(step, 1, &factors[1]) || factors[0].depth != factors[1].depth)
        return false;
    struct shape batch = *output;
    batch.rank = MIN(MAX(factors[0].batch.rank, factors[1].batch.rank), output->rank);
    size_t place[] = {index / factors[1].outer % factors[0].outer, index % factors[1].outer};
    *out = (struct operand_terms){.count = factors[0].depth, .axis_count = 1, .axes = {{factors[0].depth}}};
    for (int i = 0; i < 2; i++) {
        size_t matrix = shape_broadcast_index(&factors[i].batch, &batch, index / factors[1].outer / factors[0].outer);
        if (matrix == NO_INDEX) return false;
        out->first[i] = matrix * factors[i].outer * factors[i].depth + place[i] * factors[i].outer_step;
        out->axes[0].step[i] = factors[i].depth_step;
    }
    return true;
}

// How many elements of an operand one step along a label passes. It may label several axes, as on a diagonal, or none.
static size_t label_step(const struct equation *equation, int input, int label) {
    const struct shape *shape = &equation->tensors[input]->shape;
    size_t step = 0;
    for (int axis = 0; axis < shape->rank; axis++) {
        if (equation->operands[input].items[axis] == label) step += shape_span(shape, axis + 1, shape->rank);
    }
    return step;
}

static bool terms_of_einsum(const struct trace_step *step, const struct shape *output, size_t index,
                            struct operand_terms *out) {
    if (step->input_count != 2 || !value_tensor(step->inputs[0]) || !value_tensor(step->inputs[1])) return false;
    gdbg_tensor *operands[] = {step->inputs[0]->tensor, step->inputs[1]->tensor};
    struct bytes text = attr_string(step->node, node_traits(step->node)->axes->equation);
    struct equation equation;
    if (!status_ok(equation_bind(text, operands, 2, &equation)) || !shape_equal(&equation.shape, output)) return false;
    struct shape place = shape_coordinates(output, index);
    *out = (struct operand_terms){.count = 1};
    for (int label = 0; label < LABEL_COUNT; label++) {
        if (!labels_have(&equation.operands[0], label) && !labels_have(&equation.operands[1], label)) continue;
        struct summed_axis axis = {(size_t)equation.sizes[label],
                                   {label_step(&equation, 0, label), label_step(&equation, 1, label)}};
        int kept = 0;
        while (kept < equation.result.count && equation.result.items[kept] != label) kept++;
        if (kept < equation.result.count) {
            for (int i = 0; i < 2; i++) out->first[i] += (size_t)place.dims[kept] * axis.step[i];
        } else {
            out->axes[out->axis_count++] = axis;
            out->count *= axis.size;
        }
    }
    // Where each operand sums over an axis of its own, there may be too many terms to look through.
    return out->count <= MAX(operands[0]->count, operands[1]->count);
}

bool terms_of(const struct trace_step *step, const struct shape *output, size_t index, struct operand_terms *out) {
    if (node_math(step->node) == MATH_EINSUM) return terms_of_einsum(step, output, index, out);
    return node_math(step->node) == MATH_MATMUL && terms_of_matmul(step, output, index, out);
}

size_t term_factor(const struct operand_terms *terms, size_t term, int input) {
    size_t index = terms->first[input];
    for (int i = 0; i < terms->axis_count; i++) {
        index += term % terms->axes[i].size * terms->axes[i].step[input];
        term /= terms->axes[i].size;
    }
    return index;
}
