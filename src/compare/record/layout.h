// Two tensors may hold the same numbers in different shapes, or with their axes in another order.
#pragma once

#include "runtime/tensor/tensor.h"

enum { LAYOUT_MAX_RANK = 6 };

// How B's tensor lies against A's. Axes of size 1 are not counted.
struct layout {
    enum { LAYOUT_SAME, LAYOUT_RESHAPED, LAYOUT_TRANSPOSED } kind;
    int8_t axes[LAYOUT_MAX_RANK]; // if transposed: A's axis i is B's axis axes[i]
};

// Estimated from a few hundred elements.
struct resemblance {
    double distance;    // against the elements' spread: 0 if they are equal, about 1 if they are unrelated
    double correlation; // from -1 to 1
};

// The layout under which two numeric tensors of as many elements are most alike. The plainest is kept unless another
// is much better.
struct layout layout_find(const gdbg_tensor *a, const gdbg_tensor *b, struct resemblance *out);

// Whether `b` is `a` with its channels moved from last to first, or from first to last. If so, says how.
bool layout_moves_channels(const struct shape *a, const struct shape *b, struct layout *out);

// B's value laid out like A's, which has that shape; or with `backwards`, A's like B's.
MUST_USE gdbg_status *layout_apply(struct layout layout, bool backwards, gdbg_tensor *value, const struct shape *shape,
                                   gdbg_tensor **out);
