// Protobuf's wire format, field by field: for messages too large to unpack or pack whole. Nothing is copied on reading.
//
//     struct wire_reader reader = wire_read(message);
//     for (struct wire_field field; wire_next(&reader, &field);) {
//         if (wire_is(&field, NODE_NAME, WIRE_BYTES)) name = field.bytes;
//     }
//     TRY(wire_status(&reader));
#pragma once

#include "base/text.h"

// A map is a repeated message of these two fields.
enum { ENTRY_KEY = 1, ENTRY_VALUE = 2 };

enum wire_type { WIRE_VARINT = 0, WIRE_FIXED64 = 1, WIRE_BYTES = 2, WIRE_FIXED32 = 5 };

struct wire_field {
    uint32_t number;
    enum wire_type type;
    uint64_t value;     // of a varint or fixed field
    struct bytes bytes; // the payload; for a varint or fixed field, the bytes that encode `value`
};

struct wire_reader {
    struct bytes rest;
    enum wire_fault { WIRE_SOUND, WIRE_TRUNCATED, WIRE_MALFORMED } fault;
};

static inline struct wire_reader wire_read(struct bytes message) { return (struct wire_reader){message, WIRE_SOUND}; }

// Each returns false at the end, or at a fault, which the reader remembers. When a field of WIRE_BYTES is truncated,
// `field` still shows what is left of it.
bool wire_next(struct wire_reader *reader, struct wire_field *field);
bool wire_next_value(struct wire_reader *reader, enum wire_type type, uint64_t *value); // a bare value, with no tag

// DataLoss after a fault.
MUST_USE gdbg_status *wire_status(const struct wire_reader *reader);

static inline bool wire_is(const struct wire_field *field, uint32_t number, enum wire_type type) {
    return field->number == number && field->type == type;
}

// Whether the field has values of a repeated field, packed or not. Either way wire_next_value reads them from its
// bytes.
static inline bool wire_is_repeated(const struct wire_field *field, uint32_t number, enum wire_type type) {
    return field->number == number && (field->type == type || field->type == WIRE_BYTES);
}

// The payload of the last string or message with this number. `out` is left as it is if there is none.
MUST_USE gdbg_status *wire_find(struct bytes message, uint32_t number, struct bytes *out);

// Writing. Failure is remembered by the text.
void wire_put_varint(struct text *out, uint64_t value); // bare
void wire_put_tag(struct text *out, uint32_t number, enum wire_type type);
void wire_add_varint(struct text *out, uint32_t number, uint64_t value);
void wire_add_fixed32(struct text *out, uint32_t number, uint32_t value);
void wire_add_float(struct text *out, uint32_t number, float value);
void wire_add_double(struct text *out, uint32_t number, double value);
void wire_add_bytes(struct text *out, uint32_t number, struct bytes bytes);
// The tag and length of a field whose `size` bytes the caller writes.
void wire_add_header(struct text *out, uint32_t number, size_t size);

// What is written between these two becomes one field. Pass wire_end what wire_begin returned.
size_t wire_begin(struct text *out, uint32_t number);
void wire_end(struct text *out, size_t start);

size_t wire_varint_size(uint64_t value);
