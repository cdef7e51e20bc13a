// Normal numbers from the words of a Philox stream.
#pragma once

#include "runtime/kernels/random/philox.h"

#include <math.h>

// The Box-Muller transform makes two normal numbers from two uniform ones. It calls the C library, as TensorFlow does,
// because a vector library's last bits differ and would change which numbers a truncated distribution rejects.
static inline void normal_floats(const uint32_t words[2], float pair[2]) {
    float radius = sqrtf(-2 * logf(fmaxf(philox_float(words[0]), 1e-7F))), sine = 0, cosine = 0;
    sincosf((float)(2 * M_PI * philox_float(words[1])), &sine, &cosine);
    pair[0] = sine * radius;
    pair[1] = cosine * radius;
}

static inline void normal_doubles(const uint32_t words[4], double pair[2]) {
    double radius = sqrt(-2 * log(fmax(philox_double(words[0], words[1]), 1e-7))), sine = 0, cosine = 0;
    sincos(2 * M_PI * philox_double(words[2], words[3]), &sine, &cosine);
    pair[0] = sine * radius;
    pair[1] = cosine * radius;
}
