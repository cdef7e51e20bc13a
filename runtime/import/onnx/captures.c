// The outer values that subgraphs read. A file does not list them: they are the names that a graph uses and does not
// define.
#include "proto/onnx.fields.h"
#include "proto/wire.h"
#include "runtime/import/onnx/importer.h"

typedef VEC(struct bytes) name_list;

struct name_survey {
    struct strmap defined; // and those that have been listed as outer ones
    name_list used;
    int depth;
};

static void name_survey_free(struct name_survey *survey) {
    strmap_free(&survey->defined);
    free(survey->used.items);
}

static gdbg_status *define(struct name_survey *survey, struct bytes name) {
    return name.size ? strmap_put(&survey->defined, name, survey) : NULL;
}

// Adds each name that is used and not defined, once.
static gdbg_status *list_undefined(struct name_survey *survey, name_list *out) {
    for (size_t i = 0; i < survey->used.count; i++) {
        struct bytes name = survey->used.items[i];
        if (!name.size || strmap_get(&survey->defined, name)) continue;
        TRY(VEC_PUSH(out, name));
        TRY(define(survey, name));
    }
    return NULL;
}

// NOLINTBEGIN(misc-no-recursion): DEEPEST_ONNX_NESTING bounds it
static gdbg_status *survey_attr(struct name_survey *survey, struct bytes attr);

static gdbg_status *survey_node(struct name_survey *survey, struct bytes node) {
    struct wire_reader reader = wire_read(node);
    for (struct wire_field field; wire_next(&reader, &field);) {
        if (wire_is(&field, NODE_INPUT, WIRE_BYTES)) TRY(VEC_PUSH(&survey->used, field.bytes));
        if (wire_is(&field, NODE_OUTPUT, WIRE_BYTES)) TRY(define(survey, field.bytes));
        if (wire_is(&field, NODE_ATTRIBUTE, WIRE_BYTES)) TRY(survey_attr(survey, field.bytes));
    }
    return wire_status(&reader);
}

static gdbg_status *survey_field(struct name_survey *survey, const struct wire_field *field) {
    struct bytes name = {0}, values = {0};
    switch (field->type == WIRE_BYTES ? field->number : 0) {
    case GRAPH_NODE: return survey_node(survey, field->bytes);
    case GRAPH_OUTPUT: TRY(wire_find(field->bytes, VALUE_INFO_NAME, &name)); return VEC_PUSH(&survey->used, name);
    case GRAPH_INPUT: TRY(wire_find(field->bytes, VALUE_INFO_NAME, &name)); break;
    case GRAPH_INITIALIZER: TRY(wire_find(field->bytes, TENSOR_NAME, &name)); break;
    case GRAPH_SPARSE_INITIALIZER:
        TRY(wire_find(field->bytes, SPARSE_TENSOR_VALUES, &values));
        TRY(wire_find(values, TENSOR_NAME, &name));
        break;
    default: break;
    }
    return define(survey, name);
}

// What a graph in the attribute reads from outside counts as used here.
static gdbg_status *survey_attr(struct name_survey *survey, struct bytes attr) {
    struct bytes graph = {0};
    TRY(wire_find(attr, ATTRIBUTE_G, &graph));
    if (!graph.size) return NULL;
    TRY(onnx_check_nesting(survey->depth));
    SCOPED(name_survey) inner = {.depth = survey->depth + 1};
    struct wire_reader reader = wire_read(graph);
    for (struct wire_field field; wire_next(&reader, &field);) TRY(survey_field(&inner, &field));
    TRY(wire_status(&reader));
    return list_undefined(&inner, &survey->used);
}
// NOLINTEND(misc-no-recursion)

gdbg_status *onnx_find_captures(struct onnx_scope *scope, struct onnx_node *node) {
    SCOPED(name_survey) survey = {.depth = scope->depth};
    for (size_t i = 0; i < node->attr_count; i++)
        TRY(status_prefix(survey_attr(&survey, node->attrs[i].message), "attribute '%s'", node->attrs[i].name));
    AUTO_FREE name_list outer = {0};
    TRY(list_undefined(&survey, &outer));
    if (!outer.count) return NULL;
    if (outer.count > MOST_PORTS) return INVALID("its subgraphs read more than %d outer values", MOST_PORTS);
    struct onnx_names *captures = &node->captures;
    TRY(ARENA_NEW(&scope->importer->arena, captures->items, outer.count));
    for (size_t i = 0; i < outer.count; i++) {
        if (!onnx_is_left_out(scope, outer.items[i]))
            TRY(onnx_copy_name(scope->importer, outer.items[i], &captures->items[captures->count++]));
    }
    return NULL;
}
