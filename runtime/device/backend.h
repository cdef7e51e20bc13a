// The contract between gdbg and the plug-in that drives a kind of device. The plug-in calls nothing of gdbg's and knows
// no tensors: it gets memory, copies, and runs the jobs of jobs.h.
//
// A stream does its work in the order given, and only `download` and `wait` are sure to wait for it. Memory may be
// released as soon as the last job that uses it has been launched, and `upload` has read its source when it returns.
// gdbg makes one call on a stream at a time, from any thread, and no call changes which GPU is the thread's own.
#pragma once

#include "base/compiler.h"

struct device_job;
struct device_stream;

enum fault_kind { FAULT_NO_MEMORY, FAULT_UNAVAILABLE, FAULT_OTHER };

// NULL is success. A fault lasts until the thread's next call.
struct device_fault {
    enum fault_kind kind;
    char message[256];
};

struct device_facts {
    char model[320]; // "NVIDIA T4, compute capability 7.5"
    uint64_t memory;
};

struct device_backend {
    // gdbg takes only a plug-in that was built with it.
    const char *version;
    size_t job_size;

    // Fails, saying why, where it would count none.
    const struct device_fault *(*count)(int *out);
    const struct device_fault *(*describe)(int ordinal, struct device_facts *out);
    const struct device_fault *(*open)(int ordinal, struct device_stream **out); // for as long as the process lives

    // No size is 0.
    const struct device_fault *(*allocate)(struct device_stream *stream, size_t size, void **out);
    void (*release)(struct device_stream *stream, void *address, size_t size);
    const struct device_fault *(*upload)(struct device_stream *stream, void *to, const void *from, size_t size);
    const struct device_fault *(*download)(struct device_stream *stream, void *to, const void *from, size_t size);
    // A job that fails for lack of memory has changed none of its operands, and may be launched again.
    const struct device_fault *(*launch)(struct device_stream *stream, const struct device_job *job);
    const struct device_fault *(*wait)(struct device_stream *stream);
};

// The plug-in's one exported symbol.
extern __attribute__((visibility("default"))) const struct device_backend gdbg_device_backend;
