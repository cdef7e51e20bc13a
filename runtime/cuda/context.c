#include "runtime/cuda/context.h"

#include <dlfcn.h>

// Looked up, so that the plug-in loads without a driver and can say that there is none.
static __typeof__(cuCtxGetCurrent) *get_current;
static __typeof__(cuCtxSetCurrent) *set_current;

static const struct device_fault *find_driver(void) {
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL);
    get_current = driver ? dlsym(driver, "cuCtxGetCurrent") : NULL;
    set_current = get_current ? dlsym(driver, "cuCtxSetCurrent") : NULL;
    // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc keeps the message for each thread
    return set_current ? NULL : fault_new(FAULT_UNAVAILABLE, "the NVIDIA driver cannot be loaded: %s", dlerror());
}

static const struct device_fault *fault_from_driver(const char *function, CUresult result) {
    return result == CUDA_SUCCESS ? NULL : fault_new(FAULT_OTHER, "%s failed with error %d", function, (int)result);
}

static const struct device_fault *note_current(CUcontext *out) {
    return fault_from_driver("cuCtxGetCurrent", get_current(out));
}

const struct device_fault *context_open(int ordinal, CUcontext *out) {
    if (!set_current) CHECK(find_driver());
    SCOPED(context_visit) visit = {0};
    CHECK(note_current(&visit.callers));
    visit.has_entered = true;
    CHECK(CUDA(cudaSetDevice, ordinal));
    return note_current(out);
}

const struct device_fault *context_enter(struct context_visit *visit, CUcontext context) {
    CHECK(note_current(&visit->callers));
    visit->has_entered = true;
    return fault_from_driver("cuCtxSetCurrent", set_current(context));
}

// It fails only for a context that has been destroyed, which its owner will hear of.
void context_visit_free(struct context_visit *visit) {
    if (visit->has_entered) (void)set_current(visit->callers);
}
