// A node's attributes.
#include "proto/onnx.fields.h"
#include "proto/wire.h"
#include "runtime/graph/builder.h"
#include "runtime/graph/node_traits.h"
#include "runtime/import/onnx/tensors.h"
#include "runtime/import/onnx/types.h"

#include <limits.h>

// The kinds that some op takes.
static const struct attr_form {
    uint64_t type; // AttributeProto.type
    uint32_t field;
    enum attr_kind kind;
    enum wire_type wire;
    bool is_list;
} forms[] = {
    {1, ATTRIBUTE_F, ATTR_FLOAT, WIRE_FIXED32},
    {2, ATTRIBUTE_I, ATTR_INT, WIRE_VARINT},
    {3, ATTRIBUTE_S, ATTR_STRING, WIRE_BYTES},
    {4, ATTRIBUTE_T, ATTR_TENSOR, WIRE_BYTES},
    {5, ATTRIBUTE_G, ATTR_FUNC, WIRE_BYTES},
    {6, ATTRIBUTE_FLOATS, ATTR_FLOAT, WIRE_FIXED32, true},
    {7, ATTRIBUTE_INTS, ATTR_INT, WIRE_VARINT, true},
    {8, ATTRIBUTE_STRINGS, ATTR_STRING, WIRE_BYTES, true},
    {11, ATTRIBUTE_SPARSE_TENSOR, ATTR_TENSOR, WIRE_BYTES},
    {13, ATTRIBUTE_TP, ATTR_TYPE, WIRE_BYTES},
};

// The oldest files do not record the type, and then the field that is there tells it.
static const struct attr_form *form_of(struct bytes message) {
    uint64_t type = 0;
    const struct attr_form *by_field = NULL;
    struct wire_reader reader = wire_read(message);
    for (struct wire_field field; wire_next(&reader, &field);) {
        if (wire_is(&field, ATTRIBUTE_TYPE, WIRE_VARINT)) type = field.value;
        for (size_t i = 0; i < ARRAY_SIZE(forms); i++) by_field = field.number == forms[i].field ? &forms[i] : by_field;
    }
    for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
        if (forms[i].type == type) return &forms[i];
    }
    return type ? NULL : by_field;
}

static size_t value_size(enum attr_kind kind) {
    return kind == ATTR_FLOAT ? sizeof(float) : kind == ATTR_INT ? sizeof(int64_t) : sizeof(struct bytes);
}

static gdbg_status *gather_values(struct arena *arena, struct bytes message, const struct attr_form *form,
                                  struct text *values) {
    struct wire_reader reader = wire_read(message);
    for (struct wire_field field; wire_next(&reader, &field);) {
        if (!wire_is_repeated(&field, form->field, form->wire)) continue;
        if (form->kind == ATTR_STRING) {
            struct bytes string = {arena_string(arena, field.bytes), field.bytes.size};
            TRY(ALLOCATED(string.data));
            text_append(values, &string, sizeof string);
            continue;
        }
        struct wire_reader numbers = wire_read(field.bytes);
        for (uint64_t value = 0; wire_next_value(&numbers, form->wire, &value);)
            text_append(values, &value, value_size(form->kind));
        TRY(wire_status(&numbers));
    }
    return NULL;
}

// Some writers leave out a single value that is zero or empty.
static gdbg_status *read_values(struct arena *arena, struct bytes message, const struct attr_form *form,
                                struct attr *out) {
    SCOPED(text) values = {0};
    size_t size = value_size(form->kind);
    TRY(gather_values(arena, message, form, &values));
    if (!form->is_list && !values.size)
        text_append(&values, form->kind == ATTR_STRING ? (void *)&(struct bytes){""} : &(int64_t){0}, size);
    TRY(text_status(&values));
    if (values.size / size > INT_MAX) return INVALID("it has too many values");
    size_t kept = form->is_list ? values.size : size;
    out->count = (int)(kept / size);
    return ALLOCATED(out->values = arena_copy(arena, text_string(&values) + values.size - kept, kept, 1));
}

gdbg_status *onnx_tensor_attr(struct model *model, const char *name, gdbg_tensor *tensor, struct attr *out) {
    TRY(model_keep_tensor(model, tensor));
    *out = (struct attr){name, ATTR_TENSOR, .count = 1};
    struct literal literal = {tensor->shape, tensor};
    return ALLOCATED(out->values = arena_copy(&model->arena, &literal, 1, sizeof literal));
}

// The attribute holds the dtype of the tensors, whatever they are in.
static gdbg_status *read_type(struct onnx_importer *importer, struct bytes message, struct attr *out) {
    struct onnx_type type;
    TRY(onnx_read_type(importer, message, &type));
    int64_t dtype = port_element(type.port);
    return ALLOCATED(out->values = arena_copy(&importer->model->arena, &dtype, 1, sizeof dtype));
}

static gdbg_status *read_attr(struct onnx_scope *scope, struct onnx_attr written, const struct attr_form *form,
                              struct attr *out) {
    struct onnx_importer *importer = scope->importer;
    *out = (struct attr){written.name, form->kind, form->is_list, 1};
    if (form->kind == ATTR_INT || form->kind == ATTR_FLOAT || form->kind == ATTR_STRING)
        return read_values(&importer->model->arena, written.message, form, out);
    struct bytes value = {0};
    TRY(wire_find(written.message, form->field, &value));
    if (form->kind == ATTR_FUNC) // subgraphs.c fills in the name
        return ALLOCATED(out->values =
                             arena_copy(&importer->model->arena, &(struct bytes){""}, 1, sizeof(struct bytes)));
    if (form->kind == ATTR_TYPE) return read_type(importer, value, out);
    return onnx_read_tensor_attr(importer, value, form->field != ATTRIBUTE_T, written.name, out);
}

// A Constant has one of eight attributes, and the executor wants a tensor called `value`.
static gdbg_status *settle_constant(struct model *model, struct node *node) {
    struct attr *attr = node->attrs;
    if (node->attr_count != 1) return INVALID("it has %d values, and a Constant needs one", node->attr_count);
    const struct op_attr *declared = op_find_attr(node->op, attr->name);
    if (!declared) return INVALID("Constant of opset %d has no attribute '%s'", node->op->opset.version, attr->name);
    TRY(op_check_attr(declared, attr));
    attr->name = "value";
    if (attr->kind == ATTR_TENSOR) return NULL;
    enum dtype dtype = attr->kind == ATTR_INT ? DT_INT64 : attr->kind == ATTR_FLOAT ? DT_FLOAT32 : DT_STRING;
    gdbg_tensor *tensor = NULL;
    TRY(tensor_from(dtype, attr->is_list ? SHAPE(attr->count) : SCALAR_SHAPE, attr->values, &tensor));
    return onnx_tensor_attr(model, attr->name, tensor, attr);
}

static gdbg_status *check_novelty(const struct node *node, const char *name) {
    for (int i = 0; i < node->attr_count; i++) {
        if (strcmp(node->attrs[i].name, name) == 0) return INVALID("it has the attribute '%s' twice", name);
    }
    return NULL;
}

gdbg_status *onnx_give_attrs(struct onnx_scope *scope, const struct onnx_node *written, struct node *node) {
    struct model *model = scope->importer->model;
    TRY(ARENA_NEW(&model->arena, node->attrs, written->attr_count));
    for (const struct onnx_attr *attr = written->attrs; attr < written->attrs + written->attr_count; attr++) {
        const struct attr_form *form = form_of(attr->message);
        if (!form && node->op->known)
            TRY(model_note_defect(model, node, INVALID("the attribute '%s' is of no kind that it takes", attr->name)));
        if (!form) continue;
        TRY(model_note_defect(model, node, check_novelty(node, attr->name)));
        TRY(status_prefix(read_attr(scope, *attr, form, &node->attrs[node->attr_count]), "attribute '%s'", attr->name));
        node->attr_count++;
    }
    return node_flow(node) == FLOW_CONSTANT ? model_note_defect(model, node, settle_constant(model, node)) : NULL;
}
