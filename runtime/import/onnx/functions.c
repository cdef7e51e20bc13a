// The functions that a model defines. Their bodies declare no types and may refer to the caller's attributes, so a
// body is imported once for each different way in which it is called.
#include "proto/onnx.fields.h"
#include "proto/wire.h"
#include "runtime/graph/builder.h"
#include "runtime/import/onnx/types.h"
#include "runtime/ops/traits.h"

// Functions that each call the next in two ways make a small file stand for any number of nodes.
enum { MOST_REPEATED_NODES = 1 << 20 };

typedef VEC(const char *) string_list;

struct onnx_function {
    struct bytes message;
    const char *name, *full_name;
    struct op_def *op; // of the nodes that call it
    // The attributes that its body refers to, which are known once that has been imported.
    struct referred_attr {
        const char *name;
        struct referred_attr *next;
    } * referred;
    bool is_open, was_imported;
};

// What a FunctionProto lists, for one call.
struct onnx_call {
    struct onnx_function *function;
    const struct onnx_node *caller;
    string_list inputs, outputs;
    VEC(struct onnx_attr) defaults;
    opset_list opsets;
    onnx_node_list nodes;
    struct strmap left_out; // the inputs that the caller omits
};

static void onnx_call_free(struct onnx_call *call) {
    free(call->inputs.items);
    free(call->outputs.items);
    free(call->defaults.items);
    free(call->opsets.items);
    free(call->nodes.items);
    strmap_free(&call->left_out);
}

// The list of functions

static void write_identity(const char *domain, const char *name, const char *overload, struct text *out) {
    text_printf(out, "%s%c%s%c%s", *domain ? domain : "ai.onnx", '\0', name, '\0', overload);
}

static gdbg_status *keep_key(struct onnx_importer *importer, const struct text *key, struct bytes *out) {
    TRY(text_status(key));
    *out = (struct bytes){arena_string(&importer->arena, text_bytes(key)), key->size};
    return ALLOCATED(out->data);
}

static gdbg_status *read_name(struct onnx_importer *importer, struct bytes message, uint32_t number, const char **out) {
    struct bytes name = {0};
    TRY(wire_find(message, number, &name));
    return onnx_copy_name(importer, name, out);
}

static gdbg_status *describe_call(struct model *model, const char *domain, struct onnx_function *function) {
    static const char *const callee[] = {"function", NULL};
    static const struct op_traits traits = {.flow = FLOW_CALL, .functions = callee};
    struct op_def op = {function->name, {DIALECT_ONNX_CUSTOM, 1, domain}, &traits, .known = true};
    return ALLOCATED(function->op = arena_copy(&model->arena, &op, 1, sizeof op));
}

gdbg_status *onnx_note_function(struct onnx_importer *importer, struct bytes message) {
    struct onnx_function *function = NULL;
    const char *domain = NULL, *overload = NULL;
    TRY(ARENA_NEW(&importer->arena, function, 1));
    function->message = message;
    TRY(read_name(importer, message, FUNCTION_NAME, &function->name));
    TRY(read_name(importer, message, FUNCTION_DOMAIN, &domain));
    TRY(read_name(importer, message, FUNCTION_OVERLOAD, &overload));
    TRY(ALLOCATED(function->full_name = arena_printf(&importer->arena, "%s.%s%s%s", *domain ? domain : "ai.onnx",
                                                     function->name, *overload ? "." : "", overload)));
    TRY(describe_call(importer->model, domain, function));
    SCOPED(text) identity = {0};
    struct bytes key = {0};
    write_identity(domain, function->name, overload, &identity);
    TRY(keep_key(importer, &identity, &key));
    const struct onnx_function *earlier = strmap_get(&importer->functions, key);
    if (earlier && !bytes_equal(earlier->message, message))
        return INVALID("the function '%s' is defined twice", function->full_name);
    return strmap_put(&importer->functions, key, function);
}

gdbg_status *onnx_find_function(const struct onnx_importer *importer, const struct onnx_node *node,
                                struct onnx_function **out) {
    *out = NULL;
    if (!importer->functions.count) return NULL;
    SCOPED(text) identity = {0};
    write_identity(node->domain, node->op, node->overload, &identity);
    TRY(text_status(&identity));
    *out = strmap_get(&importer->functions, text_bytes(&identity));
    return NULL;
}

// The nodes of a body

static const struct onnx_attr *find_attr(const struct onnx_attr *attrs, size_t count, const char *name) {
    for (size_t i = 0; i < count; i++) {
        if (strcmp(attrs[i].name, name) == 0) return &attrs[i];
    }
    return NULL;
}

static gdbg_status *note_reference(struct onnx_importer *importer, struct onnx_function *function, const char *name) {
    for (const struct referred_attr *known = function->referred; known; known = known->next) {
        if (strcmp(known->name, name) == 0) return NULL;
    }
    struct referred_attr added = {name, function->referred};
    return ALLOCATED(function->referred = arena_copy(&importer->arena, &added, 1, sizeof added));
}

// Leaves the message empty if neither the caller nor a default gives a value.
static gdbg_status *follow_reference(const struct onnx_scope *scope, struct onnx_attr *attr) {
    const struct onnx_call *call = scope->call;
    const char *name = NULL;
    TRY(read_name(scope->importer, attr->message, ATTRIBUTE_REF_ATTR_NAME, &name));
    if (!*name) return NULL;
    if (!call) return INVALID("the attribute '%s' refers to '%s', but is in no function", attr->name, name);
    TRY(note_reference(scope->importer, call->function, name));
    const struct onnx_attr *value = find_attr(call->caller->attrs, call->caller->attr_count, name);
    if (!value) value = find_attr(call->defaults.items, call->defaults.count, name);
    attr->message = value ? value->message : (struct bytes){0};
    return NULL;
}

bool onnx_is_left_out(const struct onnx_scope *scope, struct bytes name) {
    return scope->call && strmap_get(&scope->call->left_out, name) && !graph_value(scope->graph, name).node;
}

gdbg_status *onnx_fit_to_call(const struct onnx_scope *scope, struct onnx_node *node) {
    size_t kept = 0;
    for (size_t i = 0; i < node->attr_count; i++) {
        TRY(follow_reference(scope, &node->attrs[i]));
        if (node->attrs[i].message.size) node->attrs[kept++] = node->attrs[i];
    }
    node->attr_count = kept;
    for (size_t i = 0; i < node->inputs.count; i++) {
        if (onnx_is_left_out(scope, bytes_of(node->inputs.items[i]))) node->inputs.items[i] = "";
    }
    return NULL;
}

// Importing a body

static gdbg_status *read_field(struct onnx_scope *scope, const struct wire_field *field, struct onnx_call *call) {
    struct onnx_importer *importer = scope->importer;
    const char *name = NULL;
    struct onnx_node node = {0};
    switch (field->type == WIRE_BYTES ? field->number : 0) {
    case FUNCTION_INPUT: TRY(onnx_copy_name(importer, field->bytes, &name)); return VEC_PUSH(&call->inputs, name);
    case FUNCTION_OUTPUT: TRY(onnx_copy_name(importer, field->bytes, &name)); return VEC_PUSH(&call->outputs, name);
    case FUNCTION_OPSET_IMPORT: return onnx_read_opset(importer, field->bytes, &call->opsets);
    case FUNCTION_VALUE_INFO: return onnx_declare_value(scope, field->bytes, &name, &(const struct onnx_type *){NULL});
    case FUNCTION_ATTRIBUTE_PROTO:
        TRY(read_name(importer, field->bytes, ATTRIBUTE_NAME, &name));
        return VEC_PUSH(&call->defaults, (struct onnx_attr){name, field->bytes});
    case FUNCTION_NODE:
        TRY(status_prefix(onnx_read_node(importer, field->bytes, &node), "node %zu", call->nodes.count + 1));
        return VEC_PUSH(&call->nodes, node);
    default: return NULL;
    }
}

// The model's opsets serve for the domains that the function does not import.
static gdbg_status *read_function(struct onnx_scope *scope, struct onnx_call *call) {
    const opset_list *outer = &scope->importer->model->opsets;
    for (size_t i = 0; i < outer->count; i++) TRY(VEC_PUSH(&call->opsets, outer->items[i]));
    struct wire_reader reader = wire_read(call->function->message);
    for (struct wire_field field; wire_next(&reader, &field);) TRY(read_field(scope, &field, call));
    return wire_status(&reader);
}

static gdbg_status *fill_body(struct onnx_scope *scope, struct onnx_call *call, const struct node *node) {
    TRY(read_function(scope, call));
    for (size_t i = 0; i < call->inputs.count; i++) {
        const char *name = call->inputs.items[i];
        int input = node_input_at(node, (int)i);
        TRY(input < 0 ? strmap_put(&call->left_out, bytes_of(name), call)
                      : onnx_add_argument(scope, "Argument", name, node->input_ports[input]));
    }
    TRY(onnx_add_nodes(scope, &call->nodes));
    for (size_t i = 0; i < call->outputs.count; i++) {
        if (node_output_at(node, (int)i) >= 0) TRY(onnx_add_result(scope, call->outputs.items[i]));
    }
    return NULL;
}

static gdbg_status *import_body(const struct onnx_scope *outer, const struct onnx_node *written,
                                struct onnx_function *function, const struct node *node, struct graph **out) {
    struct onnx_importer *importer = outer->importer;
    SCOPED(onnx_call) call = {function, written};
    SCOPED(onnx_scope) scope = {importer, NULL, &call.opsets, .call = &call, .depth = outer->depth + 1};
    TRY(onnx_new_function(&scope, function->full_name));
    size_t nodes_before = importer->model->nodes.count, repeated_before = importer->repeated_nodes;
    function->is_open = true;
    TRY(status_prefix(fill_body(&scope, &call, node), "function '%s'", function->full_name));
    if (function->was_imported)
        importer->repeated_nodes = repeated_before + importer->model->nodes.count - nodes_before;
    if (importer->repeated_nodes > MOST_REPEATED_NODES) {
        return status_new(GDBG_UNIMPLEMENTED, "functions are called in so many ways that they make over %d nodes",
                          MOST_REPEATED_NODES);
    }
    function->is_open = false;
    function->was_imported = true;
    *out = scope.graph;
    return NULL;
}

// Calls

static bool has_field(struct bytes message, uint32_t number) {
    struct bytes found = {0};
    return status_ok(wire_find(message, number, &found)) && found.size;
}

// All about a call that its body depends on. A tensor counts by its place in the file, which an outline keeps too.
static void write_call_key(const struct onnx_function *function, const struct onnx_node *written,
                           const struct node *node, struct text *out) {
    text_printf(out, "%p", (const void *)function);
    for (int i = 0; i < node->input_count; i++)
        text_printf(out, " %d:%s", node->input_positions[i], PORT_TEXT(node->input_ports[i]));
    for (int slot = 0; slot < node->output_count; slot++) text_printf(out, " >%d", node->output_positions[slot]);
    for (const struct referred_attr *referred = function->referred; referred; referred = referred->next) {
        const struct onnx_attr *attr = find_attr(written->attrs, written->attr_count, referred->name);
        struct bytes value = attr ? attr->message : (struct bytes){0};
        if (has_field(value, ATTRIBUTE_T) || has_field(value, ATTRIBUTE_SPARSE_TENSOR)) {
            text_printf(out, " @%p", (const void *)value.data);
        } else {
            text_printf(out, " %zu=", value.size);
            text_append(out, value.data, value.size);
        }
    }
}

static gdbg_status *find_body(const struct onnx_scope *scope, const struct onnx_node *written,
                              struct onnx_function *function, const struct node *node, struct graph **out) {
    struct onnx_importer *importer = scope->importer;
    SCOPED(text) before = {0};
    write_call_key(function, written, node, &before);
    TRY(text_status(&before));
    *out = strmap_get(&importer->bodies, text_bytes(&before));
    if (*out) return NULL;
    TRY(import_body(scope, written, function, node, out));
    SCOPED(text) after = {0};
    struct bytes key = {0};
    write_call_key(function, written, node, &after);
    TRY(keep_key(importer, &after, &key));
    return strmap_put(&importer->bodies, key, *out);
}

static gdbg_status *name_callee(struct model *model, struct node *node, const struct graph *body) {
    struct bytes name = bytes_of(body->name);
    struct attr attr = {node->op->traits->functions[0], ATTR_FUNC, .count = 1};
    struct attr *attrs = NULL;
    TRY(ALLOCATED(attr.values = arena_copy(&model->arena, &name, 1, sizeof name)));
    TRY(ARENA_NEW(&model->arena, attrs, node->attr_count + 1));
    attrs[0] = attr; // before any of the caller's that has its name
    memory_copy(attrs + 1, node->attrs, (size_t)node->attr_count * sizeof *attrs);
    node->attrs = attrs;
    node->attr_count++;
    return NULL;
}

static gdbg_status *check_callable(const struct onnx_function *function, const struct node *node) {
    if (function->is_open) return INVALID("the function '%s' calls itself, which ONNX forbids", function->full_name);
    for (int i = 0; i < node->attr_count; i++) {
        if (node->attrs[i].kind == ATTR_FUNC)
            return INVALID("gdbg cannot give a graph to a function, as its attribute '%s' does", node->attrs[i].name);
    }
    return NULL;
}

static gdbg_status *check_counts(const struct onnx_function *function, const struct node *node,
                                 const struct graph *body) {
    if (body->args.count != (size_t)node->input_count)
        return INVALID("it has more inputs than the function '%s' takes", function->full_name);
    if (body->results.count != (size_t)node->output_count)
        return INVALID("it has more outputs than the function '%s' gives", function->full_name);
    return NULL;
}

gdbg_status *onnx_add_call(struct onnx_scope *scope, const struct onnx_node *written, struct onnx_function *function,
                           struct node *node) {
    struct model *model = scope->importer->model;
    node->op = function->op;
    TRY(model_note_defect(model, node, check_callable(function, node)));
    if (node->defect) return NULL;
    struct graph *body = NULL;
    TRY(find_body(scope, written, function, node, &body));
    TRY(name_callee(model, node, body));
    TRY(model_note_defect(model, node, check_counts(function, node, body)));
    for (int i = 0; !node->defect && i < node->input_count; i++) onnx_settle_input(node, i, body->args.items[i]);
    for (int slot = 0; !node->defect && slot < node->output_count; slot++) {
        struct edge result = body->results.items[slot];
        if (edge_dtype(result)) node->outputs[slot] = result.node->outputs[result.slot];
    }
    return NULL;
}
