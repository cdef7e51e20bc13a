// Ops that tell equal values from distinct ones. As with ==, a NaN equals nothing and -0 equals 0.
#include "base/interrupt.h"
#include "runtime/kernels/array/gather.h"
#include "runtime/kernels/move.h"
#include "runtime/tensor/convert.h"

#include <math.h>

// Numbers distinct values from 0, in the order of their first appearance.
struct unique_numbering {
    struct strmap numbers; // each points at the number of the key's first appearance
    int64_t count;
};

static void unique_numbering_free(struct unique_numbering *numbering) { strmap_free(&numbering->numbers); }

// `key` and `number` must outlive the numbering.
static gdbg_status *number_key(struct unique_numbering *numbering, struct bytes key, int64_t *number) {
    TRY(interrupt_check());
    const int64_t *known = strmap_get(&numbering->numbers, key);
    *number = known ? *known : numbering->count++;
    return known ? NULL : strmap_put(&numbering->numbers, key, number);
}

static gdbg_status *number_floats(struct kernel_call *call, struct unique_numbering *numbering,
                                  const gdbg_tensor *tensor, int64_t *numbers) {
    size_t parts = dtype_is_complex(tensor->dtype) ? 2 : 1;
    double *value = NULL;
    TRY(SCRATCH(call, value, tensor->count * parts));
    convert_elements(value, parts == 2 ? DT_COMPLEX128 : DT_FLOAT64, tensor->data, tensor->dtype, tensor->count);
    for (size_t i = 0; i < tensor->count; i++, value += parts) {
        for (size_t part = 0; part < parts; part++) value[part] += 0.0; // turns -0 into 0
        if (isnan(value[0]) || isnan(value[parts - 1]))
            numbers[i] = numbering->count++;
        else
            TRY(number_key(numbering, (struct bytes){(const char *)value, parts * sizeof *value}, &numbers[i]));
    }
    return NULL;
}

static gdbg_status *number_elements(struct kernel_call *call, struct unique_numbering *numbering,
                                    const gdbg_tensor *tensor, int64_t **numbers) {
    if (dtype_kind(tensor->dtype) == KIND_OPAQUE) return INVALID("cannot compare %s values", dtype_name(tensor->dtype));
    TRY(SCRATCH(call, *numbers, tensor->count));
    if (dtype_is_float(tensor->dtype) || dtype_is_complex(tensor->dtype)) {
        return number_floats(call, numbering, tensor, *numbers);
    }
    for (size_t i = 0; i < tensor->count; i++) {
        struct bytes key = {tensor_element(tensor, i), dtype_size(tensor->dtype)};
        if (tensor->dtype == DT_STRING) key = ((const struct bytes *)tensor->data)[i];
        TRY(number_key(numbering, key, &(*numbers)[i]));
    }
    return NULL;
}

// Numbers the slices of the input along `axis`. Slices are equal if the numbers of their elements are.
static gdbg_status *number_slices(struct kernel_call *call, struct unique_numbering *numbering, int axis,
                                  int64_t **numbers) {
    const struct shape *shape = &call->in[0]->shape;
    if (shape->rank == 1) return number_elements(call, numbering, call->in[0], numbers);
    SCOPED(unique_numbering) of_elements = {0};
    int64_t *elements = NULL, *keys = NULL;
    TRY(number_elements(call, &of_elements, call->in[0], &elements));
    size_t outer = shape_span(shape, 0, axis), count = (size_t)shape->dims[axis];
    size_t inner = shape_span(shape, axis + 1, shape->rank), run = inner * sizeof *keys;
    TRY(SCRATCH(call, keys, call->in[0]->count));
    TRY(SCRATCH(call, *numbers, count));
    for (size_t i = 0; i < count; i++, keys += outer * inner) {
        move_rows(NULL, keys, run, elements + i * inner, count * run, outer, run);
        TRY(number_key(numbering, (struct bytes){(const char *)keys, outer * run}, &(*numbers)[i]));
    }
    return NULL;
}

// Output 0 is the slices of input 0 at `positions` along `axis`.
static gdbg_status *output_slices(struct kernel_call *call, int axis, const int64_t *positions, int64_t count) {
    AUTO(gdbg_tensor) indices = NULL;
    TRY(tensor_from(DT_INT64, SHAPE(count), positions, &indices));
    return gather_along_axis(call, call->in[0], indices, axis, 0);
}

static gdbg_status *read_unique_axis(const struct kernel_call *call, int *axis) {
    if (call->in_count > 1) TRY(kernel_expect_rank(call, 1, 1));
    if (call->in_count == 1 || call->in[1]->count == 0) return kernel_expect_rank(call, 0, 1);
    int64_t given = 0;
    TRY(kernel_int(call, 1, &given));
    return shape_axis(given, call->in[0]->shape.rank, axis);
}

static gdbg_status *unique_compute(struct kernel_call *call) {
    int axis = 0;
    SCOPED(unique_numbering) numbering = {0};
    int64_t *numbers = NULL, *firsts = NULL, *counts = NULL;
    TRY(read_unique_axis(call, &axis));
    TRY(number_slices(call, &numbering, axis, &numbers));
    TRY(SCRATCH(call, firsts, numbering.count));
    TRY(SCRATCH_ZEROED(call, counts, numbering.count));
    int64_t slices = call->in[0]->shape.dims[axis];
    for (int64_t i = 0; i < slices; i++) {
        if (counts[numbers[i]]++ == 0) firsts[numbers[i]] = i;
    }
    TRY(output_slices(call, axis, firsts, numbering.count));
    TRY(kernel_output_ints(call, 1, SHAPE(slices), numbers));
    return call->out_count > 2 ? kernel_output_ints(call, 2, SHAPE(numbering.count), counts) : NULL;
}

static gdbg_status *list_diff_compute(struct kernel_call *call) {
    SCOPED(unique_numbering) numbering = {0};
    int64_t *numbers = NULL, *kept = NULL, count = 0;
    TRY(kernel_expect_rank(call, 0, 1));
    TRY(kernel_expect_rank(call, 1, 1));
    TRY(number_elements(call, &numbering, call->in[1], &numbers));
    int64_t unwanted = numbering.count;
    TRY(number_elements(call, &numbering, call->in[0], &numbers));
    TRY(SCRATCH(call, kept, call->in[0]->count));
    for (size_t i = 0; i < call->in[0]->count; i++) {
        if (numbers[i] >= unwanted) kept[count++] = (int64_t)i;
    }
    TRY(output_slices(call, 0, kept, count));
    return kernel_output_ints(call, 1, SHAPE(count), kept);
}

const struct kernel_def array_unique_kernels[] = {
    {"Unique", DT_ANY, unique_compute},           {"UniqueV2", DT_ANY, unique_compute},
    {"UniqueWithCounts", DT_ANY, unique_compute}, {"UniqueWithCountsV2", DT_ANY, unique_compute},
    {"ListDiff", DT_ANY, list_diff_compute},      {0},
};
