// Writes a model of the ONNX dialect as an ONNX file.
#pragma once

#include "runtime/graph/model.h"

enum { LARGEST_ONNX_FILE = INT32_MAX - (1 << 20) }; // protobuf reads no message of 2 GB

// Writes every node of the main graph, whose nodes must each come after those that they read, with the subgraphs and
// functions that they use. The file's inputs and outputs are model->inputs and model->outputs. Dtypes are the ports',
// and shapes those that the model declares.
//
// If the file would have over `largest` bytes, its large tensors go into `path`.data. Neither file replaces one of
// `guarded`, which may be NULL.
MUST_USE gdbg_status *onnx_export(const struct model *model, const char *path, size_t largest,
                                  const struct input_files *guarded);

// Makes model->outline, which dumps keep, tell of the model as it is now.
MUST_USE gdbg_status *onnx_renew_outline(struct model *model);
