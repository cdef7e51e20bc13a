// The messages of an ONNX file that describe values: tensors and types. The encoders append fields, and the text
// remembers failure.
#pragma once

#include "runtime/graph/model.h"

#include <stdio.h>

// Where large tensors go instead of into the model's own file.
struct external_data {
    FILE *stream;         // NULL if they are left out
    const char *location; // the file's name
    uint64_t size;        // so far
};

// The fields of a TensorProto. If `rest` is not NULL, the last field's payload may be left in it for the caller to
// write. `external` may be NULL.
MUST_USE gdbg_status *onnx_encode_tensor(const struct literal *literal, struct external_data *external,
                                         struct text *out, struct bytes *rest);

// The fields of a TypeProto. `declared` gives the shape, and may be NULL.
void onnx_encode_type(struct port port, const struct declared_value *declared, struct text *out);
