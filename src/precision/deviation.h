// How far a tensor is from the value that it should have.
#pragma once

#include "runtime/tensor/tensor.h"

struct deviation {
    // Of floats, the greatest difference over the largest finite magnitude that is wanted, and of other types the part
    // of the elements that differ. Infinite where a NaN or an infinity meets anything else, or the shapes differ.
    double error;
    double largest;   // that magnitude
    size_t index;     // of the element that is furthest off
    double want, got; // there
    bool is_discrete, shapes_differ;
};

struct deviation deviation_of(const gdbg_tensor *want, const gdbg_tensor *got);

// Two vectors, each the difference between a tensor and the same `origin`.
struct vector_deviation {
    double want, got, apart; // lengths: of each, and of their difference
    double cosine;           // of the angle between them
};

// The tensors must be floats of one size. `origin` may be NULL for zeros.
struct vector_deviation vector_deviation_of(const gdbg_tensor *want, const gdbg_tensor *got, const gdbg_tensor *origin);

// Of a float type.
double dtype_least_normal(enum dtype dtype);
// The distance from a number of that type to the next.
double dtype_spacing_at(enum dtype dtype, double value);
