// A graph: its inputs and initializers, the order of its nodes, and its outputs.
#include "base/interrupt.h"
#include "proto/onnx.fields.h"
#include "proto/wire.h"
#include "runtime/graph/bodies.h"
#include "runtime/graph/builder.h"
#include "runtime/import/onnx/tensors.h"
#include "runtime/import/onnx/types.h"

// The order of nodes

struct onnx_ordering {
    struct onnx_scope *scope;
    struct onnx_node *nodes;
    struct strmap makers; // a value's name to its node
    struct ordering_progress {
        enum { WAITING, ON_PATH, ADDED } state;
        size_t next_input;
    } * progress;
    VEC(size_t) path; // each node on it waits for the next
};

static void onnx_ordering_free(struct onnx_ordering *ordering) {
    strmap_free(&ordering->makers);
    free(ordering->path.items);
}

static gdbg_status *note_outputs(struct onnx_ordering *ordering, struct onnx_node *node) {
    for (size_t i = 0; i < node->outputs.count; i++) {
        struct bytes name = bytes_of(node->outputs.items[i]);
        if (!name.size) continue;
        if (strmap_get(&ordering->makers, name) || graph_value(ordering->scope->graph, name).node)
            return INVALID("the value '%s' is defined twice", name.data);
        TRY(strmap_put(&ordering->makers, name, node));
    }
    return NULL;
}

static gdbg_status *enter(struct onnx_ordering *ordering, const struct onnx_node *node) {
    size_t index = (size_t)(node - ordering->nodes);
    if (ordering->progress[index].state == ADDED) return NULL;
    if (ordering->progress[index].state == ON_PATH)
        return INVALID("the graph has a cycle, which passes through node '%s'", node->name);
    ordering->progress[index].state = ON_PATH;
    return VEC_PUSH(&ordering->path, index);
}

static gdbg_status *add_after_sources(struct onnx_ordering *ordering, const struct onnx_node *wanted) {
    TRY(enter(ordering, wanted));
    while (ordering->path.count) {
        size_t index = ordering->path.items[ordering->path.count - 1];
        const struct onnx_node *node = &ordering->nodes[index];
        struct ordering_progress *progress = &ordering->progress[index];
        if (progress->next_input < node->inputs.count + node->captures.count) {
            size_t next = progress->next_input++;
            const char *input =
                next < node->inputs.count ? node->inputs.items[next] : node->captures.items[next - node->inputs.count];
            const struct onnx_node *maker = strmap_get(&ordering->makers, bytes_of(input));
            if (maker) TRY(enter(ordering, maker));
            continue;
        }
        TRY(interrupt_check());
        TRY(status_prefix(onnx_add_node(ordering->scope, node), "node '%s'", node->name));
        progress->state = ADDED;
        ordering->path.count--;
    }
    return NULL;
}

gdbg_status *onnx_add_nodes(struct onnx_scope *scope, onnx_node_list *nodes) {
    SCOPED(onnx_ordering) ordering = {scope, nodes->items};
    TRY(ARENA_NEW(&scope->importer->arena, ordering.progress, nodes->count));
    for (size_t i = 0; i < nodes->count; i++) TRY(note_outputs(&ordering, &nodes->items[i]));
    TRY(onnx_name_nodes(scope->importer, scope->graph, nodes));
    for (size_t i = 0; i < nodes->count; i++) {
        struct onnx_node *node = &nodes->items[i];
        TRY(status_prefix(onnx_fit_to_call(scope, node), "node '%s'", node->name));
        TRY(status_prefix(onnx_find_captures(scope, node), "node '%s'", node->name));
    }
    for (size_t i = 0; i < nodes->count; i++) TRY(add_after_sources(&ordering, &nodes->items[i]));
    return NULL;
}

// What a GraphProto lists

struct listed_value {
    const char *name;
    const struct onnx_type *type;
    struct bytes message;
};

struct initializer {
    const char *name;
    struct attr value;
    bool is_input;
};

struct contents {
    VEC(struct listed_value) inputs, outputs;
    VEC(struct initializer *) initializers;
    struct strmap initializers_by_name;
    onnx_node_list nodes;
};

static void contents_free(struct contents *contents) {
    free(contents->inputs.items);
    free(contents->outputs.items);
    free(contents->initializers.items);
    strmap_free(&contents->initializers_by_name);
    free(contents->nodes.items);
}

static gdbg_status *read_initializer(struct onnx_importer *importer, struct bytes message, bool is_sparse,
                                     struct contents *contents) {
    struct initializer *initializer = NULL;
    TRY(ARENA_NEW(&importer->arena, initializer, 1));
    struct bytes named = message, name = {0};
    if (is_sparse) TRY(wire_find(message, SPARSE_TENSOR_VALUES, &named));
    TRY(status_prefix(wire_find(named, TENSOR_NAME, &name), "initializer %zu", contents->initializers.count + 1));
    TRY(onnx_copy_name(importer, name, &initializer->name));
    if (strmap_get(&contents->initializers_by_name, name))
        return INVALID("two initializers are named '%s'", initializer->name);
    TRY(interrupt_check());
    TRY(status_prefix(onnx_read_tensor_attr(importer, message, is_sparse, "value", &initializer->value),
                      "initializer '%s'", initializer->name));
    TRY(VEC_PUSH(&contents->initializers, initializer));
    return strmap_put(&contents->initializers_by_name, bytes_of(initializer->name), initializer);
}

static gdbg_status *read_field(struct onnx_scope *scope, const struct wire_field *field, struct contents *contents) {
    struct listed_value value = {.message = field->bytes};
    struct onnx_node node = {0};
    switch (field->type == WIRE_BYTES ? field->number : 0) {
    case GRAPH_NODE:
        TRY(status_prefix(onnx_read_node(scope->importer, field->bytes, &node), "node %zu", contents->nodes.count + 1));
        return VEC_PUSH(&contents->nodes, node);
    case GRAPH_INITIALIZER: return read_initializer(scope->importer, field->bytes, false, contents);
    case GRAPH_SPARSE_INITIALIZER: return read_initializer(scope->importer, field->bytes, true, contents);
    case GRAPH_VALUE_INFO: return onnx_declare_value(scope, field->bytes, &value.name, &value.type);
    case GRAPH_INPUT:
        TRY(onnx_declare_value(scope, field->bytes, &value.name, &value.type));
        return VEC_PUSH(&contents->inputs, value);
    case GRAPH_OUTPUT:
        TRY(onnx_declare_value(scope, field->bytes, &value.name, &value.type));
        return VEC_PUSH(&contents->outputs, value);
    default: return NULL;
    }
}

static gdbg_status *read_contents(struct onnx_scope *scope, struct bytes message, struct contents *out) {
    struct wire_reader reader = wire_read(message);
    for (struct wire_field field; wire_next(&reader, &field);) TRY(read_field(scope, &field, out));
    return status_prefix(wire_status(&reader), "after %zu nodes", out->nodes.count);
}

static struct port port_of(const struct initializer *initializer) {
    return (struct port){initializer->value.tensors[0].stored->dtype};
}

static gdbg_status *add_initializers(struct onnx_scope *scope, const struct contents *contents) {
    for (size_t i = 0; i < contents->initializers.count; i++) {
        const struct initializer *initializer = contents->initializers.items[i];
        struct node *node = NULL;
        if (!initializer->is_input)
            TRY(onnx_add_source(scope, "Initializer", initializer->name, port_of(initializer), &initializer->value, 1,
                                &node));
    }
    return NULL;
}

// The main graph

static struct declared_value declaration_of(struct edge tensor, const struct onnx_type *type) {
    return (struct declared_value){tensor, type->shape, type->dimension_names};
}

static gdbg_status *add_input(struct onnx_scope *scope, struct listed_value input, struct initializer *initializer) {
    struct model *model = scope->importer->model;
    struct attr attrs[2] = {{"shape", ATTR_SHAPE, .count = 1}};
    TRY(ALLOCATED(attrs[0].values = arena_copy(&model->arena, &input.type->shape, 1, sizeof(struct shape))));
    struct node *node = NULL;
    if (initializer) {
        initializer->is_input = true;
        attrs[1] = initializer->value;
        TRY(onnx_add_source(scope, "InputWithDefault", input.name, port_of(initializer), attrs, 2, &node));
    } else {
        TRY(onnx_add_source(scope, "Input", input.name, input.type->port, attrs, 1, &node));
        node->defect = input.type->problem;
    }
    TRY(onnx_give_input_provenance(model, input.message, node));
    return VEC_PUSH(&model->inputs, declaration_of((struct edge){node, 0}, input.type));
}

static gdbg_status *keep_inner_declarations(const struct onnx_scope *scope) {
    struct model *model = scope->importer->model;
    for (size_t i = 0; i < scope->graph->nodes.count; i++) {
        const struct node *node = scope->graph->nodes.items[i];
        for (int slot = 0; (node->input_count || scope->depth) && slot < node->output_count; slot++) {
            const struct onnx_type *type = strmap_get(&scope->declared, bytes_of(node->output_names[slot]));
            if (type) TRY(VEC_PUSH(&model->inner_values, declaration_of((struct edge){node, slot}, type)));
        }
    }
    return NULL;
}

gdbg_status *onnx_import_main_graph(struct onnx_importer *importer, struct bytes message) {
    struct model *model = importer->model;
    SCOPED(onnx_scope) scope = {importer, &model->main, &model->opsets};
    SCOPED(contents) contents = {0};
    TRY(read_contents(&scope, message, &contents));
    for (size_t i = 0; i < contents.inputs.count; i++) {
        struct listed_value input = contents.inputs.items[i];
        TRY(add_input(&scope, input, strmap_get(&contents.initializers_by_name, bytes_of(input.name))));
    }
    TRY(add_initializers(&scope, &contents));
    TRY(onnx_add_nodes(&scope, &contents.nodes));
    for (size_t i = 0; i < contents.outputs.count; i++) {
        struct listed_value output = contents.outputs.items[i];
        struct edge tensor = graph_value(&model->main, bytes_of(output.name));
        if (!tensor.node) return INVALID("nothing in the graph makes its output '%s'", output.name);
        TRY(VEC_PUSH(&model->outputs, declaration_of(tensor, output.type)));
    }
    return keep_inner_declarations(&scope);
}

// Subgraphs

// Old files list a subgraph's initializers among its inputs.
static void drop_constant_inputs(struct contents *contents, const port_list *types) {
    bool all_are_given = types && types->count == contents->inputs.count;
    size_t kept = 0;
    for (size_t i = 0; i < contents->inputs.count; i++) {
        struct listed_value input = contents->inputs.items[i];
        struct initializer *initializer = strmap_get(&contents->initializers_by_name, bytes_of(input.name));
        if (initializer) initializer->is_input = all_are_given;
        if (!initializer || all_are_given) contents->inputs.items[kept++] = input;
    }
    contents->inputs.count = kept;
}

// What is given says more than what is declared, but a loop's body may take a plain value as an optional.
static struct port argument_type(const struct node *caller, struct port given, struct port declared) {
    unsigned optional = node_subgraph_use(caller) == USE_LOOP ? declared.containers & CONTAINER_OPTIONAL : 0;
    return given.dtype ? port_holding(port_element(given), given.containers | optional) : declared;
}

static gdbg_status *add_arguments(struct onnx_scope *scope, struct contents *contents,
                                  const struct onnx_arguments *arguments) {
    const port_list *types = arguments->types;
    drop_constant_inputs(contents, types);
    size_t count = contents->inputs.count;
    if (types && types->count != count) {
        TRY(model_note_defect(
            scope->importer->model, arguments->caller,
            INVALID("'%s' has %zu inputs, but is given %zu", scope->graph->name, count, types->count)));
        types = NULL;
    }
    for (size_t i = 0; i < count; i++) {
        struct listed_value input = contents->inputs.items[i];
        struct port type =
            argument_type(arguments->caller, types ? types->items[i] : (struct port){0}, input.type->port);
        TRY(onnx_add_argument(scope, "Argument", input.name, type));
    }
    return NULL;
}

// An outer value that only the node's other subgraph reads may have the name of something in this one.
static gdbg_status *add_captures(struct onnx_scope *scope, const struct contents *contents,
                                 const struct onnx_arguments *arguments) {
    const struct node *caller = arguments->caller;
    SCOPED(strmap) made = {0};
    for (size_t i = 0; i < contents->nodes.count; i++) {
        struct onnx_node *node = &contents->nodes.items[i];
        for (size_t at = 0; at < node->outputs.count; at++)
            TRY(strmap_put(&made, bytes_of(node->outputs.items[at]), node));
    }
    const struct port *types = caller->input_ports + caller->input_count - arguments->captures.count;
    for (size_t i = 0; i < arguments->captures.count; i++) {
        const char *name = arguments->captures.items[i];
        while (strmap_get(&made, bytes_of(name)) || graph_value(scope->graph, bytes_of(name)).node)
            TRY(ALLOCATED(name = arena_printf(&scope->importer->model->arena, "%s#outer", name)));
        TRY(onnx_add_argument(scope, "OuterValue", name, types[i]));
    }
    return NULL;
}

gdbg_status *onnx_import_subgraph(struct onnx_scope *scope, struct bytes message,
                                  const struct onnx_arguments *arguments) {
    SCOPED(contents) contents = {0};
    TRY(read_contents(scope, message, &contents));
    TRY(add_arguments(scope, &contents, arguments));
    TRY(add_initializers(scope, &contents));
    TRY(add_captures(scope, &contents, arguments));
    TRY(onnx_add_nodes(scope, &contents.nodes));
    for (size_t i = 0; i < contents.outputs.count; i++) TRY(onnx_add_result(scope, contents.outputs.items[i].name));
    const node_list *args = &scope->graph->args;
    for (size_t back = 1; back <= arguments->captures.count; back++)
        onnx_settle_input(arguments->caller, arguments->caller->input_count - (int)back,
                          args->items[args->count - back]);
    return keep_inner_declarations(scope);
}
