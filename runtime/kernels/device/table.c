#include "runtime/kernels/device/table.h"

#include "runtime/kernels/device/launch.h"
#include "runtime/kernels/math/elementwise.h"
#include "runtime/kernels/variables/optimizer.h"

static bool is_wide_float(enum dtype dtype) { return dtype == DT_FLOAT32 || dtype == DT_FLOAT64; }

// It reads no float, so where its inputs are is all one to it.
static bool passes_on(const struct node *node, struct kernel_choice choice) {
    (void)node;
    return !choice.widened;
}

// Integers are mostly shapes and indices, which are wanted on the host.
static bool moves(const struct node *node, struct kernel_choice choice) {
    return !choice.widened && node->output_count && dtype_suits_device(node->outputs[0].dtype);
}

// 16-bit floats are computed as float32, as on the CPU.
static bool computes(const struct node *node, struct kernel_choice choice) {
    (void)node;
    return is_wide_float(choice.def->dtype) && dtype_suits_device(choice.dtype) && choice.dtype != DT_BOOL;
}

static bool computes_wide(const struct node *node, struct kernel_choice choice) {
    return is_wide_float(choice.dtype ? choice.dtype : attr_type(node, "dtype"));
}

static bool updates_densely(const struct node *node, struct kernel_choice choice) {
    return choice.def->compute == optimizer_compute && computes_wide(node, choice) && !node_attr(node, "Tindices");
}

static bool casts(const struct node *node, struct kernel_choice choice) {
    return moves(node, choice) && dtype_suits_device(node->input_ports[0].dtype) && !attr_bool(node, "Truncate");
}

#define MAP_ROW(op, formula) {#op, computes, MAP_##op},

// clang-format off
#define ROWS2(suits, a, b) {a, suits}, {b, suits}
#define ROWS3(suits, a, b, c) ROWS2(suits, a, b), {c, suits}
#define ROWS4(suits, a, b, c, d) ROWS2(suits, a, b), ROWS2(suits, c, d)

// The first row that has the op is the one.
static const struct device_kernel kernels[] = {
    {"Pow", computes, MAP_Pow, elementwise_compute}, // the CPU's looks at the exponent first
    DEVICE_MAPS(MAP_ROW)
    DEVICE_TESTS(MAP_ROW)
    {"Add", computes, MAP_AddV2}, {"BiasAdd", computes, MAP_AddV2}, {"BiasAddV1", computes, MAP_AddV2},
    {"AddN", computes, MAP_AddV2}, {"AccumulateNV2", computes, MAP_AddV2},
    {"Div", computes, MAP_RealDiv}, {"Inv", computes, MAP_Reciprocal}, {"InvGrad", computes, MAP_ReciprocalGrad},
    {"Round", computes, MAP_Rint},
    {"Select", computes_wide, MAP_SELECT}, {"SelectV2", computes_wide, MAP_SELECT},
    {"Cast", casts},

    ROWS4(computes, "Sum", "BiasAddGrad", "Mean", "Prod"),
    ROWS4(computes, "Max", "Min", "L2Loss", "EuclideanNorm"),

    ROWS3(computes, "MatMul", "BatchMatMul", "BatchMatMulV2"),
    ROWS3(computes, "Conv2D", "Conv2DBackpropInput", "Conv2DBackpropFilter"),
    ROWS2(computes, "Conv2DBackpropInputV2", "Conv2DBackpropFilterV2"),
    ROWS3(computes, "Conv3D", "Conv3DBackpropInputV2", "Conv3DBackpropFilterV2"),
    ROWS3(computes, "DepthwiseConv2dNative", "DepthwiseConv2dNativeBackpropInput", "DepthwiseConv2dNativeBackpropFilter"),
    ROWS4(computes, "MaxPool", "MaxPoolV2", "MaxPoolGrad", "MaxPoolGradV2"),
    ROWS4(computes, "AvgPool", "AvgPoolGrad", "AvgPool3D", "AvgPool3DGrad"),
    ROWS4(computes, "Softmax", "LogSoftmax", "SoftmaxCrossEntropyWithLogits", "SparseSoftmaxCrossEntropyWithLogits"),
    ROWS3(computes, "FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3"),
    ROWS3(computes, "FusedBatchNormGrad", "FusedBatchNormGradV2", "FusedBatchNormGradV3"),

    ROWS4(moves, "Concat", "ConcatV2", "Pack", "Unpack"),
    ROWS4(moves, "Split", "SplitV", "Slice", "StridedSlice"),
    ROWS4(moves, "StridedSliceGrad", "Transpose", "BroadcastTo", "Tile"),
    ROWS4(moves, "ReverseV2", "Pad", "PadV2", "MirrorPad"),
    ROWS4(moves, "Gather", "GatherV2", "GatherNd", "ResourceGather"),
    ROWS3(moves, "Fill", "ZerosLike", "OnesLike"),

    ROWS4(passes_on, "IdentityN", "StopGradient", "PreventGradient", "Snapshot"),
    ROWS2(passes_on, "PlaceholderWithDefault", "EnsureShape"),
    ROWS4(passes_on, "Shape", "ShapeN", "Size", "Rank"),
    ROWS3(passes_on, "Reshape", "ExpandDims", "Squeeze"),

    ROWS3(passes_on, "Variable", "VariableV2", "VarHandleOp"),
    ROWS4(passes_on, "Assign", "AssignVariableOp", "ReadVariableOp", "VariableShape"),
    ROWS3(passes_on, "IsVariableInitialized", "VarIsInitializedOp", "DisableCopyOnRead"),
    {"AssignAdd", computes_wide, MAP_AddV2}, {"AssignAddVariableOp", computes_wide, MAP_AddV2},
    {"AssignSub", computes_wide, MAP_Sub}, {"AssignSubVariableOp", computes_wide, MAP_Sub},

    ROWS4(passes_on, "TensorArrayV3", "TensorArrayGradV3", "TensorArraySizeV3", "TensorArrayCloseV3"),
    ROWS4(passes_on, "TensorArrayWriteV3", "TensorArrayReadV3", "TensorArrayScatterV3", "TensorArraySplitV3"),
    ROWS2(moves, "TensorArrayGatherV3", "TensorArrayConcatV3"),
    ROWS4(passes_on, "StackV2", "StackPushV2", "StackPopV2", "StackCloseV2"),
    ROWS4(passes_on, "EmptyTensorList", "TensorListReserve", "TensorListFromTensor", "TensorListLength"),
    ROWS4(passes_on, "TensorListPushBack", "TensorListPopBack", "TensorListSetItem", "TensorListGetItem"),
    ROWS2(moves, "TensorListStack", "TensorListGather"),
};
// clang-format on

const struct device_kernel *device_kernel_for(const struct node *node, struct kernel_choice choice) {
    static const struct device_kernel optimizer = {"every dense optimizer", updates_densely};
    if (!choice.def) return NULL;
    const struct device_kernel *row = kernels, *end = kernels + ARRAY_SIZE(kernels);
    while (row < end && !node_is(node, row->op)) row++;
    if (row == end) row = &optimizer;
    return row->suits(node, choice) ? row : NULL;
}
