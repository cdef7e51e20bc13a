// model_link: gives each node its op, its ports and its edges.
#include "runtime/graph/builder.h"
#include "runtime/graph/unlinked.h"

#include <inttypes.h>

gdbg_status *model_note_defect(struct model *model, struct node *node, gdbg_status *problem) {
    if (!problem || problem->code == GDBG_RESOURCE_EXHAUSTED) return problem;
    AUTO(gdbg_status) owned = problem;
    return node->defect ? NULL : ALLOCATED(node->defect = arena_string(&model->arena, bytes_of(owned->message)));
}

// Functions' signatures

static gdbg_status *describe_args(struct model *model, struct graph *function) {
    struct op_arg *inputs = NULL;
    TRY(ARENA_NEW(&model->arena, inputs, function->args.count));
    for (size_t i = 0; i < function->args.count; i++) {
        const struct node *arg = function->args.items[i];
        inputs[i] = (struct op_arg){.name = arg->name, .dtype = (enum dtype)arg->attrs[0].ints[0]};
    }
    struct op_def *signature = &function->signature;
    signature->name = function->name;
    signature->known = true;
    signature->inputs = inputs;
    signature->input_count = (int)function->args.count;
    TRY(ARENA_NEW(&model->arena, signature->outputs, signature->output_count));
    signature->output_count = 0;
    return NULL;
}

static gdbg_status *describe_functions(struct model *model) {
    const struct unlinked *begin = model->unlinked.items;
    for (size_t i = 0; i < model->unlinked.count; i++) {
        if (!begin[i].op && begin[i].result.name) begin[i].graph->signature.output_count++;
    }
    for (size_t i = 0; i < model->functions.count; i++) {
        if (!model->functions.items[i]->signature.known) TRY(describe_args(model, model->functions.items[i]));
    }
    for (size_t i = 0; i < model->unlinked.count; i++) {
        if (begin[i].op || !begin[i].result.name) continue;
        struct op_def *signature = &begin[i].graph->signature;
        ((struct op_arg *)signature->outputs)[signature->output_count++] = begin[i].result;
    }
    return NULL;
}

// Ops and ports

gdbg_status *model_find_op(struct model *model, struct opset opset, const char *name, const struct op_def **out) {
    struct op_def *op = strmap_get(&model->ops_by_name, bytes_of(name));
    if (!op || op->opset.dialect != opset.dialect || op->opset.version != opset.version ||
        op->opset.domain != opset.domain) {
        TRY(op_def_load(&model->arena, opset, name, &op));
        TRY(strmap_put(&model->ops_by_name, bytes_of(op->name), op));
    }
    *out = op;
    return NULL;
}

gdbg_status *node_check_attrs(const struct node *node) {
    for (int i = 0; i < node->op->attr_count; i++) {
        const struct op_attr *declared = &node->op->attrs[i];
        const struct attr *attr = node_attr(node, declared->fallback.name);
        if (attr != &declared->fallback) TRY(op_check_attr(declared, attr));
    }
    return NULL;
}

static gdbg_status *make_ports(struct model *model, const struct node *node, const struct op_arg *args, int arg_count,
                               struct port **ports, int *port_count) {
    int64_t total = 0;
    for (int i = 0; i < arg_count; i++) total += node_arg_size(node, &args[i]);
    if (total > MOST_PORTS) return INVALID("it has more than %d inputs or outputs", MOST_PORTS);
    TRY(ARENA_NEW(&model->arena, *ports, total));
    for (const struct op_arg *arg = args; arg < args + arg_count; arg++) {
        const struct attr *types = arg->type_attr ? node_attr(node, arg->type_attr) : NULL;
        for (int64_t i = 0, size = node_arg_size(node, arg); i < size; i++) {
            int64_t at = types && types->is_list ? i : 0;
            bool typed = types && types->kind == ATTR_TYPE && at < types->count;
            (*ports)[(*port_count)++] = (struct port){typed ? (enum dtype)types->ints[at] : arg->dtype, arg->is_ref};
        }
    }
    return NULL;
}

static gdbg_status *give_ports(struct model *model, const struct unlinked *names) {
    struct node *node = names->node;
    const struct graph *function = model_function(model, bytes_of(names->op));
    if (function)
        node->op = &function->signature;
    else
        TRY(model_find_op(model, names->opset, names->op, &node->op));
    const struct op_def *op = node->op;
    for (size_t i = 0; i < names->input_count; i++) {
        if (names->inputs[i][0] == '^')
            node->control_count++;
        else
            node->input_count++;
    }
    TRY(model_note_defect(model, node, node_check_attrs(node)));
    TRY(model_note_defect(model, node,
                          make_ports(model, node, op->outputs, op->output_count, &node->outputs, &node->output_count)));
    int expected = 0;
    TRY(model_note_defect(model, node,
                          make_ports(model, node, op->inputs, op->input_count, &node->input_ports, &expected)));
    if (expected == node->input_count) return NULL;
    if (op->known)
        TRY(model_note_defect(model, node,
                              INVALID("it has %d inputs, and %s takes %d", node->input_count, op->name, expected)));
    return ARENA_NEW(&model->arena, node->input_ports, node->input_count);
}

// Edges

// Where the outputs called `name` start, or -1. An unknown op's are taken to start at 0.
static int64_t first_slot_of(const struct node *node, struct bytes name) {
    int64_t slot = 0;
    for (int i = 0; i < node->op->output_count; i++) {
        if (bytes_is(name, node->op->outputs[i].name)) return slot;
        slot += node_arg_size(node, &node->op->outputs[i]);
    }
    return node->op->known ? -1 : 0;
}

// Nodes of an earlier linking may be in use, and are never changed.
static bool is_being_linked(const struct model *model, const struct node *node) {
    for (size_t i = 0; i < model->unlinked.count; i++) {
        if (model->unlinked.items[i].op) return node->id >= model->unlinked.items[i].node->id;
    }
    return false;
}

gdbg_status *model_assume_outputs(struct model *model, const struct node *node, int count) {
    if (count <= node->output_count) return NULL;
    struct port *outputs = NULL;
    TRY(ARENA_NEW(&model->arena, outputs, count));
    memory_copy(outputs, node->outputs, (size_t)node->output_count * sizeof *outputs);
    model->nodes.items[node->id]->outputs = outputs;
    model->nodes.items[node->id]->output_count = count;
    return NULL;
}

static gdbg_status *resolve_tensor(struct model *model, const struct graph *graph, const char *name, struct edge *out) {
    int index = 0;
    struct bytes node_name = tensor_name_split(bytes_of(name), &index);
    const struct node *node = graph_node(graph, node_name);
    int64_t first = 0;
    const char *colon = !node && graph->name ? memrchr(node_name.data, ':', node_name.size) : NULL;
    if (colon) {
        size_t size = (size_t)(colon - node_name.data);
        node = graph_node(graph, (struct bytes){node_name.data, size});
        if (node) first = first_slot_of(node, (struct bytes){colon + 1, node_name.size - size - 1});
    }
    if (!node) return INVALID("there is no node for its input '%s'", name);
    int64_t slot = first + MAX(index, 0);
    if (first >= 0 && slot >= node->output_count && slot < MOST_PORTS / 16 && (!node->op->known || node->defect) &&
        is_being_linked(model, node)) {
        TRY(model_assume_outputs(model, node, (int)slot + 1));
    }
    if (first < 0 || slot >= node->output_count) {
        return INVALID("its input '%s' is not among the %d outputs of that %s", name, node->output_count,
                       node->op->name);
    }
    *out = (struct edge){node, (int)slot};
    return NULL;
}

static gdbg_status *resolve_node(const struct graph *graph, const char *name, const struct node **out) {
    int slot = 0;
    *out = graph_node(graph, bytes_of(name));
    if (!*out) *out = graph_node(graph, tensor_name_split(bytes_of(name), &slot));
    return *out ? NULL : INVALID("there is no node for its control input '%s'", name);
}

static gdbg_status *give_edges(struct model *model, const struct unlinked *names) {
    struct node *node = names->node;
    TRY(ARENA_NEW(&model->arena, node->inputs, node->input_count));
    TRY(ARENA_NEW(&model->arena, node->controls, node->control_count));
    int inputs = 0, controls = 0;
    for (size_t i = 0; i < names->input_count; i++) {
        const char *name = names->inputs[i];
        if (name[0] == '^')
            TRY(resolve_node(names->graph, name + 1, &node->controls[controls++]));
        else
            TRY(resolve_tensor(model, names->graph, name, &node->inputs[inputs++]));
    }
    return NULL;
}

static gdbg_status *give_result(struct model *model, const struct unlinked *names) {
    if (names->result.name) {
        struct edge result = {0};
        TRY(resolve_tensor(model, names->graph, names->source, &result));
        return VEC_PUSH(&names->graph->results, result);
    }
    const struct node *node = NULL;
    TRY(resolve_node(names->graph, names->source, &node));
    return VEC_PUSH(&names->graph->control_results, node);
}

// An unknown op's outputs have the dtypes that their consumers take, which lets a feed stand in for them.
static void infer_unknown_dtypes(const struct model *model, const struct node *node) {
    for (int i = 0; i < node->input_count; i++) {
        struct port *source = &node->inputs[i].node->outputs[node->inputs[i].slot];
        const struct node *maker = node->inputs[i].node;
        if (source->dtype == DT_INVALID && !maker->op->known && is_being_linked(model, maker))
            source->dtype = node->input_ports[i].dtype;
    }
}

static gdbg_status *resolve(struct model *model, const struct unlinked *names) {
    const char *function = names->graph->name;
    gdbg_status *status = NULL;
    if (names->op) {
        status = status_prefix(give_edges(model, names), "node '%s'", names->node->name);
        if (!status) infer_unknown_dtypes(model, names->node);
        status_detail(status, STATUS_NODE, names->node->name);
    } else {
        status = status_prefix(give_result(model, names), "a result");
    }
    return function ? status_detail(status_prefix(status, "function '%s'", function), STATUS_FUNCTION, function)
                    : status;
}

gdbg_status *model_link(struct model *model) {
    TRY(describe_functions(model));
    for (size_t i = 0; i < model->unlinked.count; i++) {
        if (model->unlinked.items[i].op) TRY(give_ports(model, &model->unlinked.items[i]));
    }
    for (size_t i = 0; i < model->unlinked.count; i++) TRY(resolve(model, &model->unlinked.items[i]));
    free(STEAL(model->unlinked.items));
    model->unlinked.count = model->unlinked.capacity = 0;
    return NULL;
}
