#include "runtime/export/onnx.h"

#include "base/interrupt.h"
#include "base/path.h"
#include "proto/onnx.fields.h"
#include "proto/wire.h"
#include "runtime/export/onnx_values.h"
#include "runtime/graph/bodies.h"
#include "runtime/graph/node_traits.h"
#include "runtime/graph/source.h"
#include "runtime/graph/weights.h"

enum { FIRST_IR_WITH_PLAIN_INITIALIZERS = 4 };

// An initializer of the main graph. Its elements are written from where they lie.
struct written_initializer {
    size_t end;        // of its other fields, in the writer's `initializers`
    struct bytes rest; // follows those
};

struct onnx_writer {
    const struct model *model;
    struct external_data *external;              // NULL if all goes into one file
    const struct declared_value ***declarations; // by node and slot; NULL where there are none
    struct arena arena;
    opset_list opsets;
    node_list calls;                         // one for each local function that is used
    struct strmap called;                    // the same, by the function's name
    struct text graph, initializers, others; // fields of the main graph, and the model's other fields
    VEC(struct written_initializer) parts;
};

static void onnx_writer_free(struct onnx_writer *writer) {
    arena_free(&writer->arena);
    free(writer->opsets.items);
    free(writer->calls.items);
    strmap_free(&writer->called);
    text_free(&writer->graph);
    text_free(&writer->initializers);
    text_free(&writer->others);
    free(writer->parts.items);
}

// A graph that is being written.
struct written_scope {
    struct onnx_writer *writer;
    const struct graph *graph;
    opset_list *opsets;                // of the model or the function, which gain what the nodes need
    const struct node *owner;          // of a subgraph, or NULL
    const struct written_scope *outer; // that `owner` is in
};

static void add_string(struct text *out, uint32_t number, const char *string) {
    wire_add_bytes(out, number, bytes_of(string));
}

static bool is_source(const struct node *node) { return node->op->opset.dialect == DIALECT_ONNX_GRAPH; }

// Values

static size_t own_argument_count(const struct written_scope *scope) {
    return scope->graph->args.count - (size_t)(scope->owner ? node_capture_count(scope->owner) : 0);
}

// An outer value goes by the name that it has where it is made.
static const char *value_name(const struct written_scope *scope, struct edge value) {
    const node_list *args = &scope->graph->args;
    if (scope->owner && node_flow(value.node) == FLOW_ARGUMENT) {
        for (size_t i = own_argument_count(scope); i < args->count; i++) {
            if (args->items[i] != value.node) continue;
            return value_name(scope->outer, scope->owner->inputs[scope->owner->input_count - (int)(args->count - i)]);
        }
    }
    return value.node->output_names[value.slot];
}

static gdbg_status *index_declarations(struct onnx_writer *writer) {
    const struct model *model = writer->model;
    TRY(ARENA_NEW(&writer->arena, writer->declarations, model->nodes.count));
    for (size_t i = 0; i < model->inner_values.count; i++) {
        struct edge value = model->inner_values.items[i].tensor;
        const struct declared_value ***slots = &writer->declarations[value.node->id];
        if (!*slots) TRY(ARENA_NEW(&writer->arena, *slots, value.node->output_count));
        (*slots)[value.slot] = &model->inner_values.items[i];
    }
    return NULL;
}

static const struct declared_value *declaration_of(const struct onnx_writer *writer, struct edge value) {
    const struct declared_value **slots = writer->declarations[value.node->id];
    return slots ? slots[value.slot] : NULL;
}

static void add_value(const struct written_scope *scope, uint32_t number, struct edge value,
                      const struct declared_value *declared, struct text *out) {
    size_t start = wire_begin(out, number);
    add_string(out, VALUE_INFO_NAME, value_name(scope, value));
    struct port port = value.node->outputs[value.slot];
    if (port.dtype) {
        size_t type = wire_begin(out, VALUE_INFO_TYPE);
        onnx_encode_type(port, declared, out);
        wire_end(out, type);
    }
    wire_end(out, start);
}

static gdbg_status *add_initializer(const struct written_scope *scope, const struct node *node, struct text *out) {
    struct onnx_writer *writer = scope->writer;
    SCOPED(text) fields = {0};
    struct bytes rest = {0};
    bool is_main = !scope->graph->name;
    if (is_main) out = &writer->initializers;
    add_string(&fields, TENSOR_NAME, node->output_names[0]);
    TRY(onnx_encode_tensor(node_attr(node, "value")->tensors, writer->external, &fields, is_main ? &rest : NULL));
    TRY(text_status(&fields));
    wire_add_header(out, GRAPH_INITIALIZER, fields.size + rest.size);
    text_append(out, fields.data, fields.size);
    return is_main ? VEC_PUSH(&writer->parts, (struct written_initializer){out->size, rest}) : NULL;
}

// Opsets

static const struct opset *find_opset(const opset_list *opsets, const char *domain) {
    for (size_t i = opsets->count; i-- > 0;) {
        if (strcmp(opsets->items[i].domain, domain) == 0) return &opsets->items[i];
    }
    return NULL;
}

static gdbg_status *need_opset(opset_list *opsets, struct opset opset) {
    if (!opset.domain) opset.domain = "";
    return find_opset(opsets, opset.domain) ? NULL : VEC_PUSH(opsets, opset);
}

static void add_opsets(uint32_t number, const opset_list *opsets, struct text *out) {
    for (size_t i = 0; i < opsets->count; i++) {
        size_t start = wire_begin(out, number);
        add_string(out, OPERATOR_SET_ID_DOMAIN, opsets->items[i].domain);
        wire_add_varint(out, OPERATOR_SET_ID_VERSION, (uint64_t)opsets->items[i].version);
        wire_end(out, start);
    }
}

// Attributes

static gdbg_status *add_nodes(const struct written_scope *scope, uint32_t number, struct text *out);

static gdbg_status *add_subgraph(const struct written_scope *outer, const struct node *owner, const char *attr,
                                 struct text *out) {
    const struct graph *graph = node_subgraph(owner, attr);
    if (!graph) return INVALID("its subgraph '%s' is missing", attr);
    const struct written_scope scope = {outer->writer, graph, outer->opsets, owner, outer};
    add_string(out, GRAPH_NAME, graph->name);
    for (size_t i = 0; i < own_argument_count(&scope); i++) {
        struct edge input = {graph->args.items[i], 0};
        add_value(&scope, GRAPH_INPUT, input, declaration_of(scope.writer, input), out);
    }
    for (size_t i = 0; i < graph->results.count; i++) {
        struct edge result = graph->results.items[i];
        add_value(&scope, GRAPH_OUTPUT, result, declaration_of(scope.writer, result), out);
    }
    return add_nodes(&scope, GRAPH_NODE, out);
}

static const struct written_attr_form {
    uint32_t field, type, list_field, list_type; // the types are AttributeProto's
} attr_forms[] = {
    [ATTR_FLOAT] = {ATTRIBUTE_F, 1, ATTRIBUTE_FLOATS, 6},
    [ATTR_INT] = {ATTRIBUTE_I, 2, ATTRIBUTE_INTS, 7},
    [ATTR_STRING] = {ATTRIBUTE_S, 3, ATTRIBUTE_STRINGS, 8},
    [ATTR_TENSOR] = {ATTRIBUTE_T, 4},
    [ATTR_FUNC] = {ATTRIBUTE_G, 5},
    [ATTR_TYPE] = {ATTRIBUTE_TP, 13},
};

static gdbg_status *add_attr_message(const struct written_scope *scope, const struct node *node,
                                     const struct attr *attr, struct text *out) {
    if (attr->kind == ATTR_FUNC) return add_subgraph(scope, node, attr->name, out);
    if (attr->kind == ATTR_TENSOR) return onnx_encode_tensor(attr->tensors, scope->writer->external, out, NULL);
    // The attribute has only the dtype. What that is in shows in the optional that the node makes.
    unsigned containers = node->output_count ? node->outputs[0].containers & CONTAINER_SEQUENCE : 0;
    onnx_encode_type(port_holding((enum dtype)attr->ints[0], containers), NULL, out);
    return NULL;
}

static gdbg_status *add_attr(const struct written_scope *scope, const struct node *node, const struct attr *attr,
                             struct text *out) {
    const struct written_attr_form *form = &attr_forms[attr->kind];
    uint32_t field = attr->is_list ? form->list_field : form->field;
    if (!field) return INVALID("ONNX has no attributes of the kind of '%s'", attr->name);
    size_t start = wire_begin(out, NODE_ATTRIBUTE);
    add_string(out, ATTRIBUTE_NAME, attr->name);
    wire_add_varint(out, ATTRIBUTE_TYPE, attr->is_list ? form->list_type : form->type);
    for (int i = 0; i < attr->count; i++) {
        if (attr->kind == ATTR_FLOAT) {
            wire_add_float(out, field, attr->floats[i]);
        } else if (attr->kind == ATTR_INT) {
            wire_add_varint(out, field, (uint64_t)attr->ints[i]);
        } else if (attr->kind == ATTR_STRING) {
            wire_add_bytes(out, field, attr->strings[i]);
        } else {
            size_t message = wire_begin(out, field);
            TRY(add_attr_message(scope, node, attr, out));
            wire_end(out, message);
        }
    }
    wire_end(out, start);
    return NULL;
}

// Nodes

// In the form of PyTorch's exporter, which is the only one that readers know.
static void add_provenance(const struct node *node, struct text *out) {
    struct source_stack stack = node_stack(node);
    if (stack.count) {
        size_t entry = wire_begin(out, NODE_METADATA_PROPS);
        add_string(out, PROPERTY_KEY, "pkg.torch.onnx.stack_trace");
        size_t value = wire_begin(out, PROPERTY_VALUE);
        for (size_t i = 0; i < stack.count; i++) {
            const struct source_frame *frame = stack.frames[i];
            text_printf(out, "File \"%s\", line %d, in %s\n", frame->file->path, frame->line, frame->function);
            if (frame->code) text_printf(out, "    %s\n", frame->code);
        }
        wire_end(out, value);
        wire_end(out, entry);
    }
    if (node->scope) {
        size_t entry = wire_begin(out, NODE_METADATA_PROPS);
        add_string(out, PROPERTY_KEY, "pkg.torch.onnx.name_scopes");
        size_t value = wire_begin(out, PROPERTY_VALUE);
        text_printf(out, "['', '%s', '%s']", node->scope, node->op->name);
        wire_end(out, value);
        wire_end(out, entry);
    }
}

// A call's function, and an If's branches, have been fitted to the inputs and outputs that it has.
static void add_ports(const struct written_scope *scope, const struct node *node, struct text *out) {
    bool is_call = node_flow(node) == FLOW_CALL, is_fitted = is_call || node_flow(node) == FLOW_IF;
    int input_count = node->input_count - node_capture_count(node);
    for (int i = 0, position = 0; i < input_count; i++, position++) {
        for (; !is_call && node->input_positions && position < node->input_positions[i]; position++)
            add_string(out, NODE_INPUT, "");
        add_string(out, NODE_INPUT, value_name(scope, node->inputs[i]));
    }
    for (int slot = 0, position = 0; slot < node->output_count; slot++, position++) {
        for (; !is_fitted && node->output_positions && position < node->output_positions[slot]; position++)
            add_string(out, NODE_OUTPUT, "");
        add_string(out, NODE_OUTPUT, node->output_names[slot]);
    }
}

static const struct graph *callee_of(const struct node *call) {
    return node_subgraph(call, node_traits(call)->functions[0]);
}

// A function has a body for each way in which it is called. Each is written, under a name of its own.
static const char *callee_op(const struct node *call) {
    const char *name = callee_of(call)->name, *domain = *call->op->opset.domain ? call->op->opset.domain : "ai.onnx";
    size_t length = strlen(domain);
    return strncmp(name, domain, length) == 0 && name[length] == '.' ? name + length + 1 : name;
}

static gdbg_status *note_call(struct onnx_writer *writer, const struct node *call) {
    if (!callee_of(call)) return INVALID("%s", call->defect ? call->defect : "its function is missing");
    struct bytes name = bytes_of(callee_of(call)->name);
    if (strmap_get(&writer->called, name)) return NULL;
    TRY(strmap_put(&writer->called, name, writer));
    return VEC_PUSH(&writer->calls, call);
}

static gdbg_status *add_node(const struct written_scope *scope, uint32_t number, const struct node *node,
                             struct text *out) {
    struct onnx_writer *writer = scope->writer;
    bool is_call = node_flow(node) == FLOW_CALL;
    struct opset opset = node->op->opset;
    if (is_call) TRY(note_call(writer, node));
    TRY(need_opset(&writer->opsets, opset));
    TRY(need_opset(scope->opsets, is_call ? *find_opset(&writer->opsets, opset.domain) : opset));
    size_t start = wire_begin(out, number);
    add_ports(scope, node, out);
    add_string(out, NODE_NAME, node->name);
    add_string(out, NODE_OP_TYPE, is_call ? callee_op(node) : node->op->name);
    for (int i = 0; !is_call && i < node->attr_count; i++) TRY(add_attr(scope, node, &node->attrs[i], out));
    if (opset.domain && *opset.domain) add_string(out, NODE_DOMAIN, opset.domain);
    add_provenance(node, out);
    wire_end(out, start);
    return NULL;
}

static bool is_output(const struct written_scope *scope, struct edge value) {
    const struct model *model = scope->writer->model;
    for (size_t i = 0; !scope->graph->name && i < model->outputs.count; i++) {
        if (edge_equal(model->outputs.items[i].tensor, value)) return true;
    }
    return edge_list_has(&scope->graph->results, value);
}

// With the initializers, and what is declared of the values.
static gdbg_status *add_nodes(const struct written_scope *scope, uint32_t number, struct text *out) {
    for (size_t i = 0; i < scope->graph->nodes.count; i++) {
        const struct node *node = scope->graph->nodes.items[i];
        TRY(interrupt_check());
        if (is_source(node)) {
            if (node_flow(node) == FLOW_CONSTANT)
                TRY(status_prefix(add_initializer(scope, node, out), "initializer '%s'", node->name));
            continue;
        }
        TRY(status_prefix(add_node(scope, number, node, out), "node '%s'", node->name));
        for (int slot = 0; number == GRAPH_NODE && slot < node->output_count; slot++) {
            struct edge value = {node, slot};
            const struct declared_value *declared = declaration_of(scope->writer, value);
            if (declared && !is_output(scope, value)) add_value(scope, GRAPH_VALUE_INFO, value, declared, out);
        }
    }
    return NULL;
}

// The model

static gdbg_status *add_function(struct onnx_writer *writer, const struct node *call, struct text *out) {
    const struct graph *body = callee_of(call);
    AUTO_FREE opset_list opsets = {0};
    const struct written_scope scope = {writer, body, &opsets};
    size_t start = wire_begin(out, MODEL_FUNCTIONS);
    add_string(out, FUNCTION_NAME, callee_op(call));
    add_string(out, FUNCTION_DOMAIN, call->op->opset.domain);
    for (size_t i = 0; i < body->args.count; i++) add_string(out, FUNCTION_INPUT, body->args.items[i]->output_names[0]);
    for (size_t i = 0; i < body->results.count; i++)
        add_string(out, FUNCTION_OUTPUT, value_name(&scope, body->results.items[i]));
    TRY(status_prefix(add_nodes(&scope, FUNCTION_NODE, out), "function '%s'", body->name));
    add_opsets(FUNCTION_OPSET_IMPORT, &opsets, out);
    wire_end(out, start);
    return NULL;
}

// Programs read labels and the like from these.
static void add_description(const struct model *model, struct text *out) {
    struct wire_reader reader = wire_read(text_bytes(&model->outline));
    for (struct wire_field field; wire_next(&reader, &field);) {
        if (wire_is(&field, MODEL_DOC_STRING, WIRE_BYTES) || wire_is(&field, MODEL_METADATA_PROPS, WIRE_BYTES))
            wire_add_bytes(out, field.number, field.bytes);
    }
}

static gdbg_status *encode(struct onnx_writer *writer) {
    const struct model *model = writer->model;
    const struct written_scope scope = {writer, &model->main, &writer->opsets};
    TRY(index_declarations(writer));
    for (size_t i = model->opsets.count; i-- > 0;) TRY(need_opset(&writer->opsets, model->opsets.items[i]));
    add_string(&writer->graph, GRAPH_NAME, "main");
    TRY(add_nodes(&scope, GRAPH_NODE, &writer->graph));
    for (size_t i = 0; i < model->inputs.count; i++)
        add_value(&scope, GRAPH_INPUT, model->inputs.items[i].tensor, &model->inputs.items[i], &writer->graph);
    for (size_t i = 0; i < model->outputs.count; i++)
        add_value(&scope, GRAPH_OUTPUT, model->outputs.items[i].tensor, &model->outputs.items[i], &writer->graph);
    for (size_t i = 0; i < writer->calls.count; i++) TRY(add_function(writer, writer->calls.items[i], &writer->others));
    add_opsets(MODEL_OPSET_IMPORT, &writer->opsets, &writer->others);
    add_description(model, &writer->others);
    TRY(text_status(&writer->graph));
    TRY(text_status(&writer->initializers));
    return text_status(&writer->others);
}

static size_t graph_size(const struct onnx_writer *writer) {
    size_t size = writer->graph.size + writer->initializers.size;
    for (size_t i = 0; i < writer->parts.count; i++) size += writer->parts.items[i].rest.size;
    return size;
}

static void add_header(const struct onnx_writer *writer, struct text *out) {
    wire_add_varint(out, MODEL_IR_VERSION, (uint64_t)MAX(writer->model->producer, FIRST_IR_WITH_PLAIN_INITIALIZERS));
    add_string(out, MODEL_PRODUCER_NAME, "gdbg");
    wire_add_header(out, MODEL_GRAPH, graph_size(writer));
}

static gdbg_status *write_model(const struct onnx_writer *writer, FILE *stream) {
    SCOPED(text) header = {0};
    add_header(writer, &header);
    TRY(text_status(&header));
    TRY(stream_write(stream, text_bytes(&header)));
    TRY(stream_write(stream, text_bytes(&writer->graph)));
    for (size_t i = 0, start = 0; i < writer->parts.count; start = writer->parts.items[i++].end) {
        const struct written_initializer *part = &writer->parts.items[i];
        TRY(stream_write(stream, (struct bytes){writer->initializers.data + start, part->end - start}));
        TRY(stream_write(stream, part->rest));
    }
    return model_check_weights(writer->model, stream_write(stream, text_bytes(&writer->others)));
}

static gdbg_status *open_guarded(const char *path, const struct input_files *guarded, struct new_file **out) {
    if (guarded) TRY(input_files_guard(guarded, path, INPUT_ANY));
    return new_file_open(path, out);
}

static gdbg_status *write_with_external_data(const struct model *model, const struct new_file *file, const char *path,
                                             const struct input_files *guarded) {
    SCOPED(onnx_writer) writer = {model};
    const char *data_path = arena_printf(&writer.arena, "%s.data", path);
    AUTO(new_file) data = NULL;
    TRY(ALLOCATED(data_path));
    TRY(open_guarded(data_path, guarded, &data));
    struct external_data external = {data->stream, path_name(data_path)};
    writer.external = &external;
    TRY(encode(&writer));
    TRY(write_model(&writer, file->stream));
    return new_file_commit(data);
}

gdbg_status *onnx_export(const struct model *model, const char *path, size_t largest,
                         const struct input_files *guarded) {
    SCOPED(onnx_writer) writer = {model};
    AUTO(new_file) file = NULL;
    TRY(open_guarded(path, guarded, &file));
    TRY(encode(&writer));
    if (graph_size(&writer) + writer.others.size > largest)
        TRY(write_with_external_data(model, file, path, guarded));
    else
        TRY(write_model(&writer, file->stream));
    return new_file_commit(file);
}

gdbg_status *onnx_renew_outline(struct model *model) {
    SCOPED(onnx_writer) writer = {model, &(struct external_data){.location = "left out"}};
    TRY(encode(&writer));
    struct text *out = &model->outline;
    text_truncate(out, 0);
    add_header(&writer, out);
    text_append(out, writer.graph.data, writer.graph.size);
    for (size_t i = 0, start = 0; i < writer.parts.count; start = writer.parts.items[i++].end) {
        const struct written_initializer *part = &writer.parts.items[i];
        text_append(out, writer.initializers.data + start, part->end - start);
        text_append(out, part->rest.data, part->rest.size);
    }
    text_append(out, writer.others.data, writer.others.size);
    return text_status(out);
}
