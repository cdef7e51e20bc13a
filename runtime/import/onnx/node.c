// One node: its op, its edges and its outputs.
#include "proto/onnx.fields.h"
#include "proto/wire.h"
#include "runtime/graph/bodies.h"
#include "runtime/graph/builder.h"
#include "runtime/import/onnx/importer.h"

enum { MOST_ATTRS = 1024 }; // of one node: they are found by linear search

// Reading

struct lists {
    VEC(const char *) inputs, outputs;
    VEC(struct onnx_attr) attrs;
};

static void lists_free(struct lists *lists) {
    free(lists->inputs.items);
    free(lists->outputs.items);
    free(lists->attrs.items);
}

static gdbg_status *read_field(struct onnx_importer *importer, const struct wire_field *field, struct onnx_node *node,
                               struct lists *lists) {
    const char *name = NULL;
    struct bytes attr_name = {0};
    switch (field->type == WIRE_BYTES ? field->number : 0) {
    case NODE_NAME: return onnx_copy_name(importer, field->bytes, &node->name);
    case NODE_OP_TYPE: return onnx_copy_name(importer, field->bytes, &node->op);
    case NODE_DOMAIN: return onnx_copy_name(importer, field->bytes, &node->domain);
    case NODE_OVERLOAD: return onnx_copy_name(importer, field->bytes, &node->overload);
    case NODE_INPUT: TRY(onnx_copy_name(importer, field->bytes, &name)); return VEC_PUSH(&lists->inputs, name);
    case NODE_OUTPUT: TRY(onnx_copy_name(importer, field->bytes, &name)); return VEC_PUSH(&lists->outputs, name);
    case NODE_ATTRIBUTE:
        TRY(wire_find(field->bytes, ATTRIBUTE_NAME, &attr_name));
        TRY(onnx_copy_name(importer, attr_name, &name));
        return VEC_PUSH(&lists->attrs, (struct onnx_attr){name, field->bytes});
    default: return NULL;
    }
}

gdbg_status *onnx_read_node(struct onnx_importer *importer, struct bytes message, struct onnx_node *out) {
    *out = (struct onnx_node){message, "", "", "", ""};
    SCOPED(lists) lists = {0};
    struct wire_reader reader = wire_read(message);
    for (struct wire_field field; wire_next(&reader, &field);) TRY(read_field(importer, &field, out, &lists));
    TRY(wire_status(&reader));
    if (!*out->op) return INVALID("it has no op");
    size_t inputs = lists.inputs.count, outputs = lists.outputs.count, attrs = lists.attrs.count;
    if (MAX(inputs, outputs) > MOST_PORTS) return INVALID("it has more than %d inputs or outputs", MOST_PORTS);
    if (attrs > MOST_ATTRS) return INVALID("a node may have at most %d attributes", MOST_ATTRS);
    struct arena *arena = &importer->arena;
    out->inputs = (struct onnx_names){arena_copy(arena, lists.inputs.items, inputs, sizeof(char *)), inputs};
    out->outputs = (struct onnx_names){arena_copy(arena, lists.outputs.items, outputs, sizeof(char *)), outputs};
    out->attrs = arena_copy(arena, lists.attrs.items, attrs, sizeof *out->attrs);
    out->attr_count = attrs;
    return ALLOCATED(out->inputs.items && out->outputs.items && out->attrs);
}

// Edges

// Lists the positions of the names that are not empty, and then those of the outer values.
static gdbg_status *find_present(struct model *model, struct onnx_names names, size_t captures, const int **out,
                                 int *count) {
    int *positions = NULL;
    TRY(ARENA_NEW(&model->arena, positions, names.count + captures));
    for (size_t i = 0; i < names.count; i++) {
        if (*names.items[i]) positions[(*count)++] = (int)i;
    }
    for (size_t i = 0; i < captures; i++) positions[(*count)++] = FIRST_CAPTURE + (int)i;
    *out = positions;
    return NULL;
}

static gdbg_status *give_inputs(struct onnx_scope *scope, const struct onnx_node *written, struct node *node) {
    struct model *model = scope->importer->model;
    TRY(find_present(model, written->inputs, written->captures.count, &node->input_positions, &node->input_count));
    TRY(ARENA_NEW(&model->arena, node->inputs, node->input_count));
    TRY(ARENA_NEW(&model->arena, node->input_ports, node->input_count));
    for (int i = 0; i < node->input_count; i++) {
        int position = node->input_positions[i];
        const char *name = position < FIRST_CAPTURE ? written->inputs.items[position]
                                                    : written->captures.items[position - FIRST_CAPTURE];
        node->inputs[i] = graph_value(scope->graph, bytes_of(name));
        if (node->inputs[i].node) continue;
        return position < FIRST_CAPTURE ? INVALID("nothing in the graph makes its input '%s'", name)
                                        : INVALID("nothing in the graph makes '%s', which its subgraph reads", name);
    }
    return NULL;
}

static gdbg_status *give_outputs(struct onnx_scope *scope, struct onnx_names names, struct node *node) {
    struct model *model = scope->importer->model;
    const char **present = NULL;
    TRY(find_present(model, names, 0, &node->output_positions, &node->output_count));
    TRY(ARENA_NEW(&model->arena, node->outputs, node->output_count));
    TRY(ARENA_NEW(&model->arena, present, node->output_count));
    for (int i = 0; i < node->output_count; i++) present[i] = names.items[node->output_positions[i]];
    return model_name_outputs(model, scope->graph, node, present);
}

// Checking it against its op

static gdbg_status *check_arity(const struct op_def *op, struct onnx_names names, const struct op_arg *args,
                                size_t arg_count, const char *kind) {
    while (names.count && !*names.items[names.count - 1]) names.count--;
    if (names.count > arg_count && !(arg_count && args[arg_count - 1].presence >= ARG_ONE_OR_MORE)) {
        return INVALID("it has %zu %ss, and %s of opset %d has at most %zu", names.count, kind, op->name,
                       op->opset.version, arg_count);
    }
    for (size_t i = 0; i < MAX(names.count, arg_count); i++) {
        const struct op_arg *arg = &args[MIN(i, arg_count - 1)];
        bool is_needed = arg->presence == ARG_REQUIRED || arg->presence == ARG_ONE_OR_MORE;
        if (is_needed && (i >= names.count || !*names.items[i]))
            return INVALID("its %s '%s' (number %zu) is missing", kind, arg->name, i);
    }
    return NULL;
}

// A standard op that is newer than the model is the model's mistake, and no op that gdbg lacks.
static gdbg_status *check_opset(struct onnx_importer *importer, const struct op_def *op) {
    struct op_def *newest = NULL;
    TRY(op_def_load(&importer->arena, (struct opset){op->opset.dialect, INT16_MAX}, op->name, &newest));
    return newest->known ? INVALID("%s is newer than the model's opset, %d", op->name, op->opset.version) : NULL;
}

static gdbg_status *check_against_op(struct onnx_importer *importer, const struct onnx_node *written,
                                     const struct node *node) {
    const struct op_def *op = node->op;
    if (!op->known) return check_opset(importer, op);
    TRY(check_arity(op, written->inputs, op->inputs, (size_t)op->input_count, "input"));
    TRY(check_arity(op, written->outputs, op->outputs, (size_t)op->output_count, "output"));
    for (int i = 0; i < node->attr_count; i++) {
        const char *name = node->attrs[i].name;
        if (*name != '_' && !op_find_attr(op, name))
            return INVALID("%s of opset %d has no attribute '%s'", op->name, op->opset.version, name);
    }
    return node_check_attrs(node);
}

// Adding

gdbg_status *onnx_add_node(struct onnx_scope *scope, const struct onnx_node *written) {
    struct model *model = scope->importer->model;
    struct opset opset = {0};
    const struct op_def *op = NULL;
    struct node *node = NULL;
    TRY(onnx_opset_of(scope, written, &opset));
    TRY(model_find_op(model, opset, written->op, &op));
    struct onnx_function *function = NULL;
    if (!op->known || opset.dialect != DIALECT_ONNX) TRY(onnx_find_function(scope->importer, written, &function));
    if (function) TRY(model_find_op(model, (struct opset){DIALECT_ONNX_CUSTOM, 1, opset.domain}, written->op, &op));
    TRY(model_new_node(model, scope->graph, written->name, &node));
    node->op = op;
    TRY(give_inputs(scope, written, node));
    TRY(give_outputs(scope, written->outputs, node));
    TRY(onnx_give_attrs(scope, written, node));
    TRY(model_note_defect(model, node, check_against_op(scope->importer, written, node)));
    TRY(onnx_infer_types(scope, written, node));
    TRY(function ? onnx_add_call(scope, written, function, node) : onnx_add_subgraphs(scope, written, node));
    return onnx_give_provenance(model, written, node);
}

gdbg_status *onnx_add_source(struct onnx_scope *scope, const char *op, const char *name, struct port type,
                             const struct attr *attrs, int attr_count, struct node **out) {
    struct model *model = scope->importer->model;
    if (!*name) return INVALID("an input or initializer has no name");
    if (graph_value(scope->graph, bytes_of(name)).node) return INVALID("the value '%s' is defined twice", name);
    struct node *node = NULL;
    TRY(model_new_node(model, scope->graph, name, &node));
    TRY(model_find_op(model, (struct opset){DIALECT_ONNX_GRAPH}, op, &node->op));
    TRY(ALLOCATED(node->attrs = arena_copy(&model->arena, attrs, (size_t)attr_count, sizeof *attrs)));
    node->attr_count = attr_count;
    TRY(give_outputs(scope, (struct onnx_names){&name, 1}, node));
    node->outputs[0] = type;
    *out = node;
    return NULL;
}
