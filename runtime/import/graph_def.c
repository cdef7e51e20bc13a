#include "runtime/import/graph_def.h"

#include "base/interrupt.h"
#include "proto/graph.fields.h"
#include "proto/graph.pb-c.h"
#include "proto/message.h"
#include "proto/wire.h"
#include "runtime/codecs/versions.h"
#include "runtime/graph/builder.h"
#include "runtime/import/debug_info.h"
#include "runtime/import/derive/derive.h"
#include "runtime/import/templates.h"

enum {
    MOST_ATTRS = 1024,             // of one node: they are found by linear search
    FIRST_WITH_SCALAR_INPUTS = 22, // before this version, a Placeholder's shape of [] meant any shape
};

struct importer {
    struct model *model;
    const struct mapped_file *file;
    const char *forgotten_end; // of the part of the message that has been given back
    VEC(struct shape *) placeholder_shapes;
    struct templates templates;
    struct strmap gradients; // from a function's name to that of its gradient
    bool derives;            // some node stands for a function that must be written

    // These last for one node.
    struct arena scratch;
    VEC(const char *) inputs;
    VEC(struct attr) attrs;
};

static void importer_free(struct importer *importer) {
    templates_free(&importer->templates);
    strmap_free(&importer->gradients);
    arena_free(&importer->scratch);
    free(importer->placeholder_shapes.items);
    free(importer->inputs.items);
    free(importer->attrs.items);
}

static gdbg_status *copy_name(struct arena *arena, struct bytes name, const char **out) {
    if (name.size && memchr(name.data, '\0', name.size)) {
        return status_new(GDBG_DATA_LOSS, "the data is corrupt: a name has a NUL byte");
    }
    return ALLOCATED(*out = arena_string(arena, name));
}

static gdbg_status *split_entry(struct bytes entry, struct bytes *key, struct bytes *value) {
    TRY(wire_find(entry, ENTRY_KEY, key));
    return wire_find(entry, ENTRY_VALUE, value);
}

// Nodes

// Of two attributes with one name, the last counts.
static gdbg_status *put_attr(struct importer *importer, const struct attr *attr) {
    for (size_t i = 0; i < importer->attrs.count; i++) {
        if (strcmp(importer->attrs.items[i].name, attr->name) != 0) continue;
        importer->attrs.items[i] = *attr;
        return NULL;
    }
    if (importer->attrs.count == MOST_ATTRS) return INVALID("a node may have at most %d attributes", MOST_ATTRS);
    return VEC_PUSH(&importer->attrs, *attr);
}

// An unusable attribute is left out and becomes the node's defect, unless it is a mere annotation, such as _class.
static gdbg_status *read_attr(struct importer *importer, const char *prefix, struct bytes entry,
                              struct node_spec *spec) {
    struct bytes key = {0}, value = {0};
    struct attr attr = {0};
    TRY(split_entry(entry, &key, &value));
    TRY(copy_name(&importer->model->arena, key, &attr.name));
    if (prefix) TRY(ALLOCATED(attr.name = arena_printf(&importer->model->arena, "%s%s", prefix, attr.name)));
    AUTO(gdbg_status) problem = templates_decode_attr(&importer->templates, value, &attr);
    if (!problem) problem = put_attr(importer, &attr);
    if (problem && problem->code == GDBG_RESOURCE_EXHAUSTED) return STEAL(problem);
    if (!problem || spec->defect || attr.name[0] == '_') return NULL;
    return ALLOCATED(spec->defect =
                         arena_printf(&importer->scratch, "attribute '%s': %s", attr.name, problem->message));
}

static gdbg_status *read_node_field(struct importer *importer, const struct wire_field *field, struct node_spec *spec) {
    const char *input = NULL;
    switch (field->type == WIRE_BYTES ? field->number : 0) {
    case NODE_NAME: return copy_name(&importer->scratch, field->bytes, &spec->name);
    case NODE_OP: return copy_name(&importer->scratch, field->bytes, &spec->op);
    case NODE_DEVICE: return copy_name(&importer->scratch, field->bytes, &spec->device);
    case NODE_ATTR: return read_attr(importer, NULL, field->bytes, spec);
    case NODE_INPUT:
        TRY(copy_name(&importer->scratch, field->bytes, &input));
        return VEC_PUSH(&importer->inputs, input);
    default: return NULL;
    }
}

// A SymbolicGradient may name an op in place of a function, with that op's attributes.
static gdbg_status *read_differentiated_attrs(struct importer *importer, struct bytes entry, struct node_spec *spec) {
    struct bytes key = {0}, value = {0}, function = {0};
    TRY(split_entry(entry, &key, &value));
    if (!bytes_is(key, "f")) return NULL;
    TRY(wire_find(value, ATTR_VALUE_FUNC, &function));
    struct wire_reader reader = wire_read(function);
    for (struct wire_field field; wire_next(&reader, &field);) {
        if (wire_is(&field, NAME_ATTR_LIST_ATTR, WIRE_BYTES))
            TRY(read_attr(importer, DIFFERENTIATED_ATTR, field.bytes, spec));
    }
    return NULL;
}

static gdbg_status *read_node(struct importer *importer, struct bytes message, struct node_spec *spec) {
    struct wire_reader reader = wire_read(message);
    for (struct wire_field field; wire_next(&reader, &field);) TRY(read_node_field(importer, &field, spec));
    TRY(wire_status(&reader));
    if (!op_is_derived(spec->op)) return NULL;
    importer->derives = true;
    reader = wire_read(message);
    for (struct wire_field field; wire_next(&reader, &field);) {
        if (wire_is(&field, NODE_ATTR, WIRE_BYTES)) TRY(read_differentiated_attrs(importer, field.bytes, spec));
    }
    return NULL;
}

// The version comes after the nodes, so these shapes are settled at the end.
static gdbg_status *note_placeholder_shape(struct importer *importer, const struct node_spec *spec) {
    if (strcmp(spec->op, "Placeholder") != 0) return NULL;
    for (const struct attr *attr = spec->attrs; attr < spec->attrs + spec->attr_count; attr++) {
        if (attr->kind == ATTR_SHAPE && strcmp(attr->name, "shape") == 0 && attr->shapes[0].rank == 0) {
            return VEC_PUSH(&importer->placeholder_shapes, attr->values);
        }
    }
    return NULL;
}

// A node whose op is a template calls the instance for its own attributes.
static gdbg_status *choose_instance(struct importer *importer, struct node_spec *spec) {
    struct bytes op = bytes_of(spec->op);
    AUTO(gdbg_status) problem = templates_instantiate(&importer->templates, &op, spec->attrs, spec->attr_count);
    if (problem && problem->code == GDBG_RESOURCE_EXHAUSTED) return STEAL(problem);
    spec->op = op.data;
    if (!problem || spec->defect) return NULL;
    return ALLOCATED(spec->defect = arena_string(&importer->scratch, bytes_of(problem->message)));
}

static gdbg_status *import_node(struct importer *importer, struct graph *graph, struct bytes message) {
    arena_reset(&importer->scratch);
    importer->inputs.count = importer->attrs.count = 0;
    struct node_spec spec = {.name = "", .op = ""};
    TRY(status_prefix(read_node(importer, message, &spec), "node %zu ('%s')", graph->nodes.count + 1, spec.name));
    spec.inputs = importer->inputs.items;
    spec.input_count = importer->inputs.count;
    spec.attr_count = importer->attrs.count;
    spec.attrs = arena_copy(&importer->model->arena, importer->attrs.items, spec.attr_count, sizeof *spec.attrs);
    TRY(ALLOCATED(spec.attrs));
    TRY(note_placeholder_shape(importer, &spec));
    TRY(choose_instance(importer, &spec));
    TRY(interrupt_check());
    mapped_file_forget_to(importer->file, &importer->forgotten_end, message.data);
    return model_add_node(importer->model, graph, &spec);
}

// Functions

struct function_importer {
    struct importer *importer;
    struct graph *function;
    struct arena arena;
    struct strmap results; // from an output's name to its tensor's
};

static void function_importer_free(struct function_importer *self) {
    strmap_free(&self->results);
    arena_free(&self->arena);
}

static gdbg_status *read_function_field(struct function_importer *self, const struct wire_field *field) {
    if (wire_is(field, FUNCTION_NODE_DEF, WIRE_BYTES)) return import_node(self->importer, self->function, field->bytes);
    bool is_result = wire_is(field, FUNCTION_RET, WIRE_BYTES);
    if (!is_result && !wire_is(field, FUNCTION_CONTROL_RET, WIRE_BYTES)) return NULL;
    struct bytes key = {0}, value = {0};
    const char *source = NULL;
    TRY(split_entry(field->bytes, &key, &value));
    TRY(copy_name(&self->arena, value, &source));
    return is_result ? strmap_put(&self->results, key, (void *)source)
                     : model_add_control_result(self->importer->model, self->function, source);
}

static enum dtype dtype_of(const struct function_importer *self, const Pb__OpDef__ArgDef *arg) {
    const struct attr *attr = templates_value(&self->importer->templates, bytes_of(arg->type_attr));
    bool is_chosen = attr && attr->kind == ATTR_TYPE && !attr->is_list;
    return is_chosen ? (enum dtype)attr->ints[0] : dtype_from_number(arg->type);
}

static gdbg_status *read_function(struct function_importer *self, const Pb__OpDef *signature, struct bytes message) {
    struct model *model = self->importer->model;
    for (size_t i = 0; i < signature->n_input_arg; i++) {
        const Pb__OpDef__ArgDef *arg = signature->input_arg[i];
        TRY(model_add_arg(model, self->function, arg->name, dtype_of(self, arg)));
    }
    struct wire_reader reader = wire_read(message);
    for (struct wire_field field; wire_next(&reader, &field);) TRY(read_function_field(self, &field));
    TRY(wire_status(&reader));
    for (size_t i = 0; i < signature->n_output_arg; i++) {
        const Pb__OpDef__ArgDef *result = signature->output_arg[i];
        const char *source = strmap_get(&self->results, bytes_of(result->name));
        if (!source) return INVALID("nothing gives its result '%s'", result->name);
        TRY(model_add_result(model, self->function, result->name, dtype_of(self, result), source));
    }
    return NULL;
}

// `name` is NULL except for an instance of a template.
static gdbg_status *import_function(struct importer *importer, struct bytes message, const char *name) {
    SCOPED(function_importer) self = {importer};
    struct bytes encoded = {0};
    Pb__OpDef *signature = NULL;
    TRY(wire_find(message, FUNCTION_SIGNATURE, &encoded));
    TRY(message_unpack(&self.arena, &pb__op_def__descriptor, encoded, &signature));
    if (!*signature->name) return INVALID("a function has no name");
    if (!name) {
        name = signature->name;
        if (signature->n_attr || model_function(importer->model, bytes_of(name))) return NULL;
    }
    TRY(model_add_function(importer->model, name, &self.function));
    self.function->signature.stateful = signature->is_stateful;
    return status_prefix(read_function(&self, signature, message), "function '%s'", name);
}

static gdbg_status *import_gradient(struct importer *importer, struct bytes message) {
    Pb__GradientDef *pair = NULL;
    TRY(message_unpack(&importer->model->arena, &pb__gradient_def__descriptor, message, &pair));
    return strmap_put(&importer->gradients, bytes_of(pair->function_name), pair->gradient_func);
}

static gdbg_status *import_library(struct importer *importer, struct bytes message) {
    struct wire_reader reader = wire_read(message);
    for (struct wire_field field; wire_next(&reader, &field);) {
        if (wire_is(&field, FUNCTION_DEF_LIBRARY_FUNCTION, WIRE_BYTES))
            TRY(import_function(importer, field.bytes, NULL));
        if (wire_is(&field, FUNCTION_DEF_LIBRARY_GRADIENT, WIRE_BYTES)) TRY(import_gradient(importer, field.bytes));
    }
    return wire_status(&reader);
}

static gdbg_status *import_instances(struct importer *importer) {
    for (const struct instance *instance = NULL; (instance = templates_next(&importer->templates));)
        TRY(import_function(importer, instance->function, instance->name));
    return NULL;
}

// The graph

static gdbg_status *import_versions(struct importer *importer, struct bytes message) {
    Pb__VersionDef *versions = NULL;
    TRY(message_unpack(&importer->scratch, &pb__version_def__descriptor, message, &versions));
    importer->model->producer = versions->producer;
    return versions_admit(versions, GRAPH_READER_VERSION);
}

gdbg_status *graph_def_import(struct model *model, struct bytes message, const struct mapped_file *file) {
    SCOPED(importer) importer = {model, file, message.data, .templates = {model, file}};
    size_t first_node = model->nodes.count;
    TRY(templates_find(&importer.templates, message));
    struct bytes debug_info = {0};
    struct wire_reader reader = wire_read(message);
    for (struct wire_field field; wire_next(&reader, &field);) {
        if (wire_is(&field, GRAPH_DEBUG_INFO, WIRE_BYTES)) debug_info = field.bytes;
        if (wire_is(&field, GRAPH_NODE, WIRE_BYTES)) TRY(import_node(&importer, &model->main, field.bytes));
        if (wire_is(&field, GRAPH_LIBRARY, WIRE_BYTES)) TRY(import_library(&importer, field.bytes));
        if (wire_is(&field, GRAPH_VERSIONS, WIRE_BYTES)) TRY(import_versions(&importer, field.bytes));
        if (wire_is(&field, GRAPH_VERSION, WIRE_VARINT) && !model->producer) model->producer = (int)field.value;
    }
    TRY(status_prefix(wire_status(&reader), "after %zu nodes", model->nodes.count));
    TRY(import_instances(&importer));
    for (size_t i = 0; i < importer.placeholder_shapes.count && model->producer < FIRST_WITH_SCALAR_INPUTS; i++) {
        importer.placeholder_shapes.items[i]->rank = SHAPE_UNKNOWN;
    }
    TRY(debug_info_import(model, debug_info, "the graph's debug info"));
    if (!importer.derives) return NULL;
    TRY(model_link(model));
    return model_derive_functions(model, first_node, &importer.gradients);
}
