// ONNX models.
#pragma once

#include "base/file.h"
#include "runtime/graph/model.h"

// Whether a file starts as one does. It may still be damaged further in.
bool onnx_recognise(struct bytes file);

// Fills an empty model, which then needs no linking. External data is looked for beside file->path, and is an error if
// that is NULL.
MUST_USE gdbg_status *onnx_import(struct model *model, const struct mapped_file *file);
// The same for what `outline` holds in such a model. It can be looked at but not run.
MUST_USE gdbg_status *onnx_import_outline(struct model *model, const struct mapped_file *file);

// Reads a file that holds one TensorProto, and appends its name to `name` unless that is NULL. Errors name the file.
MUST_USE gdbg_status *onnx_load_tensor(const char *path, struct text *name, gdbg_tensor **out);
