#include "runtime/import/attr_proto.h"

#include "proto/graph.fields.h"
#include "proto/wire.h"
#include "runtime/codecs/tensor_proto.h"

#include <inttypes.h>
#include <limits.h>

// The fields of a list. Those of a single value have the same numbers, except for a function.
static const struct value_field {
    enum attr_kind kind;
    enum wire_type type;
    size_t size;
} value_fields[] = {
    [ATTR_VALUE_LIST_VALUE_S] = {ATTR_STRING, WIRE_BYTES, sizeof(struct bytes)},
    [ATTR_VALUE_LIST_VALUE_I] = {ATTR_INT, WIRE_VARINT, sizeof(int64_t)},
    [ATTR_VALUE_LIST_VALUE_F] = {ATTR_FLOAT, WIRE_FIXED32, sizeof(float)},
    [ATTR_VALUE_LIST_VALUE_B] = {ATTR_BOOL, WIRE_VARINT, sizeof(int64_t)},
    [ATTR_VALUE_LIST_VALUE_TYPE] = {ATTR_TYPE, WIRE_VARINT, sizeof(int64_t)},
    [ATTR_VALUE_LIST_VALUE_SHAPE] = {ATTR_SHAPE, WIRE_BYTES, sizeof(struct shape)},
    [ATTR_VALUE_LIST_VALUE_TENSOR] = {ATTR_TENSOR, WIRE_BYTES, sizeof(struct literal)},
    [ATTR_VALUE_LIST_VALUE_FUNC] = {ATTR_FUNC, WIRE_BYTES, sizeof(struct bytes)},
};

// Fills an attribute whose kind is set and whose values have been allocated.
struct decoder {
    const struct attr_source *source;
    struct attr *attr;
    const struct value_field *format;
};

static const struct value_field *format_of(uint32_t number) {
    return number < ARRAY_SIZE(value_fields) && value_fields[number].kind != ATTR_NONE ? &value_fields[number] : NULL;
}

static gdbg_status *decode_tensor(const struct decoder *decoder, struct bytes message, struct literal *out) {
    struct tensor_proto proto = {0};
    TRY(tensor_proto_open(message, &proto));
    TRY(tensor_proto_read(&proto, decoder->source->file, out));
    return model_keep_tensor(decoder->source->model, out->stored);
}

static gdbg_status *decode_string(const struct decoder *decoder, struct bytes string, struct bytes *out) {
    out->size = string.size;
    return ALLOCATED(out->data = arena_string(&decoder->source->model->arena, string));
}

static gdbg_status *decode_dtype(int64_t number, int64_t *out) {
    *out = dtype_from_number(number);
    return *out == DT_INVALID && number ? INVALID("gdbg does not know the dtype %" PRId64, number) : NULL;
}

static gdbg_status *append_value(const struct decoder *decoder, uint64_t value, struct bytes bytes) {
    void *slot = (char *)decoder->attr->values + (size_t)decoder->attr->count++ * decoder->format->size;
    struct bytes name = {0};
    switch (decoder->format->kind) {
    case ATTR_STRING: return decode_string(decoder, bytes, slot);
    case ATTR_FUNC:
        TRY(decoder->source->name_function(decoder->source->context, bytes, &name));
        return decode_string(decoder, name, slot);
    case ATTR_SHAPE: return shape_proto_decode(bytes, slot);
    case ATTR_TENSOR: return decode_tensor(decoder, bytes, slot);
    case ATTR_TYPE: return decode_dtype((int64_t)value, slot);
    case ATTR_BOOL: *(int64_t *)slot = value != 0; return NULL;
    default: memcpy(slot, &value, decoder->format->size); return NULL;
    }
}

// Counts a list's values, and appends them too once there is room. The first field that has any sets the kind.
static gdbg_status *walk_list(struct decoder *decoder, struct bytes list, size_t *count) {
    struct wire_reader reader = wire_read(list);
    for (struct wire_field field; wire_next(&reader, &field);) {
        const struct value_field *format = format_of(field.number);
        if (!format || !wire_is_repeated(&field, field.number, format->type)) continue;
        if (format->type != WIRE_BYTES && !field.bytes.size) continue;
        if (decoder->format && decoder->format != format) return INVALID("its list has values of two kinds");
        decoder->format = format;
        struct wire_reader values = wire_read(field.bytes);
        uint64_t value = 0;
        for (bool first = true; format->type == WIRE_BYTES ? first : wire_next_value(&values, format->type, &value);
             first = false) {
            if (decoder->attr->values) TRY(append_value(decoder, value, field.bytes));
            ++*count;
        }
        TRY(wire_status(&values));
    }
    return wire_status(&reader);
}

static gdbg_status *make_room(const struct decoder *decoder, size_t count) {
    if (count > INT_MAX) return INVALID("its list is too long");
    decoder->attr->kind = decoder->format->kind;
    return ALLOCATED(decoder->attr->values = arena_alloc(&decoder->source->model->arena, count, decoder->format->size));
}

static gdbg_status *decode_list(struct decoder *decoder, struct bytes list) {
    size_t count = 0;
    decoder->attr->is_list = true;
    TRY(walk_list(decoder, list, &count));
    if (!count) return NULL;
    TRY(make_room(decoder, count));
    return walk_list(decoder, list, &count);
}

gdbg_status *attr_proto_decode(const struct attr_source *source, struct bytes message, struct attr *attr) {
    struct wire_field last = {0};
    struct wire_reader reader = wire_read(message);
    for (struct wire_field field; wire_next(&reader, &field);) {
        if (field.number <= ATTR_VALUE_FUNC) last = field;
    }
    TRY(wire_status(&reader));

    *attr = (struct attr){.name = attr->name};
    struct decoder decoder = {source, attr};
    // Very old files write an empty list as no value at all.
    if (!last.number || wire_is(&last, ATTR_VALUE_LIST, WIRE_BYTES)) return decode_list(&decoder, last.bytes);
    if (wire_is(&last, ATTR_VALUE_PLACEHOLDER, WIRE_BYTES))
        return source->fill_placeholder(source->context, last.bytes, attr);
    decoder.format = format_of(last.number == ATTR_VALUE_FUNC ? ATTR_VALUE_LIST_VALUE_FUNC : last.number);
    if (!decoder.format || decoder.format->type != last.type) return INVALID("its value is corrupt");
    TRY(make_room(&decoder, 1));
    return append_value(&decoder, last.value, last.bytes);
}
