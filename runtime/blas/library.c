#include "runtime/blas/library.h"

#include <dlfcn.h>

#define LIBRARY "libopenblas.so.0"

static gdbg_status *find(void *library, const char *name, blas_function **out) {
    void *symbol = dlsym(library, name);
    if (!symbol) return status_new(GDBG_FAILED_PRECONDITION, LIBRARY " has no function %s", name);
    *out = (blas_function *)symbol;
    return NULL;
}

// Its own threads would keep denormals, and would round differently as their number changed.
static gdbg_status *use_one_thread(void *library) {
    blas_function *get = NULL, *set = NULL;
    TRY(find(library, "openblas_get_num_threads", &get));
    TRY(find(library, "openblas_set_num_threads", &set));
    if (((int (*)(void))get)() != 1) ((void (*)(int))set)(1);
    return NULL;
}

gdbg_status *blas_lookup(const char *name, blas_function **out) {
    void *library = dlopen(LIBRARY, RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
    if (!library) {
        // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc keeps a message for each thread
        const char *reason = dlerror();
        return status_new(GDBG_FAILED_PRECONDITION, "cannot load OpenBLAS (the package libopenblas0): %s", reason);
    }
    gdbg_status *status = use_one_thread(library);
    if (!status) status = find(library, name, out);
    dlclose(library);
    return status;
}
