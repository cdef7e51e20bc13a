// The plug-in's face to gdbg: finds GPUs, opens them, and passes work on.
#include "runtime/cuda/stream.h"

#include <stdio.h>
#include <stdlib.h>

enum { OLDEST_CAPABILITY = 75 }; // the first of meson.build's architectures

// Makes a stream's GPU the thread's current one, until the end of the scope.
#define ENTER(stream)                  \
    SCOPED(context_visit) visit = {0}; \
    CHECK(context_enter(&visit, (stream)->context))

static const struct device_fault *count(int *out) {
    int driver = 0;
    CHECK(CUDA(cudaDriverGetVersion, &driver));
    if (driver == 0) return fault_new(FAULT_UNAVAILABLE, "no NVIDIA driver is installed");
    cudaError_t error = cudaGetDeviceCount(out);
    if (error == cudaErrorInsufficientDriver) {
        return fault_new(FAULT_UNAVAILABLE, "the NVIDIA driver is for CUDA %d.%d, and the plug-in needs CUDA %d",
                         driver / 1000, driver % 1000 / 10, CUDART_VERSION / 1000);
    }
    if (error == cudaErrorNoDevice || (error == cudaSuccess && *out == 0))
        return fault_new(FAULT_UNAVAILABLE, "the NVIDIA driver finds no device");
    return fault_from_cuda("cudaGetDeviceCount", error);
}

static const struct device_fault *describe(int ordinal, struct device_facts *out) {
    struct cudaDeviceProp properties;
    CHECK(CUDA(cudaGetDeviceProperties, &properties, ordinal));
    snprintf(out->model, sizeof out->model, "%s, compute capability %d.%d", properties.name, properties.major,
             properties.minor);
    out->memory = properties.totalGlobalMem;
    return NULL;
}

static const struct device_fault *start_stream(struct device_stream *stream) {
    struct cudaDeviceProp properties;
    CHECK(CUDA(cudaGetDeviceProperties, &properties, stream->ordinal));
    if (properties.major * 10 + properties.minor < OLDEST_CAPABILITY) {
        return fault_new(FAULT_UNAVAILABLE, "it has compute capability %d.%d, and the plug-in needs %d.%d",
                         properties.major, properties.minor, OLDEST_CAPABILITY / 10, OLDEST_CAPABILITY % 10);
    }
    stream->capability = properties.major * 10 + properties.minor;
    stream->processors = properties.multiProcessorCount;
    stream->warp_size = properties.warpSize;
    CHECK(context_open(stream->ordinal, &stream->context));
    ENTER(stream);
    CHECK(CUDA(cudaStreamCreateWithFlags, &stream->queue, cudaStreamNonBlocking));
    return allocator_init(&stream->allocator, stream->ordinal, stream->queue);
}

static const struct device_fault *open_stream(int ordinal, struct device_stream **out) {
    struct device_stream *stream = calloc(1, sizeof *stream);
    if (!stream) return fault_host_memory();
    stream->ordinal = ordinal;
    const struct device_fault *fault = start_stream(stream);
    if (fault)
        free(stream);
    else
        *out = stream;
    return fault;
}

static const struct device_fault *allocate(struct device_stream *stream, size_t size, void **out) {
    ENTER(stream);
    return allocator_take(&stream->allocator, size, out);
}

// If the GPU cannot be entered, the next call says so.
static void release(struct device_stream *stream, void *address, size_t size) {
    SCOPED(context_visit) visit = {0};
    if (!context_enter(&visit, stream->context)) allocator_release(&stream->allocator, address, size);
}

static const struct device_fault *wait_for(struct device_stream *stream) {
    ENTER(stream);
    CHECK(CUDA(cudaStreamSynchronize, stream->queue));
    return allocator_check(&stream->allocator);
}

static const struct device_fault *upload(struct device_stream *stream, void *to, const void *from, size_t size) {
    ENTER(stream);
    return uploader_send(&stream->uploader, stream->queue, to, from, size);
}

static const struct device_fault *download(struct device_stream *stream, void *to, const void *from, size_t size) {
    ENTER(stream);
    CHECK(CUDA(cudaMemcpyAsync, to, from, size, cudaMemcpyDeviceToHost, stream->queue));
    return CUDA(cudaStreamSynchronize, stream->queue);
}

static const struct device_fault *run_job(struct device_stream *stream, const struct device_job *job) {
    switch (job->kind) {
    case JOB_PRODUCT: return stream_multiply(stream, job);
    case JOB_CONV: return stream_convolve(stream, job);
    default: return stream_run_kernel(stream, job);
    }
}

// What the libraries allocate for themselves does not come from our pool.
static const struct device_fault *launch(struct device_stream *stream, const struct device_job *job) {
    ENTER(stream);
    const struct device_fault *fault = run_job(stream, job);
    if (!fault || fault->kind != FAULT_NO_MEMORY) return fault;
    CHECK(allocator_give_back(&stream->allocator));
    return run_job(stream, job);
}

const struct device_backend gdbg_device_backend = {
    GDBG_VERSION, sizeof(struct device_job), count, describe, open_stream, allocate, release, upload, download, launch,
    wait_for,
};
