#include "runtime/codecs/tensor_proto.h"

#include "proto/tensor.fields.h"
#include "proto/wire.h"

#include <inttypes.h>

// Shapes

static gdbg_status *decode_dim(struct bytes message, int64_t *size) {
    struct wire_reader reader = wire_read(message);
    for (struct wire_field field; wire_next(&reader, &field);) {
        if (wire_is(&field, TENSOR_SHAPE_DIM_SIZE, WIRE_VARINT)) *size = (int64_t)field.value;
    }
    return wire_status(&reader);
}

static gdbg_status *append_dim(struct shape *shape, int64_t size) {
    return size < SHAPE_UNKNOWN ? INVALID("a shape has a dimension of %" PRId64, size) : shape_append(shape, size);
}

gdbg_status *shape_proto_decode(struct bytes message, struct shape *out) {
    struct shape shape = {0};
    bool unknown_rank = false;
    struct wire_reader reader = wire_read(message);
    for (struct wire_field field; wire_next(&reader, &field);) {
        if (wire_is(&field, TENSOR_SHAPE_UNKNOWN_RANK, WIRE_VARINT)) unknown_rank = field.value;
        if (!wire_is(&field, TENSOR_SHAPE_DIM, WIRE_BYTES)) continue;
        int64_t size = 0;
        TRY(decode_dim(field.bytes, &size));
        TRY(append_dim(&shape, size));
    }
    TRY(wire_status(&reader));
    *out = unknown_rank ? (struct shape){.rank = SHAPE_UNKNOWN} : shape;
    return NULL;
}

gdbg_status *shape_proto_convert(const Pb__TensorShapeProto *proto, struct shape *out) {
    struct shape shape = {0};
    for (size_t i = 0; proto && i < proto->n_dim; i++) TRY(append_dim(&shape, proto->dim[i]->size));
    *out = proto && proto->unknown_rank ? (struct shape){.rank = SHAPE_UNKNOWN} : shape;
    return NULL;
}

void shape_proto_add(struct text *out, uint32_t number, const struct shape *shape) {
    size_t start = wire_begin(out, number);
    if (shape->rank == SHAPE_UNKNOWN) wire_add_varint(out, TENSOR_SHAPE_UNKNOWN_RANK, true);
    for (int i = 0; i < shape->rank; i++) {
        size_t dim = wire_begin(out, TENSOR_SHAPE_DIM);
        if (shape->dims[i]) wire_add_varint(out, TENSOR_SHAPE_DIM_SIZE, (uint64_t)shape->dims[i]);
        wire_end(out, dim);
    }
    wire_end(out, start);
}

// The typed lists

// In every list of numbers but those of varints, the values' bytes are the elements' bytes.
struct typed_list {
    uint32_t number;
    enum wire_type type;
};

static struct typed_list list_of(enum dtype dtype) {
    switch (dtype) {
    case DT_FLOAT32: return (struct typed_list){TENSOR_FLOAT_VAL, WIRE_FIXED32};
    case DT_FLOAT64: return (struct typed_list){TENSOR_DOUBLE_VAL, WIRE_FIXED64};
    case DT_COMPLEX64: return (struct typed_list){TENSOR_SCOMPLEX_VAL, WIRE_FIXED32};
    case DT_COMPLEX128: return (struct typed_list){TENSOR_DCOMPLEX_VAL, WIRE_FIXED64};
    case DT_FLOAT16:
    case DT_BFLOAT16: return (struct typed_list){TENSOR_HALF_VAL, WIRE_VARINT};
    case DT_FLOAT8_E5M2FNUZ:
    case DT_FLOAT8_E4M3FNUZ:
    case DT_FLOAT8_E8M0FNU:
    case DT_FLOAT4_E2M1FN:
    case DT_FLOAT8_E5M2:
    case DT_FLOAT8_E4M3FN: return (struct typed_list){TENSOR_FLOAT8_VAL, WIRE_BYTES};
    case DT_STRING: return (struct typed_list){TENSOR_STRING_VAL, WIRE_BYTES};
    case DT_BOOL: return (struct typed_list){TENSOR_BOOL_VAL, WIRE_VARINT};
    case DT_INT64: return (struct typed_list){TENSOR_INT64_VAL, WIRE_VARINT};
    case DT_UINT32: return (struct typed_list){TENSOR_UINT32_VAL, WIRE_VARINT};
    case DT_UINT64: return (struct typed_list){TENSOR_UINT64_VAL, WIRE_VARINT};
    default: return (struct typed_list){TENSOR_INT_VAL, WIRE_VARINT};
    }
}

// Receives a list's elements, as bytes. What does not fit is only counted.
struct element_sink {
    char *data;
    size_t size, capacity;
    const struct mapped_file *file;
};

static gdbg_status *sink_put(struct element_sink *sink, const void *data, size_t size) {
    if (sink->size < sink->capacity) {
        struct bytes fitting = {data, MIN(size, sink->capacity - sink->size)};
        TRY(mapped_file_copy(sink->file, sink->data + sink->size, fitting));
    }
    sink->size += size;
    return NULL;
}

static gdbg_status *pour_varints(struct bytes values, enum dtype dtype, struct element_sink *sink) {
    struct wire_reader reader = wire_read(values);
    for (uint64_t value = 0; wire_next_value(&reader, WIRE_VARINT, &value);) {
        if (dtype == DT_BOOL) value = value != 0;
        TRY(sink_put(sink, &value, dtype_size(dtype)));
    }
    return wire_status(&reader);
}

static gdbg_status *pour_list(const struct tensor_proto *proto, struct element_sink *sink) {
    struct typed_list list = list_of(proto->dtype);
    struct wire_reader reader = wire_read(proto->message);
    for (struct wire_field field; wire_next(&reader, &field);) {
        if (!wire_is_repeated(&field, list.number, list.type)) continue;
        if (proto->dtype == DT_STRING) {
            TRY(sink_put(sink, &field.bytes, sizeof field.bytes));
        } else if (list.type == WIRE_VARINT) {
            TRY(pour_varints(field.bytes, proto->dtype, sink));
        } else {
            TRY(sink_put(sink, field.bytes.data, field.bytes.size));
        }
    }
    return wire_status(&reader);
}

// As in TensorFlow, values past the shape's count are ignored.
static gdbg_status *read_list(const struct tensor_proto *proto, const struct mapped_file *file, gdbg_tensor **tensor) {
    struct element_sink counter = {0};
    TRY(pour_list(proto, &counter));
    size_t size = dtype_size(proto->dtype), given = counter.size / size;
    if (counter.size % size) return INVALID("its list of values ends inside a %s", dtype_name(proto->dtype));
    bool whole = given >= shape_span(&proto->shape, 0, proto->shape.rank);
    TRY(tensor_new(proto->dtype, whole ? &proto->shape : SHAPE((int64_t)given), tensor));
    return pour_list(proto, &(struct element_sink){(*tensor)->data, 0, tensor_size(*tensor), file});
}

// tensor_content

bool string_content_split(struct bytes content, size_t gap, struct bytes *strings, size_t count,
                          struct bytes *after_lengths) {
    struct wire_reader reader = wire_read(content);
    for (size_t i = 0; i < count; i++) {
        uint64_t size = 0;
        if (!wire_next_value(&reader, WIRE_VARINT, &size)) return false;
        strings[i].size = size;
    }
    if (reader.rest.size < gap) return false;
    *after_lengths = reader.rest;
    struct bytes rest = {reader.rest.data + gap, reader.rest.size - gap};
    for (size_t i = 0; i < count; i++) {
        if (strings[i].size > rest.size) return false;
        strings[i].data = rest.data;
        rest = (struct bytes){rest.data + strings[i].size, rest.size - strings[i].size};
    }
    return rest.size == 0;
}

static gdbg_status *content_mismatch(const struct tensor_proto *proto) {
    return INVALID("its %zu bytes of content do not make a %s tensor of shape %s", proto->content.size,
                   dtype_name(proto->dtype), SHAPE_TEXT(&proto->shape));
}

static gdbg_status *read_content(const struct tensor_proto *proto, const struct mapped_file *file,
                                 gdbg_tensor **tensor) {
    size_t count = shape_span(&proto->shape, 0, proto->shape.rank);
    if (proto->dtype == DT_STRING) {
        if (count > proto->content.size) return content_mismatch(proto);
        TRY(tensor_new(DT_STRING, &proto->shape, tensor));
        bool fits = string_content_split(proto->content, 0, (*tensor)->data, count, &(struct bytes){0});
        return fits ? NULL : content_mismatch(proto);
    }
    if (count * dtype_size(proto->dtype) != proto->content.size) return content_mismatch(proto);
    TRY(tensor_new(proto->dtype, &proto->shape, tensor));
    TRY(mapped_file_copy(file, (*tensor)->data, proto->content));
    tensor_normalize_bools(*tensor);
    return NULL;
}

void tensor_normalize_bools(gdbg_tensor *tensor) {
    if (tensor->dtype != DT_BOOL) return;
    unsigned char *elements = tensor->data;
    for (size_t i = 0, count = tensor->count; i < count; i++) elements[i] = elements[i] != 0;
}

// Decoding

gdbg_status *tensor_proto_open(struct bytes message, struct tensor_proto *out) {
    struct tensor_proto proto = {.message = message};
    int64_t number = 0;
    struct wire_reader reader = wire_read(message);
    for (struct wire_field field; wire_next(&reader, &field);) {
        if (wire_is(&field, TENSOR_DTYPE, WIRE_VARINT)) number = (int64_t)field.value;
        if (wire_is(&field, TENSOR_TENSOR_SHAPE, WIRE_BYTES)) TRY(shape_proto_decode(field.bytes, &proto.shape));
        if (wire_is(&field, TENSOR_TENSOR_CONTENT, WIRE_BYTES)) proto.content = field.bytes;
        proto.has_elements |= field.number >= TENSOR_FLOAT_VAL && field.number <= TENSOR_FLOAT8_VAL;
    }
    TRY(wire_status(&reader));
    proto.has_elements |= proto.content.size > 0;
    proto.dtype = dtype_from_number(number);
    if (proto.dtype == DT_INVALID) return INVALID("a tensor has the unknown dtype %" PRId64, number);
    if (!shape_is_known(&proto.shape)) return INVALID("a tensor has the unknown shape %s", SHAPE_TEXT(&proto.shape));
    size_t count = 0;
    gdbg_status *too_large = shape_count(&proto.shape, &count);
    if (!status_ok(too_large)) return INVALID("a tensor has the impossible shape %s", SHAPE_TEXT(&proto.shape));
    *out = proto;
    return NULL;
}

gdbg_status *tensor_proto_read(const struct tensor_proto *proto, const struct mapped_file *file, struct literal *out) {
    if (dtype_kind(proto->dtype) == KIND_OPAQUE) {
        return status_new(GDBG_UNIMPLEMENTED, "gdbg cannot read a stored %s", dtype_name(proto->dtype));
    }
    AUTO(gdbg_tensor) tensor = NULL;
    TRY(proto->content.size ? read_content(proto, file, &tensor) : read_list(proto, file, &tensor));
    TRY(tensor_seal(tensor));
    *out = (struct literal){proto->shape, STEAL(tensor)};
    return NULL;
}

gdbg_status *tensor_proto_decode(struct bytes message, gdbg_tensor **out) {
    struct tensor_proto proto = {0};
    TRY(tensor_proto_open(message, &proto));
    struct literal literal = {0};
    TRY(tensor_proto_read(&proto, NULL, &literal));
    gdbg_status *status = literal_expand(&literal, out);
    tensor_release(literal.stored);
    return status;
}

// Encoding

// Writes everything but numbers, and returns those.
static struct bytes encode_all_but_numbers(const gdbg_tensor *tensor, struct text *out) {
    wire_add_varint(out, TENSOR_DTYPE, tensor->dtype == DT_REF ? DT_RESOURCE : tensor->dtype);
    shape_proto_add(out, TENSOR_TENSOR_SHAPE, &tensor->shape);
    if (tensor->dtype == DT_STRING) {
        const struct bytes *strings = tensor->data;
        for (size_t i = 0; i < tensor->count; i++) wire_add_bytes(out, TENSOR_STRING_VAL, strings[i]);
    }
    return (struct bytes){tensor->data, dtype_is_numeric(tensor->dtype) ? tensor_size(tensor) : 0};
}

struct bytes tensor_proto_encode_head(const gdbg_tensor *tensor, struct text *out) {
    struct bytes numbers = encode_all_but_numbers(tensor, out);
    if (numbers.size) wire_add_header(out, TENSOR_TENSOR_CONTENT, numbers.size);
    return numbers;
}

void tensor_proto_encode(const gdbg_tensor *tensor, struct text *out) {
    struct bytes numbers = tensor_proto_encode_head(tensor, out);
    text_append(out, numbers.data, numbers.size);
}

void tensor_proto_encode_list(const gdbg_tensor *tensor, struct text *out) {
    struct bytes numbers = encode_all_but_numbers(tensor, out);
    if (!numbers.size) return;
    struct typed_list list = list_of(tensor->dtype);
    if (list.type != WIRE_VARINT) {
        wire_add_bytes(out, list.number, numbers);
        return;
    }
    size_t start = wire_begin(out, list.number), size = dtype_size(tensor->dtype);
    uint64_t sign = dtype_kind(tensor->dtype) == KIND_SIGNED ? UINT64_C(1) << (8 * size - 1) : 0;
    for (size_t offset = 0; offset < numbers.size; offset += size) {
        uint64_t value = 0;
        memcpy(&value, numbers.data + offset, size);
        wire_put_varint(out, (value ^ sign) - sign);
    }
    wire_end(out, start);
}
