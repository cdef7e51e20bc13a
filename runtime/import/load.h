// Opens a model, whatever its format. The format is told from the content, never from the name.
#pragma once

#include "runtime/graph/model.h"

// Each may be NULL.
struct load_options {
    const char *checkpoint; // a prefix or folder to restore variables from
    const char *tags;       // "serve,gpu": which MetaGraph of a SavedModel
    const char *signature;
};

// Every error names the file at fault.
MUST_USE gdbg_status *model_load(const char *path, const struct load_options *options, struct model **out);
// The same for what one file would hold. Variables come only from a checkpoint in the options. No bytes at all are a
// graph without nodes.
MUST_USE gdbg_status *model_load_bytes(struct bytes bytes, const struct load_options *options, struct model **out);
