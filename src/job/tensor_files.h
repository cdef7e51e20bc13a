// Feeds in ONNX's own form: files that each hold one TensorProto, such as test_data_set_0/input_0.pb.
#pragma once

#include "runtime/codecs/npy.h"
#include "runtime/graph/model.h"

// Whether the path stands for such a file, or for a folder of them.
bool is_tensor_file(const struct model *model, const char *path);

// Appends the file's tensor, or those of a folder's input_N.pb. One with no name is that of the model's input N.
MUST_USE gdbg_status *tensor_files_load(const struct model *model, const char *path, struct named_tensors *out);
