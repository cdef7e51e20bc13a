#include "runtime/import/onnx/outline.h"

#include "proto/onnx.fields.h"
#include "proto/wire.h"
#include "runtime/import/onnx/tensors.h"

enum {
    LARGEST_SMALL_TENSOR = 512, // with its name and shape
    DEEPEST = 1024,             // messages in messages: more than any graph that can be imported has
};

enum outlined_kind { MODEL, FUNCTION, GRAPH, NODE, ATTRIBUTE, SPARSE_TENSOR, TENSOR, UNREAD, PLAIN };

// The fields that may hold tensors. All others are copied.
static const struct {
    enum outlined_kind holder;
    uint32_t number;
    enum outlined_kind kind;
} nestings[] = {
    {MODEL, MODEL_GRAPH, GRAPH},
    {MODEL, MODEL_FUNCTIONS, FUNCTION},
    {MODEL, MODEL_TRAINING_INFO, UNREAD},
    {FUNCTION, FUNCTION_NODE, NODE},
    {FUNCTION, FUNCTION_ATTRIBUTE_PROTO, ATTRIBUTE},
    {GRAPH, GRAPH_NODE, NODE},
    {GRAPH, GRAPH_INITIALIZER, TENSOR},
    {GRAPH, GRAPH_SPARSE_INITIALIZER, SPARSE_TENSOR},
    {NODE, NODE_ATTRIBUTE, ATTRIBUTE},
    {ATTRIBUTE, ATTRIBUTE_T, TENSOR},
    {ATTRIBUTE, ATTRIBUTE_G, GRAPH},
    {ATTRIBUTE, ATTRIBUTE_SPARSE_TENSOR, SPARSE_TENSOR},
    {SPARSE_TENSOR, SPARSE_TENSOR_VALUES, TENSOR},
    {SPARSE_TENSOR, SPARSE_TENSOR_INDICES, UNREAD},
};

static enum outlined_kind kind_of(enum outlined_kind holder, const struct wire_field *field) {
    if (holder == TENSOR)
        return field->number == TENSOR_DIMS || field->number == TENSOR_DATA_TYPE || field->number == TENSOR_NAME
                   ? PLAIN
                   : UNREAD;
    for (size_t i = 0; i < ARRAY_SIZE(nestings); i++) {
        if (nestings[i].holder == holder && wire_is(field, nestings[i].number, WIRE_BYTES)) return nestings[i].kind;
    }
    return PLAIN;
}

static bool is_kept_whole(struct bytes tensor) {
    struct bytes external = {0};
    return tensor.size <= LARGEST_SMALL_TENSOR && status_ok(wire_find(tensor, TENSOR_EXTERNAL_DATA, &external)) &&
           !external.data;
}

// NOLINTNEXTLINE(misc-no-recursion): at most DEEPEST times
static void write_fields(struct bytes message, enum outlined_kind kind, int depth, struct text *out) {
    struct wire_reader reader = wire_read(message);
    const char *start = message.data;
    for (struct wire_field field; wire_next(&reader, &field); start = reader.rest.data) {
        enum outlined_kind inner = kind_of(kind, &field);
        if (inner == PLAIN || (inner == TENSOR && is_kept_whole(field.bytes))) {
            text_append(out, start, (size_t)(reader.rest.data - start));
        } else if (inner != UNREAD && depth < DEEPEST) {
            size_t begun = wire_begin(out, field.number);
            write_fields(field.bytes, inner, depth + 1, out);
            wire_end(out, begun);
        }
    }
    if (kind == TENSOR) wire_add_varint(out, TENSOR_DATA_LOCATION, ONNX_LOCATION_EXTERNAL);
}

void onnx_write_outline(struct bytes model, struct text *out) { write_fields(model, MODEL, 0, out); }
