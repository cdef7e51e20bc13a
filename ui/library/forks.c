#include "ui/library/forks.h"

#include "base/buffer_pool.h"
#include "runtime/device/device.h"
#include "runtime/kernels/linalg/fourier.h"
#include "ui/library/engine.h"
#include "ui/library/front_end.h"

static unsigned forks;

unsigned process_generation(void) { return forks; }

gdbg_status *expect_not_inherited(unsigned generation, const char *what) {
    if (!is_inherited(generation)) return NULL;
    return status_new(GDBG_FAILED_PRECONDITION,
                      "the %s was made before fork, and belongs to the parent process: open a session in the child",
                      what);
}

// What all sessions share is locked over a fork, so that the child finds it whole. The outermost lock comes first.
static void before_fork(void) {
    graphs_lock();
    devices_before_fork();
    fourier_lock();
    buffer_pool_lock();
}

static void after_fork(bool in_child) {
    buffer_pool_unlock();
    fourier_unlock();
    devices_after_fork(in_child);
    graphs_unlock();
}

static void resume_parent(void) { after_fork(false); }

static void start_child(void) {
    forks++;
    after_fork(true);
    front_end_start_child();
}

__attribute__((constructor)) static void watch_forks(void) { pthread_atfork(before_fork, resume_parent, start_child); }
