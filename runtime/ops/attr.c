#include "runtime/ops/attr.h"

#include "runtime/tensor/strided.h"

#include <ctype.h>
#include <inttypes.h>

gdbg_status *literal_expand(const struct literal *literal, gdbg_tensor **out) {
    gdbg_tensor *stored = literal->stored;
    if (shape_equal(&stored->shape, &literal->shape)) {
        *out = tensor_retain(stored);
        return NULL;
    }
    AUTO(gdbg_tensor) tensor = NULL;
    TRY(tensor_zeros(stored->dtype, &literal->shape, &tensor));
    size_t given = MIN(stored->count, tensor->count), size = dtype_size(stored->dtype);
    if (given) {
        char *elements = tensor->data;
        memcpy(elements, stored->data, given * size);
        struct strided_box rest = {1, {{(int64_t)(tensor->count - given), 1, 0}}};
        strided_copy(NULL, elements + given * size, elements + (given - 1) * size, size, &rest);
    }
    TRY(tensor_seal(tensor));
    *out = STEAL(tensor);
    return NULL;
}

const char *attr_kind_name(enum attr_kind kind) {
    static const char *const names[] = {"nothing", "int", "bool", "type", "float", "string", "func", "shape", "tensor"};
    return names[kind];
}

static bool take(const char **cursor, char c) {
    if (**cursor != c) return false;
    ++*cursor;
    return true;
}

static struct bytes take_word(const char **cursor) {
    struct bytes word = {*cursor, 0};
    while (isalnum((unsigned char)word.data[word.size]) || word.data[word.size] == '_') word.size++;
    *cursor += word.size;
    return word;
}

static gdbg_status *parse_int(const char **cursor, int64_t *out) {
    char *end = NULL;
    *out = strtoll(*cursor, &end, 10);
    if (end == *cursor) return INVALID("expected an integer at '%.20s'", *cursor);
    *cursor = end;
    return NULL;
}

static gdbg_status *parse_string(struct arena *arena, const char **cursor, struct bytes *out) {
    const char *close = take(cursor, '\'') ? strchr(*cursor, '\'') : NULL;
    if (!close) return INVALID("expected a quoted string at '%.20s'", *cursor);
    char *string = NULL;
    TRY(ARENA_NEW(arena, string, close - *cursor + 1));
    size_t size = 0;
    for (const char *at = *cursor; at < close; size++) {
        bool escaped = *at == '%' && close - at > 2;
        string[size] = (char)(escaped ? strtol((char[]){at[1], at[2], '\0'}, NULL, 16) : *at);
        at += escaped ? 3 : 1;
    }
    *cursor = close + 1;
    *out = (struct bytes){string, size};
    return NULL;
}

static gdbg_status *parse_shape(const char **cursor, struct shape *out) {
    *out = (struct shape){.rank = take(cursor, '?') ? SHAPE_UNKNOWN : 0};
    if (out->rank == SHAPE_UNKNOWN) return NULL;
    if (!take(cursor, '(')) return INVALID("expected a shape at '%.20s'", *cursor);
    while (!take(cursor, ')')) {
        int64_t dim = 0;
        TRY(parse_int(cursor, &dim));
        TRY(shape_append(out, dim));
        take(cursor, ',');
    }
    return NULL;
}

// Appends one value to `values`, as raw bytes.
static gdbg_status *parse_value(struct arena *arena, const char **cursor, enum attr_kind kind, struct text *values) {
    union {
        int64_t integer;
        float real;
        struct bytes string;
        struct shape shape;
    } value = {0};
    size_t size = sizeof value.integer;
    const char *start = *cursor;
    switch (kind) {
    case ATTR_INT: TRY(parse_int(cursor, &value.integer)); break;
    case ATTR_BOOL: value.integer = bytes_is(take_word(cursor), "true"); break;
    case ATTR_TYPE: value.integer = dtype_from_name(take_word(cursor)); break;
    case ATTR_FLOAT:
        value.real = strtof(start, (char **)cursor);
        size = sizeof value.real;
        break;
    case ATTR_STRING:
    case ATTR_FUNC:
        TRY(parse_string(arena, cursor, &value.string));
        size = sizeof value.string;
        break;
    case ATTR_SHAPE:
        TRY(parse_shape(cursor, &value.shape));
        size = sizeof value.shape;
        break;
    default: break;
    }
    if (*cursor == start) return INVALID("expected a value of kind %s at '%.20s'", attr_kind_name(kind), start);
    text_append(values, &value, size);
    return text_status(values);
}

gdbg_status *attr_parse(struct arena *arena, const char **cursor, struct attr *attr) {
    SCOPED(text) values = {0};
    attr->is_list = take(cursor, '[');
    for (attr->count = 0; attr->is_list ? !take(cursor, ']') : attr->count == 0; attr->count++) {
        TRY(parse_value(arena, cursor, attr->kind, &values));
        if (attr->is_list) take(cursor, ',');
    }
    return ALLOCATED(attr->values = arena_copy(arena, values.data, values.size, 1));
}

static void format_value(const struct attr *attr, int i, struct text *out) {
    switch (attr->kind) {
    case ATTR_INT: text_printf(out, "%" PRId64, attr->ints[i]); break;
    case ATTR_BOOL: text_add(out, attr->ints[i] ? "true" : "false"); break;
    case ATTR_TYPE: text_add(out, dtype_name((enum dtype)attr->ints[i])); break;
    case ATTR_FLOAT: text_printf(out, "%g", attr->floats[i]); break;
    case ATTR_STRING:
        text_add(out, "\"");
        text_add_printable(out, attr->strings[i]);
        text_add(out, "\"");
        break;
    case ATTR_FUNC: text_add_printable(out, attr->strings[i]); break;
    case ATTR_SHAPE: text_add(out, SHAPE_TEXT(&attr->shapes[i])); break;
    case ATTR_TENSOR:
        text_printf(out, "%s %s", dtype_name(attr->tensors[i].stored->dtype), SHAPE_TEXT(&attr->tensors[i].shape));
        break;
    case ATTR_NONE: break;
    }
}

void attr_format(const struct attr *attr, struct text *out) {
    if (attr->is_list) text_add(out, "[");
    for (int i = 0; i < attr->count; i++) {
        if (i) text_add(out, ", ");
        format_value(attr, i, out);
    }
    if (attr->is_list) text_add(out, "]");
}
