#include "runtime/elements/elem.h"
#include "runtime/kernels/cores/addend.h"

void TYPED(addend_row)(void *out, const void *values, size_t step, size_t count, double alpha, double beta) {
    elem *restrict sums = out;
    const elem *terms = values, kept = (elem)alpha, added = (elem)beta;
    if (!terms) {
        for (size_t i = 0; i < count; i++) sums[i] *= kept;
    } else if (step == 0) {
        for (size_t i = 0; i < count; i++) sums[i] = kept * sums[i] + added * terms[0];
    } else {
        for (size_t i = 0; i < count; i++) sums[i] = kept * sums[i] + added * terms[i];
    }
}
