// Each operand is laid out as a batch of matrices and summed over the labels that only it has; the two are
// multiplied; and the product is laid out as the result.
#include "runtime/kernels/cores/einsum.h"

#include "runtime/blas/product.h"
#include "runtime/kernels/cores/folds.h"
#include "runtime/kernels/cores/matmul.h"
#include "runtime/kernels/cores/support.h"
#include "runtime/kernels/move.h"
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

// An operand is a batch of [rows, columns] matrices for each of its `summed` terms. It is read in place if it is stored
// so or transposed.
struct einsum_layout {
    size_t summed, batch, rows, columns;
    bool transposed;
    struct strided_box box; // which makes it so
};

static struct einsum_layout layout_of(const struct equation *equation, const struct roles *roles, int side) {
    const struct shape *shape = &equation->tensors[side]->shape;
    const struct labels *rows = side ? &roles->contracted : &roles->free[0];
    const struct labels *columns = side ? &roles->free[1] : &roles->contracted;
    struct labels leading = join(roles->summed[side], roles->batch, (struct labels){0});
    struct labels order = join(leading, *columns, *rows);
    struct einsum_layout how = {span(equation, &roles->summed[side]),
                                span(equation, &roles->batch),
                                span(equation, rows),
                                span(equation, columns),
                                true,
                                reordering(equation, shape, &equation->operands[side], &order)};
    if (moves_nothing(&how.box) && how.rows > 1) return how;
    order = join(leading, *rows, *columns);
    how.transposed = false;
    how.box = reordering(equation, shape, &equation->operands[side], &order);
    return how;
}

static gdbg_status *arrange(const struct core_env *env, const struct equation *equation, const struct roles *roles,
                            int side, struct matrix *out) {
    const gdbg_tensor *tensor = equation->tensors[side];
    enum dtype dtype = tensor->dtype;
    struct einsum_layout how = layout_of(equation, roles, side);
    *out = (struct matrix){tensor->data, how.transposed ? how.rows : how.columns, how.transposed};
    size_t summed = how.summed, count = summed * how.batch * how.rows * how.columns;
    if (!moves_nothing(&how.box)) {
        void *copy = NULL;
        TRY(scratch_elements(env, dtype, count, &copy));
        strided_copy(env->pool, copy, tensor->data, dtype_size(tensor->dtype), &how.box);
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

// The same steps on a device, where each has a tensor for its result.

// Replaces `*terms` with its sum over the first axis.
static gdbg_status *launch_sum(const struct core_env *env, gdbg_tensor **terms) {
    const struct shape shape = (*terms)->shape;
    enum dtype dtype = (*terms)->dtype;
    AUTO(gdbg_tensor) wide = NULL;
    AUTO(gdbg_tensor) sums = NULL;
    TRY(transfer_convert(env->device, *terms, dtype == DT_FLOAT64 ? dtype : DT_FLOAT32, &wide));
    TRY(tensor_new_on(env->device, wide->dtype, SHAPE(1, shape.dims[1], shape.dims[2], shape.dims[3]), &sums));
    TRY(reduce_on_device(env, REDUCE_SUM, sums, wide, shape, AXIS(0)));
    tensor_release(STEAL(*terms));
    return transfer_convert(env->device, sums, dtype, terms);
}

static gdbg_status *launch_arranging(const struct core_env *env, const gdbg_tensor *tensor, struct einsum_layout how,
                                     gdbg_tensor **out) {
    const struct shape *shape =
        SHAPE((int64_t)how.summed, (int64_t)how.batch, (int64_t)(how.transposed ? how.columns : how.rows),
              (int64_t)(how.transposed ? how.rows : how.columns));
    if (moves_nothing(&how.box)) {
        TRY(tensor_view((gdbg_tensor *)tensor, tensor->dtype, shape, 0, out));
    } else {
        TRY(tensor_new_on(env->device, tensor->dtype, shape, out));
        TRY(transfer_box(env->device, *out, 0, tensor, 0, &how.box));
    }
    return how.summed > 1 ? launch_sum(env, out) : NULL;
}

// `box` lays the result out as the product is.
static gdbg_status *launch(const struct core_env *env, const struct equation *equation, const struct roles *roles,
                           struct strided_box *box, gdbg_tensor *out) {
    AUTO(gdbg_tensor) a = NULL;
    AUTO(gdbg_tensor) b = NULL;
    AUTO(gdbg_tensor) product = NULL;
    struct einsum_layout left = layout_of(equation, roles, 0);
    TRY(launch_arranging(env, equation->tensors[0], left, &a));
    if (equation->operand_count == 2) {
        struct einsum_layout right = layout_of(equation, roles, 1);
        TRY(launch_arranging(env, equation->tensors[1], right, &b));
        const struct shape *shape = SHAPE(1, (int64_t)left.batch, (int64_t)left.rows, (int64_t)right.columns);
        bool is_direct = moves_nothing(box);
        TRY(is_direct ? tensor_view(out, out->dtype, shape, 0, &product)
                      : tensor_new_on(env->device, out->dtype, shape, &product));
        TRY(matmul_run(env, &(struct matmul){a, b, left.transposed, right.transposed}, product));
        if (is_direct) return NULL;
    }
    const gdbg_tensor *result = product ? product : a;
    strided_invert(box);
    if (result->count < out->count) TRY(core_clear(env, out)); // all but a diagonal
    return transfer_box(env->device, out, 0, result, 0, box);
}

gdbg_status *einsum_run(const struct core_env *env, const struct equation *equation, gdbg_tensor *out) {
    if (equation->tensors[0]->count == 0 || equation->tensors[equation->operand_count - 1]->count == 0)
        return core_clear(env, out);
    enum dtype dtype = out->dtype;
    struct roles roles = assign_roles(equation);
    struct labels order = join(roles.batch, roles.free[0], roles.free[1]);
    struct strided_box box = reordering(equation, &out->shape, &equation->result, &order);
    if (env->device) return launch(env, equation, &roles, &box, out);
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
    strided_invert(&box);
    if (span(equation, &order) < out->count) memory_clear(out->data, tensor_size(out)); // all but a diagonal
    strided_copy(env->pool, out->data, result, dtype_size(out->dtype), &box);
    return NULL;
}
