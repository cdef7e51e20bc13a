// Set operations between the rows of two tensors. The result is sparse, with each row in order.
#include "runtime/kernels/array/move.h"
#include "runtime/tensor/convert.h"

// Where a value occurs. An operation is the set of those that it keeps, as bits.
enum { IN_A = 1, IN_B = 2, IN_BOTH = IN_A | IN_B };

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
    unsigned *kept = NULL;
    TRY(KERNEL_PARAMS(setup, kept));
    struct bytes name = attr_string(setup->node, "set_operation");
    for (size_t i = 0; i < ARRAY_SIZE(operations); i++) {
        if (bytes_is(name, operations[i].name)) *kept = operations[i].kept;
    }
    return *kept ? NULL
                 : INVALID("set_operation must be a-b, b-a, intersection or union, not '%.*s'", BYTES_ARGS(name));
}

struct member {
    int64_t number; // the value, or else `text` is
    struct bytes text;
    const void *element;
    unsigned side;
    size_t row;
};

static int compare_members(const void *a, const void *b) {
    const struct member *x = a, *y = b;
    if (x->row != y->row) return x->row < y->row ? -1 : 1;
    if (x->number != y->number) return x->number < y->number ? -1 : 1;
    return bytes_compare(x->text, y->text);
}

static void list_members(const gdbg_tensor *set, unsigned side, struct member *members) {
    size_t width = (size_t)set->shape.dims[set->shape.rank - 1];
    for (size_t i = 0; i < set->count; i++) {
        members[i] = (struct member){.element = tensor_element(set, i), .side = side, .row = i / width};
        if (set->dtype == DT_STRING)
            members[i].text = ((const struct bytes *)set->data)[i];
        else
            members[i].number = tensor_int_at(set, i);
    }
}

// Moves one of each value that is kept to the front, and returns how many there are.
static size_t keep_members(struct member *members, size_t count, unsigned kept) {
    qsort(members, count, sizeof *members, compare_members);
    size_t size = 0;
    for (size_t first = 0, end = 0; first < count; first = end) {
        unsigned sides = 0;
        while (end < count && compare_members(&members[first], &members[end]) == 0) sides |= members[end++].side;
        if (kept >> sides & 1) members[size++] = members[first];
    }
    return size;
}

static gdbg_status *output_members(struct kernel_call *call, const struct shape *rows, const struct member *members,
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

static gdbg_status *set_operation_compute(struct kernel_call *call) {
    const gdbg_tensor *a = call->in[0], *b = call->in[1];
    if (a->dtype != DT_STRING && !dtype_is_integer(a->dtype)) {
        return INVALID("sets must hold integers or strings, not %s", dtype_name(a->dtype));
    }
    TRY(kernel_expect_min_rank(call, 0, 2));
    struct shape rows = a->shape, other_rows = b->shape;
    rows.rank--;
    other_rows.rank--;
    if (!shape_equal(&rows, &other_rows)) {
        return INVALID("shapes %s and %s may differ only along the last axis", SHAPE_TEXT(&a->shape),
                       SHAPE_TEXT(&b->shape));
    }
    struct member *members = NULL;
    TRY(SCRATCH(call, members, a->count + b->count));
    list_members(a, IN_A, members);
    list_members(b, IN_B, members + a->count);
    return output_members(call, &rows, members,
                          keep_members(members, a->count + b->count, *(const unsigned *)call->params));
}

const struct kernel_def array_set_kernels[] = {
    {"DenseToDenseSetOperation", DT_ANY, set_operation_compute, set_operation_prepare},
    {0},
};
