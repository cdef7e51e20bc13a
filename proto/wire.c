#include "proto/wire.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "fixed-width values are copied as they are");

enum { LONGEST_VARINT = 10, TYPE_BITS = 3 };

static bool fail(struct wire_reader *reader, enum wire_fault fault) {
    reader->fault = fault;
    reader->rest.size = 0;
    return false;
}

static void skip(struct wire_reader *reader, size_t size) {
    reader->rest.data += size;
    reader->rest.size -= size;
}

static inline bool take_varint(struct wire_reader *reader, uint64_t *out) {
    const unsigned char *bytes = (const unsigned char *)reader->rest.data;
    size_t most = MIN(reader->rest.size, LONGEST_VARINT);
    uint64_t value = 0;
    for (size_t i = 0; i < most; i++) {
        value |= (uint64_t)(bytes[i] & 0x7f) << (7 * i);
        if (bytes[i] < 0x80) {
            skip(reader, i + 1);
            *out = value;
            return true;
        }
    }
    return fail(reader, most < LONGEST_VARINT ? WIRE_TRUNCATED : WIRE_MALFORMED);
}

static inline bool take_fixed(struct wire_reader *reader, size_t size, uint64_t *out) {
    if (reader->rest.size < size) return fail(reader, WIRE_TRUNCATED);
    *out = 0;
    memcpy(out, reader->rest.data, size);
    skip(reader, size);
    return true;
}

static inline bool take_value(struct wire_reader *reader, enum wire_type type, uint64_t *value) {
    switch (type) {
    case WIRE_VARINT: return take_varint(reader, value);
    case WIRE_FIXED32: return take_fixed(reader, sizeof(uint32_t), value);
    case WIRE_FIXED64: return take_fixed(reader, sizeof(uint64_t), value);
    default: return fail(reader, WIRE_MALFORMED);
    }
}

bool wire_next_value(struct wire_reader *reader, enum wire_type type, uint64_t *value) {
    return reader->rest.size && take_value(reader, type, value);
}

bool wire_next(struct wire_reader *reader, struct wire_field *field) {
    uint64_t tag = 0;
    *field = (struct wire_field){0};
    if (!reader->rest.size || !take_varint(reader, &tag)) return false;
    if (tag >> TYPE_BITS == 0 || tag > UINT32_MAX) return fail(reader, WIRE_MALFORMED);
    field->number = (uint32_t)(tag >> TYPE_BITS);
    field->type = (enum wire_type)(tag & ((1 << TYPE_BITS) - 1));
    if (field->type != WIRE_BYTES) {
        const char *start = reader->rest.data;
        if (!take_value(reader, field->type, &field->value)) return false;
        field->bytes = (struct bytes){start, (size_t)(reader->rest.data - start)};
        return true;
    }
    uint64_t size = 0;
    if (!take_varint(reader, &size)) return false;
    field->bytes = (struct bytes){reader->rest.data, MIN(size, reader->rest.size)};
    if (size > reader->rest.size) return fail(reader, WIRE_TRUNCATED);
    skip(reader, size);
    return true;
}

gdbg_status *wire_status(const struct wire_reader *reader) {
    switch (reader->fault) {
    case WIRE_TRUNCATED: return status_new(GDBG_DATA_LOSS, "the data is truncated or corrupt: it ends inside a field");
    case WIRE_MALFORMED: return status_new(GDBG_DATA_LOSS, "the data is corrupt: a field is not valid protobuf");
    default: return NULL;
    }
}

gdbg_status *wire_find(struct bytes message, uint32_t number, struct bytes *out) {
    struct wire_reader reader = wire_read(message);
    for (struct wire_field field; wire_next(&reader, &field);) {
        if (wire_is(&field, number, WIRE_BYTES)) *out = field.bytes;
    }
    return wire_status(&reader);
}

static size_t encode_varint(uint64_t value, unsigned char bytes[LONGEST_VARINT]) {
    size_t size = 0;
    for (; value >= 0x80; value >>= 7) bytes[size++] = (unsigned char)(value | 0x80);
    bytes[size++] = (unsigned char)value;
    return size;
}

size_t wire_varint_size(uint64_t value) { return encode_varint(value, (unsigned char[LONGEST_VARINT]){0}); }

void wire_put_varint(struct text *out, uint64_t value) {
    unsigned char bytes[LONGEST_VARINT];
    text_append(out, bytes, encode_varint(value, bytes));
}

void wire_put_tag(struct text *out, uint32_t number, enum wire_type type) {
    wire_put_varint(out, (uint64_t)number << TYPE_BITS | type);
}

void wire_add_varint(struct text *out, uint32_t number, uint64_t value) {
    wire_put_tag(out, number, WIRE_VARINT);
    wire_put_varint(out, value);
}

void wire_add_fixed32(struct text *out, uint32_t number, uint32_t value) {
    wire_put_tag(out, number, WIRE_FIXED32);
    text_append(out, &value, sizeof value);
}

void wire_add_float(struct text *out, uint32_t number, float value) {
    wire_put_tag(out, number, WIRE_FIXED32);
    text_append(out, &value, sizeof value);
}

void wire_add_double(struct text *out, uint32_t number, double value) {
    wire_put_tag(out, number, WIRE_FIXED64);
    text_append(out, &value, sizeof value);
}

void wire_add_header(struct text *out, uint32_t number, size_t size) {
    wire_put_tag(out, number, WIRE_BYTES);
    wire_put_varint(out, size);
}

void wire_add_bytes(struct text *out, uint32_t number, struct bytes bytes) {
    wire_add_header(out, number, bytes.size);
    text_append(out, bytes.data, bytes.size);
}

// Leaves one byte for the length, which is enough for most fields; a longer one is moved along when it ends.
size_t wire_begin(struct text *out, uint32_t number) {
    wire_add_header(out, number, 0);
    return out->size;
}

void wire_end(struct text *out, size_t start) {
    if (out->failed) return;
    unsigned char length[LONGEST_VARINT];
    size_t size = out->size - start, length_size = encode_varint(size, length);
    if (length_size > 1) {
        text_repeat(out, '\0', length_size - 1);
        if (out->failed) return;
        memmove(out->data + start + length_size - 1, out->data + start, size);
    }
    memcpy(out->data + start - 1, length, length_size);
}
