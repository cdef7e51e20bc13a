// Tensors from encoded TensorProto and SparseTensorProto messages, however their elements are stored.
#pragma once

#include "runtime/import/onnx/importer.h"

MUST_USE gdbg_status *onnx_read_tensor(struct onnx_importer *importer, struct bytes message, gdbg_tensor **out);
// Gives the dense tensor.
MUST_USE gdbg_status *onnx_read_sparse_tensor(struct onnx_importer *importer, struct bytes message, gdbg_tensor **out);
