// ONNX's optionals, which hold a tensor, a sequence or nothing.
#pragma once

#include "runtime/kernels/containers/variant.h"

static inline bool is_optional(const gdbg_tensor *value) {
    return value->dtype == DT_VARIANT && value->count == 1 && variant_objects(value)[0] &&
           variant_objects(value)[0]->type == &optional_type;
}

// Borrowed; NULL if it is an empty optional. Any other value is its own content.
gdbg_tensor *optional_content(gdbg_tensor *value);

// The value, put into an optional or taken out of one if the port needs that.
MUST_USE gdbg_status *optional_fit(gdbg_tensor *value, struct port port, gdbg_tensor **out);
