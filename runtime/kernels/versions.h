// Queues, readers and tables have each op twice: with a reference for a handle, and as V2 with a resource.
#pragma once

#include "runtime/kernels/kernel.h"

// Two rows of a kernel table. What follows `op` starts at `compute`.
// clang-format off
#define BOTH_VERSIONS(op, ...) {op, DT_ANY, __VA_ARGS__}, {op "V2", DT_ANY, __VA_ARGS__}
// clang-format on
