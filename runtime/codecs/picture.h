// Decodes PNG, JPEG, BMP and PNM files that are in memory.
#pragma once

#include "runtime/tensor/tensor.h"

enum picture_format { PICTURE_UNKNOWN, PICTURE_PNG, PICTURE_JPEG, PICTURE_BMP, PICTURE_PNM };

// Judges by the first bytes.
enum picture_format picture_format_of(struct bytes contents);

// Zeroed options give the file's own channels, at 8 bits and full size.
struct picture_options {
    int channels;      // 1 for grey, 3 for RGB, 4 for RGBA
    bool sixteen_bits; // for a PNG
    bool own_depth;    // for a PNG: 16 bits if the file has them
    // Keeps TensorFlow's quirks: alpha that is added to a PNG is the file's top sample, even if that is 1, a BMP cannot
    // give 1 channel or have bytes to spare, and a PNM is refused.
    bool as_tensorflow;
    struct {
        int ratio; // shrinks each side by 2, 4 or 8
        bool plain_upscaling, accurate_dct;
        bool recover_truncated; // makes up the pixels that a truncated file lacks
        float missing_fraction; // of the rows, that a truncated file may lack; they are black
    } jpeg;
};

// The grey of a colour, by the weights of ITU-R BT.601.
static inline uint8_t picture_grey(const uint8_t rgb[3]) {
    return (uint8_t)((19595 * rgb[0] + 38470 * rgb[1] + 7471 * rgb[2] + 0x8000) >> 16);
}

// Gives [height, width, channels] of uint8, or of uint16 for a PNG at 16 bits.
MUST_USE gdbg_status *picture_decode(struct bytes contents, const struct picture_options *options, gdbg_tensor **out);
