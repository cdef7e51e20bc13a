// Sorting, by merges in which each element finds its own place.
#include "runtime/cuda/kernels/any_dtype.h"

FORMULA bool is_above(elem a, elem b) { return a > b || (elem_is_nan(a) && !elem_is_nan(b)); }

// The position that has place `at` in the row that begins at element `row`.
FORMULA size_t position_at(const struct sort_job *sort, size_t row, size_t at) {
    return sort->from ? (size_t)sort->from[row + at] : at;
}

// An element moves down by as many as beat it in the other run. The earlier run wins a tie.
FORMULA void merge_element(const struct device_job *job, size_t index) {
    const struct sort_job *sort = &job->sort;
    size_t at = index % sort->length, row = index - at, place = at % sort->run;
    if (place >= sort->kept) return;
    size_t own = at - place, other = (own / sort->run ^ 1) * sort->run, position = position_at(sort, row, at);
    size_t low = 0, high = other < sort->length ? MIN(MIN(sort->run, sort->kept), sort->length - other) : 0;
    elem value = load_element(sort->in, job->dtype, row + position);
    while (low < high) {
        size_t middle = (low + high) / 2;
        elem rival = load_element(sort->in, job->dtype, row + position_at(sort, row, other + middle));
        bool above = is_above(rival, value), below = is_above(value, rival);
        if (above == below ? other < own : above != sort->least)
            low = middle + 1;
        else
            high = middle;
    }
    if (place + low >= sort->kept) return;
    sort->to[index / sort->length * sort->to_length + MIN(own, other) + place + low] = (int64_t)position;
}
DEFINE_KERNEL(TYPED(sort), merge_element, 1)
