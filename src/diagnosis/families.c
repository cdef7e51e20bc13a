#include "src/diagnosis/families.h"

#include "runtime/kernels/registry.h"

enum { BY_ROW_NUMBER = 0, ANYWHERE = -1 };

static const struct {
    const char *ops;
    struct op_role role;
} roles[] = {
    {"Identity IdentityN Enter Exit NextIteration Switch _SwitchN StopGradient PreventGradient Snapshot DeepCopy "
     "GuaranteeConst EnsureShape PlaceholderWithDefault DebugGradientIdentity DebugIdentity CheckNumerics Print "
     "ReadVariableOp DestroyTemporaryVariable Copy CopyHost _Send _HostSend _Recv _HostRecv _Retval",
     {FAMILY_COPY}},
    {"Assign AssignVariableOp", {FAMILY_COPY, .data = 1}},
    {"Maximum Minimum ClipByValue", {FAMILY_ELEMENTWISE, .selects = true}},
    {"AssignAdd AssignSub AssignAddVariableOp AssignSubVariableOp", {FAMILY_ELEMENTWISE}},
    {"Reshape ExpandDims Squeeze", {FAMILY_MOVE, .keeps_order = true}},
    {"Transpose ConjugateTranspose Concat Pack Unpack Split SplitV Slice StridedSlice "
     "StridedSliceGrad StridedSliceAssign TensorStridedSliceUpdate Gather GatherNd Select Tile BroadcastTo Fill Pad "
     "MirrorPad Reverse ReverseSequence Roll OneHot SpaceToBatch SpaceToBatchND BatchToSpace BatchToSpaceND "
     "SpaceToDepth DepthToSpace Diag DiagPart MatrixDiag MatrixDiagPart MatrixSetDiag MatrixBandPart SparseToDense "
     "SparseFillEmptyRows DynamicPartition DynamicStitch ParallelDynamicStitch TensorScatterUpdate ScatterUpdate "
     "ScatterNdUpdate ExtractImagePatches ResizeNearestNeighbor StatelessShuffle",
     {FAMILY_MOVE}},
    {"Sum Mean Prod EuclideanNorm", {FAMILY_REDUCTION}},
    {"Max Min", {FAMILY_REDUCTION, .selects = true}},
    {"Softmax LogSoftmax SoftmaxCrossEntropyWithLogits SparseSoftmaxCrossEntropyWithLogits", {FAMILY_ROWS}},
    {"TopK NthElement", {FAMILY_ROWS, .selects = true}},
    {"MatMul BatchMatMul SparseMatMul BiasAddGrad L2Loss FusedBatchNorm", {FAMILY_PRODUCT}},
    {"Bitcast", {FAMILY_OTHER}},

    {"TensorArrayWrite TensorListSetItem", {FAMILY_PUT, .positions = 1}},
    {"TensorArrayScatter TensorListScatter", {FAMILY_PUT, .by_rows = true, .positions = 1}},
    {"TensorListScatterIntoExistingList", {FAMILY_PUT, .by_rows = true, .positions = 2}},
    {"TensorArrayUnpack TensorListFromTensor", {FAMILY_PUT, .by_rows = true, .positions = BY_ROW_NUMBER}},
    {"StackPush TensorListPushBack OptionalFromValue QueueEnqueue TensorArraySplit TensorListSplit",
     {FAMILY_PUT, .positions = ANYWHERE}},
    {"QueueEnqueueMany TensorListPushBackBatch", {FAMILY_PUT, .by_rows = true, .positions = ANYWHERE}},
    {"TensorArrayRead TensorListGetItem", {FAMILY_TAKE, .positions = 1}},
    {"TensorArrayGather TensorListGather", {FAMILY_TAKE, .by_rows = true, .positions = 1}},
    {"TensorArrayPack TensorListStack", {FAMILY_TAKE, .by_rows = true, .positions = BY_ROW_NUMBER}},
    {"StackPop TensorListPopBack OptionalGetValue QueueDequeue TensorArrayConcat TensorListConcat",
     {FAMILY_TAKE, .positions = ANYWHERE}},
    {"QueueDequeueMany QueueDequeueUpTo", {FAMILY_TAKE, .by_rows = true, .positions = ANYWHERE}},
};

static bool has_word(const char *words, struct bytes word) {
    const char *end = words + strlen(words);
    for (const char *at = words; word.size && (at = memmem(at, (size_t)(end - at), word.data, word.size)); at++) {
        if ((at == words || at[-1] == ' ') && (at[word.size] == ' ' || !at[word.size])) return true;
    }
    return false;
}

static struct bytes without_prefix(struct bytes name, const char *prefix) {
    size_t size = bytes_start_with(name, bytes_of(prefix)) ? strlen(prefix) : 0;
    return (struct bytes){name.data + size, name.size - size};
}

static struct bytes stem_of(const char *op) {
    struct bytes name = without_prefix(without_prefix(bytes_of(op), "Ref"), "Resource");
    const char *end = name.data + name.size;
    if (name.size > 2 && end[-2] == 'V' && end[-1] >= '1' && end[-1] <= '9') name.size -= 2;
    return name;
}

bool op_is_one_of(const struct node *node, const char *ops) { return has_word(ops, stem_of(node->op->name)); }

static bool is_math(const char *op) {
    for (const struct kernel_def *const *table = math_tables; *table; table++) {
        for (const struct kernel_def *row = *table; row->op; row++) {
            if (strcmp(row->op, op) == 0) return true;
        }
    }
    return false;
}

struct op_role op_role(const struct node *node) {
    struct bytes stem = stem_of(node->op->name);
    for (size_t i = 0; i < ARRAY_SIZE(roles); i++) {
        if (has_word(roles[i].ops, stem)) return roles[i].role;
    }
    bool elementwise = bytes_start_with(stem, bytes_of("Apply")) || is_math(node->op->name);
    return (struct op_role){elementwise ? FAMILY_ELEMENTWISE : FAMILY_OTHER};
}

const struct graph *node_callee(const struct node *node, int index) {
    const struct model *model = node->graph->model;
    for (int i = 0; i < node->attr_count; i++) {
        const struct attr *attr = &node->attrs[i];
        if (attr->kind != ATTR_FUNC || attr->name[0] == '_') continue;
        if (index < attr->count) return model_function(model, attr->strings[index]);
        index -= attr->count;
    }
    return index == 0 ? model_function(model, bytes_of(node->op->name)) : NULL;
}

bool node_calls(const struct node *node, const struct graph *function) {
    const struct graph *callee = NULL;
    for (int i = 0; (callee = node_callee(node, i)) && callee != function;) i++;
    return callee != NULL;
}

int call_first_argument(const struct node *node) { return op_is_one_of(node, "If StatelessIf Case StatelessCase"); }

size_t argument_index(const struct node *node) {
    size_t index = 0;
    while (index < node->graph->args.count && node->graph->args.items[index] != node) index++;
    return index;
}

const struct graph *loop_body(const struct node *node) {
    bool is_loop = node_is(node, "While") || node_is(node, "StatelessWhile");
    return is_loop ? model_function(node->graph->model, attr_string(node, "body")) : NULL;
}
