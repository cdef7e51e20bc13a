#include "runtime/cuda/conv_plan.h"

#include "runtime/cuda/descriptor.h"
#include "runtime/cuda/kernels/kernels.h"

#include <search.h>
#include <stdlib.h>

struct conv_plan {
    struct conv_problem problem; // first, since it is the key
    struct descriptors descriptors;
    cudnnBackendDescriptor_t chosen; // an execution plan, or NULL
    int64_t workspace;
};

static const int64_t operand_ids[OPERAND_COUNT] = {'x', 'w', 'y'};

// Describing the problem

// cuDNN counts axes in this order, whatever their layout.
enum { OUTER, CHANNELS, FIRST_SPATIAL, MOST_AXES = FIRST_SPATIAL + SPATIAL_AXES };

// It has far more engines for two spatial axes than for three.
static int spatial_rank(const struct conv_problem *problem) {
    const struct window_axis *depth = &problem->axes[AXIS_DEPTH];
    return SPATIAL_AXES - (depth->in == 1 && depth->size == 1 && depth->before == 0);
}

// Returns the rank.
static int operand_sizes(const struct conv_problem *problem, enum conv_operand operand, int64_t sizes[MOST_AXES]) {
    sizes[OUTER] = operand == OPERAND_FILTER ? problem->out_channels : problem->batch;
    sizes[CHANNELS] = operand == OPERAND_RESULTS ? problem->out_channels : problem->channels;
    if (operand == OPERAND_FILTER) sizes[CHANNELS] /= problem->groups;
    int rank = FIRST_SPATIAL;
    for (int i = SPATIAL_AXES - spatial_rank(problem); i < SPATIAL_AXES; i++) {
        const struct window_axis *axis = &problem->axes[i];
        sizes[rank++] = operand == OPERAND_IMAGES ? axis->in : operand == OPERAND_FILTER ? axis->size : axis->out;
    }
    return rank;
}

size_t conv_problem_bytes(const struct conv_problem *problem, enum conv_operand operand) {
    int64_t sizes[MOST_AXES];
    size_t bytes = element_size((enum dtype)problem->dtype);
    for (int axis = operand_sizes(problem, operand, sizes); axis--;) bytes *= (size_t)sizes[axis];
    return bytes;
}

static cudnnDataType_t type_of_sums(const struct conv_problem *problem) {
    return problem->dtype == DT_FLOAT64 ? CUDNN_DATA_DOUBLE : CUDNN_DATA_FLOAT;
}

static cudnnDataType_t data_type(const struct conv_problem *problem) {
    if (problem->dtype == DT_FLOAT16) return CUDNN_DATA_HALF;
    return problem->dtype == DT_BFLOAT16 ? CUDNN_DATA_BFLOAT16 : type_of_sums(problem);
}

static const struct device_fault *describe_operand(struct conv_plan *plan, enum conv_operand operand,
                                                   cudnnBackendDescriptor_t *out) {
    int64_t sizes[MOST_AXES], steps[MOST_AXES] = {[CHANNELS] = 1}, alignment = OPERAND_ALIGNMENT;
    int rank = operand_sizes(&plan->problem, operand, sizes);
    steps[OUTER] = sizes[CHANNELS];
    for (int axis = rank - 1; axis >= FIRST_SPATIAL; axis--) {
        steps[axis] = steps[OUTER];
        steps[OUTER] *= sizes[axis];
    }
    cudnnDataType_t type = data_type(&plan->problem);
    return DESCRIBE(&plan->descriptors, out, CUDNN_BACKEND_TENSOR_DESCRIPTOR,
                    ATTRIBUTE(TENSOR_DATA_TYPE, DATA_TYPE, type), INTEGERS(TENSOR_DIMENSIONS, sizes, rank),
                    INTEGERS(TENSOR_STRIDES, steps, rank), ATTRIBUTE(TENSOR_UNIQUE_ID, INT64, operand_ids[operand]),
                    ATTRIBUTE(TENSOR_BYTE_ALIGNMENT, INT64, alignment));
}

// The number of groups follows from the channels of the images and of the filter.
static const struct device_fault *describe_windows(struct conv_plan *plan, cudnnBackendDescriptor_t *out) {
    int64_t rank = spatial_rank(&plan->problem), paddings[SPATIAL_AXES], strides[SPATIAL_AXES], dilations[SPATIAL_AXES];
    const struct window_axis *axes = plan->problem.axes + SPATIAL_AXES - rank;
    for (int i = 0; i < rank; i++) {
        paddings[i] = axes[i].before;
        strides[i] = axes[i].stride;
        dilations[i] = axes[i].dilation;
    }
    cudnnDataType_t type = type_of_sums(&plan->problem);
    cudnnConvolutionMode_t mode = CUDNN_CROSS_CORRELATION; // TensorFlow does not flip its filters
    return DESCRIBE(
        &plan->descriptors, out, CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR,
        ATTRIBUTE(CONVOLUTION_COMP_TYPE, DATA_TYPE, type), ATTRIBUTE(CONVOLUTION_CONV_MODE, CONVOLUTION_MODE, mode),
        ATTRIBUTE(CONVOLUTION_SPATIAL_DIMS, INT64, rank), INTEGERS(CONVOLUTION_PRE_PADDINGS, paddings, rank),
        INTEGERS(CONVOLUTION_POST_PADDINGS, paddings, rank), INTEGERS(CONVOLUTION_DILATIONS, dilations, rank),
        INTEGERS(CONVOLUTION_FILTER_STRIDES, strides, rank));
}

#define OPERATION(type, prefix, images, filter, results)                                                          \
    {                                                                                                             \
        CUDNN_BACKEND_OPERATION_CONVOLUTION_##type##_DESCRIPTOR, prefix##images, prefix##filter, prefix##results, \
            prefix##CONV_DESC, prefix##ALPHA, prefix##BETA                                                        \
    }

static const struct conv_operation {
    cudnnBackendDescriptorType_t type;
    cudnnBackendAttributeName_t images, filter, results, windows, alpha, beta;
} operations[] = {
    [GOAL_RESULTS] = OPERATION(FORWARD, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_, X, W, Y),
    [GOAL_IMAGES] = OPERATION(BACKWARD_DATA, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_, DX, W, DY),
    [GOAL_FILTER] = OPERATION(BACKWARD_FILTER, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_, X, DW, DY),
};

static const struct device_fault *describe_graph(cudnnHandle_t handle, struct conv_plan *plan,
                                                 cudnnBackendDescriptor_t *out) {
    cudnnBackendDescriptor_t operands[OPERAND_COUNT], windows = NULL, operation = NULL;
    for (int i = 0; i < OPERAND_COUNT; i++) CHECK(describe_operand(plan, (enum conv_operand)i, &operands[i]));
    CHECK(describe_windows(plan, &windows));
    const struct conv_operation *names = &operations[plan->problem.goal];
    const cudnnBackendAttributeType_t part = CUDNN_TYPE_BACKEND_DESCRIPTOR;
    bool is_wide = plan->problem.dtype == DT_FLOAT64;
    cudnnBackendAttributeType_t real = is_wide ? CUDNN_TYPE_DOUBLE : CUDNN_TYPE_FLOAT;
    CHECK(DESCRIBE(&plan->descriptors, &operation, names->type, {names->images, part, &operands[OPERAND_IMAGES], 1},
                   {names->filter, part, &operands[OPERAND_FILTER], 1},
                   {names->results, part, &operands[OPERAND_RESULTS], 1}, {names->windows, part, &windows, 1},
                   {names->alpha, real, scalar_one(is_wide), 1}, {names->beta, real, scalar_zero(), 1}));
    return DESCRIBE(&plan->descriptors, out, CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR,
                    PART(OPERATIONGRAPH_OPS, operation), ATTRIBUTE(OPERATIONGRAPH_HANDLE, HANDLE, handle));
}

// Choosing an engine

// Tensor cores would mean TF32, unless the operands have 16 bits. Winograd's and Fourier transforms spread a NaN or an
// infinity to elements that do not depend on it.
static bool is_ruled_out(const struct conv_problem *problem, cudnnBackendNumericalNote_t note) {
    if (note == CUDNN_NUMERICAL_NOTE_TENSOR_CORE) return element_size((enum dtype)problem->dtype) > 2;
    return note == CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS ||
           note == CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION || note == CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC ||
           note == CUDNN_NUMERICAL_NOTE_WINOGRAD || note == CUDNN_NUMERICAL_NOTE_FFT;
}

static const struct device_fault *expect_faithful(const struct conv_problem *problem,
                                                  cudnnBackendDescriptor_t configuration) {
    SCOPED(descriptors) descriptors = {0};
    cudnnBackendDescriptor_t engine = NULL;
    int64_t count = 0;
    CHECK(descriptors_add_blank(&descriptors, CUDNN_BACKEND_ENGINE_DESCRIPTOR, &engine));
    CHECK(CUDNN(cudnnBackendGetAttribute, configuration, CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1,
                &count, &engine));
    cudnnBackendNumericalNote_t notes[CUDNN_NUMERICAL_NOTE_TYPE_COUNT];
    CHECK(CUDNN(cudnnBackendGetAttribute, engine, CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE,
                ARRAY_SIZE(notes), &count, notes));
    for (int64_t i = 0; i < MIN(count, CUDNN_NUMERICAL_NOTE_TYPE_COUNT); i++) {
        if (is_ruled_out(problem, notes[i])) return fault_new(FAULT_UNAVAILABLE, "the engine's numbers will not do");
    }
    return NULL;
}

// It does not depend on the memory that is free, since the choice of engine must not.
static int64_t most_workspace(const struct conv_problem *problem) {
    size_t bytes = 0;
    for (int i = 0; i < OPERAND_COUNT; i++) bytes += conv_problem_bytes(problem, (enum conv_operand)i);
    return (int64_t)(2 * bytes) + (256 << 20);
}

// If the engine will do, the plan takes over `*configuration`.
static const struct device_fault *try_engine(cudnnHandle_t handle, struct conv_plan *plan,
                                             cudnnBackendDescriptor_t *configuration) {
    CHECK(expect_faithful(&plan->problem, *configuration));
    SCOPED(descriptors) descriptors = {0};
    cudnnBackendDescriptor_t candidate = NULL;
    int64_t count = 0;
    CHECK(DESCRIBE(&descriptors, &candidate, CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR,
                   PART(EXECUTION_PLAN_ENGINE_CONFIG, *configuration),
                   ATTRIBUTE(EXECUTION_PLAN_HANDLE, HANDLE, handle)));
    CHECK(CUDNN(cudnnBackendGetAttribute, candidate, CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64, 1,
                &count, &plan->workspace));
    if (plan->workspace > most_workspace(&plan->problem)) return NULL;
    CHECK(descriptors_take(&plan->descriptors, configuration));
    CHECK(descriptors_take(&plan->descriptors, descriptors.items));
    plan->chosen = candidate;
    return NULL;
}

// Only "not supported" passes to the next engine. Any other failure might not recur, and the bits would depend on luck.
static const struct device_fault *unless_declined(const struct device_fault *fault) {
    return fault && fault->kind == FAULT_UNAVAILABLE ? NULL : fault;
}

static const struct device_fault *try_engines(cudnnHandle_t handle, struct conv_plan *plan,
                                              cudnnBackendDescriptor_t graph, cudnnBackendHeurMode_t mode) {
    SCOPED(descriptors) search = {0};
    cudnnBackendDescriptor_t heuristics = NULL, blank = NULL;
    int64_t count = 0;
    CHECK(DESCRIBE(&search, &heuristics, CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR, PART(ENGINEHEUR_OPERATION_GRAPH, graph),
                   ATTRIBUTE(ENGINEHEUR_MODE, HEUR_MODE, mode)));
    CHECK(CUDNN(cudnnBackendGetAttribute, heuristics, CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_TYPE_BACKEND_DESCRIPTOR, 0,
                &count, NULL));
    if (count == 0) return NULL;
    for (int64_t i = 0; i < count; i++)
        CHECK(descriptors_add_blank(&search, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR, &blank));
    cudnnBackendDescriptor_t *configurations = search.items + 1;
    CHECK(CUDNN(cudnnBackendGetAttribute, heuristics, CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_TYPE_BACKEND_DESCRIPTOR,
                count, &count, configurations));
    for (size_t i = 0; i < (size_t)count && !plan->chosen; i++)
        CHECK(unless_declined(try_engine(handle, plan, &configurations[i])));
    return NULL;
}

static const struct device_fault *choose_engine(cudnnHandle_t handle, struct conv_plan *plan) {
    cudnnBackendDescriptor_t graph = NULL;
    CHECK(describe_graph(handle, plan, &graph));
    CHECK(unless_declined(try_engines(handle, plan, graph, CUDNN_HEUR_MODE_A)));
    return plan->chosen ? NULL : try_engines(handle, plan, graph, CUDNN_HEUR_MODE_FALLBACK);
}

// Plans

// A model whose images vary in size needs ever new ones, of some 30 KB each. A plan that is made again is the same.
enum { MOST_PLANS = 1024 };

static const struct device_fault *start_cudnn(struct device_stream *stream) {
    cudnnHandle_t handle = NULL;
    CHECK(CUDNN(cudnnCreate, &handle));
    cudnnStatus_t status = cudnnSetStream(handle, stream->queue);
    if (status == CUDNN_STATUS_SUCCESS)
        stream->cudnn = handle;
    else
        CHECK(CUDNN(cudnnDestroy, handle));
    return fault_from_cudnn("cudnnSetStream", status);
}

static int compare_problems(const void *a, const void *b) { return memcmp(a, b, sizeof(struct conv_problem)); }

static void conv_plan_free(struct conv_plan *plan) {
    if (plan) descriptors_free(&plan->descriptors);
    free(plan);
}
DEFINE_AUTO(conv_plan, conv_plan_free)

static void free_tree_item(void *plan) { conv_plan_free(plan); }

// cuDNN does not say that a plan may go while its work is queued.
static const struct device_fault *forget_plans(struct device_stream *stream) {
    CHECK(CUDA(cudaStreamSynchronize, stream->queue));
    tdestroy(STEAL(stream->conv_plans), free_tree_item);
    stream->conv_plan_count = 0;
    return NULL;
}

const struct device_fault *conv_plan_find(struct device_stream *stream, const struct conv_problem *problem,
                                          const struct conv_plan **out) {
    struct conv_plan **found = tfind(problem, &stream->conv_plans, compare_problems);
    if (!found) {
        if (!stream->cudnn) CHECK(start_cudnn(stream));
        if (stream->conv_plan_count == MOST_PLANS) CHECK(forget_plans(stream));
        AUTO(conv_plan) plan = calloc(1, sizeof *plan);
        if (!plan) return fault_host_memory();
        plan->problem = *problem;
        CHECK(unless_declined(choose_engine(stream->cudnn, plan)));
        found = tsearch(plan, &stream->conv_plans, compare_problems);
        if (!found) return fault_host_memory();
        *found = STEAL(plan);
        stream->conv_plan_count++;
    }
    *out = (*found)->chosen ? *found : NULL;
    return NULL;
}

const struct device_fault *conv_plan_run(struct device_stream *stream, const struct conv_plan *plan,
                                         void *const operands[OPERAND_COUNT]) {
    SCOPED(scratch) scratch = {&stream->allocator};
    SCOPED(descriptors) descriptors = {0};
    void *workspace = NULL;
    if (plan->workspace) CHECK(scratch_take(&scratch, (size_t)plan->workspace, &workspace));
    cudnnBackendDescriptor_t addresses = NULL;
    CHECK(DESCRIBE(&descriptors, &addresses, CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR,
                   {CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, operands, OPERAND_COUNT},
                   INTEGERS(VARIANT_PACK_UNIQUE_IDS, operand_ids, OPERAND_COUNT),
                   ATTRIBUTE(VARIANT_PACK_WORKSPACE, VOID_PTR, workspace)));
    return CUDNN(cudnnBackendExecute, stream->cudnn, plan->chosen, addresses);
}
