// Discrete Fourier transforms on FFTW, always in float64.
//
// A plan is chosen by estimate, never by timing, and runs only on buffers of its own, which are all aligned alike. So
// the result depends on the sizes alone.
#pragma once

#include "runtime/kernels/kernel.h"

enum fourier_kind { FOURIER_FORWARD, FOURIER_BACKWARD, FOURIER_FROM_REAL, FOURIER_TO_REAL };
enum { MOST_FOURIER_RANK = 3 };

struct fourier {
    enum fourier_kind kind;
    struct fftw_plan_s *plan;
    char *buffers;
    size_t buffer_size;
};

// `lengths` has no empty axis. On the complex side of a real transform the last axis has length / 2 + 1 elements. The
// buffers, a pair for each of `workers`, are in the call's scratch space.
MUST_USE gdbg_status *fourier_init(struct fourier *fourier, struct kernel_call *call, enum fourier_kind kind,
                                   const struct shape *lengths, int workers);
void fourier_free(struct fourier *fourier);

// Where a worker puts its next input, as doubles or pairs of them.
void *fourier_input(const struct fourier *fourier, int worker);
// Transforms that input, which is lost, and returns the result. A backward transform is not scaled.
double *fourier_run(const struct fourier *fourier, int worker);

// Keep other threads out of FFTW's planner.
void fourier_lock(void);
void fourier_unlock(void);
