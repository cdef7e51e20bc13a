// cuDNN's graph interface, for graphs of one convolution. The heuristics list every engine that the plug-in should
// refuse before the one that it should take. With STAND_IN_CUDNN=0 they leave that one out. For 16-bit
// floats it should take the one with tensor cores.
#include "tests/cuda/stand_in/convolution.h"

#include <cudnn.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_ATTRIBUTES = 7, MOST_VALUES = 5, WORKSPACE = 1000 };

// Engines below DECLINING have the numerical note of their own number.
enum { DECLINING = CUDNN_NUMERICAL_NOTE_STRICT_NAN_PROP, GREEDY, SOUND, ENGINE_COUNT };

struct descriptor {
    cudnnBackendDescriptorType_t type;
    bool is_final;
    struct value {
        int64_t count;
        cudnnBackendAttributeType_t type;
        union {
            int64_t integers[MOST_VALUES];
            void *pointers[MOST_VALUES];
            int choice;
        };
    } values[MOST_ATTRIBUTES];

    // Of an operation, and of all that is made from one.
    struct convolution convolution;
    int64_t ids[3], alignments[3];
    int engine;
    uint64_t last_launch; // of a plan
};

// The attributes of a descriptor, all required, with their types. FLOAT also stands for DOUBLE.
#define TYPES(...) \
    sizeof((int[]){__VA_ARGS__}) / sizeof(int), { __VA_ARGS__ }
#define INT64 CUDNN_TYPE_INT64
#define PART CUDNN_TYPE_BACKEND_DESCRIPTOR
#define OPERATION_TYPES TYPES(PART, PART, PART, PART, CUDNN_TYPE_FLOAT, CUDNN_TYPE_FLOAT)
static const struct schema {
    cudnnBackendAttributeName_t first;
    unsigned count;
    cudnnBackendAttributeType_t types[MOST_ATTRIBUTES];
} schemas[CUDNN_BACKEND_ENGINE_DESCRIPTOR + 1] = {
    {CUDNN_ATTR_TENSOR_DATA_TYPE, TYPES(CUDNN_TYPE_DATA_TYPE, INT64, INT64, INT64, INT64)},
    {CUDNN_ATTR_CONVOLUTION_COMP_TYPE,
     TYPES(CUDNN_TYPE_DATA_TYPE, CUDNN_TYPE_CONVOLUTION_MODE, INT64, INT64, INT64, INT64, INT64)},
    {CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X, OPERATION_TYPES},
    {CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX, OPERATION_TYPES},
    {CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_X, OPERATION_TYPES},
    {CUDNN_ATTR_OPERATIONGRAPH_OPS, TYPES(PART, CUDNN_TYPE_HANDLE)},
    {CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, TYPES(PART, CUDNN_TYPE_HEUR_MODE)},
    {CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, TYPES(PART, CUDNN_TYPE_HANDLE)},
    {CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, TYPES(CUDNN_TYPE_VOID_PTR, INT64, CUDNN_TYPE_VOID_PTR)},
};

static struct value *value_of(struct descriptor *descriptor, cudnnBackendAttributeName_t name) {
    const struct schema *schema = &schemas[descriptor->type];
    REQUIRE(name >= schema->first && name < schema->first + schema->count);
    return &descriptor->values[name - schema->first];
}
#define VALUE(descriptor, name) value_of(descriptor, CUDNN_ATTR_##name)

const char *cudnnGetErrorString(cudnnStatus_t status) {
    return CUDNN_STATUS_CATEGORY(status) == CUDNN_STATUS_NOT_SUPPORTED ? "not supported" : "internal error";
}

void cudnnGetLastErrorString(char *message, size_t size) { memset(message, 0, size); }

cudnnStatus_t cudnnCreate(cudnnHandle_t *handle) {
    *handle = gpu_new_handle();
    return *handle ? CUDNN_STATUS_SUCCESS : CUDNN_STATUS_INTERNAL_ERROR;
}

cudnnStatus_t cudnnDestroy(cudnnHandle_t handle) {
    free(handle);
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t stream) {
    handle->stream = stream;
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendCreateDescriptor(cudnnBackendDescriptorType_t type, cudnnBackendDescriptor_t *out) {
    struct descriptor *descriptor = calloc(1, sizeof *descriptor);
    if (!descriptor) return CUDNN_STATUS_INTERNAL_ERROR_HOST_ALLOCATION_FAILED;
    descriptor->type = type;
    *out = descriptor;
    ledger.descriptors++;
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendDestroyDescriptor(cudnnBackendDescriptor_t descriptor) {
    REQUIRE(descriptor && gpu_has_finished(((const struct descriptor *)descriptor)->last_launch));
    free(descriptor);
    ledger.descriptors--;
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendSetAttribute(cudnnBackendDescriptor_t descriptor, cudnnBackendAttributeName_t name,
                                       cudnnBackendAttributeType_t type, int64_t count, const void *values) {
    struct descriptor *target = descriptor;
    struct value *value = value_of(target, name);
    REQUIRE(schemas[target->type].types[value - target->values] ==
            (type == CUDNN_TYPE_DOUBLE ? CUDNN_TYPE_FLOAT : type));
    REQUIRE(!target->is_final && count > 0 && count <= MOST_VALUES);
    *value = (struct value){count, type};
    memcpy(value->integers, values, (size_t)count * (type == CUDNN_TYPE_FLOAT || type >= CUDNN_TYPE_DATA_TYPE ? 4 : 8));
    REQUIRE(type != PART || ((const struct descriptor *)value->pointers[0])->is_final);
    return CUDNN_STATUS_SUCCESS;
}

// Finalising

// Fills the last `count` of `size` entries.
static void read_list(const struct value *value, int64_t count, int64_t *list, int64_t size, int64_t otherwise) {
    for (int64_t i = 0; i < size; i++)
        list[i] = i < size - count ? otherwise : value->integers[value->count - size + i];
}

static enum dtype dtype_in(const struct value *value) {
    static const enum dtype dtypes[] = {[CUDNN_DATA_FLOAT] = DT_FLOAT32,
                                        [CUDNN_DATA_DOUBLE] = DT_FLOAT64,
                                        [CUDNN_DATA_HALF] = DT_FLOAT16,
                                        [CUDNN_DATA_BFLOAT16] = DT_BFLOAT16};
    return dtypes[value->choice];
}

static void read_tensor(struct descriptor *operation, int which, int64_t spatial_rank) {
    struct descriptor *tensor = operation->values[which].pointers[0];
    const struct value *sizes = VALUE(tensor, TENSOR_DIMENSIONS), *strides = VALUE(tensor, TENSOR_STRIDES);
    REQUIRE(sizes->count == spatial_rank + 2 && strides->count == sizes->count);
    REQUIRE(dtype_in(VALUE(tensor, TENSOR_DATA_TYPE)) == operation->convolution.dtype);
    struct array *array = &operation->convolution.arrays[which];
    *array = (struct array){{sizes->integers[0], sizes->integers[1]}, {strides->integers[0], strides->integers[1]}};
    read_list(sizes, spatial_rank, array->sizes + 2, 3, 1);
    read_list(strides, spatial_rank, array->strides + 2, 3, 0);
    operation->ids[which] = VALUE(tensor, TENSOR_UNIQUE_ID)->integers[0];
    operation->alignments[which] = VALUE(tensor, TENSOR_BYTE_ALIGNMENT)->integers[0];
}

static void check_shapes(const struct convolution *conv) {
    const int64_t *x = conv->arrays[X].sizes, *w = conv->arrays[W].sizes, *y = conv->arrays[Y].sizes;
    REQUIRE(x[0] == y[0] && w[0] == y[1] && x[1] % w[1] == 0 && w[0] % (x[1] / w[1]) == 0);
    for (int i = 0; i < 3; i++) {
        int64_t room = x[i + 2] + 2 * conv->paddings[i] - ((w[i + 2] - 1) * conv->dilations[i] + 1);
        REQUIRE(conv->paddings[i] >= 0 && room >= 0 && y[i + 2] == 1 + room / conv->strides[i]);
    }
}

static cudnnStatus_t finalise_operation(struct descriptor *operation, int written) {
    enum { WINDOWS = 3, ALPHA, BETA };
    struct convolution *conv = &operation->convolution;
    struct descriptor *windows = operation->values[WINDOWS].pointers[0];
    int64_t rank = VALUE(windows, CONVOLUTION_SPATIAL_DIMS)->integers[0], after[3];
    conv->written = written;
    conv->dtype = dtype_in(VALUE(operation->values[X].pointers[0], TENSOR_DATA_TYPE));
    enum dtype of_sums = dtype_in(VALUE(windows, CONVOLUTION_COMP_TYPE));
    REQUIRE(of_sums == (conv->dtype == DT_FLOAT64 ? DT_FLOAT64 : DT_FLOAT32));
    REQUIRE(conv->dtype != DT_BFLOAT16 || gpu_capability() >= 80);
    REQUIRE((rank == 2 || rank == 3) && VALUE(windows, CONVOLUTION_CONV_MODE)->choice == CUDNN_CROSS_CORRELATION);
    for (int i = ALPHA; i <= BETA; i++) {
        REQUIRE(operation->values[i].type == (of_sums == DT_FLOAT64 ? CUDNN_TYPE_DOUBLE : CUDNN_TYPE_FLOAT));
        REQUIRE(real_at(operation->values[i].integers, of_sums, 0) == (i == ALPHA));
    }
    read_list(VALUE(windows, CONVOLUTION_PRE_PADDINGS), rank, conv->paddings, 3, 0);
    read_list(VALUE(windows, CONVOLUTION_POST_PADDINGS), rank, after, 3, 0);
    read_list(VALUE(windows, CONVOLUTION_FILTER_STRIDES), rank, conv->strides, 3, 1);
    read_list(VALUE(windows, CONVOLUTION_DILATIONS), rank, conv->dilations, 3, 1);
    if (memcmp(conv->paddings, after, sizeof after) != 0) return CUDNN_STATUS_NOT_SUPPORTED_PADDING;
    for (int which = X; which <= Y; which++) read_tensor(operation, which, rank);
    check_shapes(conv);
    return CUDNN_STATUS_SUCCESS;
}

static void derive(struct descriptor *made, const struct descriptor *source) {
    REQUIRE(source->ids[X] != source->ids[W]);
    made->convolution = source->convolution;
    memcpy(made->ids, source->ids, sizeof made->ids);
    memcpy(made->alignments, source->alignments, sizeof made->alignments);
    made->engine = source->engine;
    made->is_final = true;
}

cudnnStatus_t cudnnBackendFinalize(cudnnBackendDescriptor_t descriptor) {
    struct descriptor *made = descriptor, *source = made->values[0].pointers[0];
    REQUIRE(!made->is_final && schemas[made->type].count);
    for (size_t i = 0; i < schemas[made->type].count; i++) REQUIRE(made->values[i].count);
    if (++ledger.finalised == gpu_setting("STAND_IN_MISHAP", 0)) return CUDNN_STATUS_EXECUTION_FAILED_CUDA_DRIVER;
    made->is_final = true;
    switch (made->type) {
    case CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR: return finalise_operation(made, Y);
    case CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR: return finalise_operation(made, X);
    case CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR: return finalise_operation(made, W);
    case CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR:
    case CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR:
    case CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR: derive(made, source); break;
    default: break;
    }
    return made->engine == DECLINING ? CUDNN_STATUS_NOT_SUPPORTED : CUDNN_STATUS_SUCCESS;
}

// Asking, and running

static int64_t list_engines(const struct descriptor *heuristics, int64_t room, struct descriptor **configurations) {
    int64_t count = gpu_setting("STAND_IN_CUDNN", 1) ? ENGINE_COUNT : SOUND;
    for (int i = 0; i < MIN(room, count); i++) {
        REQUIRE(configurations[i]->type == CUDNN_BACKEND_ENGINECFG_DESCRIPTOR);
        derive(configurations[i], heuristics);
        configurations[i]->engine = i;
    }
    return count;
}

cudnnStatus_t cudnnBackendGetAttribute(cudnnBackendDescriptor_t descriptor, cudnnBackendAttributeName_t name,
                                       cudnnBackendAttributeType_t type, int64_t room, int64_t *count, void *values) {
    const struct descriptor *asked = descriptor;
    REQUIRE(asked->is_final && (room > 0 || name == CUDNN_ATTR_ENGINEHEUR_RESULTS));
    *count = 1;
    if (name == CUDNN_ATTR_ENGINEHEUR_RESULTS) {
        REQUIRE(asked->type == CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR && type == PART);
        *count = list_engines(asked, room, values);
    } else if (name == CUDNN_ATTR_ENGINECFG_ENGINE) {
        REQUIRE(asked->type == CUDNN_BACKEND_ENGINECFG_DESCRIPTOR && type == PART);
        derive(*(struct descriptor **)values, asked);
    } else if (name == CUDNN_ATTR_ENGINE_NUMERICAL_NOTE) {
        REQUIRE(asked->type == CUDNN_BACKEND_ENGINE_DESCRIPTOR && type == CUDNN_TYPE_NUMERICAL_NOTE);
        *(cudnnBackendNumericalNote_t *)values = MIN(asked->engine, CUDNN_NUMERICAL_NOTE_STRICT_NAN_PROP);
        *count = asked->engine != SOUND; // like most real ones, it is not strict
    } else {
        REQUIRE(name == CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE);
        REQUIRE(asked->type == CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR && type == INT64);
        *(int64_t *)values = asked->engine == GREEDY ? (int64_t)1 << 40 : WORKSPACE;
    }
    return CUDNN_STATUS_SUCCESS;
}

static void *address_of(struct descriptor *pack, int64_t id) {
    const struct value *ids = VALUE(pack, VARIANT_PACK_UNIQUE_IDS);
    for (int64_t i = 0; i < ids->count; i++) {
        if (ids->integers[i] == id) return VALUE(pack, VARIANT_PACK_DATA_POINTERS)->pointers[i];
    }
    return NULL;
}

cudnnStatus_t cudnnBackendExecute(cudnnHandle_t handle, cudnnBackendDescriptor_t plan,
                                  cudnnBackendDescriptor_t addresses) {
    struct descriptor *chosen = plan, *pack = addresses;
    bool is_narrow = real_size(chosen->convolution.dtype) == 2;
    REQUIRE(VALUE(chosen, EXECUTION_PLAN_HANDLE)->pointers[0] == handle);
    REQUIRE(chosen->engine == (is_narrow ? CUDNN_NUMERICAL_NOTE_TENSOR_CORE : SOUND));
    ledger.on_tensor_cores += is_narrow;
    REQUIRE(pack->is_final && gpu_holds(VALUE(pack, VARIANT_PACK_WORKSPACE)->pointers[0], WORKSPACE));
    struct convolution conv = chosen->convolution;
    for (int which = X; which <= Y; which++) {
        void *elements = conv.arrays[which].elements = address_of(pack, chosen->ids[which]);
        REQUIRE(gpu_holds(elements, (size_t)array_span(&conv.arrays[which]) * real_size(conv.dtype)));
        REQUIRE((uintptr_t)elements % (uintptr_t)chosen->alignments[which] == 0);
    }
    ledger.convolutions++;
    gpu_launch(handle->stream, convolve, &conv, sizeof conv);
    chosen->last_launch = ledger.launches;
    return CUDNN_STATUS_SUCCESS;
}
