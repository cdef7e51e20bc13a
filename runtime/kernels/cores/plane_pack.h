// Copies what the taps of a convolution see into rows, in which neighbouring windows are neighbours.
//
// Taps that differ only in their line see the same pixels some lines apart. They share one row, which is longer by
// that distance, the halo. So a 3x3 filter needs three rows for a channel, and a 7x7 one with a stride of 2 needs 14.
#pragma once

#include "runtime/kernels/cores/plane_reader.h"

struct plane_packer {
    const struct windows *windows;
    struct windows of_rows;     // with one tap for each row of a channel
    struct plane_reader reader; // of those
    bool is_pointwise;
    bool reads_in_place; // the planes themselves will do as the rows
    size_t channels;     // the most to pack at once
    size_t longest;      // likewise, in vectors of windows
    size_t halo;         // in vectors
};

// The packer must stay where it is.
MUST_USE gdbg_status *FOR_ISA(plane_packer_init)(struct plane_packer *packer, const struct core_env *env,
                                                 const struct windows *windows, size_t channels);

struct plane_region {
    const float *planes;
    size_t channels, first_vector, vectors;
};

struct packed_windows {
    const float *rows;
    const size_t *offsets; // of the first window in the rows, for each channel and then each tap of the filter
};

// The bytes of room that so many vectors of windows need, in whole cache lines.
size_t FOR_ISA(plane_packer_room)(const struct plane_packer *packer, size_t vectors);

struct packed_windows FOR_ISA(plane_packer_pack)(const struct plane_packer *packer, const struct plane_region *region,
                                                 void *room);
