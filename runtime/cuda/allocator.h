// A GPU's memory, in stream order: a block may be released as soon as its last use has been launched. CUDA's pool keeps
// released memory for reuse. Small blocks, of which a run may want thousands, are kept in lists in front of it.
// The GPU must be the thread's current one.
#pragma once

#include "runtime/cuda/fault.h"

enum { SMALL_CLASSES = 13, BLOCKS_PER_CLASS = 128 };

struct allocator {
    cudaStream_t queue;
    cudaMemPool_t pool;
    size_t held, allowance; // the bytes taken from the pool, and how many may be without a look at what is free
    struct idle_blocks {
        size_t count;
        void *addresses[BLOCKS_PER_CLASS];
    } idle[SMALL_CLASSES];
    cudaError_t release_error; // the first since allocator_check
};

MUST_USE const struct device_fault *allocator_init(struct allocator *allocator, int ordinal, cudaStream_t queue);
// Aligned to 256 bytes. It leaves library_headroom free.
MUST_USE const struct device_fault *allocator_take(struct allocator *allocator, size_t size, void **out);
void allocator_release(struct allocator *allocator, void *address, size_t size);
// Waits for the stream, and gives the driver all that is kept for reuse.
MUST_USE const struct device_fault *allocator_give_back(struct allocator *allocator);
// Fails if a release has.
MUST_USE const struct device_fault *allocator_check(struct allocator *allocator);

// Blocks for the length of one job: `SCOPED(scratch) scratch = {&stream->allocator};`
struct scratch {
    struct allocator *allocator;
    size_t count, sizes[4];
    void *addresses[4];
};

MUST_USE const struct device_fault *scratch_take(struct scratch *scratch, size_t size, void **out);
void scratch_free(struct scratch *scratch);

// cuBLAS and cuDNN choose their kernels, and so the order of their sums, by how operands are aligned. This points
// `*address` at a copy unless it is a multiple of OPERAND_ALIGNMENT, so that a slice gives the same bits as its copy.
enum { OPERAND_ALIGNMENT = 16 };
MUST_USE const struct device_fault *scratch_align(struct scratch *scratch, const void **address, size_t size);
