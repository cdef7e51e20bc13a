#include "src/diagnosis/trace/moves.h"

#include "base/interrupt.h"
#include "runtime/tensor/convert.h"
#include "src/diagnosis/trace/probe.h"

// The op is run once for each digit of the serial numbers. Those of a large input, such as a table that a few rows are
// taken from, go a byte at a time, so that they take a fraction of its memory.
struct digits {
    enum dtype dtype;
    int bits;
};
static const struct digits one_float = {DT_FLOAT32, 24}, bytes = {DT_UINT8, 8};
enum { LARGE_INPUT = 1 << 22, MOST_DIGITS = 64 };

struct moves {
    const struct trace_step *step;
    size_t *firsts;   // the serial number of each input's first element, and then one past the last; they start at 1
    enum dtype dtype; // of what is moved
    int digit_count, digit_bits;
    gdbg_tensor **outputs; // for each digit, the lowest first, one for each of the step's
};

static void drop_outputs(struct moves *moves) {
    for (int i = 0; moves->outputs && i < MOST_DIGITS * moves->step->output_count; i++)
        tensor_release(STEAL(moves->outputs[i]));
    moves->digit_count = 0;
}

void moves_free(struct moves *moves) {
    if (!moves) return;
    drop_outputs(moves);
    free(moves->outputs);
    free(moves->firsts);
    free(moves);
}

// Floats are moved as the digits' dtype, and anything else as its own.
static struct digits digits_of(enum dtype dtype) {
    return (struct digits){dtype, dtype == DT_BOOL ? 1 : MIN(8 * (int)dtype_size(dtype) - 1, one_float.bits)};
}

// "T", in either dialect. NULL if the dtype is fixed.
static const char *type_name(const struct op_arg *arg) { return arg->type_attr ? arg->type_attr : arg->type_variable; }

// Whether an input holds what the op moves to its first output, and not where to.
static bool is_moved(const struct trace_step *step, int input) {
    const gdbg_tensor *tensor = value_tensor(step->inputs[input]);
    const struct op_arg *arg = node_input_arg(step->node, input);
    if (!tensor || dtype_can_be_bad(tensor->dtype)) return tensor != NULL;
    const char *type = step->node->op->output_count ? type_name(&step->node->op->outputs[0]) : NULL;
    return dtype_is_numeric(tensor->dtype) && arg && type_name(arg) && type && strcmp(type_name(arg), type) == 0;
}

static gdbg_status *number_elements(gdbg_tensor **tensor, struct digits digits, int shift, size_t first) {
    gdbg_tensor *numbers = NULL;
    TRY(tensor_new(digits.dtype, &(*tensor)->shape, &numbers));
    size_t count = numbers->count, mask = ((size_t)1 << digits.bits) - 1;
    if (digits.bits != bytes.bits && digits.dtype != DT_FLOAT32) {
        for (size_t i = 0; i < count; i++) set_number(numbers, i, (double)((first + i) >> shift & mask));
    } else if (digits.dtype == DT_UINT8) {
        uint8_t *out = numbers->data;
        for (size_t i = 0; i < count; i++) out[i] = (uint8_t)((first + i) >> shift);
    } else {
        float *out = numbers->data;
        for (size_t i = 0; i < count; i++) out[i] = (float)((first + i) >> shift & mask);
    }
    tensor_replace(tensor, numbers);
    return NULL;
}

// Leaves no digits if the op cannot be run on that dtype.
static gdbg_status *move_digits(const struct kernel_registry *registry, struct moves *moves, struct digits digits,
                                bool retypes) {
    const struct trace_step *step = moves->step;
    moves->digit_bits = digits.bits;
    for (int shift = 0; moves->firsts[step->input_count] >> shift; shift += digits.bits) {
        AUTO(probe) probe = NULL;
        TRY(probe_new(registry, step, (struct probe_options){retypes ? digits.dtype : DT_INVALID}, &probe));
        for (int i = 0; probe && i < step->input_count; i++) {
            gdbg_tensor **input = &probe_inputs(probe)[i];
            if (is_moved(step, i)) TRY(number_elements(input, digits, shift, moves->firsts[i]));
        }
        gdbg_tensor *const *outputs = probe ? probe_run(probe) : NULL;
        TRY(interrupt_check());
        if (!outputs) {
            drop_outputs(moves);
            break;
        }
        for (int slot = 0; slot < step->output_count; slot++)
            moves->outputs[moves->digit_count * step->output_count + slot] = tensor_retain(outputs[slot]);
        moves->digit_count++;
    }
    return NULL;
}

gdbg_status *moves_new(const struct kernel_registry *registry, const struct trace_step *step, struct moves **out) {
    *out = NULL;
    AUTO(moves) moves = NULL;
    TRY(NEW(moves, 1));
    moves->step = step;
    TRY(NEW(moves->firsts, step->input_count + 1));
    TRY(NEW(moves->outputs, MOST_DIGITS * step->output_count));
    moves->firsts[0] = 1;
    enum dtype dtype = DT_INVALID;
    for (int i = 0; i < step->input_count; i++) {
        const gdbg_tensor *input = is_moved(step, i) ? step->inputs[i]->tensor : NULL;
        moves->firsts[i + 1] = moves->firsts[i] + (input ? input->count : 0);
        if (input && !dtype_can_be_bad(dtype)) dtype = input->dtype;
    }
    moves->dtype = dtype;
    if (dtype == DT_INVALID) return NULL;
    if (!dtype_can_be_bad(dtype)) TRY(move_digits(registry, moves, digits_of(dtype), false));
    if (dtype_can_be_bad(dtype) && moves->firsts[step->input_count] > LARGE_INPUT)
        TRY(move_digits(registry, moves, bytes, true));
    if (dtype_can_be_bad(dtype) && !moves->digit_count) TRY(move_digits(registry, moves, one_float, true));
    if (moves->digit_count) *out = STEAL(moves);
    return NULL;
}

struct element moves_source(const struct moves *moves, int output, size_t index) {
    const struct trace_step *step = moves->step;
    size_t number = 0;
    for (int digit = 0; digit < moves->digit_count; digit++) {
        const gdbg_tensor *digits = moves->outputs[digit * step->output_count + output];
        if (!digits || index >= digits->count || value_dtype(step->outputs[output]) != moves->dtype)
            return (struct element){NULL, NO_INDEX};
        number |= (size_t)tensor_int_at(digits, index) << digit * moves->digit_bits;
    }
    int low = 0, high = step->input_count;
    if (number == 0 || number >= moves->firsts[high]) return (struct element){NULL, NO_INDEX};
    while (high - low > 1) {
        int middle = (low + high) / 2;
        *(moves->firsts[middle] <= number ? &low : &high) = middle;
    }
    return (struct element){step->inputs[low], number - moves->firsts[low]};
}
