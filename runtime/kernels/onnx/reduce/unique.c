// The distinct elements or slices of a tensor, found by sorting them. As in NumPy, all NaNs are one value.
#include "runtime/kernels/array/gather.h"
#include "runtime/kernels/cores/folds.h"
#include "runtime/kernels/move.h"
#include "runtime/kernels/onnx/shapes/arguments.h"
#include "runtime/kernels/reduce/top_k.h"

// The keys of each slice lie together: `width` strings, or that many order_keys.
struct slice_keys {
    bool are_strings;
    size_t width;
    void *keys;
};

struct sorted_slice {
    const struct slice_keys *table;
    size_t position;
};

static int compare_values(const struct sorted_slice *a, const struct sorted_slice *b) {
    const struct slice_keys *table = a->table;
    const struct bytes *strings = table->keys;
    const uint64_t *numbers = table->keys;
    int order = 0;
    for (size_t i = 0; order == 0 && i < table->width; i++) {
        size_t x = a->position * table->width + i, y = b->position * table->width + i;
        order = table->are_strings ? bytes_compare(strings[x], strings[y])
                                   : (numbers[x] > numbers[y]) - (numbers[x] < numbers[y]);
    }
    return order;
}

static int compare_slices(const void *a, const void *b) {
    const struct sorted_slice *x = a, *y = b;
    int order = compare_values(x, y);
    return order ? order : (x->position > y->position) - (x->position < y->position);
}

static gdbg_status *make_keys(struct kernel_call *call, struct axis_split split, struct slice_keys *out) {
    const gdbg_tensor *in = call->in[0];
    size_t run = split.inner * dtype_size(in->dtype), parts = dtype_is_complex(in->dtype) ? 2 : 1;
    max_align_t *slices = NULL;
    TRY(SCRATCH(call, slices, CEIL_DIV(tensor_size(in), sizeof *slices)));
    for (size_t i = 0; in->count && i < split.length; i++) {
        move_rows(NULL, (char *)slices + i * split.outer * run, run, tensor_element(in, i * split.inner),
                  split.length * run, split.outer, run);
    }
    *out = (struct slice_keys){in->dtype == DT_STRING, split.outer * split.inner * parts, slices};
    if (out->are_strings) return NULL;
    uint64_t *keys = NULL;
    TRY(SCRATCH(call, keys, in->count * parts));
    order_keys(keys, slices,
               parts == 1                  ? in->dtype
               : in->dtype == DT_COMPLEX64 ? DT_FLOAT32
                                           : DT_FLOAT64,
               in->count * parts);
    out->keys = keys;
    return NULL;
}

// Gives each slice the number of its value. Values are numbered in rising order, or in that of their first appearance.
static gdbg_status *number_slices(struct kernel_call *call, struct axis_split split, int64_t *numbers, int64_t *count) {
    struct slice_keys table;
    struct sorted_slice *order = NULL;
    TRY(make_keys(call, split, &table));
    TRY(SCRATCH(call, order, split.length));
    for (size_t i = 0; i < split.length; i++) order[i] = (struct sorted_slice){&table, i};
    if (split.length) qsort(order, split.length, sizeof *order, compare_slices);
    for (size_t i = 0; i < split.length; i++) {
        *count += i == 0 || compare_values(&order[i - 1], &order[i]);
        numbers[order[i].position] = *count - 1;
    }
    if (attr_int(call->node, "sorted")) return NULL;
    int64_t *renumbered = NULL, seen = 0; // from 1, so that 0 is for a value not met yet
    TRY(SCRATCH_ZEROED(call, renumbered, *count));
    for (size_t i = 0; i < split.length; i++) {
        if (!renumbered[numbers[i]]) renumbered[numbers[i]] = ++seen;
        numbers[i] = renumbered[numbers[i]] - 1;
    }
    return NULL;
}

static gdbg_status *output_if_wanted(struct kernel_call *call, int position, int64_t count, const int64_t *values) {
    int slot = onnx_output_slot(call, position);
    return slot < 0 ? NULL : kernel_output_from(call, slot, SHAPE(count), values);
}

static gdbg_status *unique_compute(struct kernel_call *call) {
    gdbg_tensor *in = call->in[0];
    int axis = 0;
    bool flattens = !node_attr(call->node, "axis");
    if (!flattens) TRY(onnx_axis(call, &axis));
    AUTO(gdbg_tensor) slices = NULL;
    TRY(tensor_view(in, in->dtype, flattens ? SHAPE((int64_t)in->count) : &in->shape, 0, &slices));
    int64_t length = slices->shape.dims[axis], count = 0, *numbers = NULL, *counts = NULL;
    TRY(SCRATCH(call, numbers, length));
    TRY(number_slices(call, split_at(&slices->shape, axis), numbers, &count));
    AUTO(gdbg_tensor) firsts = NULL;
    TRY(tensor_new(DT_INT64, SHAPE(count), &firsts));
    TRY(SCRATCH_ZEROED(call, counts, count));
    for (int64_t i = 0; i < length; i++) {
        if (counts[numbers[i]]++ == 0) ((int64_t *)firsts->data)[numbers[i]] = i;
    }
    TRY(gather_along_axis(call, slices, firsts, axis, 0));
    TRY(output_if_wanted(call, 1, count, firsts->data));
    TRY(output_if_wanted(call, 2, length, numbers));
    return output_if_wanted(call, 3, count, counts);
}

const struct kernel_def onnx_unique_kernels[] = {
    {"Unique", DT_ANY, unique_compute, ALL_OPSETS},
    {0},
};
