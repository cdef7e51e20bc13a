// Connectionist temporal classification (Graves et al., 2006). Input 0 holds logits, as [time, batch, class].
#pragma once

#include "runtime/kernels/kernel.h"

#include <math.h>

struct ctc_logits {
    const gdbg_tensor *tensor;
    const int32_t *lengths; // of each sequence of the batch
    size_t batch, classes;
};

MUST_USE gdbg_status *ctc_read(const struct kernel_call *call, int lengths_input, struct ctc_logits *out);

// Where the classes of one step of a sequence start.
static inline size_t ctc_offset(const struct ctc_logits *logits, size_t sequence, size_t time) {
    return (time * logits->batch + sequence) * logits->classes;
}

void ctc_log_softmax(const struct ctc_logits *logits, size_t sequence, size_t time, double *out);

// log(exp(a) + exp(b))
static inline double log_add(double a, double b) {
    if (a == -INFINITY) return b;
    return a > b ? a + log1p(exp(b - a)) : b + log1p(exp(a - b));
}
