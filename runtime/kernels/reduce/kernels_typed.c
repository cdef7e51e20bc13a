// The rows of the reducing family for one dtype, with the inner loops of scans and searches.
#include "runtime/elements/elem.h"
#include "runtime/kernels/device/support.h"
#include "runtime/kernels/reduce/kernels.h"

static ALWAYS_INLINE void scan(elem *restrict out, const struct strip *strip, elem (*combine)(elem, elem)) {
    const elem *restrict in = strip->in;
    const size_t columns = strip->columns, length = strip->length;
    const ptrdiff_t step = strip->step;
    memcpy(out, in, columns * sizeof(elem));
    if (columns == 1) {
        elem running = in[0];
        for (ptrdiff_t i = 1; i < (ptrdiff_t)length; i++) out[i * step] = running = combine(running, in[i * step]);
        return;
    }
    for (size_t row = 1; row < length; row++) {
        const elem *previous = out;
        in += step;
        out += step;
        INDEPENDENT_ITERATIONS for (size_t i = 0; i < columns; i++) out[i] = combine(previous[i], in[i]);
    }
}

static inline elem add(elem a, elem b) { return a + b; }
static inline elem multiply(elem a, elem b) { return a * b; }
static void scan_sums(void *out, const struct strip *strip) { scan(out, strip, add); }
static void scan_products(void *out, const struct strip *strip) { scan(out, strip, multiply); }

#if ELEM_IS_FLOAT
static inline elem log_add_exp(elem a, elem b) {
    elem high = elem_max(a, b), low = elem_min(a, b);
    return high == -INFINITY ? high : high + MATH(log1p)(MATH(exp)(low - high));
}
static void scan_log_sums(void *out, const struct strip *strip) { scan(out, strip, log_add_exp); }
#endif

#if !ELEM_IS_COMPLEX
#include "runtime/kernels/reduce/search_loop.h"

// As in TensorFlow, NaN never wins, and nor does an infinity beyond the finite limit.
static inline bool greater(elem a, elem b) { return a > b; }
static inline bool less(elem a, elem b) { return a < b; }
static void find_greatest(int64_t *out, const struct strip *strip) { search(out, strip, ELEM_LOWEST, greater); }
static void find_least(int64_t *out, const struct strip *strip) { search(out, strip, ELEM_HIGHEST, less); }
#endif

#define REDUCER(name) .data = (&TYPED(reducers).name)
#define LOOP(name) .loop = (void (*)(void))(name)

const struct kernel_def TYPED(reduce_kernels)[] = {
    {"Sum", ELEM_DTYPE, reduction_compute, reduction_prepare, REDUCER(sum), DEVICE_COMPUTES},
    {"Prod", ELEM_DTYPE, reduction_compute, reduction_prepare, REDUCER(product), DEVICE_COMPUTES},
#if ELEM_IS_INTEGER && ELEM_BITS < 64
    {"Mean", ELEM_DTYPE, reduction_compute, reduction_prepare, .data = &reducers_i64.mean},
#else
    {"Mean", ELEM_DTYPE, reduction_compute, reduction_prepare, REDUCER(mean), DEVICE_COMPUTES},
#endif
    {"EuclideanNorm", ELEM_DTYPE, reduction_compute, reduction_prepare, REDUCER(norm), DEVICE_COMPUTES},
    {"BiasAddGrad", ELEM_DTYPE, bias_grad_compute, reduction_prepare, REDUCER(sum), DEVICE_COMPUTES},
    {"Cumsum", ELEM_DTYPE, scan_compute, scan_prepare, LOOP(scan_sums), .data = &(const elem){0},
     DEVICE_COMBINES_BY(AddV2)},
    {"Cumprod", ELEM_DTYPE, scan_compute, scan_prepare, LOOP(scan_products), .data = &(const elem){1},
     DEVICE_COMBINES_BY(Mul)},
    {"SegmentSum", ELEM_DTYPE, segment_compute, REDUCER(sum), DEVICE_COMPUTES},
    {"SegmentProd", ELEM_DTYPE, segment_compute, REDUCER(product), DEVICE_COMPUTES},
    {"SegmentMean", ELEM_DTYPE, segment_compute, REDUCER(mean), DEVICE_COMPUTES},
    {"UnsortedSegmentSum", ELEM_DTYPE, unsorted_segment_compute, REDUCER(sum), DEVICE_COMPUTES},
    {"UnsortedSegmentProd", ELEM_DTYPE, unsorted_segment_compute, REDUCER(product), DEVICE_COMPUTES},
    {"Bincount", ELEM_DTYPE, bincount_compute, bincount_prepare, REDUCER(sum)},
    {"RaggedBincount", ELEM_DTYPE, ragged_bincount_compute, bincount_prepare, REDUCER(sum)},
    {"SparseBincount", ELEM_DTYPE, sparse_bincount_compute, bincount_prepare, REDUCER(sum)},
    {"DenseBincount", ELEM_DTYPE, bincount_compute, bincount_prepare, REDUCER(sum), .variant = BINCOUNT_DENSE},
#if !ELEM_IS_COMPLEX
    {"Max", ELEM_DTYPE, reduction_compute, reduction_prepare, REDUCER(max), DEVICE_COMPUTES},
    {"Min", ELEM_DTYPE, reduction_compute, reduction_prepare, REDUCER(min), DEVICE_COMPUTES},
    {"ArgMax", ELEM_DTYPE, search_compute, LOOP(find_greatest), DEVICE_COMBINES_BY(Maximum)},
    {"ArgMin", ELEM_DTYPE, search_compute, LOOP(find_least), DEVICE_COMBINES_BY(Minimum)},
    {"SegmentMax", ELEM_DTYPE, segment_compute, REDUCER(max)},
    {"SegmentMin", ELEM_DTYPE, segment_compute, REDUCER(min)},
    {"UnsortedSegmentMax", ELEM_DTYPE, unsorted_segment_compute, REDUCER(max)},
    {"UnsortedSegmentMin", ELEM_DTYPE, unsorted_segment_compute, REDUCER(min)},
    {"SparseSegmentSum", ELEM_DTYPE, sparse_segment_compute, REDUCER(sum), DEVICE_COMPUTES},
    {"SparseSegmentSumWithNumSegments", ELEM_DTYPE, sparse_segment_compute, REDUCER(sum), DEVICE_COMPUTES},
#endif
#if ELEM_BITS == 8
    {"ArgMax", DT_BOOL, search_compute, LOOP(find_greatest)},
    {"ArgMin", DT_BOOL, search_compute, LOOP(find_least)},
#endif
#if ELEM_IS_FLOAT
    {"L2Loss", ELEM_DTYPE, whole_reduction_compute, REDUCER(half_sum_of_squares), DEVICE_COMPUTES},
    {"CumulativeLogsumexp", ELEM_DTYPE, scan_compute, scan_prepare, LOOP(scan_log_sums),
     .data = &(const elem){-INFINITY}},
    {"SparseSegmentMean", ELEM_DTYPE, sparse_segment_compute, REDUCER(mean), DEVICE_COMPUTES},
    {"SparseSegmentMeanWithNumSegments", ELEM_DTYPE, sparse_segment_compute, REDUCER(mean), DEVICE_COMPUTES},
    {"SparseSegmentSqrtN", ELEM_DTYPE, sparse_segment_compute, REDUCER(sum_over_root), DEVICE_COMPUTES},
    {"SparseSegmentSqrtNWithNumSegments", ELEM_DTYPE, sparse_segment_compute, REDUCER(sum_over_root), DEVICE_COMPUTES},
    {"SparseSegmentSumGrad", ELEM_DTYPE, sparse_segment_grad_compute, REDUCER(sum), DEVICE_COMPUTES},
    {"SparseSegmentSumGradV2", ELEM_DTYPE, sparse_segment_grad_compute, REDUCER(sum), DEVICE_COMPUTES},
    {"SparseSegmentMeanGrad", ELEM_DTYPE, sparse_segment_grad_compute, REDUCER(mean), DEVICE_COMPUTES},
    {"SparseSegmentMeanGradV2", ELEM_DTYPE, sparse_segment_grad_compute, REDUCER(mean), DEVICE_COMPUTES},
    {"SparseSegmentSqrtNGrad", ELEM_DTYPE, sparse_segment_grad_compute, REDUCER(sum_over_root), DEVICE_COMPUTES},
    {"SparseSegmentSqrtNGradV2", ELEM_DTYPE, sparse_segment_grad_compute, REDUCER(sum_over_root), DEVICE_COMPUTES},
#endif
    {0},
};
