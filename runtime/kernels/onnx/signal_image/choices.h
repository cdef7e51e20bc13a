// Attributes that name one of a few choices.
#pragma once

#include "runtime/kernels/onnx/onnx.h"

// `TRY(READ_CHOICE(node, "mode", &index, "nearest", "linear"))` gives the position of the attribute's value among the
// names. If the op has no such attribute, `index` stays as it is.
#define READ_CHOICE(node, attr, index, ...) \
    onnx_read_choice(node, attr, index, (const char *const[]){__VA_ARGS__, NULL})
MUST_USE gdbg_status *onnx_read_choice(const struct node *node, const char *attr, int *index, const char *const *names);
