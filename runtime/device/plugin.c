#include "runtime/device/plugin.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "runtime/device/jobs.h"

#include <dlfcn.h>
#include <link.h>

#define UNAVAILABLE(...) status_new(GDBG_UNAVAILABLE, __VA_ARGS__)

// From the folder of the file that holds this code: in a build folder, beside the installed library, and from the
// installed program.
static const char *const places[] = {"runtime/cuda/gdbg-cuda.so", "gdbg/gdbg-cuda.so",
                                     PLUGIN_FOLDER_FROM_PROGRAM "/gdbg-cuda.so"};

// The program or library that this code is part of, or NULL.
static char *own_file(void) {
    Dl_info info;
    struct link_map *map = NULL;
    bool in_library = dladdr1(places, &info, (void **)&map, RTLD_DL_LINKMAP) && *map->l_name;
    return realpath(in_library ? map->l_name : "/proc/self/exe", NULL);
}

static gdbg_status *find_plugin(struct text *path) {
    const char *chosen = secure_getenv("GDBG_CUDA_PLUGIN");
    if (chosen && *chosen) {
        if (!path_exists(chosen)) return UNAVAILABLE("GDBG_CUDA_PLUGIN names %s, which does not exist", chosen);
        text_printf(path, "%s%s", strchr(chosen, '/') ? "" : "./", chosen);
        return text_status(path);
    }
    AUTO_FREE char *own = own_file();
    for (size_t i = 0; own && i < ARRAY_SIZE(places); i++) {
        text_truncate(path, 0);
        text_printf(path, "%.*s/%s", (int)(strrchr(own, '/') - own), own, places[i]);
        TRY(text_status(path));
        if (path_exists(path->data)) return NULL;
    }
    return UNAVAILABLE("the CUDA plug-in, gdbg-cuda.so, has not been built; it needs the CUDA Toolkit and cuDNN");
}

gdbg_status *plugin_load(const struct device_backend **out) {
    SCOPED(text) path = {0};
    TRY(find_plugin(&path));
    void *library = dlopen(path.data, RTLD_NOW | RTLD_LOCAL);
    // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc keeps the message for each thread
    if (!library) return UNAVAILABLE("the CUDA plug-in cannot be loaded: %s", dlerror());
    const struct device_backend *backend = dlsym(library, "gdbg_device_backend");
    if (backend && strcmp(backend->version, GDBG_VERSION) == 0 && backend->job_size == sizeof(struct device_job)) {
        *out = backend;
        return NULL;
    }
    dlclose(library);
    return UNAVAILABLE("%s is not the CUDA plug-in that was built with this gdbg", path.data);
}
