// Writes a model of TensorFlow's dialect as a SavedModel of the first kind: a graph and its signatures, with no saver.
#pragma once

#include "runtime/graph/model.h"

// Fails unless `folder` is new, is empty, or has only what saved_model_export writes.
MUST_USE gdbg_status *saved_model_check_folder(const char *folder, const struct input_files *guarded);

// `tags` is a list such as "serve,gpu". The model may have one startup run with one target, which becomes the init op;
// the files that its feeds name become assets. No file replaces one of `guarded`.
MUST_USE gdbg_status *saved_model_export(const struct model *model, const char *folder, const char *tags,
                                         const struct input_files *guarded);
