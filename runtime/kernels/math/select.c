// Select and SelectV2, which move elements of any dtype by their size.
#include "runtime/kernels/device/support.h"
#include "runtime/kernels/math/elementwise.h"

// Both choices are loaded first, so that the loop has no branch and vectorises.
// NOLINTBEGIN(bugprone-macro-parentheses): `type` is a type
#define SELECT_LOOP(name, type)                                      \
    static void name##_row(const struct element_row *row) {          \
        const uint8_t *condition = row->in[0];                       \
        const char *x = row->in[1], *y = row->in[2];                 \
        char *out = row->out;                                        \
        const size_t count = row->count;                             \
        INDEPENDENT_ITERATIONS for (size_t i = 0; i < count; i++) {  \
            type yes, no;                                            \
            memcpy(&yes, x + i * sizeof yes, sizeof yes);            \
            memcpy(&no, y + i * sizeof no, sizeof no);               \
            type chosen = condition[i] ? yes : no;                   \
            memcpy(out + i * sizeof chosen, &chosen, sizeof chosen); \
        }                                                            \
    }
// NOLINTEND(bugprone-macro-parentheses)

// clang-format off
SELECT_LOOP(select1, uint8_t)
SELECT_LOOP(select2, uint16_t)
CPU_CLONES SELECT_LOOP(select4, uint32_t)
CPU_CLONES SELECT_LOOP(select8, uint64_t)
SELECT_LOOP(select16, __uint128_t)

static row_loop *const loops_by_size[] = {
    [1] = select1_row, [2] = select2_row, [4] = select4_row, [8] = select8_row, [16] = select16_row,
};
// clang-format on

// The inputs broadcast, the condition as if it had `condition_shape`.
static gdbg_status *select_elements(struct kernel_call *call, const struct shape *condition_shape) {
    const struct shape *shapes[] = {condition_shape, &call->in[1]->shape, &call->in[2]->shape};
    if (condition_shape->rank == 0 && call->in[0]->data && shape_equal(shapes[1], shapes[2])) {
        kernel_forward(call, 0, call->in[*(const uint8_t *)call->in[0]->data ? 1 : 2]);
        return NULL;
    }
    row_loop *loop = loops_by_size[dtype_size(call->in[1]->dtype)];
    if (shape_equal(shapes[0], shapes[1]) && shape_equal(shapes[1], shapes[2]))
        return elementwise_flat(call, loop, shapes[0]);
    return elementwise_reshaped(call, loop, shapes);
}

// The condition is a scalar, a vector that chooses whole slices of the first axis, or has the shape of the choices.
static gdbg_status *select_compute(struct kernel_call *call) {
    TRY(kernel_expect_same_shape(call, 1, 2));
    struct shape condition_shape = call->in[0]->shape;
    if (condition_shape.rank == 1 && call->in[1]->shape.rank > 1)
        TRY(broadcast_along(call, 0, 1, 0, &condition_shape));
    else if (condition_shape.rank > 0)
        TRY(kernel_expect_same_shape(call, 0, 1));
    return select_elements(call, &condition_shape);
}

static gdbg_status *select_v2_compute(struct kernel_call *call) { return select_elements(call, &call->in[0]->shape); }

const struct kernel_def select_kernels[] = {
    {"Select", DT_ANY, select_compute, DEVICE_MOVES_BY(Select)},
    {"SelectV2", DT_ANY, select_v2_compute, DEVICE_MOVES_BY(Select)},
    {0},
};
