#include "runtime/import/onnx/tensors.h"

#include "proto/onnx.fields.h"
#include "proto/wire.h"
#include "runtime/import/onnx/external.h"
#include "runtime/import/onnx/types.h"
#include "runtime/tensor/convert.h"

#include <inttypes.h>

// A TensorProto whose elements have not been read yet.
struct onnx_tensor_header {
    struct bytes message;
    enum dtype dtype;
    struct shape shape;
    size_t size;      // in bytes, with elements narrower than a byte packed
    struct bytes raw; // `data` is NULL if there is no raw_data
    bool is_external;
};

static gdbg_status *read_dims(struct bytes message, uint32_t number, struct shape *out) {
    *out = (struct shape){0};
    struct wire_reader reader = wire_read(message);
    for (struct wire_field field; wire_next(&reader, &field);) {
        if (!wire_is_repeated(&field, number, WIRE_VARINT)) continue;
        struct wire_reader dims = wire_read(field.bytes);
        for (uint64_t dim = 0; wire_next_value(&dims, WIRE_VARINT, &dim);) TRY(shape_append(out, (int64_t)dim));
        TRY(wire_status(&dims));
    }
    return wire_status(&reader);
}

static gdbg_status *read_header(struct bytes message, struct onnx_tensor_header *out) {
    *out = (struct onnx_tensor_header){message};
    TRY(read_dims(message, TENSOR_DIMS, &out->shape));
    int64_t number = 0;
    struct wire_reader reader = wire_read(message);
    for (struct wire_field field; wire_next(&reader, &field);) {
        if (wire_is(&field, TENSOR_DATA_TYPE, WIRE_VARINT)) number = (int64_t)field.value;
        if (wire_is(&field, TENSOR_RAW_DATA, WIRE_BYTES)) out->raw = field.bytes;
        if (wire_is(&field, TENSOR_DATA_LOCATION, WIRE_VARINT))
            out->is_external = field.value == ONNX_LOCATION_EXTERNAL;
    }
    out->dtype = onnx_dtype(number);
    if (!out->dtype) return INVALID("its dtype, number %" PRId64 ", is not one that gdbg knows", number);
    size_t count = 0, bits = dtype_bits(out->dtype);
    TRY(shape_count(&out->shape, &count));
    out->size = bits < 8 ? CEIL_DIV(count, 8 / bits) : count * dtype_size(out->dtype);
    return NULL;
}

static gdbg_status *wrong_amount(const struct onnx_tensor_header *header, size_t found, size_t needed,
                                 const char *unit) {
    return status_new(GDBG_DATA_LOSS, "it has %zu %s, but %s %s needs %zu", found, unit, dtype_name(header->dtype),
                      SHAPE_TEXT(&header->shape), needed);
}

// Elements that are stored in a list of their own type

struct onnx_typed_list {
    uint32_t number;
    enum wire_type type;
    size_t size; // of what one entry fills
};

static struct onnx_typed_list typed_list_of(enum dtype dtype) {
    switch (dtype) {
    case DT_FLOAT32:
    case DT_COMPLEX64: return (struct onnx_typed_list){TENSOR_FLOAT_DATA, WIRE_FIXED32, sizeof(float)};
    case DT_FLOAT64:
    case DT_COMPLEX128: return (struct onnx_typed_list){TENSOR_DOUBLE_DATA, WIRE_FIXED64, sizeof(double)};
    case DT_INT64: return (struct onnx_typed_list){TENSOR_INT64_DATA, WIRE_VARINT, sizeof(int64_t)};
    case DT_UINT32:
    case DT_UINT64: return (struct onnx_typed_list){TENSOR_UINT64_DATA, WIRE_VARINT, dtype_size(dtype)};
    case DT_STRING: return (struct onnx_typed_list){TENSOR_STRING_DATA, WIRE_BYTES, sizeof(struct bytes)};
    default: return (struct onnx_typed_list){TENSOR_INT32_DATA, WIRE_VARINT, dtype_size(dtype)};
    }
}

// Counts the entries, and stores the first `room` of them.
static gdbg_status *walk_list(struct bytes message, struct onnx_typed_list list, char *to, size_t room, size_t *count) {
    *count = 0;
    struct wire_reader reader = wire_read(message);
    for (struct wire_field field; wire_next(&reader, &field);) {
        if (!wire_is_repeated(&field, list.number, list.type)) continue;
        if (list.type == WIRE_BYTES) {
            if (*count < room) memcpy(to + *count * list.size, &field.bytes, list.size);
            ++*count;
            continue;
        }
        struct wire_reader values = wire_read(field.bytes);
        for (uint64_t value = 0; wire_next_value(&values, list.type, &value); ++*count) {
            if (*count < room) memcpy(to + *count * list.size, &value, list.size);
        }
        TRY(wire_status(&values));
    }
    return NULL;
}

static gdbg_status *read_list(const struct onnx_tensor_header *header, gdbg_tensor **out) {
    struct onnx_typed_list list = typed_list_of(header->dtype);
    size_t count = 0;
    TRY(walk_list(header->message, list, NULL, 0, &count));
    if (count != header->size / list.size) return wrong_amount(header, count, header->size / list.size, "values");
    TRY(tensor_new(header->dtype, &header->shape, out));
    return walk_list(header->message, list, (*out)->data, count, &count);
}

// Elements that are stored as bytes, in the model's file or in another

static bool needs_tidying(enum dtype dtype) { return dtype == DT_BOOL || dtype_bits(dtype) < 8; }

static gdbg_status *read_bytes(struct onnx_importer *importer, const struct onnx_tensor_header *header,
                               gdbg_tensor **out) {
    if (header->dtype == DT_STRING) return status_new(GDBG_DATA_LOSS, "strings cannot be stored as raw data");
    struct external_part part = {.bytes = header->raw};
    if (header->is_external) TRY(onnx_find_external(importer, header->message, header->size, &part));
    if (part.bytes.size != header->size) return wrong_amount(header, part.bytes.size, header->size, "bytes");
    bool is_aligned = (uintptr_t)part.bytes.data % dtype_size(header->dtype) == 0;
    if (part.source && header->size && is_aligned && !needs_tidying(header->dtype))
        return tensor_over(header->dtype, &header->shape, part.bytes.data, &part.source->object, out);
    TRY(tensor_new(header->dtype, &header->shape, out));
    return mapped_file_copy(part.source ? part.source->file : importer->file, (*out)->data, part.bytes);
}

// Spreads packed elements, which lie at the tensor's start, one to a byte, and makes each bool 0 or 1.
static void tidy(gdbg_tensor *tensor) {
    uint8_t *bytes = tensor->data;
    size_t bits = dtype_bits(tensor->dtype);
    for (size_t i = tensor->count; i-- > 0;)
        bytes[i] = dtype_held_byte(tensor->dtype, bytes[i * bits / 8] >> i * bits % 8);
}

gdbg_status *onnx_read_tensor(struct onnx_importer *importer, struct bytes message, gdbg_tensor **out) {
    struct onnx_tensor_header header;
    TRY(read_header(message, &header));
    AUTO(gdbg_tensor) tensor = NULL;
    TRY(header.is_external || header.raw.size ? read_bytes(importer, &header, &tensor) : read_list(&header, &tensor));
    if (needs_tidying(header.dtype)) tidy(tensor);
    TRY(tensor_seal(tensor));
    *out = STEAL(tensor);
    return NULL;
}

// Sparse tensors

// An index is either a row-major position, or a row of coordinates.
static gdbg_status *find_position(const gdbg_tensor *indices, size_t index, const gdbg_tensor *dense, size_t *out) {
    bool is_flat = indices->shape.rank == 1;
    size_t width = is_flat ? 1 : (size_t)dense->shape.rank;
    *out = 0;
    for (size_t axis = 0; axis < width; axis++) {
        size_t size = is_flat ? dense->count : (size_t)dense->shape.dims[axis];
        int64_t at = tensor_int_at(indices, index * width + axis);
        if ((uint64_t)at >= size) {
            return status_new(GDBG_DATA_LOSS, "its index %" PRId64 " lies outside its shape, %s", at,
                              SHAPE_TEXT(&dense->shape));
        }
        *out = *out * size + (size_t)at;
    }
    return NULL;
}

static gdbg_status *read_part(struct onnx_importer *importer, struct bytes message, uint32_t number,
                              gdbg_tensor **out) {
    struct bytes part = {0};
    TRY(wire_find(message, number, &part));
    return status_prefix(onnx_read_tensor(importer, part, out), "its %s",
                         number == SPARSE_TENSOR_VALUES ? "values" : "indices");
}

static gdbg_status *read_sparse_tensor(struct onnx_importer *importer, struct bytes message, gdbg_tensor **out) {
    struct shape shape;
    AUTO(gdbg_tensor) values = NULL;
    AUTO(gdbg_tensor) indices = NULL;
    AUTO(gdbg_tensor) dense = NULL;
    TRY(read_dims(message, SPARSE_TENSOR_DIMS, &shape));
    TRY(read_part(importer, message, SPARSE_TENSOR_VALUES, &values));
    int64_t count = (int64_t)values->count;
    if (count) {
        TRY(read_part(importer, message, SPARSE_TENSOR_INDICES, &indices));
        bool fits =
            shape_equal(&indices->shape, SHAPE(count)) || shape_equal(&indices->shape, SHAPE(count, shape.rank));
        if (!fits || !dtype_is_integer(indices->dtype)) {
            return status_new(GDBG_DATA_LOSS, "it has %zu values and rank %d, but its indices are %s %s", values->count,
                              shape.rank, dtype_name(indices->dtype), SHAPE_TEXT(&indices->shape));
        }
    }
    TRY(tensor_zeros(values->dtype, &shape, &dense));
    for (size_t i = 0; i < (size_t)count; i++) {
        size_t position = 0;
        TRY(find_position(indices, i, dense, &position));
        memcpy(tensor_element(dense, position), tensor_element(values, i), dtype_size(dense->dtype));
    }
    TRY(tensor_seal(dense));
    *out = STEAL(dense);
    return NULL;
}

// Attributes

// Leaves `out->stored` NULL if the outline has the elements.
static gdbg_status *read_left_out(struct bytes message, bool is_sparse, struct literal *out) {
    struct bytes values = is_sparse ? (struct bytes){0} : message;
    struct onnx_tensor_header header;
    if (is_sparse) TRY(wire_find(message, SPARSE_TENSOR_VALUES, &values));
    TRY(read_header(values, &header));
    if (!is_sparse && !header.is_external) return NULL;
    out->shape = header.shape;
    if (is_sparse) TRY(read_dims(message, SPARSE_TENSOR_DIMS, &out->shape));
    TRY(shape_count(&out->shape, &(size_t){0}));
    return tensor_zeros(header.dtype, SHAPE(0), &out->stored);
}

gdbg_status *onnx_read_tensor_attr(struct onnx_importer *importer, struct bytes message, bool is_sparse,
                                   const char *name, struct attr *out) {
    struct literal literal = {0};
    if (importer->is_outline) TRY(read_left_out(message, is_sparse, &literal));
    if (!literal.stored) {
        TRY((is_sparse ? read_sparse_tensor : onnx_read_tensor)(importer, message, &literal.stored));
        literal.shape = literal.stored->shape;
    }
    TRY(onnx_tensor_attr(importer->model, name, literal.stored, out));
    *(struct literal *)out->values = literal;
    return NULL;
}
