// Whether arithmetic has made a NaN or an infinity out of finite numbers, as the processor notes at no cost. What the
// tiles of a parallel_for note is passed to its caller.
#pragma once

#include <fenv.h>
#include <stdbool.h>

// Whether it has on this thread, since this was last asked.
static inline bool float_faults_take(void) {
    int faults = fetestexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW);
    if (faults) feclearexcept(faults);
    return faults != 0;
}

static inline void float_faults_note(void) { feraiseexcept(FE_INVALID); }
