// Making ragged tensors, picking their rows, and turning them into dense and sparse ones.
#include "runtime/kernels/sparse/ragged.h"

#include "runtime/kernels/combine.h"
#include "runtime/kernels/move.h"
#include "runtime/tensor/convert.h"

#include <inttypes.h>
#include <math.h>

// Unless the rows must `cover` the items, some before the first row and after the last may be left out.
static gdbg_status *read_splits(const struct kernel_call *call, int input, size_t items, bool cover,
                                struct row_splits *out) {
    const int64_t *at = NULL;
    size_t count = call->in[input]->count;
    TRY(kernel_expect_rank(call, input, 1));
    TRY(kernel_ints(call, input, &at));
    bool valid = count && at[0] >= 0 && at[count - 1] <= (int64_t)items;
    if (cover) valid = valid && at[0] == 0 && at[count - 1] == (int64_t)items;
    for (size_t i = 1; i < count; i++) valid &= at[i - 1] <= at[i];
    if (!valid) return INVALID("%s must rise from 0 to %zu", kernel_input_name(call, input), items);
    *out = (struct row_splits){at, count - 1};
    return NULL;
}

gdbg_status *ragged_read_splits(const struct kernel_call *call, int input, size_t items, struct row_splits *out) {
    return read_splits(call, input, items, true, out);
}

static gdbg_status *output_splits(struct kernel_call *call, int slot, struct row_splits splits) {
    int64_t items = splits.at[splits.rows];
    if (call->out_ports[slot].dtype == DT_INT32 && items > INT32_MAX)
        return INVALID("the rows have %" PRId64 " elements in all, which is too many for int32 splits", items);
    return kernel_output_ints(call, slot, SHAPE((int64_t)splits.rows + 1), splits.at);
}

struct ragged {
    struct row_splits levels[MAX_RANK]; // the outermost first
    int depth;
    const gdbg_tensor *values;
    struct shape item; // of one of the values
    size_t item_count;
};

static gdbg_status *read_values(const struct kernel_call *call, int input, int depth, struct ragged *out) {
    const gdbg_tensor *values = call->in[input];
    TRY(kernel_expect_min_rank(call, input, 1));
    if (depth + values->shape.rank > MAX_RANK)
        return status_new(GDBG_UNIMPLEMENTED, "a ragged tensor may have at most %d dimensions", MAX_RANK);
    *out = (struct ragged){
        .depth = depth, .values = values, .item_count = shape_span(&values->shape, 1, values->shape.rank)};
    return shape_append_span(&out->item, &values->shape, 1, values->shape.rank);
}

// The first `depth` inputs are splits, and the next has the values.
static gdbg_status *read_ragged(const struct kernel_call *call, int depth, bool cover, struct ragged *out) {
    TRY(read_values(call, depth, depth, out));
    size_t items = (size_t)out->values->shape.dims[0];
    for (int level = depth - 1; level >= 0; level--) {
        TRY(read_splits(call, level, items, cover, &out->levels[level]));
        items = out->levels[level].rows;
    }
    return NULL;
}

static int64_t longest_row(struct row_splits splits) {
    int64_t longest = 0;
    for (size_t row = 0; row < splits.rows; row++) longest = MAX(longest, splits.at[row + 1] - splits.at[row]);
    return longest;
}

static struct shape bounding_shape(const struct ragged *ragged) {
    struct shape shape = *SHAPE((int64_t)ragged->levels[0].rows);
    for (int level = 0; level < ragged->depth; level++) shape.dims[shape.rank++] = longest_row(ragged->levels[level]);
    for (int axis = 0; axis < ragged->item.rank; axis++) shape.dims[shape.rank++] = ragged->item.dims[axis];
    return shape;
}

// Finds the coordinates of each item in turn. Start with `rows` zeroed.
static void locate_item(const struct ragged *ragged, int64_t item, int64_t rows[MAX_RANK], int64_t *index) {
    for (int level = ragged->depth - 1; level >= 0; level--) {
        const int64_t *at = ragged->levels[level].at;
        while (at[rows[level] + 1] <= item) rows[level]++;
        index[level + 1] = item - at[rows[level]];
        item = rows[level];
    }
    index[0] = item;
}

static gdbg_status *to_sparse_compute(struct kernel_call *call) {
    struct ragged ragged;
    TRY(read_ragged(call, call->in_count - 1, true, &ragged));
    struct shape shape = bounding_shape(&ragged);
    size_t count = ragged.values->count;
    TRY(kernel_output(call, 0, SHAPE((int64_t)count, shape.rank)));
    int64_t *index = call->out[0]->data, rows[MAX_RANK] = {0};
    for (size_t i = 0; i < count; i++, index += shape.rank) {
        struct shape inner = shape_coordinates(&ragged.item, i % ragged.item_count);
        locate_item(&ragged, (int64_t)(i / ragged.item_count), rows, index);
        memory_copy(index + ragged.depth + 1, inner.dims, (size_t)inner.rank * sizeof *index);
    }
    TRY(kernel_output_reshaped(call, 1, call->in[ragged.depth], SHAPE((int64_t)count)));
    return kernel_output_ints(call, 2, SHAPE(shape.rank), shape.dims);
}

// RaggedTensorToTensor. Its partitions, from input 3 on, are splits or else the row of each item.

static gdbg_status *splits_of_row_ids(struct kernel_call *call, int input, size_t rows, size_t items,
                                      struct row_splits *out) {
    const int64_t *ids = NULL;
    int64_t *at = NULL;
    TRY(kernel_expect_shape(call, input, SHAPE((int64_t)items)));
    TRY(kernel_ints(call, input, &ids));
    TRY(SCRATCH_ZEROED(call, at, rows + 1));
    for (size_t i = 0; i < items; i++) {
        if (ids[i] < (i ? ids[i - 1] : 0) || (size_t)ids[i] >= rows)
            return INVALID("value_rowids[%zu] is %" PRId64 ", which is out of order or not in [0, %zu)", i, ids[i],
                           rows);
        at[ids[i] + 1]++;
    }
    for (size_t row = 0; row < rows; row++) at[row + 1] += at[row];
    *out = (struct row_splits){at, rows};
    return NULL;
}

struct to_dense_params {
    const struct attr *row_partition_types;
};

static gdbg_status *to_dense_prepare(struct kernel_setup *setup) {
    struct to_dense_params *params = NULL;
    TRY(KERNEL_PARAMS(setup, params));
    params->row_partition_types = attr_list(setup->node, "row_partition_types", ATTR_STRING);
    return NULL;
}

static gdbg_status *read_partitioned(struct kernel_call *call, struct ragged *out) {
    const struct to_dense_params *params = call->params;
    const struct attr *kinds = params->row_partition_types;
    int sized = kinds->count && bytes_is(kinds->strings[0], "FIRST_DIM_SIZE"), depth = kinds->count - sized;
    if (kinds->count != call->in_count - 3 || depth < 1)
        return INVALID("row_partition_types does not match the inputs");
    TRY(read_values(call, 1, depth, out));
    int64_t rows = -1;
    if (sized) TRY(kernel_int(call, 3, &rows));
    for (int level = 0; level < depth; level++) {
        int input = 3 + sized + level;
        struct bytes kind = kinds->strings[sized + level];
        // The next partition's size says how many items this one has, unless it lists the rows of its own items.
        size_t items = (size_t)out->values->shape.dims[0];
        if (bytes_is(kind, "VALUE_ROWIDS") && rows >= 0) {
            if (level + 1 < depth) items = call->in[input]->count;
            TRY(splits_of_row_ids(call, input, (size_t)rows, items, &out->levels[level]));
        } else if (bytes_is(kind, "ROW_SPLITS")) {
            size_t count = call->in[input]->count;
            if (level + 1 < depth && count) items = (size_t)MAX(tensor_int_at(call->in[input], count - 1), 0);
            if (rows >= 0) TRY(kernel_expect_shape(call, input, SHAPE(rows + 1)));
            TRY(ragged_read_splits(call, input, items, &out->levels[level]));
        } else {
            return INVALID("partition %d cannot be of the type '%.*s'", sized + level, BYTES_ARGS(kind));
        }
        rows = (int64_t)items;
    }
    return NULL;
}

// Input 0 may give any of the outer dimensions. A scalar gives none.
static gdbg_status *dense_shape(const struct kernel_call *call, const struct ragged *ragged, struct shape *out) {
    struct shape asked;
    *out = bounding_shape(ragged);
    if (call->in[0]->shape.rank == 0) return NULL;
    TRY(kernel_shape(call, 0, &asked));
    for (int axis = 0; axis <= ragged->depth && axis < asked.rank; axis++) {
        if (asked.dims[axis] != SHAPE_UNKNOWN) out->dims[axis] = asked.dims[axis];
    }
    return shape_compatible(&asked, out)
               ? NULL
               : INVALID("shape %s does not suit a ragged tensor of shape %s", SHAPE_TEXT(&asked), SHAPE_TEXT(out));
}

// Fills the output with input 2, which is broadcast to the shape of an item.
static gdbg_status *output_defaults(struct kernel_call *call, const struct ragged *ragged, const struct shape *shape) {
    const gdbg_tensor *given = call->in[2];
    struct shape both;
    TRY(shape_broadcast(&given->shape, &ragged->item, &both));
    if (!shape_equal(&both, &ragged->item))
        return INVALID("cannot broadcast default_value from %s to %s", SHAPE_TEXT(&given->shape),
                       SHAPE_TEXT(&ragged->item));
    TRY(kernel_output(call, 0, shape));
    if (call->out[0]->count == 0) return NULL;
    size_t size = dtype_size(given->dtype);
    char *item = NULL;
    TRY(SCRATCH(call, item, ragged->item_count * size));
    for (size_t i = 0; i < ragged->item_count; i++) {
        struct shape at = shape_coordinates(&ragged->item, i);
        int64_t from = 0;
        for (int axis = 0; axis < given->shape.rank; axis++) {
            int64_t dim = given->shape.dims[axis];
            from = from * dim + at.dims[at.rank - given->shape.rank + axis] % dim;
        }
        move_row(item + i * size, tensor_element(given, (size_t)from), size);
    }
    move_repeat(call->pool, call->out[0]->data, item, ragged->item_count * size,
                shape_span(shape, 0, ragged->depth + 1));
    return NULL;
}

static gdbg_status *to_dense_compute(struct kernel_call *call) {
    struct ragged ragged;
    struct shape shape;
    TRY(read_partitioned(call, &ragged));
    TRY(dense_shape(call, &ragged, &shape));
    TRY(output_defaults(call, &ragged, &shape));
    int64_t rows[MAX_RANK] = {0}, index[MAX_RANK] = {0};
    size_t width = ragged.item_count;
    for (size_t from = 0; from < ragged.values->count; from += width) {
        locate_item(&ragged, (int64_t)(from / width), rows, index);
        int64_t to = 0;
        int axis = 0;
        for (; axis <= ragged.depth && index[axis] < shape.dims[axis]; axis++) to = to * shape.dims[axis] + index[axis];
        if (axis <= ragged.depth) continue; // cut off
        move_row(tensor_element(call->out[0], (size_t)to * width), tensor_element(ragged.values, from),
                 width * dtype_size(ragged.values->dtype));
    }
    return NULL;
}

// RaggedGather.

// Every axis of the indices but the first becomes a ragged one, with rows of one length.
static gdbg_status *output_even_splits(struct kernel_call *call, const struct shape *shape) {
    for (int axis = 1; axis < shape->rank; axis++) {
        int64_t rows = (int64_t)shape_span(shape, 0, axis), *at = NULL;
        TRY(SCRATCH(call, at, rows + 1));
        for (int64_t row = 0; row <= rows; row++) at[row] = row * shape->dims[axis];
        TRY(output_splits(call, axis - 1, (struct row_splits){at, (size_t)rows}));
    }
    return NULL;
}

// Outputs the splits of the `*count` rows at `*picked`, and replaces those with the items that they hold. The one
// row of a scalar index needs no splits, and has a `slot` of -1.
static gdbg_status *pick_rows(struct kernel_call *call, int slot, struct row_splits splits, const int64_t **picked,
                              size_t *count) {
    const int64_t *rows = *picked;
    int64_t *at = NULL, *items = NULL;
    TRY(SCRATCH_ZEROED(call, at, *count + 1));
    for (size_t i = 0; i < *count; i++) {
        if ((size_t)rows[i] >= splits.rows)
            return INVALID("indices[%zu] is %" PRId64 ", which is not in [0, %zu)", i, rows[i], splits.rows);
        at[i + 1] = at[i] + splits.at[rows[i] + 1] - splits.at[rows[i]];
    }
    if (slot >= 0) TRY(output_splits(call, slot, (struct row_splits){at, *count}));
    TRY(SCRATCH(call, items, at[*count]));
    for (size_t i = 0; i < *count; i++) {
        for (int64_t j = at[i]; j < at[i + 1]; j++) items[j] = splits.at[rows[i]] + j - at[i];
    }
    *picked = items;
    *count = (size_t)at[*count];
    return NULL;
}

static gdbg_status *gather_compute(struct kernel_call *call) {
    int depth = call->in_count - 2, last = call->out_count - 1;
    const gdbg_tensor *indices = call->in[depth + 1];
    const int64_t *picked = NULL;
    size_t count = indices->count;
    struct ragged ragged;
    TRY(read_ragged(call, depth, false, &ragged));
    if (last != depth + indices->shape.rank - 1) {
        return INVALID("OUTPUT_RAGGED_RANK is %d, but indices of shape %s give %d", last, SHAPE_TEXT(&indices->shape),
                       depth + indices->shape.rank - 1);
    }
    TRY(kernel_ints(call, depth + 1, &picked));
    TRY(output_even_splits(call, &indices->shape));
    for (int level = 0; level < depth; level++)
        TRY(pick_rows(call, last - depth + level, ragged.levels[level], &picked, &count));
    struct shape shape = ragged.values->shape;
    shape.dims[0] = (int64_t)count;
    TRY(kernel_output(call, last, &shape));
    size_t width = ragged.item_count;
    for (size_t i = 0; i < count; i++) {
        move_row(tensor_element(call->out[last], i * width), tensor_element(ragged.values, (size_t)picked[i] * width),
                 width * dtype_size(ragged.values->dtype));
    }
    return NULL;
}

// RaggedRange. The inputs are starts, limits and deltas, each a scalar or one for each row.

static size_t range_place(const gdbg_tensor *operand, size_t row) { return operand->shape.rank ? row : 0; }

static gdbg_status *range_length(const struct kernel_call *call, size_t row, int64_t *out) {
    long double bounds[3]; // exact for integers too
    for (int i = 0; i < 3; i++) {
        const gdbg_tensor *operand = call->in[i];
        size_t at = range_place(operand, row);
        bounds[i] =
            dtype_is_integer(operand->dtype) ? (long double)tensor_int_at(operand, at) : tensor_double_at(operand, at);
    }
    if (bounds[2] == 0) return INVALID("the delta of row %zu is 0", row);
    long double steps = (bounds[1] - bounds[0]) / bounds[2];
    if (call->in[0]->dtype == DT_FLOAT32) steps = (float)(bounds[1] - bounds[0]) / (float)bounds[2];
    if (call->in[0]->dtype == DT_FLOAT64) steps = (double)(bounds[1] - bounds[0]) / (double)bounds[2];
    if (!(steps <= INT32_MAX)) return INVALID("row %zu would have %Lg elements", row, steps);
    *out = steps > 0 ? (int64_t)ceill(steps) : 0;
    return NULL;
}

static gdbg_status *range_compute(struct kernel_call *call) {
    enum dtype dtype = call->in[0]->dtype;
    int64_t rows = 1, *at = NULL;
    TRY(combine_check(COMBINE_MAX, dtype));
    for (int i = 0; i < 3; i++) {
        if (call->in[i]->shape.rank) rows = call->in[i]->shape.dims[0];
    }
    for (int i = 0; i < 3; i++) {
        if (call->in[i]->shape.rank) TRY(kernel_expect_shape(call, i, SHAPE(rows)));
    }
    TRY(SCRATCH_ZEROED(call, at, rows + 1));
    for (size_t row = 0; row < (size_t)rows; row++) {
        TRY(range_length(call, row, &at[row + 1]));
        at[row + 1] += at[row];
    }
    TRY(output_splits(call, 0, (struct row_splits){at, (size_t)rows}));
    TRY(kernel_output(call, 1, SHAPE(at[rows])));
    for (size_t row = 0; row < (size_t)rows; row++) {
        const void *value = tensor_element(call->in[0], range_place(call->in[0], row));
        for (int64_t i = at[row]; i < at[row + 1]; i++) {
            void *to = memcpy(tensor_element(call->out[1], (size_t)i), value, dtype_size(dtype));
            if (i > at[row])
                combine_elements(COMBINE_ADD, dtype, to, tensor_element(call->in[2], range_place(call->in[2], row)), 1);
            value = to;
        }
    }
    return NULL;
}

const struct kernel_def array_ragged_kernels[] = {
    {"RaggedTensorToSparse", DT_ANY, to_sparse_compute},
    {"RaggedTensorToTensor", DT_ANY, to_dense_compute, to_dense_prepare},
    {"RaggedGather", DT_ANY, gather_compute},
    {"RaggedRange", DT_ANY, range_compute},
    {0},
};
