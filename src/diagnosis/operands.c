#include "src/diagnosis/operands.h"

#include "runtime/tensor/convert.h"
#include "src/diagnosis/probe.h"

// NO_INDEX if `from` does not broadcast to `to`.
static size_t broadcast_index(const struct shape *from, const struct shape *to, size_t index) {
    if (from->rank > to->rank) return NO_INDEX;
    size_t found = 0, stride = 1;
    for (int i = from->rank - 1, axis = to->rank - 1; i >= 0; i--, axis--) {
        size_t size = (size_t)to->dims[axis];
        if (size == 0 || (from->dims[i] != 1 && (size_t)from->dims[i] != size)) return NO_INDEX;
        if (from->dims[i] != 1) found += index % size * stride;
        stride *= (size_t)from->dims[i];
        index /= size;
    }
    return found;
}

size_t operand_index(const struct trace_step *step, int input, const struct shape *output, size_t index) {
    const gdbg_tensor *tensor = value_tensor(step->inputs[input]);
    if (!tensor) return NO_INDEX;
    if (tensor->count == 1) return 0;
    if (shape_equal(&tensor->shape, output)) return index;
    struct shape shape = tensor->shape;
    if (input == 1 && node_is(step->node, "BiasAdd") && bytes_is(attr_string(step->node, "data_format"), "NCHW")) {
        while (shape.rank < output->rank - 1) shape.dims[shape.rank++] = 1;
    }
    return broadcast_index(&shape, output, index);
}

bool groups_of(const struct trace_step *step, struct op_role role, struct groups *out) {
    const gdbg_tensor *data = step->input_count ? value_tensor(step->inputs[0]) : NULL;
    if (!data || data->count == 0) return false;
    *out = (struct groups){data->shape, data->shape};
    if (role.family == FAMILY_ROWS) {
        if (data->shape.rank == 0) return false;
        out->kept.dims[data->shape.rank - 1] = 1;
    } else {
        const gdbg_tensor *axes = step->input_count == 2 ? value_tensor(step->inputs[1]) : NULL;
        if (!axes || !dtype_is_integer(axes->dtype)) return false;
        for (size_t i = 0; i < axes->count; i++) {
            int axis = 0;
            if (!status_ok(shape_axis(tensor_int_at(axes, i), data->shape.rank, &axis))) return false;
            out->kept.dims[axis] = 1;
        }
    }
    out->count = shape_span(&out->kept, 0, out->kept.rank);
    return true;
}

size_t group_of_input(const struct groups *groups, size_t index) {
    return groups->count == 1 ? 0 : broadcast_index(&groups->kept, &groups->whole, index);
}

size_t group_of_output(const struct groups *groups, const gdbg_tensor *output, size_t index) {
    return MIN(index / MAX(output->count / groups->count, 1), groups->count - 1);
}

struct moves {
    const struct trace_step *step;
    struct probe *probe;
    gdbg_tensor *const *outputs;
    size_t *firsts; // the serial number of each input's first element, and then one past the last; they start at 1
};

void moves_free(struct moves *moves) {
    if (!moves) return;
    probe_free(moves->probe);
    free(moves->firsts);
    free(moves);
}

static gdbg_status *number_elements(gdbg_tensor **tensor, enum dtype dtype, size_t first) {
    gdbg_tensor *numbers = NULL;
    TRY(tensor_new(dtype, &(*tensor)->shape, &numbers));
    for (size_t i = 0; i < numbers->count; i++) {
        if (dtype == DT_FLOAT32)
            ((float *)numbers->data)[i] = (float)(first + i);
        else
            ((double *)numbers->data)[i] = (double)(first + i);
    }
    tensor_replace(tensor, numbers);
    return NULL;
}

gdbg_status *moves_new(const struct kernel_registry *registry, const struct trace_step *step, struct moves **out) {
    enum { EXACT_IN_FLOAT32 = 1 << 24 };
    *out = NULL;
    AUTO(moves) moves = NULL;
    TRY(NEW(moves, 1));
    moves->step = step;
    TRY(NEW(moves->firsts, step->input_count + 1));
    moves->firsts[0] = 1;
    for (int i = 0; i < step->input_count; i++) {
        const gdbg_tensor *input = value_tensor(step->inputs[i]);
        moves->firsts[i + 1] = moves->firsts[i] + (input && dtype_can_be_bad(input->dtype) ? input->count : 0);
    }
    enum dtype dtype = moves->firsts[step->input_count] <= EXACT_IN_FLOAT32 ? DT_FLOAT32 : DT_FLOAT64;
    TRY(probe_new(registry, step, dtype, &moves->probe));
    if (!moves->probe) return NULL;
    gdbg_tensor **inputs = probe_inputs(moves->probe);
    for (int i = 0; i < step->input_count; i++) {
        if (dtype_can_be_bad(inputs[i]->dtype)) TRY(number_elements(&inputs[i], dtype, moves->firsts[i]));
    }
    moves->outputs = probe_run(moves->probe);
    if (moves->outputs) *out = STEAL(moves);
    return NULL;
}

struct element moves_source(const struct moves *moves, int output, size_t index) {
    const gdbg_tensor *numbers = moves->outputs[output];
    int low = 0, high = moves->step->input_count;
    bool exists = numbers && dtype_is_float(numbers->dtype) && index < numbers->count;
    size_t number = exists ? (size_t)tensor_int_at(numbers, index) : 0;
    if (number == 0 || number >= moves->firsts[high]) return (struct element){NULL, NO_INDEX};
    while (high - low > 1) {
        int middle = (low + high) / 2;
        *(moves->firsts[middle] <= number ? &low : &high) = middle;
    }
    return (struct element){moves->step->inputs[low], number - moves->firsts[low]};
}
