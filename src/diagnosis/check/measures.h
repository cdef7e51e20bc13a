// Figures of one numeric tensor. Those that are taken in every run look at a sample of a large tensor.
#pragma once

#include "runtime/graph/graph.h"

struct magnitude {
    double largest, rms, deviation; // of the finite elements; the last is the standard one
};
struct magnitude sample_magnitude(const gdbg_tensor *tensor);
double sample_largest(const gdbg_tensor *tensor);
// It changes if the sampled elements do.
uint64_t sample_digest(const gdbg_tensor *tensor);
// The share of the sampled elements that lie outside a range.
double sample_share_outside(const gdbg_tensor *tensor, double low, double high);

// The Euclidean norm of `a`, or with `b`, which has as many elements, that of their difference.
double tensor_norm(const gdbg_tensor *a, const gdbg_tensor *b);
// Whether each of its `parts` equal parts is within `tolerance` of the first.
struct tolerance {
    double absolute, relative;
};
bool parts_are_equal(const gdbg_tensor *tensor, size_t parts, struct tolerance tolerance);

// A tensor as rows along one axis: `outer` blocks of `width` by `inner` elements.
struct row_layout {
    size_t outer, width, inner;
};
struct row_layout rows_along(const struct shape *shape, int axis);
// The rows that a softmax or a cross entropy works on.
struct row_layout rows_of_softmax(const struct node *node, const struct shape *shape);

struct row_figures {
    double share_peaked, share_one_hot; // whose largest element is above 0.987, and above 0.999
    bool are_probabilities;             // none is negative, each row adds up to 1, and not all are even
    double share_masked;                // of logits: in which a mask has left just one
};
struct row_figures sample_rows(const gdbg_tensor *tensor, struct row_layout rows);

// Sets `last_active[unit]` to `run` for each unit along the rows that is not 0 somewhere.
void note_active_units(const gdbg_tensor *tensor, struct row_layout rows, uint64_t *last_active, uint64_t run);
