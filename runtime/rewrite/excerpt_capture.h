// Writes an excerpt as a capture (docs/captures.md).
#pragma once

#include "runtime/rewrite/excerpt_model.h"

// Into a folder that exists. The capture's files lie side by side in it.
MUST_USE gdbg_status *excerpt_write_capture(const struct excerpt *excerpt, const struct excerpt_model *made,
                                            const char *folder);
// Writes its model again.
MUST_USE gdbg_status *capture_write_model(const struct model *model, const char *folder);

const char *capture_model_name(const struct model *model);
