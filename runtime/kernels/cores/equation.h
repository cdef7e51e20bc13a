// Einsum's equations: what each axis of the operands and the result stands for, and its size.
#pragma once

#include "runtime/tensor/tensor.h"

enum {
    NAMED_LABELS = 256, // a label is a character, or from here on an axis that "..." stands for
    LABEL_COUNT = NAMED_LABELS + MAX_RANK,
    NO_LABEL = -1, // an operand's axis of size 1 that is broadcast
};

struct labels {
    int count;
    int items[2 * MAX_RANK];
};

struct equation {
    int operand_count;
    const gdbg_tensor *tensors[2];
    struct labels operands[2], result; // one for each axis
    int64_t sizes[LABEL_COUNT];
    struct shape shape; // of the result
};

// Reads `text`, which ends in a NUL, has one "->" and no spaces, and checks it against the shapes of `operands`.
MUST_USE gdbg_status *equation_bind(struct bytes text, gdbg_tensor *const *operands, int count, struct equation *out);

static inline bool labels_have(const struct labels *labels, int label) {
    for (int i = 0; i < labels->count; i++) {
        if (labels->items[i] == label) return true;
    }
    return false;
}
