// Each operand is laid out as a batch of matrices and summed over the labels that only it has; the two are
// multiplied; and the product is laid out as the result.
#include "runtime/kernels/cores/einsum.h"

#include "runtime/blas/product.h"
#include "runtime/kernels/cores/support.h"
#include "runtime/tensor/convert.h"
#include "runtime/tensor/strided.h"

// The labels by what becomes of them, each in the order in which it first appears.
struct roles {
    struct labels batch, contracted;  // in both operands: in the result, or not
    struct labels free[2], summed[2]; // in one operand: likewise
};

static struct roles assign_roles(const struct equation *equation) {
    struct roles roles = {0};
    for (int side = 0; side < equation->operand_count; side++) {
        for (int axis = 0; axis < equation->operands[side].count; axis++) {
            int label = equation->operands[side].items[axis];
            if (label == NO_LABEL) continue;
            bool kept = labels_have(&equation->result, label);
            struct labels *role = kept ? &roles.free[side] : &roles.summed[side];
            if (equation->operand_count == 2 && labels_have(&equation->operands[1 - side], label))
                role = kept ? &roles.batch : &roles.contracted;
            if (!labels_have(role, label)) role->items[role->count++] = label;
        }
    }
    return roles;
}

static struct labels join(struct labels first, struct labels second, struct labels third) {
    for (int i = 0; i < second.count; i++) first.items[first.count++] = second.items[i];
    for (int i = 0; i < third.count; i++) first.items[first.count++] = third.items[i];
    return first;
}

static size_t span(const struct equation *equation, const struct labels *labels) {
    size_t count = 1;
    for (int i = 0; i < labels->count; i++) count *= (size_t)equation->sizes[labels->items[i]];
    return count;
}

// The copy of a tensor whose axes are `axes` to a dense array whose axes are `order`. A repeated label is a diagonal.
static struct strided_box reordering(const struct equation *equation, const struct shape *shape,
                                     const struct labels *axes, const struct labels *order) {
    int64_t steps[MAX_RANK];
    strided_dense_steps(shape, steps);
    struct strided_box box = {.rank = order->count};
    for (int i = 0; i < order->count; i++) {
        box.axes[i].size = equation->sizes[order->items[i]];
        for (int axis = 0; axis < axes->count; axis++) {
            if (axes->items[axis] == order->items[i]) box.axes[i].from_step += steps[axis];
        }
    }
    strided_pack(&box);
    return box;
}

static bool moves_nothing(const struct strided_box *box) {
    for (int i = 0; i < box->rank; i++) {
        if (box->axes[i].size > 1 && box->axes[i].from_step != box->axes[i].to_step) return false;
    }
    return true;
}

static gdbg_status *scratch_elements(const struct core_env *env, enum dtype dtype, size_t count, void **out) {
    return ALLOCATED(*out = arena_alloc(env->scratch, count, dtype_size(dtype)));
}

// Replaces `*data`, a matrix, with the sum of its rows.
static gdbg_status *sum_rows(const struct core_env *env, enum dtype dtype, size_t rows, size_t columns,
                             const void **data) {
    void *ones = NULL, *sums = NULL;
    bool *trues = NULL;
    TRY(scratch_elements(env, dtype, rows, &ones));
    TRY(scratch_elements(env, dtype, columns, &sums));
    TRY(SCRATCH(env, trues, rows));
    memset(trues, true, rows);
    convert_elements(ones, dtype, trues, DT_BOOL, rows);
    struct product product = {dtype, {1, columns, rows, {ones, rows}, {*data, columns}, sums, columns}, 1};
    *data = sums;
    return product_run(&product, env->pool, env->scratch);
}

// An operand as a batch of [rows, columns] matrices, which is read in place if it is stored so or transposed.
static gdbg_status *arrange(const struct core_env *env, const struct equation *equation, const struct roles *roles,
                            int side, struct matrix *out) {
    const gdbg_tensor *tensor = equation->tensors[side];
    enum dtype dtype = tensor->dtype;
    const struct labels *rows = side ? &roles->contracted : &roles->free[0];
    const struct labels *columns = side ? &roles->free[1] : &roles->contracted;
    struct labels leading = join(roles->summed[side], roles->batch, (struct labels){0});
    struct labels order = join(leading, *columns, *rows);
    struct strided_box box = reordering(equation, &tensor->shape, &equation->operands[side], &order);
    *out = (struct matrix){tensor->data, span(equation, rows), .transposed = true};
    if (!moves_nothing(&box) || span(equation, rows) == 1) {
        order = join(leading, *rows, *columns);
        box = reordering(equation, &tensor->shape, &equation->operands[side], &order);
        *out = (struct matrix){tensor->data, span(equation, columns)};
    }
    size_t count = span(equation, &order), summed = span(equation, &roles->summed[side]);
    if (!moves_nothing(&box)) {
        void *copy = NULL;
        TRY(scratch_elements(env, dtype, count, &copy));
        strided_copy(env->pool, copy, tensor->data, dtype_size(tensor->dtype), &box);
        out->data = copy;
    }
    return summed > 1 ? sum_rows(env, dtype, summed, count / summed, &out->data) : NULL;
}

static gdbg_status *contract(const struct core_env *env, const struct equation *equation, const struct roles *roles,
                             struct matrix a, void *out) {
    size_t rows = span(equation, &roles->free[0]), columns = span(equation, &roles->free[1]);
    size_t depth = span(equation, &roles->contracted);
    struct product product = {
        .dtype = equation->tensors[0]->dtype,
        .gemm = {rows, columns, depth, a, .out = out, .out_stride = columns},
        .count = span(equation, &roles->batch),
        .step = {rows * depth, depth * columns, rows * columns},
    };
    TRY(arrange(env, equation, roles, 1, &product.gemm.b));
    return product_run(&product, env->pool, env->scratch);
}

gdbg_status *einsum_run(const struct core_env *env, const struct equation *equation, gdbg_tensor *out) {
    if (equation->tensors[0]->count == 0 || equation->tensors[equation->operand_count - 1]->count == 0)
        return core_clear(env, out);
    enum dtype dtype = out->dtype;
    struct roles roles = assign_roles(equation);
    struct labels order = join(roles.batch, roles.free[0], roles.free[1]);
    struct strided_box box = reordering(equation, &out->shape, &equation->result, &order);
    struct matrix a;
    TRY(arrange(env, equation, &roles, 0, &a));
    const void *result = a.data;
    if (equation->operand_count == 2) {
        if (moves_nothing(&box)) return contract(env, equation, &roles, a, out->data);
        void *product = NULL;
        TRY(scratch_elements(env, dtype, span(equation, &order), &product));
        TRY(contract(env, equation, &roles, a, product));
        result = product;
    }
    for (struct strided_axis *axis = box.axes; axis < box.axes + box.rank; axis++)
        *axis = (struct strided_axis){axis->size, .to_step = axis->from_step, .from_step = axis->to_step};
    if (span(equation, &order) < out->count) memory_clear(out->data, tensor_size(out)); // all but a diagonal
    strided_copy(env->pool, out->data, result, dtype_size(out->dtype), &box);
    return NULL;
}
