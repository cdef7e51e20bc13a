#include "runtime/cuda/allocator.h"

#include <assert.h>

enum { SMALLEST_BLOCK = 256, BYTES_BETWEEN_LOOKS = 64 << 20 };

#ifdef __SANITIZE_ADDRESS__
#define LARGEST_SMALL_BLOCK 0 // rounding and reuse would hide overruns and stale pointers
#else
#define LARGEST_SMALL_BLOCK (SMALLEST_BLOCK << (SMALL_CLASSES - 1))
#endif

const struct device_fault *allocator_init(struct allocator *allocator, int ordinal, cudaStream_t queue) {
    allocator->queue = queue;
    struct cudaMemPoolProps properties = {.allocType = cudaMemAllocationTypePinned,
                                          .location = {.type = cudaMemLocationTypeDevice, .id = ordinal}};
    CHECK(CUDA(cudaMemPoolCreate, &allocator->pool, &properties));
    uint64_t kept_bytes = UINT64_MAX; // or the pool would give its memory back at every wait
    return CUDA(cudaMemPoolSetAttribute, allocator->pool, cudaMemPoolAttrReleaseThreshold, &kept_bytes);
}

// Rounds a small block's size up to a power of two, and gives its class. SMALL_CLASSES for a large one.
static size_t class_of(size_t *size) {
    if (*size > LARGEST_SMALL_BLOCK) return SMALL_CLASSES;
    size_t class = 0;
    while ((size_t)SMALLEST_BLOCK << class < *size) class ++;
    *size = (size_t)SMALLEST_BLOCK << class;
    return class;
}

static void return_to_pool(struct allocator *allocator, void *address, size_t size) {
    cudaError_t error = cudaFreeAsync(address, allocator->queue);
    if (allocator->release_error == cudaSuccess) allocator->release_error = error;
    allocator->held -= size;
}

// Others use the GPU too, so the driver is asked again whenever the pool has grown by a step.
static const struct device_fault *take_from_pool(struct allocator *allocator, size_t size, void **out) {
    if (size > allocator->allowance - allocator->held) {
        size_t unused = 0, total = 0;
        CHECK(CUDA(cudaMemGetInfo, &unused, &total));
        size_t room = unused - MIN(unused, library_headroom(total));
        if (size > room) return fault_new(FAULT_NO_MEMORY, "out of memory");
        allocator->allowance = allocator->held + MIN(room, size + BYTES_BETWEEN_LOOKS);
    }
    CHECK(CUDA(cudaMallocFromPoolAsync, out, size, allocator->pool, allocator->queue));
    allocator->held += size;
    return NULL;
}

const struct device_fault *allocator_give_back(struct allocator *allocator) {
    for (size_t i = 0; i < SMALL_CLASSES; i++) {
        struct idle_blocks *idle = &allocator->idle[i];
        while (idle->count) return_to_pool(allocator, idle->addresses[--idle->count], (size_t)SMALLEST_BLOCK << i);
    }
    allocator->allowance = allocator->held;
    CHECK(CUDA(cudaStreamSynchronize, allocator->queue));
    return CUDA(cudaMemPoolTrimTo, allocator->pool, 0);
}

const struct device_fault *allocator_take(struct allocator *allocator, size_t size, void **out) {
    size_t rounded = size;
    struct idle_blocks *idle = allocator->idle + class_of(&rounded), *end = allocator->idle + SMALL_CLASSES;
    if (idle < end && idle->count) {
        *out = idle->addresses[--idle->count];
        return NULL;
    }
    const struct device_fault *fault = take_from_pool(allocator, rounded, out);
    if (!fault || fault->kind != FAULT_NO_MEMORY) return fault;
    CHECK(allocator_give_back(allocator));
    fault = take_from_pool(allocator, rounded, out);
    if (!fault || fault->kind != FAULT_NO_MEMORY) return fault;
    return fault_new(FAULT_NO_MEMORY, "out of memory: there is no room for %zu more bytes", size);
}

void allocator_release(struct allocator *allocator, void *address, size_t size) {
    struct idle_blocks *idle = allocator->idle + class_of(&size);
    if (idle < allocator->idle + SMALL_CLASSES && idle->count < BLOCKS_PER_CLASS)
        idle->addresses[idle->count++] = address;
    else
        return_to_pool(allocator, address, size);
}

const struct device_fault *allocator_check(struct allocator *allocator) {
    cudaError_t error = allocator->release_error;
    allocator->release_error = cudaSuccess;
    return fault_from_cuda("cudaFreeAsync", error);
}

const struct device_fault *scratch_take(struct scratch *scratch, size_t size, void **out) {
    assert(scratch->count < ARRAY_SIZE(scratch->addresses));
    CHECK(allocator_take(scratch->allocator, size, out));
    scratch->sizes[scratch->count] = size;
    scratch->addresses[scratch->count++] = *out;
    return NULL;
}

void scratch_free(struct scratch *scratch) {
    for (size_t i = 0; i < scratch->count; i++)
        allocator_release(scratch->allocator, scratch->addresses[i], scratch->sizes[i]);
}

const struct device_fault *scratch_align(struct scratch *scratch, const void **address, size_t size) {
    if ((uintptr_t)*address % OPERAND_ALIGNMENT == 0) return NULL;
    void *copy = NULL;
    CHECK(scratch_take(scratch, size, &copy));
    CHECK(CUDA(cudaMemcpyAsync, copy, *address, size, cudaMemcpyDeviceToDevice, scratch->allocator->queue));
    *address = copy;
    return NULL;
}
