// A model's outline: its file without the elements of large tensors, which is small enough to go with every dump.
#pragma once

#include "base/text.h"

// Appends the outline of an encoded ModelProto. A tensor that loses its elements is marked as external, with no file.
void onnx_write_outline(struct bytes model, struct text *out);
