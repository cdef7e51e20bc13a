// CUDA's runtime.
#include "tests/cuda/stand_in/gpu.h"

#include "runtime/device/jobs.h"
#include "runtime/threads/float_mode.h"
#include "tests/cuda/stand_in/warp.h"

#include <cuda.h>
#include <cuda_runtime.h>
#include <inttypes.h>
#include <pthread.h>
#include <sanitizer/asan_interface.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { MOST_GPUS = 4, MOST_QUEUED = 4096, ALIGNMENT = 256, HUGE_PAGE = 2 << 20 };
#define ADDRESS_SPACE ((size_t)16 << 30)

struct ledger ledger;
dim3 gridDim, blockDim, blockIdx, threadIdx;

static struct stream { int ordinal; } streams[MOST_GPUS] = {{0}, {1}, {2}, {3}};
static _Thread_local struct stream *current_gpu; // a GPU's context, its stream and its pool are all one

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; // of the memory and the queue

static struct {
    char *base;
    size_t extent, in_use; // how much has ever been given out, and how much is now
    size_t pooled, lent;   // the most that has been in use since the pool was trimmed, and what the libraries have
    struct memory_block {
        char *address;
        size_t room, size; // the size is 0 while it is free
    } * blocks;            // in order of address
    size_t block_count, first_free;
} memory;

static struct {
    struct task {
        void (*work)(const void *context);
        void *context;
    } tasks[MOST_QUEUED];
    size_t count;
    uint64_t launches_awaited, drains;
} queue;

void gpu_abort(const char *function, const char *condition) {
    fprintf(stderr, "stand-in: %s requires %s\n", function, condition);
    abort();
}

uint64_t gpu_setting(const char *name, uint64_t otherwise) {
    const char *text = secure_getenv(name);
    return text ? strtoull(text, NULL, 10) : otherwise;
}

__attribute__((destructor)) static void write_ledger(void) {
    const char *path = secure_getenv("STAND_IN_LEDGER");
    FILE *file = path ? fopen(path, "w") : NULL;
    if (!file) return;
#define ENTRY(name) fprintf(file, "\"" #name "\": %" PRIu64 ", ", (uint64_t)ledger.name)
    fputc('{', file);
    ENTRY(launches), ENTRY(products), ENTRY(convolutions), ENTRY(on_tensor_cores), ENTRY(waits);
    ENTRY(allocations), ENTRY(bytes_up), ENTRY(bytes_down), ENTRY(finalised), ENTRY(descriptors);
    fprintf(file, "\"bytes_in_use\": %zu}\n", memory.in_use);
    fclose(file);
}

// The queue

static void protect(int access) {
    REQUIRE(mprotect(memory.base, CEIL_DIV(memory.extent, HUGE_PAGE) * HUGE_PAGE, access) == 0);
}

static void drain(void) {
    if (queue.count == 0) return;
    protect(PROT_READ | PROT_WRITE);
    uint64_t mode = float_mode_get();
    for (struct task *task = queue.tasks; task < queue.tasks + queue.count; task++) {
        float_mode_enter(false); // as the libraries do; a kernel then enters its own
        task->work(task->context);
        free(task->context);
    }
    float_mode_set(mode);
    queue.count = 0;
    queue.drains++;
    protect(PROT_NONE);
}

// Takes over `context`.
static void enqueue(cudaStream_t stream, void (*work)(const void *context), void *context) {
    REQUIRE(stream && stream == current_gpu);
    pthread_mutex_lock(&lock);
    if (queue.count == MOST_QUEUED) drain();
    queue.tasks[queue.count++] = (struct task){work, context};
    pthread_mutex_unlock(&lock);
}

static void *copy_of(const void *bytes, size_t size) {
    void *copy = malloc(size);
    REQUIRE(copy);
    return memcpy(copy, bytes, size);
}

void gpu_launch(cudaStream_t stream, void (*work)(const void *context), const void *context, size_t size) {
    REQUIRE(++ledger.launches != gpu_setting("STAND_IN_ABORT", 0));
    enqueue(stream, work, copy_of(context, size));
}

bool gpu_has_finished(uint64_t launch) {
    pthread_mutex_lock(&lock);
    bool has_finished = launch <= queue.launches_awaited;
    pthread_mutex_unlock(&lock);
    return has_finished;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags) {
    REQUIRE(flags == cudaStreamNonBlocking && current_gpu);
    *stream = current_gpu;
    return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
    REQUIRE(stream && stream == current_gpu);
    pthread_mutex_lock(&lock);
    ledger.waits += queue.launches_awaited < ledger.launches;
    queue.launches_awaited = ledger.launches;
    drain();
    pthread_mutex_unlock(&lock);
    return ledger.launches >= gpu_setting("STAND_IN_FAILURE", UINT64_MAX) ? cudaErrorLaunchFailure : cudaSuccess;
}

struct stream_event {
    uint64_t drains; // after how many its work is done
};

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags) {
    REQUIRE(flags == cudaEventDisableTiming && current_gpu);
    *event = copy_of(&(struct stream_event){0}, sizeof **event);
    return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
    REQUIRE(stream && stream == current_gpu);
    pthread_mutex_lock(&lock);
    event->drains = queue.drains + (queue.count > 0);
    pthread_mutex_unlock(&lock);
    return cudaSuccess;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
    pthread_mutex_lock(&lock);
    if (queue.drains < event->drains) drain();
    pthread_mutex_unlock(&lock);
    return cudaSuccess;
}

// Devices

const char *cudaGetErrorString(cudaError_t error) {
    return error == cudaErrorMemoryAllocation ? "out of memory" : "unspecified launch failure";
}

static int gpu_count(void) { return (int)MIN(gpu_setting("STAND_IN_GPUS", 1), MOST_GPUS); }
static size_t capacity(void) { return gpu_setting("STAND_IN_MEMORY", ADDRESS_SPACE / 4); }

cudaError_t cudaDriverGetVersion(int *version) {
    *version = (int)gpu_setting("STAND_IN_DRIVER", CUDART_VERSION);
    return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int *count) {
    if (gpu_setting("STAND_IN_DRIVER", CUDART_VERSION) < CUDART_VERSION) return cudaErrorInsufficientDriver;
    *count = gpu_count();
    return *count ? cudaSuccess : cudaErrorNoDevice;
}

cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *properties, int ordinal) {
    REQUIRE(ordinal < gpu_count());
    int capability = gpu_capability();
    *properties = (struct cudaDeviceProp){
        "Stand-in", capacity(), capability / 10, capability % 10, .multiProcessorCount = 1, warpSize};
    return cudaSuccess;
}

cudaError_t cudaSetDevice(int ordinal) {
    REQUIRE(ordinal >= 0 && ordinal < MOST_GPUS);
    current_gpu = &streams[ordinal];
    return cudaSuccess;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, int ordinal) {
    REQUIRE(ordinal >= 0 && ordinal < gpu_count());
    *context = &streams[ordinal];
    return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *context) {
    *context = current_gpu;
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context) {
    current_gpu = context;
    return CUDA_SUCCESS;
}

// Memory

// Huge pages, where there are any, are much quicker to protect.
static void map_memory(void) {
    char *space = mmap(NULL, ADDRESS_SPACE + HUGE_PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    REQUIRE(space != MAP_FAILED);
    memory.base = space + -(uintptr_t)space % HUGE_PAGE;
    madvise(memory.base, ADDRESS_SPACE, MADV_HUGEPAGE);
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t *pool, const struct cudaMemPoolProps *properties) {
    REQUIRE(properties->allocType == cudaMemAllocationTypePinned);
    REQUIRE(properties->location.type == cudaMemLocationTypeDevice && properties->location.id < gpu_count());
    pthread_mutex_lock(&lock);
    if (!memory.base) map_memory();
    pthread_mutex_unlock(&lock);
    *pool = &streams[properties->location.id];
    return cudaSuccess;
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t pool, enum cudaMemPoolAttr attribute, void *value) {
    REQUIRE(pool && attribute == cudaMemPoolAttrReleaseThreshold && value);
    return cudaSuccess;
}

static size_t unused_bytes(void) { return capacity() - MIN(capacity(), memory.pooled + memory.lent); }

// A block is free only once the stream has got to its release.
cudaError_t cudaMemPoolTrimTo(cudaMemPool_t pool, size_t kept) {
    REQUIRE(pool && kept == 0);
    pthread_mutex_lock(&lock);
    if (queue.count == 0) memory.pooled = memory.in_use;
    pthread_mutex_unlock(&lock);
    return cudaSuccess;
}

cudaError_t cudaMemGetInfo(size_t *unused, size_t *total) {
    REQUIRE(current_gpu);
    pthread_mutex_lock(&lock);
    *unused = unused_bytes();
    pthread_mutex_unlock(&lock);
    *total = capacity();
    return cudaSuccess;
}

struct handle *gpu_new_handle(void) {
    REQUIRE(current_gpu);
    size_t size = gpu_setting("STAND_IN_LIBRARY", 0);
    pthread_mutex_lock(&lock);
    bool fits = size <= unused_bytes();
    if (fits) memory.lent += size;
    pthread_mutex_unlock(&lock);
    return fits ? copy_of(&(struct handle){NULL}, sizeof(struct handle)) : NULL;
}

cudaError_t cudaMallocHost(void **address, size_t size) {
    REQUIRE(current_gpu);
    *address = malloc(size);
    return *address ? cudaSuccess : cudaErrorMemoryAllocation;
}

static int compare_with_block(const void *address, const void *item) {
    const struct memory_block *block = item;
    return (const char *)address < block->address ? -1 : (const char *)address >= block->address + block->room;
}

static struct memory_block *block_at(const void *address) {
    return memory.blocks
               ? bsearch(address, memory.blocks, memory.block_count, sizeof *memory.blocks, compare_with_block)
               : NULL;
}

bool gpu_holds(const void *address, size_t size) {
    pthread_mutex_lock(&lock);
    const struct memory_block *block = block_at(address);
    bool holds = block && (const char *)address + size <= block->address + block->size;
    pthread_mutex_unlock(&lock);
    return holds;
}

// There is always a gap after it.
static struct memory_block *free_block_for(size_t size) {
    size_t room = ALIGNMENT;
    while (room <= size) room *= 2;
    while (memory.first_free < memory.block_count && memory.blocks[memory.first_free].size) memory.first_free++;
    for (size_t i = memory.first_free; i < memory.block_count; i++) {
        if (!memory.blocks[i].size && memory.blocks[i].room == room) return &memory.blocks[i];
    }
    memory.blocks = reallocarray(memory.blocks, memory.block_count + 1, sizeof *memory.blocks);
    REQUIRE(memory.blocks && memory.extent + room <= ADDRESS_SPACE);
    memory.blocks[memory.block_count] = (struct memory_block){memory.base + memory.extent, room};
    memory.extent += room;
    return &memory.blocks[memory.block_count++];
}

// New memory is NaN in every dtype, and AddressSanitizer knows its bounds.
static void hand_over(const void *context) {
    const struct memory_block *block = context;
    ASAN_POISON_MEMORY_REGION(block->address, block->room);
    ASAN_UNPOISON_MEMORY_REGION(block->address, block->size);
    memset(block->address, 0xff, block->size);
}

cudaError_t cudaMallocFromPoolAsync(void **address, size_t size, cudaMemPool_t pool, cudaStream_t stream) {
    REQUIRE(size && pool == stream);
    struct memory_block taken = {0};
    pthread_mutex_lock(&lock);
    if (size <= memory.pooled - memory.in_use + unused_bytes()) {
        struct memory_block *block = free_block_for(size);
        memory.in_use += block->size = size;
        memory.pooled = MAX(memory.pooled, memory.in_use);
        taken = *block;
    }
    pthread_mutex_unlock(&lock);
    if (!taken.address) return cudaErrorMemoryAllocation;
    ledger.allocations++;
    enqueue(stream, hand_over, copy_of(&taken, sizeof taken));
    *address = taken.address;
    return cudaSuccess;
}

cudaError_t cudaFreeAsync(void *address, cudaStream_t stream) {
    struct memory_block freed = {address};
    pthread_mutex_lock(&lock);
    struct memory_block *block = block_at(address);
    REQUIRE(block && block->address == address && block->size);
    freed.room = block->room;
    pthread_mutex_unlock(&lock);
    enqueue(stream, hand_over, copy_of(&freed, sizeof freed));
    pthread_mutex_lock(&lock);
    block = block_at(address);
    memory.in_use -= block->size;
    block->size = 0;
    memory.first_free = MIN(memory.first_free, (size_t)(block - memory.blocks));
    pthread_mutex_unlock(&lock);
    return cudaSuccess;
}

struct copying {
    void *to;
    const void *from; // NULL for `value`
    size_t size;
    int value;
};

static void copy_bytes(const void *context) {
    const struct copying *copying = context;
    if (copying->from)
        memcpy(copying->to, copying->from, copying->size);
    else
        memset(copying->to, copying->value, copying->size);
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t size, enum cudaMemcpyKind kind, cudaStream_t stream) {
    REQUIRE(gpu_holds(to, size) == (kind != cudaMemcpyDeviceToHost));
    REQUIRE(gpu_holds(from, size) == (kind != cudaMemcpyHostToDevice));
    ledger.bytes_up += kind == cudaMemcpyHostToDevice ? size : 0;
    ledger.bytes_down += kind == cudaMemcpyDeviceToHost ? size : 0;
    enqueue(stream, copy_bytes, copy_of(&(struct copying){to, from, size}, sizeof(struct copying)));
    return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void *to, int value, size_t size, cudaStream_t stream) {
    REQUIRE(gpu_holds(to, size));
    enqueue(stream, copy_bytes, copy_of(&(struct copying){to, NULL, size, value}, sizeof(struct copying)));
    return cudaSuccess;
}

// Kernels

struct launch {
    void (*kernel)(struct device_job);
    dim3 grid, block;
    struct device_job job;
};

static void run_thread(const void *context) {
    const struct launch *launch = context;
    launch->kernel(launch->job);
}

// The last warp goes first, so that no kernel can rely on their order.
static void run_grid(const void *context) {
    const struct launch *launch = context;
    gridDim = launch->grid;
    blockDim = launch->block;
    for (blockIdx.x = gridDim.x; blockIdx.x--;) {
        for (unsigned warp = blockDim.x / warpSize; warp--;) warp_run(warp * warpSize, run_thread, launch);
    }
}

cudaError_t cudaLaunchKernel(const void *kernel, dim3 grid, dim3 block, void **arguments, size_t shared_bytes,
                             cudaStream_t stream) {
    REQUIRE(kernel && grid.x && grid.y == 1 && grid.z == 1 && shared_bytes == 0);
    REQUIRE(block.x && block.x <= 1024 && block.x % warpSize == 0 && block.y == 1 && block.z == 1);
    struct launch launch = {(void (*)(struct device_job))kernel, grid, block, *(struct device_job *)arguments[0]};
    gpu_launch(stream, run_grid, &launch, sizeof launch);
    return cudaSuccess;
}
