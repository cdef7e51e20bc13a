#include "runtime/export/onnx_values.h"

#include "base/file.h"
#include "proto/onnx.fields.h"
#include "proto/wire.h"
#include "runtime/import/onnx/tensors.h"
#include "runtime/import/onnx/types.h"

#include <inttypes.h>

enum { SMALLEST_EXTERNAL = 1024, EXTERNAL_ALIGNMENT = 4096 };

// Tensors

static void add_packed(const gdbg_tensor *tensor, struct text *out) {
    size_t bits = dtype_bits(tensor->dtype), each = 8 / bits;
    const uint8_t *elements = tensor->data;
    wire_add_header(out, TENSOR_RAW_DATA, CEIL_DIV(tensor->count, each));
    for (size_t first = 0; first < tensor->count; first += each) {
        uint8_t byte = 0;
        for (size_t i = 0; i < MIN(each, tensor->count - first); i++)
            byte |= (uint8_t)((elements[first + i] & ((1U << bits) - 1)) << i * bits);
        text_append(out, &byte, 1);
    }
}

static void add_place(const char *key, const char *value, struct text *out) {
    size_t start = wire_begin(out, TENSOR_EXTERNAL_DATA);
    wire_add_bytes(out, PROPERTY_KEY, bytes_of(key));
    wire_add_bytes(out, PROPERTY_VALUE, bytes_of(value));
    wire_end(out, start);
}

static gdbg_status *add_external(struct bytes elements, struct external_data *external, struct text *out) {
    char number[24];
    for (; external->stream && external->size % EXTERNAL_ALIGNMENT; external->size++) fputc(0, external->stream);
    add_place("location", external->location, out);
    snprintf(number, sizeof number, "%" PRIu64, external->size);
    add_place("offset", number, out);
    snprintf(number, sizeof number, "%zu", elements.size);
    add_place("length", number, out);
    wire_add_varint(out, TENSOR_DATA_LOCATION, ONNX_LOCATION_EXTERNAL);
    external->size += elements.size;
    return external->stream ? stream_write(external->stream, elements) : NULL;
}

gdbg_status *onnx_encode_tensor(const struct literal *literal, struct external_data *external, struct text *out,
                                struct bytes *rest) {
    AUTO(gdbg_tensor) tensor = NULL;
    TRY(literal_expand(literal, &tensor));
    TRY(tensor_fetch(tensor));
    int number = onnx_dtype_number(tensor->dtype);
    if (!number) return INVALID("ONNX has no %s tensors", dtype_name(tensor->dtype));
    for (int i = 0; i < tensor->shape.rank; i++) wire_add_varint(out, TENSOR_DIMS, (uint64_t)tensor->shape.dims[i]);
    wire_add_varint(out, TENSOR_DATA_TYPE, (uint64_t)number);
    struct bytes elements = {tensor->data, tensor_size(tensor)};
    if (tensor->dtype == DT_STRING) {
        for (size_t i = 0; i < tensor->count; i++)
            wire_add_bytes(out, TENSOR_STRING_DATA, ((const struct bytes *)tensor->data)[i]);
    } else if (dtype_bits(tensor->dtype) < 8) {
        add_packed(tensor, out);
    } else if (external && elements.size >= SMALLEST_EXTERNAL) {
        TRY(add_external(elements, external, out));
    } else if (rest && tensor == literal->stored) {
        wire_add_header(out, TENSOR_RAW_DATA, elements.size);
        *rest = elements;
    } else {
        wire_add_bytes(out, TENSOR_RAW_DATA, elements);
    }
    return NULL;
}

// Types

static void add_shape(const struct declared_value *declared, struct text *out) {
    size_t shape = wire_begin(out, TYPE_TENSOR_SHAPE);
    for (int i = 0; i < declared->shape.rank; i++) {
        size_t dimension = wire_begin(out, SHAPE_DIM);
        const char *name = declared->dimension_names ? declared->dimension_names[i] : NULL;
        if (declared->shape.dims[i] >= 0)
            wire_add_varint(out, SHAPE_DIMENSION_DIM_VALUE, (uint64_t)declared->shape.dims[i]);
        else if (name)
            wire_add_bytes(out, SHAPE_DIMENSION_DIM_PARAM, bytes_of(name));
        wire_end(out, dimension);
    }
    wire_end(out, shape);
}

void onnx_encode_type(struct port port, const struct declared_value *declared, struct text *out) {
    if (port.containers) {
        unsigned outermost = port.containers & CONTAINER_OPTIONAL ? CONTAINER_OPTIONAL : CONTAINER_SEQUENCE;
        size_t container = wire_begin(out, outermost == CONTAINER_OPTIONAL ? TYPE_OPTIONAL_TYPE : TYPE_SEQUENCE_TYPE);
        size_t element = wire_begin(out, TYPE_CONTAINER_ELEM_TYPE);
        onnx_encode_type(port_holding(port_element(port), port.containers & ~outermost), NULL, out);
        wire_end(out, element);
        wire_end(out, container);
    } else if (onnx_dtype_number(port.dtype)) {
        size_t tensor = wire_begin(out, TYPE_TENSOR_TYPE);
        wire_add_varint(out, TYPE_TENSOR_ELEM_TYPE, (uint64_t)onnx_dtype_number(port.dtype));
        if (declared && declared->shape.rank >= 0) add_shape(declared, out);
        wire_end(out, tensor);
    }
}
