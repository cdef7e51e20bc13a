// Ops that find positions: of nonzero elements, and of values in sorted lists.
#include "runtime/kernels/array/search.h"

#include "runtime/kernels/move.h"
#include "runtime/tensor/convert.h"

// A cast would not do for complex numbers, since it drops their imaginary parts.
static gdbg_status *mark_nonzero(struct kernel_call *call, const gdbg_tensor *tensor, uint8_t **marks) {
    size_t parts = dtype_is_complex(tensor->dtype) ? 2 : 1;
    enum dtype dtype = tensor->dtype;
    if (!dtype_is_numeric(dtype)) return INVALID("%s has no zero", dtype_name(dtype));
    if (parts == 2) dtype = dtype == DT_COMPLEX64 ? DT_FLOAT32 : DT_FLOAT64;
    TRY(SCRATCH(call, *marks, tensor->count * parts));
    convert_elements(*marks, DT_BOOL, tensor->data, dtype, tensor->count * parts);
    for (size_t i = 0; parts == 2 && i < tensor->count; i++) (*marks)[i] = (*marks)[2 * i] | (*marks)[2 * i + 1];
    return NULL;
}

static gdbg_status *where_compute(struct kernel_call *call) {
    const gdbg_tensor *mask = call->in[0];
    uint8_t *chosen = NULL;
    TRY(kernel_expect_min_rank(call, 0, 1));
    TRY(mark_nonzero(call, mask, &chosen));
    int rank = mask->shape.rank;
    int64_t count = 0, at[MAX_RANK] = {0};
    for (size_t i = 0; i < mask->count; i++) count += chosen[i] != 0;
    TRY(kernel_output(call, 0, SHAPE(count, rank)));
    int64_t *out = call->out[0]->data;
    size_t row = (size_t)mask->shape.dims[rank - 1];
    for (size_t start = 0; start < mask->count; start += row) {
        for (size_t i = 0; i < row; i++) {
            if (!chosen[start + i]) continue;
            for (int axis = 0; axis < rank - 1; axis++) *out++ = at[axis];
            *out++ = (int64_t)i;
        }
        for (int axis = rank - 2; axis >= 0 && ++at[axis] == mask->shape.dims[axis]; axis--) at[axis] = 0;
    }
    return NULL;
}

// Each row of `values` is looked up in its own row of `sorted`.
struct sorted_search {
    search_fn *loop;
    const gdbg_tensor *sorted, *values;
    size_t sorted_row, values_row;
    bool past_equal;
    int64_t *found;
};

static void search_tile(void *context, struct tile tile) {
    const struct sorted_search *search = context;
    while (tile.begin < tile.end) {
        size_t row = tile.begin / search->values_row, end = MIN((row + 1) * search->values_row, tile.end);
        search->loop(tensor_element(search->sorted, row * search->sorted_row), search->sorted_row,
                     tensor_element(search->values, tile.begin), end - tile.begin, search->past_equal,
                     search->found + tile.begin);
        tile.begin = end;
    }
}

static gdbg_status *output_found(struct kernel_call *call, struct sorted_search search) {
    enum { TYPICAL_STEPS = 16 };
    TRY(SCRATCH(call, search.found, search.values->count));
    parallel_for(call->pool, search.values->count, parallel_grain(TYPICAL_STEPS), search_tile, &search);
    return kernel_output_ints(call, 0, &search.values->shape, search.found);
}

enum { BEFORE_EQUAL, PAST_EQUAL };

static gdbg_status *bound_compute(struct kernel_call *call) {
    const gdbg_tensor *sorted = call->in[0], *values = call->in[1];
    TRY(kernel_expect_rank(call, 0, 2));
    TRY(kernel_expect_rank(call, 1, 2));
    TRY(kernel_expect_shape(call, 1, SHAPE(sorted->shape.dims[0], values->shape.dims[1])));
    return output_found(call, (struct sorted_search){(search_fn *)call->def->loop, sorted, values,
                                                     (size_t)sorted->shape.dims[1], (size_t)values->shape.dims[1],
                                                     call->def->variant == PAST_EQUAL});
}

// The params are the boundaries, in the type that values are compared in.
static gdbg_status *bucketize_prepare(struct kernel_setup *setup) {
    const struct attr *list = attr_list(setup->node, "boundaries", ATTR_FLOAT);
    for (int i = 1; i < list->count; i++) {
        if (list->floats[i] < list->floats[i - 1]) {
            return INVALID("boundaries must be sorted, but %g follows %g", list->floats[i], list->floats[i - 1]);
        }
    }
    gdbg_tensor *boundaries = NULL;
    TRY(tensor_new(attr_type(setup->node, "T") == DT_FLOAT64 ? DT_FLOAT64 : DT_FLOAT32, SHAPE(list->count),
                   &boundaries));
    if (list->count) convert_elements(boundaries->data, boundaries->dtype, list->floats, DT_FLOAT32, boundaries->count);
    setup->params = boundaries;
    return NULL;
}

static void bucketize_release(void *params) { tensor_release(params); }

static gdbg_status *bucketize_compute(struct kernel_call *call) {
    const gdbg_tensor *boundaries = call->params;
    AUTO(gdbg_tensor) values = NULL;
    TRY(tensor_convert(call->in[0], boundaries->dtype, &values));
    search_fn *loop = values->dtype == DT_FLOAT64 ? search_f64 : search_f32;
    return output_found(call, (struct sorted_search){loop, boundaries, values, boundaries->count, values->count, true});
}

#define BOUND_ROWS(dtype, search)                                                                      \
    {"LowerBound", dtype, bound_compute, .loop = (void (*)(void))(search), .variant = BEFORE_EQUAL}, { \
        "UpperBound", dtype, bound_compute, .loop = (void (*)(void))(search), .variant = PAST_EQUAL    \
    }

const struct kernel_def array_search_kernels[] = {
    {"Where", DT_ANY, where_compute},   {"Bucketize", DT_ANY, bucketize_compute, bucketize_prepare, bucketize_release},
    BOUND_ROWS(DT_FLOAT32, search_f32), BOUND_ROWS(DT_FLOAT64, search_f64),
    BOUND_ROWS(DT_INT32, search_i32),   BOUND_ROWS(DT_INT64, search_i64),
    BOUND_ROWS(DT_UINT64, search_u64),  {0},
};
