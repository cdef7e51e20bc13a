#include "base/memory.h"
#include "runtime/codecs/npy_format.h"
#include "runtime/tensor/convert.h"

#include <inttypes.h>

enum { LEAD_SIZE = 10, BODY_ALIGNMENT = 64 };

static enum dtype stored_dtype(enum dtype dtype) {
    return dtype_is_float(dtype) && dtype_size(dtype) < 4 && dtype != DT_FLOAT16 ? DT_FLOAT32 : dtype_plain(dtype);
}

// Gives a matrix of bytes with a row for each string.
static gdbg_status *pad_strings(const gdbg_tensor *tensor, gdbg_tensor **out) {
    const struct bytes *strings = tensor->data;
    size_t width = 1;
    for (size_t i = 0; i < tensor->count; i++) width = MAX(width, strings[i].size);
    TRY(tensor_zeros(DT_UINT8, SHAPE((int64_t)tensor->count, (int64_t)width), out));
    for (size_t i = 0; i < tensor->count; i++) {
        memory_copy((char *)(*out)->data + i * width, strings[i].data, strings[i].size);
    }
    return NULL;
}

static gdbg_status *write_header(struct text *header, enum dtype_kind kind, size_t item_size,
                                 const struct shape *shape) {
    static const char letters[] = {[KIND_BOOL] = 'b',  [KIND_SIGNED] = 'i',  [KIND_UNSIGNED] = 'u',
                                   [KIND_FLOAT] = 'f', [KIND_COMPLEX] = 'c', [KIND_STRING] = 'S'};
    text_append(header, "\x93NUMPY\1\0\0\0", LEAD_SIZE);
    text_printf(header, "{'descr': '%c%c%zu', 'fortran_order': False, 'shape': (",
                kind == KIND_STRING || item_size == 1 ? '|' : '<', letters[kind], item_size);
    for (int i = 0; i < shape->rank; i++) text_printf(header, "%s%" PRId64, i ? ", " : "", shape->dims[i]);
    text_add(header, shape->rank == 1 ? ",), }" : "), }");
    text_repeat(header, ' ', BODY_ALIGNMENT - 1 - header->size % BODY_ALIGNMENT);
    text_add(header, "\n");
    TRY(text_status(header));
    uint16_t length = (uint16_t)(header->size - LEAD_SIZE);
    memcpy(header->data + LEAD_SIZE - sizeof length, &length, sizeof length);
    return NULL;
}

gdbg_status *npy_encode(gdbg_tensor *tensor, struct npy_output *output) {
    if (tensor->dtype == DT_STRING) {
        TRY(pad_strings(tensor, &output->body));
        return write_header(&output->header, KIND_STRING, (size_t)output->body->shape.dims[1], &tensor->shape);
    }
    if (!dtype_is_numeric(tensor->dtype)) return INVALID("NumPy has no type for a %s", dtype_name(tensor->dtype));
    enum dtype dtype = stored_dtype(tensor->dtype);
    TRY(tensor_convert(tensor, dtype, &output->body));
    return write_header(&output->header, dtype_kind(dtype), dtype_size(dtype), &tensor->shape);
}

void npy_output_free(struct npy_output *output) {
    text_free(&output->header);
    tensor_release(STEAL(output->body));
}
