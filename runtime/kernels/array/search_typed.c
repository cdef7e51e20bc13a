#include "runtime/elements/elem.h"
#include "runtime/kernels/array/search.h"

void TYPED(search)(const void *sorted, size_t size, const void *values, size_t count, bool past_equal, int64_t *out) {
    for (size_t i = 0; i < count; i++) {
        elem value = ((const elem *)values)[i];
        size_t first = 0;
        for (size_t end = size; first < end;) {
            size_t middle = first + (end - first) / 2;
            elem pivot = ((const elem *)sorted)[middle];
            bool goes_after = past_equal ? !(value < pivot) : pivot < value;
            first = goes_after ? middle + 1 : first;
            end = goes_after ? end : middle;
        }
        out[i] = (int64_t)first;
    }
}
