// graphs_build_model. The records give no attributes, no function's interface and no call between functions, so the
// last two are worked out from the order in which TensorFlow makes ops.
#include "dumps/read/common/reading.h"
#include "dumps/read/v2/graphs.h"
#include "runtime/graph/builder.h"

struct model_builder {
    struct graphs *graphs;
    struct model *model;
    struct graph **built; // by the recorded graph's id
};

// Calls

// Whether it stands for a call, which has no record, and is known only because another op takes its output.
static bool is_unrecorded_call(const struct recorded_op *op, const char *type) {
    const char *name = strrchr(op->name, '/');
    return strcmp(op->type, UNRECORDED_OP) == 0 &&
           bytes_start_with(bytes_of(name ? name + 1 : op->name), bytes_of(type));
}

static int compare_calls(const void *a, const void *b) {
    return strverscmp((*(struct recorded_op *const *)a)->name, (*(struct recorded_op *const *)b)->name);
}

// The calls in a graph are numbered in order, and each function is traced just before its first call. So if there are
// as many of the one as of the other, they belong together. Calls of two types or scopes are numbered apart.
static gdbg_status *tie_calls(const struct recorded_graph *graph, const char *type) {
    AUTO_VEC(struct recorded_op *) calls = {0};
    AUTO_VEC(struct recorded_graph *) callees = {0};
    for (size_t i = 0; i < graph->ops.count; i++) {
        if (is_unrecorded_call(graph->ops.items[i], type)) TRY(VEC_PUSH(&calls, graph->ops.items[i]));
    }
    for (size_t i = 0; i < graph->inner.count; i++) {
        if (!graph->inner.items[i]->caller) TRY(VEC_PUSH(&callees, graph->inner.items[i]));
    }
    if (!calls.count || calls.count != callees.count) return NULL;
    qsort(calls.items, calls.count, sizeof *calls.items, compare_calls);
    for (size_t i = 1; i < calls.count; i++) {
        if (!bytes_start_with(bytes_of(calls.items[i]->name), bytes_of(calls.items[0]->name))) return NULL;
    }
    for (size_t i = 0; i < calls.count; i++) {
        if (callees.items[i]->arg_count) continue; // nothing tells what this call gives for them
        calls.items[i]->type = type;
        calls.items[i]->callees[0] = callees.items[i];
        callees.items[i]->caller = calls.items[i];
    }
    return NULL;
}

static gdbg_status *name_callees(const struct model_builder *self, const struct recorded_op *op,
                                 struct node_spec *spec) {
    static const char *const of_call[2] = {"f"}, *const of_if[] = {"then_branch", "else_branch"},
                             *const of_while[] = {"cond", "body"};
    const char *const *names = recorded_op_is_if(op) ? of_if : recorded_op_is_while(op) ? of_while : of_call;
    struct bytes *functions = NULL;
    TRY(ARENA_NEW(&self->model->arena, spec->attrs, 2));
    TRY(ARENA_NEW(&self->model->arena, functions, 2));
    for (size_t i = 0; i < 2 && names[i] && op->callees[i]; i++) {
        functions[i] = bytes_of(self->built[op->callees[i]->id]->name);
        spec->attrs[spec->attr_count++] = (struct attr){names[i], ATTR_FUNC, .count = 1, .strings = &functions[i]};
    }
    return NULL;
}

// Functions

// A function that was traced again has the same name. The second "step" becomes "step_1".
static gdbg_status *add_function(struct model_builder *self, const struct recorded_graph *graph) {
    const char *name = graph->name;
    for (size_t number = 1; model_function(self->model, bytes_of(name)); number++)
        TRY(ALLOCATED(name = arena_printf(&self->graphs->arena, "%s_%zu", graph->name, number)));
    return model_add_function(self->model, name, &self->built[graph->id]);
}

// Tracing ends by putting each result through an Identity. A caller may take further results, which were added later.
static gdbg_status *add_results(const struct model_builder *self, struct recorded_graph *graph) {
    struct recorded_op *const *ops = graph->ops.items;
    AUTO_VEC(const struct recorded_op *) results = {0}; // the last first
    for (size_t i = graph->ops.count; i-- > 0;) {
        if (strcmp(ops[i]->type, "NoOp") == 0 || strcmp(ops[i]->type, UNRECORDED_OP) == 0) continue;
        if (strcmp(ops[i]->type, "Identity") != 0 || ops[i]->input_count != 1) break;
        bool feeds_result = false; // then it is the user's own
        for (size_t j = 0; j < MIN(results.count, 64); j++)
            feeds_result |= bytes_is(tensor_name_split(bytes_of(results.items[j]->inputs[0]), &(int){0}), ops[i]->name);
        if (feeds_result) break;
        TRY(VEC_PUSH(&results, ops[i]));
    }
    size_t count = MAX(MAX(results.count, graph->result_count), graph->caller ? graph->caller->output_count : 0);
    for (size_t i = 0; i < count; i++) {
        struct recorded_op *unknown = NULL;
        if (i >= results.count) TRY(graphs_find_op(self->graphs, graph, bytes_of("_result"), &unknown));
        const char *source = i < results.count ? results.items[results.count - 1 - i]->name : unknown->name;
        TRY(model_add_result(self->model, self->built[graph->id], "result", DT_INVALID, source));
    }
    return NULL;
}

// Nodes

static gdbg_status *add_node(const struct model_builder *self, struct recorded_op *op, bool is_arg) {
    struct graph *graph = self->built[op->graph->id];
    struct node_spec spec = {op->name,   op->type,       op->device, "Debugger V2 does not record attributes",
                             op->inputs, op->input_count};
    if (op->callees[0]) TRY(name_callees(self, op, &spec));
    TRY(is_arg ? model_add_arg(self->model, graph, op->name, DT_INVALID) : model_add_node(self->model, graph, &spec));
    struct node *node = self->model->nodes.items[self->model->nodes.count - 1];
    node->stack = op->stack;
    if (is_arg) node->defect = spec.defect;
    op->node = node;
    return NULL;
}

// A function's placeholders are made in the order of its arguments.
static gdbg_status *add_nodes(const struct model_builder *self, const struct recorded_graph *graph) {
    size_t placeholders = 0;
    for (size_t i = 0; i < graph->ops.count; i++) placeholders += strcmp(graph->ops.items[i]->type, "Placeholder") == 0;
    for (size_t i = 0; i < graph->ops.count; i++) {
        struct recorded_op *op = graph->ops.items[i];
        TRY(add_node(self, op, placeholders == graph->arg_count && strcmp(op->type, "Placeholder") == 0));
    }
    return NULL;
}

gdbg_status *graphs_build_model(struct graphs *self) {
    struct model_builder builder = {self, self->stacks.dump->storage->own_model};
    struct recorded_graph *const *list = self->list.items;
    TRY(ARENA_NEW(&self->arena, builder.built, self->list.count));
    builder.built[0] = &builder.model->main;
    for (size_t i = 1; i < self->list.count; i++) {
        TRY(add_function(&builder, list[i]));
        TRY(tie_calls(list[i], "StatefulPartitionedCall"));
        TRY(tie_calls(list[i], "PartitionedCall"));
    }
    for (size_t i = 1; i < self->list.count; i++) TRY(add_results(&builder, list[i]));
    for (size_t i = 0; i < self->list.count; i++) TRY(add_nodes(&builder, list[i]));
    TRY(model_link(builder.model));
    for (size_t i = 0; i < self->list.count; i++) {
        for (size_t j = 0; j < list[i]->ops.count; j++) {
            const struct recorded_op *op = list[i]->ops.items[j];
            TRY(model_assume_outputs(builder.model, op->node, (int)op->output_count));
        }
    }
    return NULL;
}
