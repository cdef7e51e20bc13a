// ONNX's dtypes, and the types that a file declares for its values.
#pragma once

#include "runtime/import/onnx/importer.h"

// DT_INVALID for what it does not know. The names are those of TensorProto.DataType, such as "FLOAT".
enum dtype onnx_dtype(int64_t number);
enum dtype onnx_dtype_named(struct bytes name);
// 0 for a dtype that ONNX lacks.
int onnx_dtype_number(enum dtype dtype);

struct onnx_type {
    struct port port; // DT_INVALID if the file does not say
    struct shape shape;
    const char *const *dimension_names; // as in struct declared_value
    const char *problem;                // why gdbg cannot hold such a value, or NULL
};

// From an encoded TypeProto, which may be empty.
MUST_USE gdbg_status *onnx_read_type(struct onnx_importer *importer, struct bytes message, struct onnx_type *out);

// Adds an encoded ValueInfoProto to scope->declared, where the first type that says anything stays. `*name` belongs to
// the model, and `*type` lasts as long as the importer.
MUST_USE gdbg_status *onnx_declare_value(struct onnx_scope *scope, struct bytes message, const char **name,
                                         const struct onnx_type **type);
