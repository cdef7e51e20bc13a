// Elementwise ops on bools.
#include "runtime/kernels/device/support.h"
#include "runtime/kernels/math/elementwise.h"

#define LOGIC_LOOP(name, expression)                                                   \
    static void name##_row(const struct element_row *row) {                            \
        __attribute__((unused)) const uint8_t *x = row->in[0], *y = row->in[1];        \
        uint8_t *out = row->out;                                                       \
        const size_t count = row->count;                                               \
        INDEPENDENT_ITERATIONS for (size_t i = 0; i < count; i++) out[i] = expression; \
    }

LOGIC_LOOP(both, x[i] & y[i])
LOGIC_LOOP(either, x[i] | y[i])
LOGIC_LOOP(opposite, x[i] ^ 1)
LOGIC_LOOP(equal, x[i] == y[i])
LOGIC_LOOP(not_equal, x[i] != y[i])

const struct kernel_def logic_kernels[] = {
    {"LogicalAnd", DT_ANY, elementwise_compute, ROW(both), DEVICE_MOVES_BY(LogicalAnd)},
    {"LogicalOr", DT_ANY, elementwise_compute, ROW(either), DEVICE_MOVES_BY(LogicalOr)},
    {"LogicalNot", DT_ANY, elementwise_compute, ROW(opposite), DEVICE_MOVES_BY(LogicalNot)},
    {"Equal", DT_BOOL, equality_compute, equality_prepare, ROW(equal), DEVICE_MOVES_BY(Equal)},
    {"NotEqual", DT_BOOL, equality_compute, equality_prepare, ROW(not_equal), DEVICE_MOVES_BY(NotEqual)},
    {0},
};
