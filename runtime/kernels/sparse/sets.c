// Set operations between the rows of two tensors, dense or sparse. The result is sparse, with each row in order.
#include "runtime/kernels/move.h"
#include "runtime/kernels/sparse/sparse_tensor.h"
#include "runtime/tensor/convert.h"

// Where a value occurs. An operation is the set of those that it keeps, as bits.
enum { IN_A = 1, IN_B = 2, IN_BOTH = IN_A | IN_B };

struct set_member {
    int64_t number; // the value, or else `text` is
    struct bytes text;
    const void *element;
    unsigned side;
    size_t row;
};

static int compare_members(const void *a, const void *b) {
    const struct set_member *x = a, *y = b;
    if (x->row != y->row) return x->row < y->row ? -1 : 1;
    if (x->number != y->number) return x->number < y->number ? -1 : 1;
    return bytes_compare(x->text, y->text);
}

static gdbg_status *check_order(const struct kernel_call *call, int input, const struct sparse *sparse) {
    for (size_t i = 1; i < sparse->count; i++) {
        int order = sparse_compare(sparse->entries[i - 1].index, sparse->entries[i].index, sparse->shape.rank);
        if (order < 0) continue;
        struct shape at = sparse->shape;
        memcpy(at.dims, sparse->entries[i].index, (size_t)at.rank * sizeof *at.dims);
        return INVALID("%s[%zu] is %s, which is %s", kernel_input_name(call, input), i, SHAPE_TEXT(&at),
                       order ? "out of order" : "repeated");
    }
    return NULL;
}

struct set_params {
    unsigned kept; // the operation
    bool validate_indices;
};

static gdbg_status *set_prepare(struct kernel_setup *setup) {
    struct set_params *params = NULL;
    TRY(KERNEL_PARAMS(setup, params));
    params->validate_indices = attr_bool(setup->node, "validate_indices");
    return NULL;
}

// The operand that starts at `input`. Its members go at `members`, and `rows` is its shape without the last axis.
static gdbg_status *list_members(struct kernel_call *call, int input, bool is_sparse, struct set_member *members,
                                 struct shape *rows) {
    const struct set_params *params = call->params;
    const gdbg_tensor *values = call->in[input + is_sparse];
    struct sparse sparse = {.shape = values->shape};
    size_t row_count = 0;
    if (values->dtype != DT_STRING && !dtype_is_integer(values->dtype))
        return INVALID("sets must hold integers or strings, not %s", dtype_name(values->dtype));
    if (is_sparse) TRY(sparse_read(call, input, 1, &sparse));
    if (sparse.shape.rank < 2)
        return INVALID("sets must have at least 2 axes, but have shape %s", SHAPE_TEXT(&sparse.shape));
    if (params->validate_indices) TRY(check_order(call, input, &sparse));
    *rows = sparse.shape;
    size_t width = (size_t)rows->dims[--rows->rank];
    TRY(shape_count(rows, &row_count));
    for (size_t i = 0; i < values->count; i++) {
        members[i] = (struct set_member){.element = tensor_element(values, i),
                                         .side = input ? IN_B : IN_A,
                                         .row = is_sparse ? sparse_position(rows, sparse.entries[i].index) : i / width};
        if (values->dtype == DT_STRING)
            members[i].text = ((const struct bytes *)values->data)[i];
        else
            members[i].number = tensor_int_at(values, i);
    }
    return NULL;
}

// Moves one of each value that is kept to the front, and returns how many there are.
static size_t keep_members(struct set_member *members, size_t count, unsigned kept) {
    qsort(members, count, sizeof *members, compare_members);
    size_t size = 0;
    for (size_t first = 0, end = 0; first < count; first = end) {
        unsigned sides = 0;
        while (end < count && compare_members(&members[first], &members[end]) == 0) sides |= members[end++].side;
        if (kept >> sides & 1) members[size++] = members[first];
    }
    return size;
}

static gdbg_status *output_members(struct kernel_call *call, const struct shape *rows, const struct set_member *members,
                                   size_t count) {
    int rank = rows->rank + 1;
    TRY(kernel_output(call, 0, SHAPE((int64_t)count, rank)));
    TRY(kernel_output(call, 1, SHAPE((int64_t)count)));
    struct shape dense = *rows;
    dense.dims[rows->rank] = 0;
    int64_t column = 0;
    for (size_t i = 0; i < count; i++) {
        column = i && members[i].row == members[i - 1].row ? column + 1 : 0;
        dense.dims[rows->rank] = MAX(dense.dims[rows->rank], column + 1);
        struct shape at = shape_coordinates(rows, members[i].row);
        at.dims[rows->rank] = column;
        memcpy(tensor_element(call->out[0], i * (size_t)rank), at.dims, (size_t)rank * sizeof *at.dims);
        move_row(tensor_element(call->out[1], i), members[i].element, dtype_size(call->out[1]->dtype));
    }
    return kernel_output_ints(call, 2, SHAPE(rank), dense.dims);
}

// A row's `variant` has the bits of the operands that are sparse.
static gdbg_status *set_operation_prepare(struct kernel_setup *setup) {
    static const struct {
        const char *name;
        unsigned kept;
    } operations[] = {
        {"a-b", 1U << IN_A},
        {"b-a", 1U << IN_B},
        {"intersection", 1U << IN_BOTH},
        {"union", 1U << IN_A | 1U << IN_B | 1U << IN_BOTH},
    };
    TRY(set_prepare(setup));
    unsigned *kept = &((struct set_params *)setup->params)->kept;
    struct bytes name = attr_string(setup->node, "set_operation");
    for (size_t i = 0; i < ARRAY_SIZE(operations); i++) {
        if (bytes_is(name, operations[i].name)) *kept = operations[i].kept;
    }
    return *kept ? NULL
                 : INVALID("set_operation must be a-b, b-a, intersection or union, not '%.*s'", BYTES_ARGS(name));
}

static gdbg_status *set_operation_compute(struct kernel_call *call) {
    const struct set_params *params = call->params;
    bool a_sparse = call->def->variant & IN_A, b_sparse = call->def->variant & IN_B;
    int b = a_sparse ? 3 : 1;
    size_t a_count = call->in[a_sparse]->count, count = a_count + call->in[b + b_sparse]->count;
    struct shape rows = {0}, other_rows = {0};
    struct set_member *members = NULL;
    TRY(SCRATCH(call, members, count));
    TRY(list_members(call, 0, a_sparse, members, &rows));
    TRY(list_members(call, b, b_sparse, members + a_count, &other_rows));
    if (!shape_equal(&rows, &other_rows))
        return INVALID("the sets are arranged as %s and %s, which differ", SHAPE_TEXT(&rows), SHAPE_TEXT(&other_rows));
    return output_members(call, &rows, members, keep_members(members, count, params->kept));
}

static gdbg_status *set_size_compute(struct kernel_call *call) {
    struct shape rows = {0};
    struct set_member *members = NULL;
    TRY(SCRATCH(call, members, call->in[1]->count));
    TRY(list_members(call, 0, true, members, &rows));
    TRY(kernel_output_zeros(call, 0, &rows));
    size_t count = keep_members(members, call->in[1]->count, 1U << IN_A);
    for (size_t i = 0; i < count; i++) ((int32_t *)call->out[0]->data)[members[i].row]++;
    return NULL;
}

const struct kernel_def array_set_kernels[] = {
    {"DenseToDenseSetOperation", DT_ANY, set_operation_compute, set_operation_prepare},
    {"DenseToSparseSetOperation", DT_ANY, set_operation_compute, set_operation_prepare, .variant = IN_B},
    {"SparseToSparseSetOperation", DT_ANY, set_operation_compute, set_operation_prepare, .variant = IN_BOTH},
    {"SetSize", DT_ANY, set_size_compute, set_prepare},
    {0},
};
