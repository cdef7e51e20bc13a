#include "proto/text_format.h"

#include "base/interrupt.h"
#include "base/suggest.h"
#include "proto/lexer.h"
#include "proto/meta_graph.fields.h"
#include "proto/meta_graph.pb-c.h"
#include "proto/unused_fields.h"
#include "proto/wire.h"

#include <errno.h>
#include <stdlib.h>

enum { MOST_DEPTH = 100, LONGEST_WORD = 400 };

// Throughout, a NULL descriptor stands for a message or field that is being skipped.
struct text_parser {
    struct lexer lexer;
    struct text *out;
    int depth;
    const struct mapped_file *file;
    const char *forgotten_end;
};

// Scalars

struct text_scalar {
    bool negative;
    char word[LONGEST_WORD + 1];
};

// In decimal, octal or hexadecimal.
static bool integer_value(const struct text_scalar *scalar, int64_t least, uint64_t most, uint64_t *out) {
    char *end = NULL;
    errno = 0;
    uint64_t size = strtoull(scalar->word, &end, 0);
    *out = scalar->negative ? -size : size;
    return !*end && !errno && size <= (scalar->negative ? -(uint64_t)least : most);
}

static bool real_value(const struct text_scalar *scalar, double *out) {
    char *end = NULL;
    double size = strtod(scalar->word, &end);
    *out = scalar->negative ? -size : size;
    return end > scalar->word && (!*end || ((*end == 'f' || *end == 'F') && !end[1]));
}

static bool bool_value(const struct text_scalar *scalar, uint64_t *out) {
    static const char *const spellings[] = {"false", "true", "False", "True", "f", "t"};
    for (size_t i = 0; i < ARRAY_SIZE(spellings) && !scalar->negative; i++) {
        *out = i % 2;
        if (strcmp(scalar->word, spellings[i]) == 0) return true;
    }
    return integer_value(scalar, 0, 1, out);
}

static bool enum_value(const struct text_scalar *scalar, const ProtobufCEnumDescriptor *descriptor, uint64_t *out) {
    const ProtobufCEnumValue *named = protobuf_c_enum_descriptor_get_value_by_name(descriptor, scalar->word);
    if (!named || scalar->negative) return integer_value(scalar, INT32_MIN, INT32_MAX, out);
    *out = (uint64_t)named->value;
    return true;
}

// Covers the types that our schemas use. Writes nothing if the scalar is not a value of the field.
static bool add_scalar(struct text *out, const ProtobufCFieldDescriptor *field, const struct text_scalar *scalar) {
    uint64_t integer = 0;
    double real = 0;
    bool valid = false;
    switch (field->type) {
    case PROTOBUF_C_TYPE_FLOAT:
    case PROTOBUF_C_TYPE_DOUBLE: valid = real_value(scalar, &real); break;
    case PROTOBUF_C_TYPE_BOOL: valid = bool_value(scalar, &integer); break;
    case PROTOBUF_C_TYPE_ENUM: valid = enum_value(scalar, field->descriptor, &integer); break;
    case PROTOBUF_C_TYPE_INT32: valid = integer_value(scalar, INT32_MIN, INT32_MAX, &integer); break;
    case PROTOBUF_C_TYPE_INT64: valid = integer_value(scalar, INT64_MIN, INT64_MAX, &integer); break;
    case PROTOBUF_C_TYPE_UINT32: valid = integer_value(scalar, 0, UINT32_MAX, &integer); break;
    case PROTOBUF_C_TYPE_UINT64: valid = integer_value(scalar, 0, UINT64_MAX, &integer); break;
    default: break;
    }
    if (!valid) return false;
    switch (field->type) {
    case PROTOBUF_C_TYPE_FLOAT: wire_add_float(out, field->id, (float)real); break;
    case PROTOBUF_C_TYPE_DOUBLE: wire_add_double(out, field->id, real); break;
    default: wire_add_varint(out, field->id, integer); break;
    }
    return true;
}

static gdbg_status *parse_scalar(struct text_parser *parser, const ProtobufCFieldDescriptor *field) {
    const char *where = parser->lexer.at;
    struct text_scalar scalar;
    scalar.negative = lexer_take(&parser->lexer, '-');
    struct bytes word = lexer_take_word(&parser->lexer);
    if (!word.size) return lexer_expected(&parser->lexer, "a number or a name");
    if (!field) return NULL;
    if (word.size <= LONGEST_WORD) {
        *(char *)mempcpy(scalar.word, word.data, word.size) = '\0';
        if (add_scalar(parser->out, field, &scalar)) return NULL;
    }
    return lexer_locate(
        &parser->lexer, where,
        INVALID("%s%.*s is not a value that '%s' can have", scalar.negative ? "-" : "", BYTES_ARGS(word), field->name));
}

// Messages

static gdbg_status *parse_fields(struct text_parser *parser, const ProtobufCMessageDescriptor *descriptor, int close);

static bool at_message(const struct lexer *lexer) { return lexer_peek(lexer) == '{' || lexer_peek(lexer) == '<'; }

static gdbg_status *parse_message(struct text_parser *parser, const ProtobufCMessageDescriptor *descriptor,
                                  uint32_t number) {
    struct lexer *lexer = &parser->lexer;
    if (!at_message(lexer)) return lexer_expected(lexer, "'{'");
    if (parser->depth == MOST_DEPTH) {
        return lexer_locate(lexer, lexer->at, INVALID("messages are nested more than %d deep", MOST_DEPTH));
    }
    const char *opening = lexer->at;
    char close = *opening == '{' ? '}' : '>';
    lexer_take(lexer, *opening);
    size_t start = descriptor ? wire_begin(parser->out, number) : 0;
    parser->depth++;
    TRY(parse_fields(parser, descriptor, close));
    parser->depth--;
    if (!lexer_take(lexer, close)) {
        return lexer_locate(lexer, opening, INVALID("the text ends before this '%c' is closed", *opening));
    }
    if (descriptor) wire_end(parser->out, start);
    return NULL;
}

static gdbg_status *parse_value(struct text_parser *parser, const ProtobufCFieldDescriptor *field) {
    if (!field) {
        if (at_message(&parser->lexer)) return parse_message(parser, NULL, 0);
        return lexer_at_string(&parser->lexer) ? lexer_take_strings(&parser->lexer, NULL) : parse_scalar(parser, NULL);
    }
    if (field->type == PROTOBUF_C_TYPE_MESSAGE) return parse_message(parser, field->descriptor, field->id);
    if (field->type != PROTOBUF_C_TYPE_STRING && field->type != PROTOBUF_C_TYPE_BYTES) {
        return parse_scalar(parser, field);
    }
    size_t start = wire_begin(parser->out, field->id);
    TRY(lexer_take_strings(&parser->lexer, parser->out));
    wire_end(parser->out, start);
    return NULL;
}

// What follows a field's name: one value, or a list of them in brackets.
static gdbg_status *parse_values(struct text_parser *parser, const ProtobufCFieldDescriptor *field) {
    struct lexer *lexer = &parser->lexer;
    bool needs_colon = field ? field->type != PROTOBUF_C_TYPE_MESSAGE : !at_message(lexer) && lexer_peek(lexer) != '[';
    if (!lexer_take(lexer, ':') && needs_colon) return lexer_expected(lexer, "':'");
    bool repeats = !field || field->label == PROTOBUF_C_LABEL_REPEATED;
    if (!repeats || !lexer_take(lexer, '[')) return parse_value(parser, field);
    if (lexer_take(lexer, ']')) return NULL;
    do {
        TRY(parse_value(parser, field));
    } while (lexer_take(lexer, ','));
    return lexer_take(lexer, ']') ? NULL : lexer_expected(lexer, "',' or ']'");
}

// An extension, or an Any written out as `[host/package.Type] {...}`. The only such type of use to us is an asset.
static gdbg_status *parse_bracketed_field(struct text_parser *parser, const ProtobufCMessageDescriptor *descriptor) {
    struct bytes url = {0};
    const char *where = parser->lexer.at;
    TRY(lexer_take_bracketed(&parser->lexer, &url));
    if (descriptor && descriptor != &pb__any__descriptor) {
        return lexer_locate(&parser->lexer, where,
                            INVALID("%s has no field '[%.*s]'", descriptor->short_name, BYTES_ARGS(url)));
    }
    if (descriptor != &pb__any__descriptor || !bytes_is(url, "type.googleapis.com/tensorflow.AssetFileDef")) {
        return parse_values(parser, NULL);
    }
    wire_add_bytes(parser->out, ANY_TYPE_URL, url);
    lexer_take(&parser->lexer, ':');
    return parse_message(parser, &pb__asset_file_def__descriptor, ANY_VALUE);
}

static const ProtobufCFieldDescriptor *find_field(const ProtobufCMessageDescriptor *descriptor, struct bytes name) {
    for (unsigned i = 0; descriptor && name.size && i < descriptor->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &descriptor->fields[i];
        if (field->name[0] == name.data[0] && bytes_is(name, field->name)) return field;
    }
    return NULL;
}

static bool is_unused(const ProtobufCMessageDescriptor *descriptor, struct bytes name) {
    for (const char *const *unused = unused_fields_of(descriptor); *unused; unused++) {
        if (bytes_is(name, *unused)) return true;
    }
    return false;
}

static gdbg_status *no_such_field(const ProtobufCMessageDescriptor *descriptor, struct bytes name) {
    struct suggestions near = {.wanted = name};
    for (unsigned i = 0; i < descriptor->n_fields; i++) suggestions_offer(&near, descriptor->fields[i].name);
    for (const char *const *unused = unused_fields_of(descriptor); *unused; unused++) suggestions_offer(&near, *unused);
    gdbg_status *status = INVALID("%s has no field '%.*s'", descriptor->short_name, BYTES_ARGS(name));
    for (unsigned i = 0; !near.count && i < descriptor->n_fields; i++)
        status = status_append(status, "%s%s", i ? ", " : "; its fields include ", descriptor->fields[i].name);
    return suggestions_attach(&near, status);
}

// No message of ours has more than one `oneof`.
static const char *find_rival(const ProtobufCMessageDescriptor *descriptor, const ProtobufCFieldDescriptor *field,
                              uint64_t seen) {
    for (unsigned i = 0; seen && field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF && i < descriptor->n_fields; i++) {
        const ProtobufCFieldDescriptor *other = &descriptor->fields[i];
        if (other->flags & PROTOBUF_C_FIELD_FLAG_ONEOF && seen >> other->id % 64 & 1) return other->name;
    }
    return NULL;
}

// `seen` has a bit for each field, by number, that may come only once and has come. At the top, as in two files joined
// end to end, any field may come again.
static gdbg_status *parse_named_field(struct text_parser *parser, const ProtobufCMessageDescriptor *descriptor,
                                      uint64_t *seen) {
    struct bytes name = lexer_take_word(&parser->lexer);
    if (!name.size) return lexer_expected(&parser->lexer, "the name of a field");
    const ProtobufCFieldDescriptor *field = find_field(descriptor, name);
    if (descriptor && !field && !is_unused(descriptor, name))
        return lexer_locate(&parser->lexer, name.data, no_such_field(descriptor, name));
    if (descriptor && field && field->label != PROTOBUF_C_LABEL_REPEATED && parser->depth > 0) {
        uint64_t bit = UINT64_C(1) << field->id % 64;
        if (*seen & bit) return lexer_locate(&parser->lexer, name.data, INVALID("'%s' is given twice", field->name));
        const char *rival = find_rival(descriptor, field, *seen);
        if (rival)
            return lexer_locate(&parser->lexer, name.data,
                                INVALID("'%s' cannot be given along with '%s'", field->name, rival));
        *seen |= bit;
    }
    return parse_values(parser, field);
}

// Stops at `close` or at the end of the text.
static gdbg_status *parse_fields(struct text_parser *parser, const ProtobufCMessageDescriptor *descriptor, int close) {
    struct lexer *lexer = &parser->lexer;
    for (uint64_t seen = 0; lexer_peek(lexer) != close && lexer_peek(lexer) != EOF;) {
        TRY(lexer_take(lexer, '[') ? parse_bracketed_field(parser, descriptor)
                                   : parse_named_field(parser, descriptor, &seen));
        if (!lexer_take(lexer, ',')) lexer_take(lexer, ';');
        TRY(interrupt_check());
        mapped_file_forget_to(parser->file, &parser->forgotten_end, lexer->at);
    }
    return NULL;
}

gdbg_status *text_format_encode(const ProtobufCMessageDescriptor *descriptor, const struct mapped_file *file,
                                struct text *out) {
    struct text_parser parser = {.lexer = lexer_start(file->bytes), .out = out, .file = file};
    parser.forgotten_end = parser.lexer.start;
    TRY(parse_fields(&parser, descriptor, EOF));
    return text_status(out);
}

bool text_format_starts(const ProtobufCMessageDescriptor *descriptor, struct bytes text) {
    struct lexer lexer = lexer_start(text);
    struct bytes name = lexer_take_word(&lexer);
    return find_field(descriptor, name) || is_unused(descriptor, name);
}
