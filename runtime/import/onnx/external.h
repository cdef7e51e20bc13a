// The elements of tensors that are kept in files beside the model.
#pragma once

#include "runtime/graph/weights.h"
#include "runtime/import/onnx/importer.h"

struct external_part {
    struct weights_file *source; // which the model keeps
    struct bytes bytes;
};

// Finds the bytes that an encoded TensorProto points to: `size` of them, unless it gives a length. It never opens a
// file outside the model's folder.
MUST_USE gdbg_status *onnx_find_external(struct onnx_importer *importer, struct bytes tensor, size_t size,
                                         struct external_part *out);
