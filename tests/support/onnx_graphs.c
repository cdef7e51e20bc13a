#include "tests/support/onnx_graphs.h"

#include "proto/onnx.fields.h"
#include "proto/wire.h"
#include "runtime/import/onnx/types.h"

#include <ctype.h>

#define CHECK(reader, call) scan_check((reader)->scanner, call)

enum { IR_VERSION = 11 };

static const char *keep(struct onnx_reader *reader, struct bytes text) {
    const char *kept = arena_string(&reader->arena, text);
    if (!kept) scan_fail(reader->scanner, "out of memory");
    return kept;
}

static const char *read_name(struct onnx_reader *reader) {
    struct bytes word = scan_word(reader->scanner);
    if (!word.size) scan_fail(reader->scanner, "expected a name");
    return keep(reader, word);
}

static const char *numbered(struct onnx_reader *reader, const char *name, char mark, int64_t number) {
    const char *joined = arena_printf(&reader->arena, "%s%c%d", name, mark, (int)number);
    if (!joined) scan_fail(reader->scanner, "out of memory");
    return joined;
}

static struct attr read_values(struct onnx_reader *reader, enum attr_kind kind) {
    struct attr attr = {.kind = kind};
    scan_peek(reader->scanner);
    CHECK(reader, attr_parse(&reader->arena, &reader->scanner->at, &attr));
    return attr;
}

static void add_string(struct text *out, uint32_t number, const char *string) {
    wire_add_bytes(out, number, bytes_of(string));
}

// Tensors

gdbg_tensor *scan_onnx_tensor(struct scanner *scanner) { return scan_tensor_with(scanner, DT_INT64); }

static void add_packed(struct text *out, const gdbg_tensor *tensor) {
    size_t bits = dtype_bits(tensor->dtype), each = 8 / bits;
    wire_add_header(out, TENSOR_RAW_DATA, CEIL_DIV(tensor->count, each));
    for (size_t at = 0; at < tensor->count; at += each) {
        unsigned byte = 0;
        for (size_t i = at; i < MIN(at + each, tensor->count); i++)
            byte |= (((const uint8_t *)tensor->data)[i] & ((1U << bits) - 1)) << (i - at) * bits;
        text_repeat(out, (char)byte, 1);
    }
}

void onnx_add_tensor(struct text *out, uint32_t number, const char *name, const gdbg_tensor *tensor) {
    size_t start = wire_begin(out, number);
    for (int i = 0; i < tensor->shape.rank; i++) wire_add_varint(out, TENSOR_DIMS, (uint64_t)tensor->shape.dims[i]);
    wire_add_varint(out, TENSOR_DATA_TYPE, (uint64_t)onnx_dtype_number(tensor->dtype));
    add_string(out, TENSOR_NAME, name);
    if (tensor->dtype == DT_STRING) {
        for (size_t i = 0; i < tensor->count; i++)
            wire_add_bytes(out, TENSOR_STRING_DATA, ((const struct bytes *)tensor->data)[i]);
    } else if (dtype_bits(tensor->dtype) < 8) {
        add_packed(out, tensor);
    } else {
        wire_add_bytes(out, TENSOR_RAW_DATA, (struct bytes){tensor->data, tensor_size(tensor)});
    }
    wire_end(out, start);
}

static void read_tensor(struct onnx_reader *reader, struct text *out, uint32_t number, const char *name) {
    AUTO(gdbg_tensor) tensor = scan_onnx_tensor(reader->scanner);
    onnx_add_tensor(out, number, name, tensor);
}

// Types

static uint64_t read_dtype_number(struct onnx_reader *reader) {
    int number = onnx_dtype_number(dtype_from_name(scan_word(reader->scanner)));
    if (!number) scan_fail(reader->scanner, "expected a dtype");
    return (uint64_t)number;
}

// [2,batch,?], after its bracket.
static void read_shape(struct onnx_reader *reader, struct text *out) {
    size_t shape = wire_begin(out, TYPE_TENSOR_SHAPE);
    while (scan_more(reader->scanner, ']')) {
        size_t dim = wire_begin(out, SHAPE_DIM);
        if (isdigit((unsigned char)scan_peek(reader->scanner)))
            wire_add_varint(out, SHAPE_DIMENSION_DIM_VALUE, (uint64_t)scan_double(reader->scanner));
        else if (!scan_take(reader->scanner, '?'))
            add_string(out, SHAPE_DIMENSION_DIM_PARAM, read_name(reader));
        wire_end(out, dim);
    }
    wire_end(out, shape);
}

// float32, float32[2,batch], seq(float32) or optional(seq(float32)).
static void read_type(struct onnx_reader *reader, struct text *out, uint32_t number) {
    struct scanner *scanner = reader->scanner;
    bool is_sequence = scan_take_word(scanner, "seq"),
         is_optional = !is_sequence && scan_take_word(scanner, "optional");
    size_t type = wire_begin(out, number);
    size_t inner = wire_begin(out, is_sequence   ? TYPE_SEQUENCE_TYPE
                                   : is_optional ? TYPE_OPTIONAL_TYPE
                                                 : TYPE_TENSOR_TYPE);
    if (is_sequence || is_optional) {
        scan_expect(scanner, '(');
        read_type(reader, out, TYPE_CONTAINER_ELEM_TYPE);
        scan_expect(scanner, ')');
    } else {
        wire_add_varint(out, TYPE_TENSOR_ELEM_TYPE, read_dtype_number(reader));
        if (scan_take(scanner, '[')) read_shape(reader, out);
    }
    wire_end(out, inner);
    wire_end(out, type);
}

// Declares an input or an output of the graph.
static void read_value_info(struct onnx_reader *reader, uint32_t number, const char *name) {
    size_t start = wire_begin(&reader->graph, number);
    add_string(&reader->graph, VALUE_INFO_NAME, name);
    read_type(reader, &reader->graph, VALUE_INFO_TYPE);
    wire_end(&reader->graph, start);
}

void onnx_add_output(struct text *graph, const char *name) {
    size_t start = wire_begin(graph, GRAPH_OUTPUT);
    add_string(graph, VALUE_INFO_NAME, name);
    wire_end(graph, start);
}

// Attributes

// For an attribute that the op does not declare.
static enum attr_kind kind_by_looks(struct scanner ahead) {
    if (isalpha((unsigned char)scan_peek(&ahead)) && scan_is_at_tensor(&ahead)) return ATTR_TENSOR;
    scan_take(&ahead, '[');
    if (scan_peek(&ahead) == '\'') return ATTR_STRING;
    return ahead.at[strspn(ahead.at, "-0123456789")] == '.' ? ATTR_FLOAT : ATTR_INT;
}

// Gives AttributeProto.type.
static uint64_t read_plain_attr(struct onnx_reader *reader, enum attr_kind kind, struct text *out) {
    enum { FLOAT = 1, INT, STRING, LIST_OF = 5 };
    if (kind == ATTR_INT && isalpha((unsigned char)scan_peek(reader->scanner))) {
        wire_add_varint(out, ATTRIBUTE_I, read_dtype_number(reader));
        return INT;
    }
    struct attr attr = read_values(reader, kind);
    for (int i = 0; i < attr.count; i++) {
        if (kind == ATTR_FLOAT) wire_add_float(out, attr.is_list ? ATTRIBUTE_FLOATS : ATTRIBUTE_F, attr.floats[i]);
        if (kind == ATTR_INT) wire_add_varint(out, attr.is_list ? ATTRIBUTE_INTS : ATTRIBUTE_I, (uint64_t)attr.ints[i]);
        if (kind == ATTR_STRING) wire_add_bytes(out, attr.is_list ? ATTRIBUTE_STRINGS : ATTRIBUTE_S, attr.strings[i]);
    }
    return (kind == ATTR_FLOAT ? FLOAT : kind == ATTR_INT ? INT : STRING) + (attr.is_list ? LIST_OF : 0);
}

// Gives AttributeProto.type.
static uint64_t read_reference(struct onnx_reader *reader, const struct op_attr *declared, struct text *out) {
    enum { FLOAT = 1, INT, STRING, TENSOR, LIST_OF = 5 };
    add_string(out, ATTRIBUTE_REF_ATTR_NAME, read_name(reader));
    enum attr_kind kind = declared ? declared->fallback.kind : ATTR_FLOAT;
    uint64_t type = kind == ATTR_FLOAT ? FLOAT : kind == ATTR_INT ? INT : kind == ATTR_STRING ? STRING : TENSOR;
    return type + (declared && declared->fallback.is_list ? LIST_OF : 0);
}

// `declared` may be NULL.
static void read_attr(struct onnx_reader *reader, const struct op_attr *declared, const char *name, uint32_t number,
                      struct text *out) {
    enum { TENSOR = 4, GRAPH = 5, TYPE = 13 };
    enum attr_kind kind = declared ? declared->fallback.kind : kind_by_looks(*reader->scanner);
    size_t start = wire_begin(out, number);
    add_string(out, ATTRIBUTE_NAME, name);
    uint64_t type = kind == ATTR_TENSOR ? TENSOR : kind == ATTR_FUNC ? GRAPH : TYPE;
    if (scan_take(reader->scanner, '@')) {
        type = read_reference(reader, declared, out);
    } else if (kind == ATTR_TENSOR) {
        read_tensor(reader, out, ATTRIBUTE_T, "");
    } else if (kind == ATTR_TYPE) {
        read_type(reader, out, ATTRIBUTE_TP);
    } else if (kind == ATTR_FUNC) {
        const struct bytes *body = strmap_get(&reader->bodies, read_values(reader, ATTR_FUNC).strings[0]);
        if (!body) scan_fail(reader->scanner, "no such function has been defined");
        wire_add_bytes(out, ATTRIBUTE_G, *body);
    } else {
        type = read_plain_attr(reader, kind, out);
    }
    wire_add_varint(out, ATTRIBUTE_TYPE, type);
    wire_end(out, start);
}

// Nodes

static void add_opset(struct text *out, uint32_t number, const char *domain, int version) {
    size_t start = wire_begin(out, number);
    add_string(out, OPERATOR_SET_ID_DOMAIN, domain);
    wire_add_varint(out, OPERATOR_SET_ID_VERSION, (uint64_t)version);
    wire_end(out, start);
}

static void import_domain(struct onnx_reader *reader, const char *domain, int version) {
    if (strmap_get(&reader->domains, bytes_of(domain))) return;
    CHECK(reader, strmap_put(&reader->domains, bytes_of(domain), reader));
    add_opset(&reader->opsets, MODEL_OPSET_IMPORT, domain, version);
}

// What comes before the last dot is the domain.
static const struct op_def *read_op(struct onnx_reader *reader, struct text *node) {
    const char *written = read_name(reader), *dot = strrchr(written, '.'), *name = dot ? dot + 1 : written;
    const char *domain = keep(reader, (struct bytes){written, dot ? (size_t)(dot - written) : 0});
    import_domain(reader, domain, 1);
    add_string(node, NODE_OP_TYPE, name);
    if (dot) add_string(node, NODE_DOMAIN, domain);
    struct opset opset = {strcmp(domain, "com.microsoft") == 0 ? DIALECT_MICROSOFT : DIALECT_ONNX, reader->opset};
    struct op_def *op = NULL;
    CHECK(reader, op_def_load(&reader->arena, opset, name, &op));
    return op;
}

// Bit i is for the output at position i.
static uint64_t usual_outputs(const struct op_def *op) {
    uint64_t wanted = 1;
    for (int i = 0; i < op->output_count; i++) wanted |= (uint64_t)(op->outputs[i].presence == ARG_REQUIRED) << i;
    return wanted;
}

static uint64_t read_wanted_outputs(struct onnx_reader *reader) {
    struct attr given = read_values(reader, ATTR_INT);
    uint64_t wanted = 0;
    for (int i = 0; i < given.count; i++) {
        if ((uint64_t)given.ints[i] >= 64) scan_fail(reader->scanner, "too many outputs");
        wanted |= ((uint64_t)1 << given.ints[i]) - !given.is_list;
    }
    return wanted;
}

static void add_outputs(struct onnx_reader *reader, const char *name, uint64_t wanted, struct text *node) {
    for (int i = 0; i < 64 && wanted >> i; i++) {
        const char *own = i == __builtin_ctzll(wanted) ? name : numbered(reader, name, ':', i);
        add_string(node, NODE_OUTPUT, wanted >> i & 1 ? own : "");
    }
}

static void read_call(struct onnx_reader *reader, const char *name) {
    struct scanner *scanner = reader->scanner;
    SCOPED(text) node = {0};
    const struct op_def *op = read_op(reader, &node);
    uint64_t wanted = usual_outputs(op);
    scan_expect(scanner, '(');
    while (scan_more(scanner, ')')) {
        if (!scan_is_at_word_before(scanner, '=')) {
            add_string(&node, NODE_INPUT, scan_take_word(scanner, "_") ? "" : onnx_read_operand(reader).name);
            continue;
        }
        const char *attr = read_name(reader);
        scan_expect(scanner, '=');
        if (strcmp(attr, "outputs") == 0)
            wanted = read_wanted_outputs(reader);
        else if (strcmp(attr, "name") == 0)
            wire_add_bytes(&node, NODE_NAME, read_values(reader, ATTR_STRING).strings[0]);
        else if (strcmp(attr, "overload") == 0)
            wire_add_bytes(&node, NODE_OVERLOAD, read_values(reader, ATTR_STRING).strings[0]);
        else
            read_attr(reader, op_find_attr(op, attr), attr, NODE_ATTRIBUTE, &node);
    }
    add_outputs(reader, name, wanted, &node);
    CHECK(reader, text_status(&node));
    wire_add_bytes(&reader->graph, GRAPH_NODE, text_bytes(&node));
}

// Reads a tensor, Input(...) or Op(...). A NULL `name` is made up.
static const char *read_value(struct onnx_reader *reader, const char *name) {
    struct scanner *scanner = reader->scanner;
    bool is_tensor = scan_is_at_tensor(scanner);
    if (!name) {
        struct scanner ahead = *scanner;
        name = numbered(reader, is_tensor ? "Tensor" : keep(reader, scan_word(&ahead)), '.', reader->made_up_names++);
    }
    if (is_tensor) {
        read_tensor(reader, &reader->graph, GRAPH_INITIALIZER, name);
    } else if (scan_take_word(scanner, "Input")) {
        scan_expect(scanner, '(');
        read_value_info(reader, GRAPH_INPUT, name);
        if (scan_take(scanner, ',')) read_tensor(reader, &reader->graph, GRAPH_INITIALIZER, name);
        scan_expect(scanner, ')');
    } else {
        read_call(reader, name);
    }
    return name;
}

struct graph_operand onnx_read_operand(struct onnx_reader *reader) {
    struct scanner *scanner = reader->scanner;
    if (scan_is_at_tensor(scanner)) return (struct graph_operand){read_value(reader, NULL)};
    bool is_call = scan_is_at_word_before(scanner, '(');
    const char *name = is_call ? read_value(reader, NULL) : read_name(reader);
    if (!scan_take(scanner, ':')) return (struct graph_operand){name, is_call};
    int64_t position = read_values(reader, ATTR_INT).ints[0];
    return (struct graph_operand){position ? numbered(reader, name, ':', position) : name};
}

// Graphs

static void read_results(struct onnx_reader *reader) {
    do {
        const char *name = onnx_read_operand(reader).name;
        if (scan_take_word(reader->scanner, "as"))
            read_value_info(reader, GRAPH_OUTPUT, name);
        else
            onnx_add_output(&reader->graph, name);
    } while (scan_take(reader->scanner, ','));
}

static void read_nodes_and_results(struct onnx_reader *reader) {
    while (!scan_take_word(reader->scanner, "return")) {
        if (!onnx_read_definition(reader)) scan_fail(reader->scanner, "expected a node or `return`");
    }
    read_results(reader);
    CHECK(reader, text_status(&reader->graph));
}

static void read_function(struct onnx_reader *reader) {
    struct scanner *scanner = reader->scanner;
    struct text outer = reader->graph;
    reader->graph = (struct text){0};
    const char *name = read_name(reader);
    add_string(&reader->graph, GRAPH_NAME, name);
    scan_expect(scanner, '(');
    while (scan_more(scanner, ')')) {
        const char *parameter = read_name(reader);
        scan_expect(scanner, ':');
        read_value_info(reader, GRAPH_INPUT, parameter);
    }
    read_nodes_and_results(reader);
    struct bytes *body = NULL;
    CHECK(reader, ARENA_NEW(&reader->arena, body, 1));
    *body = (struct bytes){keep(reader, text_bytes(&reader->graph)), reader->graph.size};
    CHECK(reader, strmap_put(&reader->bodies, bytes_of(name), body));
    text_free(&reader->graph);
    reader->graph = outer;
}

// Local functions

// Inputs, and defaults for attributes.
static void read_local_parameters(struct onnx_reader *reader, struct text *function) {
    scan_expect(reader->scanner, '(');
    while (scan_more(reader->scanner, ')')) {
        const char *name = read_name(reader);
        if (!scan_take(reader->scanner, '='))
            add_string(function, FUNCTION_INPUT, name);
        else if (strcmp(name, "overload") == 0)
            wire_add_bytes(function, FUNCTION_OVERLOAD, read_values(reader, ATTR_STRING).strings[0]);
        else if (strcmp(name, "opset") == 0)
            reader->opset = (int)read_values(reader, ATTR_INT).ints[0];
        else if (scan_take(reader->scanner, '?'))
            add_string(function, FUNCTION_ATTRIBUTE, name);
        else
            read_attr(reader, NULL, name, FUNCTION_ATTRIBUTE_PROTO, function);
    }
}

// A function has no initializers, so each becomes a Constant.
static void add_constant(struct onnx_reader *reader, struct bytes tensor, struct text *function) {
    enum { TENSOR = 4 };
    struct bytes name = {0};
    CHECK(reader, wire_find(tensor, TENSOR_NAME, &name));
    size_t node = wire_begin(function, FUNCTION_NODE);
    add_string(function, NODE_OP_TYPE, "Constant");
    wire_add_bytes(function, NODE_OUTPUT, name);
    size_t attr = wire_begin(function, NODE_ATTRIBUTE);
    add_string(function, ATTRIBUTE_NAME, "value");
    wire_add_bytes(function, ATTRIBUTE_T, tensor);
    wire_add_varint(function, ATTRIBUTE_TYPE, TENSOR);
    wire_end(function, attr);
    wire_end(function, node);
}

static void add_local_body(struct onnx_reader *reader, struct bytes graph, struct text *function) {
    struct wire_reader fields = wire_read(graph);
    for (struct wire_field field; wire_next(&fields, &field);) {
        struct bytes name = {0};
        if (field.number == GRAPH_NODE) wire_add_bytes(function, FUNCTION_NODE, field.bytes);
        if (field.number == GRAPH_INITIALIZER) add_constant(reader, field.bytes, function);
        if (field.number != GRAPH_OUTPUT) continue;
        CHECK(reader, wire_find(field.bytes, VALUE_INFO_NAME, &name));
        wire_add_bytes(function, FUNCTION_OUTPUT, name);
    }
}

static void read_local_function(struct onnx_reader *reader) {
    SCOPED(text) function = {0};
    const char *written = read_name(reader), *dot = strrchr(written, '.');
    if (!dot) scan_fail(reader->scanner, "expected a domain before the function's name");
    const char *domain = keep(reader, (struct bytes){written, (size_t)(dot - written)});
    add_string(&function, FUNCTION_NAME, dot + 1);
    add_string(&function, FUNCTION_DOMAIN, domain);
    int model_opset = reader->opset;
    read_local_parameters(reader, &function);
    add_opset(&function, FUNCTION_OPSET_IMPORT, "", reader->opset);
    add_opset(&function, FUNCTION_OPSET_IMPORT, domain, 1);
    struct text outer = reader->graph;
    reader->graph = (struct text){0};
    read_nodes_and_results(reader);
    add_local_body(reader, text_bytes(&reader->graph), &function);
    CHECK(reader, text_status(&function));
    wire_add_bytes(&reader->functions, MODEL_FUNCTIONS, text_bytes(&function));
    text_free(&reader->graph);
    reader->graph = outer;
    reader->opset = model_opset;
}

bool onnx_read_definition(struct onnx_reader *reader) {
    if (scan_is_at_word_before(reader->scanner, '=')) {
        const char *name = read_name(reader);
        scan_expect(reader->scanner, '=');
        read_value(reader, name);
    } else if (scan_take_word(reader->scanner, "function")) {
        read_function(reader);
    } else if (scan_take_word(reader->scanner, "local")) {
        read_local_function(reader);
    } else if (scan_take_word(reader->scanner, "return")) {
        read_results(reader);
    } else {
        return false;
    }
    return true;
}

// Models

bool scan_is_at_onnx(const struct scanner *scanner) {
    struct scanner ahead = *scanner;
    return scan_take_word(&ahead, "opset");
}

void onnx_reader_start(struct onnx_reader *reader, struct scanner *scanner) {
    *reader = (struct onnx_reader){scanner};
    if (!scan_take_word(scanner, "opset")) scan_fail(scanner, "expected `opset`");
    reader->opset = (int)read_values(reader, ATTR_INT).ints[0];
    import_domain(reader, "", reader->opset);
    add_string(&reader->graph, GRAPH_NAME, "main");
}

void onnx_reader_free(struct onnx_reader *reader) {
    text_free(&reader->graph);
    text_free(&reader->opsets);
    text_free(&reader->functions);
    strmap_free(&reader->bodies);
    strmap_free(&reader->domains);
    arena_free(&reader->arena);
}

void onnx_reader_write(const struct onnx_reader *reader, struct bytes more, struct text *out) {
    wire_add_varint(out, MODEL_IR_VERSION, IR_VERSION);
    wire_add_header(out, MODEL_GRAPH, reader->graph.size + more.size);
    text_append(out, reader->graph.data, reader->graph.size);
    text_append(out, more.data, more.size);
    text_append(out, reader->opsets.data, reader->opsets.size);
    text_append(out, reader->functions.data, reader->functions.size);
    assert_false(out->failed || reader->graph.failed || reader->opsets.failed || reader->functions.failed);
}

void scan_onnx_file(struct scanner *scanner, struct text *out) {
    SCOPED(onnx_reader) reader = {0};
    onnx_reader_start(&reader, scanner);
    while (scan_peek(scanner)) {
        if (!onnx_read_definition(&reader)) scan_fail(scanner, "expected a node, a function or `return`");
    }
    onnx_reader_write(&reader, (struct bytes){0}, out);
}
