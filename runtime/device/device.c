#include "runtime/device/device.h"

#include "base/capacity.h"
#include "base/memory.h"
#include "runtime/device/cache.h"
#include "runtime/device/jobs.h"
#include "runtime/device/plugin.h"
#include "runtime/threads/float_mode.h"

#include <pthread.h>
#include <stdio.h>
#include <strings.h>

struct device {
    struct device *next;
    int ordinal;
    char name[sizeof DEVICE_NAME_PREFIX + 16];
    pthread_mutex_t lock; // of the stream
    struct device_stream *stream;
    uint64_t memory;
    _Atomic uint64_t evicted; // bytes
};

// A model's constants may stay on a device after its sessions have gone, so devices belong to the process.
static pthread_mutex_t opening = PTHREAD_MUTEX_INITIALIZER;
static const struct device_backend *backend;
static struct device *open_devices;
static bool inherited; // the back end is a parent process's, and must not be called

// Names

static int parse_ordinal(struct bytes digits) {
    if (digits.size == 0 || bytes_is(digits, "*")) return 0;
    bool is_number = digits.size < 9 && strspn(digits.data, "0123456789") == digits.size;
    return is_number ? (int)strtol(digits.data, NULL, 10) : -1;
}

struct device_spec device_spec_parse(const char *name) {
    struct device_spec spec = {DEVICE_UNSAID};
    for (const char *part = name; *(part += strspn(part, "/")); part += strcspn(part, "/")) {
        if (strncmp(part, "device:", strlen("device:")) == 0) part += strlen("device:");
        struct bytes type = {part, strcspn(part, ":/")};
        if (bytes_is(type, "job") || bytes_is(type, "replica") || bytes_is(type, "task") || bytes_is(type, "*"))
            continue;
        spec.type = DEVICE_OTHER;
        if (type.size == 3 && strncasecmp(part, "CPU", 3) == 0) spec.type = DEVICE_CPU;
        if (type.size == 3 && strncasecmp(part, "GPU", 3) == 0) spec.type = DEVICE_GPU;
        const char *digits = part + type.size + (part[type.size] == ':');
        spec.ordinal = parse_ordinal((struct bytes){digits, strcspn(digits, "/")});
    }
    return spec;
}

const char *device_name(const struct device *device) { return device ? device->name : CPU_DEVICE_NAME; }

// Finding and opening

static gdbg_status *status_of(const struct device_fault *fault) {
    static const gdbg_code codes[] = {[FAULT_NO_MEMORY] = GDBG_RESOURCE_EXHAUSTED,
                                      [FAULT_UNAVAILABLE] = GDBG_UNAVAILABLE,
                                      [FAULT_OTHER] = GDBG_INTERNAL};
    return fault ? status_new(codes[fault->kind], "%s", fault->message) : NULL;
}

gdbg_status *device_count_gpus(int *out) {
    if (inherited) return status_new(GDBG_FAILED_PRECONDITION, "CUDA was started before this process was forked");
    pthread_mutex_lock(&opening);
    gdbg_status *status = backend ? NULL : plugin_load(&backend);
    pthread_mutex_unlock(&opening);
    return status ? status : status_of(backend->count(out));
}

static gdbg_status *expect_gpu(int ordinal) {
    int count = 0;
    TRY(status_prefix(device_count_gpus(&count), "there is no GPU:%d", ordinal));
    if (ordinal < count) return NULL;
    if (count == 1) return status_new(GDBG_NOT_FOUND, "there is no GPU:%d, only GPU:0", ordinal);
    return status_new(GDBG_NOT_FOUND, "there is no GPU:%d, only GPU:0 to GPU:%d", ordinal, count - 1);
}

gdbg_status *device_describe(struct device_spec spec, struct device_facts *out) {
    if (spec.type == DEVICE_GPU) {
        TRY(expect_gpu(spec.ordinal));
        return status_of(backend->describe(spec.ordinal, out));
    }
    int cores = capacity_cpus();
    snprintf(out->model, sizeof out->model, "%d core%s", cores, cores == 1 ? "" : "s");
    out->memory = capacity_memory();
    return NULL;
}

static gdbg_status *open_gpu(int ordinal, struct device **out) {
    for (*out = open_devices; *out; *out = (*out)->next) {
        if ((*out)->ordinal == ordinal) return NULL;
    }
    AUTO_FREE struct device *device = NULL;
    TRY(NEW(device, 1));
    struct device_facts facts;
    TRY(status_of(backend->describe(ordinal, &facts)));
    device->memory = facts.memory;
    TRY(status_prefix(status_of(backend->open(ordinal, &device->stream)), "GPU:%d cannot be used", ordinal));
    device->next = open_devices;
    device->ordinal = ordinal;
    snprintf(device->name, sizeof device->name, DEVICE_NAME_PREFIX "GPU:%d", ordinal);
    pthread_mutex_init(&device->lock, NULL);
    *out = open_devices = STEAL(device);
    return NULL;
}

gdbg_status *device_open(const char *name, struct device **out) {
    struct device_spec spec = device_spec_parse(name);
    if ((spec.type != DEVICE_CPU && spec.type != DEVICE_GPU) || spec.ordinal < 0)
        return INVALID("'%s' is not the name of a device, such as CPU:0 or GPU:0", name);
    if (spec.type == DEVICE_CPU) {
        *out = NULL;
        return spec.ordinal ? status_new(GDBG_NOT_FOUND, "there is no CPU:%d; all cores are CPU:0", spec.ordinal)
                            : NULL;
    }
    TRY(expect_gpu(spec.ordinal));
    pthread_mutex_lock(&opening);
    gdbg_status *status = open_gpu(spec.ordinal, out);
    pthread_mutex_unlock(&opening);
    return status;
}

// Forks

void devices_before_fork(void) {
    cache_enter();
    pthread_mutex_lock(&opening);
}

void devices_after_fork(bool in_child) {
    if (in_child) inherited = backend != NULL;
    pthread_mutex_unlock(&opening);
    cache_visit_free(NULL);
}

// Work

static struct device_stream *lock(struct device *device) {
    pthread_mutex_lock(&device->lock);
    return device->stream;
}

static gdbg_status *unlock(struct device *device, const struct device_fault *fault) {
    pthread_mutex_unlock(&device->lock);
    return status_prefix(status_of(fault), "GPU:%d", device->ordinal);
}

// Whether a call failed for lack of memory, and there is more now. If so its status is freed.
static bool finds_room(struct device *device, gdbg_status *status, size_t size) {
    if (!status || status->code != GDBG_RESOURCE_EXHAUSTED) return false;
    size_t freed = cache_make_room(device, size);
    device->evicted += freed;
    if (freed) status_free(status);
    return freed;
}

gdbg_status *device_allocate(struct device *device, size_t size, void **out) {
    for (;;) {
        gdbg_status *status = unlock(device, backend->allocate(lock(device), size, out));
        if (size > device->memory || !finds_room(device, status, size)) return status;
    }
}

void device_release(struct device *device, void *address, size_t size) {
    if (inherited) return;
    backend->release(lock(device), address, size);
    pthread_mutex_unlock(&device->lock);
}

gdbg_status *device_upload(struct device *device, void *to, const void *from, size_t size) {
    return unlock(device, backend->upload(lock(device), to, from, size));
}

gdbg_status *device_download(struct device *device, void *to, const void *from, size_t size) {
    return unlock(device, backend->download(lock(device), to, from, size));
}

// A job does not say how much it lacked. The libraries can have what was freed only once the stream has got there.
gdbg_status *device_launch(struct device *device, const struct device_job *job) {
    struct device_job sent = *job;
    sent.keeps_denormals = !(float_mode_get() & FLOAT_MODE_FLUSH);
    for (size_t guess = 1 << 20; job->count; guess = MIN(2 * guess, device->memory)) {
        gdbg_status *status = unlock(device, backend->launch(lock(device), &sent));
        if (!finds_room(device, status, guess)) return status;
        TRY(device_wait(device));
    }
    return NULL;
}

gdbg_status *device_wait(struct device *device) { return unlock(device, backend->wait(lock(device))); }

uint64_t device_bytes_evicted(const struct device *device) { return device->evicted; }
