// The plug-in's convolution code is linked with this file in place of all that needs a device.
#include "tests/cuda/cudnn/described_gpu.h"

#include "runtime/cuda/descriptor.h"
#include "runtime/cuda/stream.h"
#include "tests/support/check.h"

#include <jansson.h>
#include <stdlib.h>

#define assert_no_fault(call) check_fault(call, __LINE__)

static void check_fault(const struct device_fault *fault, int line) {
    if (fault) check_failed(__FILE__, line, "%s", fault->message);
}

static cudnnBackendDescriptor_t description;
static struct planned planned;
static _Alignas(256) char memory[4][256]; // which is never read: three operands, and any scratch

static void describe(const struct gpu_model *gpu, struct descriptors *descriptors) {
    const struct {
        const char *name;
        json_int_t value;
    } numbers[] = {
        {"deviceVer", gpu->capability * 10L},
        {"multiProcessorCount", gpu->processors},
        {"maxThreadsPerSM", gpu->threads_per_processor},
        {"maxCtasPerSM", gpu->blocks_per_processor},
        {"maxSharedMemoryPerBlockOptin", gpu->shared_bytes_per_block},
        {"reservedSharedMemoryPerBlock", gpu->capability >= 80 ? 1024 : 0},
        {"l2CacheSize", gpu->cache_bytes},
        // The same for all of them.
        {"warpSize", 32},
        {"maxThreadsPerBlock", 1024},
        {"maxSharedMemoryPerBlock", 48 << 10},
        {"maxRegistersPerSM", 1 << 16},
        {"regsPerBlock", 1 << 16},
        {"supportCoopLaunch", 1},
        // Made up.
        {"totalGlobalMem", 16LL << 30},
        {"smClockRateKHz", 1500000},
        {"memClockRateKHz", 2000000},
        {"driverVer", CUDART_VERSION},
        {"isTccDriver", 0},
        {"pciDeviceId", 0},
        {"cudaDeviceId", 0},
    };
    json_t *facts = json_pack("{ss s[iii] s[iii]}", "deviceName", gpu->name, "maxBlockSize", 1024, 1024, 64,
                              "maxGridSize", INT32_MAX, 65535, 65535);
    for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
        json_object_set_new(facts, numbers[i].name, json_integer(numbers[i].value));
    char *text = json_dumps(facts, 0);
    assert_no_fault(
        DESCRIBE(descriptors, &description, CUDNN_BACKEND_DEVICEPROP_DESCRIPTOR,
                 {CUDNN_ATTR_DEVICEPROP_JSON_REPRESENTATION, CUDNN_TYPE_CHAR, text, (int64_t)strlen(text) + 1}));
    free(text);
    json_decref(facts);
}

struct planned plan_convolution(const struct gpu_model *gpu, struct device_job job) {
    SCOPED(descriptors) descriptors = {0};
    describe(gpu, &descriptors);
    job.conv.images = memory[0];
    job.conv.filter = memory[1];
    job.conv.results = memory[2];
    planned = (struct planned){0};
    struct device_stream stream = {.capability = gpu->capability};
    assert_no_fault(stream_convolve(&stream, &job));
    return planned;
}

// cuDNN's calls that take a handle

cudnnStatus_t cudnnCreate(cudnnHandle_t *handle) {
    *handle = description;
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t stream) {
    (void)handle, (void)stream;
    return CUDNN_STATUS_SUCCESS;
}

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's names
__typeof__(cudnnBackendSetAttribute) __real_cudnnBackendSetAttribute, __wrap_cudnnBackendSetAttribute;

static cudnnStatus_t give_description(cudnnBackendDescriptor_t descriptor, cudnnBackendAttributeName_t name) {
    return __real_cudnnBackendSetAttribute(descriptor, name, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &description);
}

// The heuristics would have had the handle from their graph.
cudnnStatus_t __wrap_cudnnBackendSetAttribute(cudnnBackendDescriptor_t descriptor, cudnnBackendAttributeName_t name,
                                              cudnnBackendAttributeType_t type, int64_t count, const void *values) {
    if (name == CUDNN_ATTR_OPERATIONGRAPH_HANDLE) return CUDNN_STATUS_SUCCESS;
    if (name == CUDNN_ATTR_EXECUTION_PLAN_HANDLE)
        return give_description(descriptor, CUDNN_ATTR_EXECUTION_PLAN_DEVICEPROP);
    if (name == CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH)
        assert_no_fault(CUDNN(give_description, descriptor, CUDNN_ATTR_ENGINEHEUR_DEVICEPROP));
    return __real_cudnnBackendSetAttribute(descriptor, name, type, count, values);
}
// NOLINTEND(bugprone-reserved-identifier)

static int64_t get(cudnnBackendDescriptor_t from, cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type,
                   int64_t room, void *values) {
    int64_t count = 0;
    assert_no_fault(CUDNN(cudnnBackendGetAttribute, from, name, type, room, &count, values));
    return count;
}

cudnnStatus_t cudnnBackendExecute(cudnnHandle_t handle, cudnnBackendDescriptor_t plan,
                                  cudnnBackendDescriptor_t addresses) {
    (void)handle, (void)addresses;
    SCOPED(descriptors) descriptors = {0};
    cudnnBackendDescriptor_t configuration = NULL, engine = NULL;
    assert_no_fault(descriptors_add_blank(&descriptors, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR, &configuration));
    assert_no_fault(descriptors_add_blank(&descriptors, CUDNN_BACKEND_ENGINE_DESCRIPTOR, &engine));
    get(plan, CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &configuration);
    get(configuration, CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &engine);
    get(engine, CUDNN_ATTR_ENGINE_GLOBAL_INDEX, CUDNN_TYPE_INT64, 1, &planned.engine);
    cudnnBackendNumericalNote_t notes[CUDNN_NUMERICAL_NOTE_TYPE_COUNT];
    _Static_assert(ARRAY_SIZE(notes) <= ARRAY_SIZE(planned.notes), "there is room for every note");
    for (int64_t i = get(engine, CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE, ARRAY_SIZE(notes), notes);
         i--;)
        planned.notes[notes[i]] = true;
    planned.is_cudnns = true;
    return CUDNN_STATUS_SUCCESS;
}

// The rest of the device

cudaError_t cudaMemGetInfo(size_t *unused, size_t *total) {
    *unused = *total = SIZE_MAX / 2;
    return cudaSuccess;
}

cudaError_t cudaMallocFromPoolAsync(void **address, size_t size, cudaMemPool_t pool, cudaStream_t stream) {
    (void)size, (void)pool, (void)stream;
    *address = memory[3];
    return cudaSuccess;
}

cudaError_t cudaFreeAsync(void *address, cudaStream_t stream) {
    (void)address, (void)stream;
    return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void *to, int value, size_t size, cudaStream_t stream) {
    (void)to, (void)value, (void)size, (void)stream;
    return cudaSuccess;
}

const struct device_fault *stream_run_kernel(struct device_stream *stream, const struct device_job *job) {
    (void)stream, (void)job;
    return NULL;
}

const struct device_fault *stream_multiply(struct device_stream *stream, const struct device_job *job) {
    (void)stream, (void)job;
    return NULL;
}
