// The float types in which TensorFlow itself runs an op on a CPU. Its signatures do not say.
#pragma once

#include "runtime/ops/op.h"

// Whether it has a kernel for the op with `dtype` in `attr`, a type attribute of its inputs. False for an op that
// is stateful or random, or has only a single float type.
bool tensorflow_has_float_kernel(const struct op_def *op, const char *attr, enum dtype dtype);
