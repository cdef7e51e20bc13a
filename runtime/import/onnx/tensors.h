// Tensors from encoded TensorProto and SparseTensorProto messages, however their elements are stored.
#pragma once

#include "runtime/import/onnx/importer.h"

enum { ONNX_LOCATION_EXTERNAL = 1 }; // TensorProto.data_location

MUST_USE gdbg_status *onnx_read_tensor(struct onnx_importer *importer, struct bytes message, gdbg_tensor **out);

// Makes an attribute of the tensor, which is dense. Where an outline has left its elements out, none are stored.
MUST_USE gdbg_status *onnx_read_tensor_attr(struct onnx_importer *importer, struct bytes message, bool is_sparse,
                                            const char *name, struct attr *out);
