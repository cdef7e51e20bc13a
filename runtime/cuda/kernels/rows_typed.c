// Reductions, scans, searches and softmax. A warp that shares a row deals its elements out, and then combines what its
// threads have.
#include "runtime/cuda/kernels/define.h"
#include "runtime/elements/elem.h"

FORMULA elem combine(enum fold_kind kind, elem a, elem b) {
    switch (kind) {
    case FOLD_PRODUCT: return a * b;
    case FOLD_MAX: return elem_max(a, b);
    case FOLD_MIN: return elem_min(a, b);
    default: return a + b;
    }
}

// Of every `step`th term of a result, from term `first` on. A long chain of additions needs a double.
FORMULA elem fold_terms(const struct fold_job *fold, size_t index, size_t first, size_t step) {
    size_t piece = index / fold->inner, begin = piece % fold->chunks * fold->chunk;
    size_t start = piece / fold->chunks * fold->length * fold->inner + index % fold->inner;
    enum fold_kind kind = fold->kind;
    bool adds = kind == FOLD_SUM || kind == FOLD_SQUARES;
    elem result = kind == FOLD_MAX ? -INFINITY : kind == FOLD_MIN ? INFINITY : 1;
    double sum = 0;
    for (size_t i = begin + first; i < MIN(begin + fold->chunk, fold->length); i += step) {
        elem term = ((const elem *)fold->in)[start + i * fold->inner];
        if (adds)
            sum += kind == FOLD_SQUARES ? term * term : term;
        else
            result = combine(kind, result, term);
    }
    return adds ? (elem)sum : result;
}

FORMULA void store_fold(const struct fold_job *fold, size_t index, elem result) {
    result /= (elem)fold->divisor;
    ((elem *)fold->out)[index] = fold->takes_root ? MATH(sqrt)(result) : result;
}

FORMULA void fold_alone(const struct device_job *job, size_t index) {
    store_fold(&job->fold, index, fold_terms(&job->fold, index, 0, 1));
}
DEFINE_KERNEL(TYPED(fold), fold_alone, 1)

FORMULA void fold_together(const struct device_job *job, size_t index) {
    elem result = fold_terms(&job->fold, index, lane(), warpSize);
    ACROSS_WARP(result, combine(job->fold.kind, result, other))
    if (lane() == 0) store_fold(&job->fold, index, result);
}
DEFINE_KERNEL(TYPED(fold_by_warp), fold_together, warpSize)

FORMULA size_t column_start(size_t column, size_t length, size_t inner) {
    return column / inner * length * inner + column % inner;
}

FORMULA void scan_column(const struct device_job *job, size_t column) {
    const struct scan_job *scan = &job->scan;
    size_t first = column_start(column, scan->length, scan->inner);
    elem running = scan->multiplies;
    for (size_t i = 0; i < scan->length; i++) {
        size_t at = first + (scan->from_end ? scan->length - 1 - i : i) * scan->inner;
        elem term = ((const elem *)scan->in)[at], before = running;
        running = i == 0 ? term : scan->multiplies ? running * term : running + term;
        ((elem *)scan->out)[at] = scan->exclusive ? before : running;
    }
}
DEFINE_KERNEL(TYPED(scan), scan_column, 1)

FORMULA bool beats(const struct search_job *search, elem a, elem b) {
    return (search->least ? a < b : a > b) || (search->nan_wins && elem_is_nan(a) && !elem_is_nan(b));
}

// Places are counted from the end at which the search starts.
FORMULA void search_column(const struct device_job *job, size_t column) {
    const struct search_job *search = &job->search;
    const elem *in = (const elem *)search->in + column_start(column, search->length, search->inner);
    size_t last = search->length - 1;
    elem worst = search->nan_wins ? (elem)INFINITY : ELEM_HIGHEST, best = search->least ? worst : -worst;
    double place = 0;
    for (size_t i = lane(); i <= last; i += warpSize) {
        elem value = in[(search->from_end ? last - i : i) * search->inner];
        if (beats(search, value, best)) best = value, place = (double)i;
    }
    for (int distance = warpSize / 2; distance; distance /= 2) {
        elem other = __shfl_xor_sync(0xffffffffU, best, distance);
        double other_place = __shfl_xor_sync(0xffffffffU, place, distance);
        if (beats(search, other, best) || (!beats(search, best, other) && other_place < place))
            best = other, place = other_place;
    }
    if (lane() == 0) search->out[column] = search->from_end ? (double)last - place : place;
}
DEFINE_KERNEL(TYPED(search_by_warp), search_column, warpSize)

#define FOR_MY_CLASSES(i) for (size_t i = lane(); (i) < softmax->classes; (i) += warpSize)

FORMULA void softmax_row(const struct device_job *job, size_t row) {
    const struct softmax_job *softmax = &job->softmax;
    size_t step = softmax->inner, first = row / step * softmax->classes * step + row % step;
    const elem *logits = (const elem *)softmax->logits + first;
    elem shift = -INFINITY, sum = 0, loss = 0;
    FOR_MY_CLASSES(i) shift = MATH(fmax)(shift, logits[i * step]); // a NaN spoils the sum anyway
    ACROSS_WARP(shift, MATH(fmax)(shift, other))
    FOR_MY_CLASSES(i) sum += MATH(exp)(logits[i * step] - shift);
    ACROSS_WARP(sum, sum + other)
    elem log_sum = MATH(log)(sum), factor = 1 / sum;
    FOR_MY_CLASSES(i) {
        size_t at = first + i * step;
        elem log_chance = logits[i * step] - shift - log_sum, label = 0;
        if (softmax->weights) label = ((const elem *)softmax->weights)[at];
        if (softmax->indices) label = (size_t)softmax->indices[row] == i ? 1 : 0;
        if (softmax->weights || label != 0) loss -= label * log_chance;
        ((elem *)softmax->out)[at] =
            softmax->is_log ? log_chance : MATH(exp)(logits[i * step] - shift) * factor - label;
    }
    if (!softmax->losses) return;
    ACROSS_WARP(loss, loss + other)
    if (lane() == 0) ((elem *)softmax->losses)[row] = loss;
}
DEFINE_KERNEL(TYPED(softmax_by_warp), softmax_row, warpSize)
