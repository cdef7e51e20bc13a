// How far apart two values of one tensor are.
#pragma once

#include "dumps/format/dump.h"

enum likeness {
    LIKENESS_UNKNOWN,   // a dump says too little
    LIKENESS_ELEMENTS,  // compared element by element
    LIKENESS_SUMMARIES, // by counts, least, greatest and mean, so `max_abs` is a lower bound and there is no `index`
    LIKENESS_STRINGS,   // equal or not
    LIKENESS_SHAPES,    // the shapes disagree
    LIKENESS_KINDS,     // numbers against strings
};

struct difference {
    enum likeness by;
    double max_abs;        // infinite where a NaN or an infinity meets anything but itself
    double relative;       // that, over the largest finite magnitude in either; infinite where no tolerance applies
    size_t index;          // of the first element that is that far apart
    long double values[2]; // there; of a complex number, the part that is further off
    size_t unequal;        // elements
    bool exact;            // either holds integers or bools, which must be equal
    bool both_nan;         // at some element
};

// A mask is often the dtype's largest number, in place of infinity. So an element that is at least this large, and the
// same on both sides, does not count towards the magnitude.
double least_mask(enum dtype dtype);

// Numbers of different dtypes are compared by value. Fails only for Ctrl-C.
MUST_USE gdbg_status *difference_of_values(gdbg_tensor *a, const gdbg_tensor *b, struct difference *out);
struct difference difference_of_summaries(const struct dump_entry *a, const struct dump_entry *b);
