// The arithmetic of plane_product_isa.c: a few channels of the filter times a block of packed windows.
#pragma once

#include "runtime/kernels/cores/plane_reader.h"

enum {
    PANEL = LANES / 4, // vectors whose sums are kept in registers; with wider vectors come twice the registers
    STRIP = 6,
    LONGEST_TAIL = 4,
};

// A strip of the filter, which meets each panel of a block.
struct plane_strip {
    const float *weights;
    const size_t *offsets;   // into the packed windows, for each k
    size_t row_step, k_step; // through the weights
    size_t ahead;            // from these weights to those that come next, which seldom are in any cache
    const float *bias;       // for the first block; NULL adds to the results instead
    float *out;
    size_t out_step, depth;
    const struct epilogue *epilogue; // only for the last block
    const float *addend;             // of that, beside `out`
};

// The last pixels of a plane, as [pixel][k].
struct plane_tail {
    float *values;
    size_t step, pixels;
};

// `pixels` counts those before the tail. There are from 1 to STRIP rows.
void FOR_ISA(plane_strip_multiply)(const struct plane_strip *strip, const float *packed, size_t pixels,
                                   const struct plane_tail *tail, size_t rows);
