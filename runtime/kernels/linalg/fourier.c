#include "runtime/kernels/linalg/fourier.h"

#include <fftw3.h>
#include <pthread.h>

// FFTW's planner is one for the whole process, and has no lock of its own.
static pthread_mutex_t planner_lock = PTHREAD_MUTEX_INITIALIZER;

void fourier_lock(void) { pthread_mutex_lock(&planner_lock); }

void fourier_unlock(void) { pthread_mutex_unlock(&planner_lock); }

void *fourier_input(const struct fourier *fourier, int worker) {
    return fourier->buffers + 2 * (size_t)worker * fourier->buffer_size;
}

static void *output_of(const struct fourier *fourier, int worker) {
    return (char *)fourier_input(fourier, worker) + fourier->buffer_size;
}

static fftw_plan make_plan(const struct fourier *fourier, int rank, const int *lengths) {
    void *in = fourier_input(fourier, 0), *out = output_of(fourier, 0);
    unsigned flags = FFTW_ESTIMATE | FFTW_DESTROY_INPUT;
    switch (fourier->kind) {
    case FOURIER_FROM_REAL: return fftw_plan_dft_r2c(rank, lengths, in, out, flags);
    case FOURIER_TO_REAL: return fftw_plan_dft_c2r(rank, lengths, in, out, flags);
    case FOURIER_FORWARD: return fftw_plan_dft(rank, lengths, in, out, FFTW_FORWARD, flags);
    default: return fftw_plan_dft(rank, lengths, in, out, FFTW_BACKWARD, flags);
    }
}

gdbg_status *fourier_init(struct fourier *fourier, struct kernel_call *call, enum fourier_kind kind,
                          const struct shape *lengths, int workers) {
    enum { ALIGNMENT = 256 };
    size_t count = 0;
    TRY(shape_count(lengths, &count));
    if (count > INT32_MAX)
        return status_new(GDBG_UNIMPLEMENTED, "a transform of shape %s is too long", SHAPE_TEXT(lengths));
    *fourier = (struct fourier){kind, .buffer_size = CEIL_DIV(count * sizeof(fftw_complex), ALIGNMENT) * ALIGNMENT};
    TRY(SCRATCH(call, fourier->buffers, 2 * (size_t)workers * fourier->buffer_size));
    int sizes[MOST_FOURIER_RANK] = {0};
    for (int i = 0; i < lengths->rank; i++) sizes[i] = (int)lengths->dims[i];
    fourier_lock();
    fourier->plan = make_plan(fourier, lengths->rank, sizes);
    fourier_unlock();
    return fourier->plan ? NULL : status_new(GDBG_INTERNAL, "FFTW has no plan for shape %s", SHAPE_TEXT(lengths));
}

void fourier_free(struct fourier *fourier) {
    if (!fourier->plan) return;
    fourier_lock();
    fftw_destroy_plan(STEAL(fourier->plan));
    fourier_unlock();
}

double *fourier_run(const struct fourier *fourier, int worker) {
    void *in = fourier_input(fourier, worker), *out = output_of(fourier, worker);
    switch (fourier->kind) {
    case FOURIER_FROM_REAL: fftw_execute_dft_r2c(fourier->plan, in, out); break;
    case FOURIER_TO_REAL: fftw_execute_dft_c2r(fourier->plan, in, out); break;
    default: fftw_execute_dft(fourier->plan, in, out);
    }
    return out;
}
