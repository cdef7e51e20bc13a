// Searches among floats. As in NumPy and PyTorch, the first NaN wins.
#include "runtime/kernels/device/support.h"
#include "runtime/kernels/onnx/reduce/ranking.h"
#include "runtime/kernels/reduce/search_loop.h"

static inline bool above(elem a, elem best) { return !(a <= best) && !isnan(best); }
static inline bool below(elem a, elem best) { return !(a >= best) && !isnan(best); }
static void find_highest(int64_t *out, const struct strip *strip) { search(out, strip, -INFINITY, above); }
static void find_lowest(int64_t *out, const struct strip *strip) { search(out, strip, INFINITY, below); }

const struct kernel_def TYPED(onnx_ranking_kernels)[] = {
    {"ArgMax", ELEM_DTYPE, onnx_search_compute, .loop = (void (*)(void))find_highest, ALL_OPSETS,
     DEVICE_COMBINES_BY(Maximum)},
    {"ArgMin", ELEM_DTYPE, onnx_search_compute, .loop = (void (*)(void))find_lowest, ALL_OPSETS,
     DEVICE_COMBINES_BY(Minimum)},
    {"Hardmax", ELEM_DTYPE, onnx_hardmax_compute, .loop = (void (*)(void))find_highest, ALL_OPSETS},
    {0},
};
