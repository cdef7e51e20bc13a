// The forms that a value can take. Each gives a tensor that value_parse then casts to the target's dtype.
#pragma once

#include "src/values/value.h"

// A number or string, or nested lists of them.
MUST_USE gdbg_status *literal_parse(const char *text, const struct value_target *target, gdbg_tensor **out);

// `random`, `zeros` or `ones`, then any shape.
bool filler_matches(const char *text);
MUST_USE gdbg_status *filler_parse(const char *text, const struct value_target *target, gdbg_tensor **out);

// Files, which take the target's shape if it is a way to arrange their contents.
MUST_USE gdbg_status *csv_read(const char *path, const struct value_target *target, gdbg_tensor **out);
MUST_USE gdbg_status *picture_read(const char *path, const struct value_target *target, gdbg_tensor **out);
