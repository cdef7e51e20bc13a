// Devices by TensorFlow's names. A `struct device` is a GPU; the CPU is NULL. The plug-in that drives GPUs is loaded
// when one is first asked for. All of this is safe to use from any thread.
#pragma once

#include "base/status.h"
#include "runtime/device/backend.h"

#define DEVICE_NAME_PREFIX "/job:localhost/replica:0/task:0/device:"
#define CPU_DEVICE_NAME DEVICE_NAME_PREFIX "CPU:0"

// What a name says of a device: "GPU:1", "/gpu:1", "/job:worker/task:3/device:GPU:1". Jobs and tasks are passed over.
struct device_spec {
    enum { DEVICE_UNSAID, DEVICE_CPU, DEVICE_GPU, DEVICE_OTHER } type;
    int ordinal; // 0 if it is not given, and -1 if it is no number
};
struct device_spec device_spec_parse(const char *name);

struct device;

// The device of that name, which stays open until the process ends. Says why if it is not there.
MUST_USE gdbg_status *device_open(const char *name, struct device **out);
// Other threads are kept out between these. A child cannot open a GPU if its parent has loaded the back end.
void devices_before_fork(void);
void devices_after_fork(bool in_child);
// The full name.
const char *device_name(const struct device *device);

// Fails where there is none, saying whether it is the plug-in, its libraries, the driver or the hardware that is
// missing.
MUST_USE gdbg_status *device_count_gpus(int *out);
MUST_USE gdbg_status *device_describe(struct device_spec spec, struct device_facts *out);

// As in backend.h. A lack of memory is ResourceExhausted, once the cache has given up all that it can.
MUST_USE gdbg_status *device_allocate(struct device *device, size_t size, void **out);
void device_release(struct device *device, void *address, size_t size);
MUST_USE gdbg_status *device_upload(struct device *device, void *to, const void *from, size_t size);
MUST_USE gdbg_status *device_download(struct device *device, void *to, const void *from, size_t size);
// The job flushes denormals if the calling thread does.
MUST_USE gdbg_status *device_launch(struct device *device, const struct device_job *job);
MUST_USE gdbg_status *device_wait(struct device *device);

// How much the cache has given up so far.
uint64_t device_bytes_evicted(const struct device *device);
